"""How alike two images are when one may be mirrored, or turned by quarters."""

import numpy as np
from PIL import Image
from scipy.fft import dctn

from classline.dataset.schema import Array
from classline.splitting.neighbours import chunks, nearest, sketches, unit_vectors

# Small, since each pair is compared eight times.
THUMBNAIL_SIDE = 16
# A signature keeps the lowest frequencies, which resizing and compression change least.
FREQUENCIES = 8
# One for each way to turn or mirror a picture.
NEIGHBOURS = 8
# Each tree is another chance for two copies to share a leaf.
TREES = 4


def turned_pairs(images: Array, chosen: Array, level: float) -> tuple[Array, Array, Array]:
    """Finds the pairs of chosen images that correlate at `level` or above.

    Returns the positions in `chosen` of the first and of the second images, and the correlations.
    """
    thumbnails = _thumbnails(images, chosen)
    every_image = np.ones(len(chosen), bool)
    pairs = nearest(
        _signatures(thumbnails),
        is_query=every_image,
        is_candidate=every_image,
        count=NEIGHBOURS,
        trees=TREES,
        within=2 * (1 - level),  # the squared distance of unit vectors with this correlation
    )
    similarity = _correlations(thumbnails, pairs)
    is_similar = similarity >= level
    return pairs[is_similar, 0], pairs[is_similar, 1], similarity[is_similar]


def closest_pairs(
    images: Array, first: Array, second: Array, copies: Array, count: int
) -> list[tuple[int, int, float]]:
    """Finds the images among `first` that correlate most with one among `second`.

    Returns both images' rows and their correlation, the highest first. Of images that share a
    number in `copies`, only one is listed.
    """
    chosen = np.concatenate([first, second])
    thumbnails = _thumbnails(images, chosen)
    is_query = np.arange(len(chosen)) < len(first)
    # These pairs are only shown, so a light search will do.
    upright = nearest(sketches(thumbnails), is_query, ~is_query, count=2, trees=2)
    turned = nearest(_signatures(thumbnails), is_query, ~is_query, count=2, trees=2)
    pairs = np.concatenate([upright, turned])
    similarity = _correlations(thumbnails, pairs)

    closest: dict[int, tuple[int, int, float]] = {}
    for position in np.argsort(-similarity, kind="stable"):
        row, neighbour = chosen[pairs[position]].tolist()
        correlation = round(float(similarity[position]), 3)
        closest.setdefault(copies[row], (row, neighbour, correlation))
        if len(closest) == count:
            break
    return list(closest.values())


def _thumbnails(images: Array, chosen: Array) -> Array:
    """Shrinks the images to squares, so that they can be turned.

    They are stretched and not cropped, as the photos were.
    """
    _, height, width, channels = images.shape
    side = min(THUMBNAIL_SIDE, height, width)
    thumbnails = np.empty((len(chosen), side, side, channels), np.uint8)
    for position, row in enumerate(chosen):
        pixels = images[row, ..., 0] if channels == 1 else images[row]
        small = Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR)
        thumbnails[position] = np.asarray(small).reshape(side, side, channels)
    return thumbnails


def _signatures(thumbnails: Array) -> Array:
    """Returns vectors that are close for similar images, however they are turned or mirrored.

    Mirroring changes only the signs of cosine coefficients, and a quarter turn transposes them.
    """
    channels = thumbnails.shape[3]
    pieces = []
    for chunk in chunks(thumbnails):
        grey = _normalised(chunk).sum(axis=3) / channels**0.5
        coefficients = dctn(grey, axes=(1, 2), norm="ortho")
        # (images, FREQUENCIES, FREQUENCIES)
        magnitudes = abs(coefficients[:, :FREQUENCIES, :FREQUENCIES])
        transposed = magnitudes.swapaxes(1, 2)
        # Of two magnitudes that a turn swaps, the larger always goes above the diagonal.
        larger = np.triu(np.maximum(magnitudes, transposed))
        smaller = np.tril(np.minimum(magnitudes, transposed), -1)
        pieces.append(larger + smaller)
    return np.concatenate(pieces).reshape(len(thumbnails), -1)


def _correlations(thumbnails: Array, pairs: Array) -> Array:
    """Returns each pair's highest correlation over the eight ways to turn or mirror one image."""
    highest = [np.empty(0, np.float32)]
    for chunk in chunks(pairs):
        # (pairs, side, side, channels)
        first = _normalised(thumbnails[chunk[:, 0]])
        second = _normalised(thumbnails[chunk[:, 1]])
        correlations = []
        for oriented in (second, second.swapaxes(1, 2)):
            for flipped_axes in ((), (1,), (2,), (1, 2)):
                turned = np.flip(oriented, flipped_axes)
                correlations.append(np.einsum("nijc,nijc->n", first, turned))
        highest.append(np.max(correlations, axis=0))
    return np.concatenate(highest)


def _normalised(thumbnails: Array) -> Array:
    """Gives each image a mean of 0 and a length of 1, and keeps its shape."""
    return unit_vectors(thumbnails).reshape(thumbnails.shape)
