"""A column of images, from files, bytes, PIL images or arrays."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from PIL import Image
from tqdm import tqdm

from classline.dataset.images import Images
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError
from classline.reading import photos
from classline.reading.embedder import Embedder

PHOTOS_AT_ONCE = 128
# Thin strokes would be lost in a photo that is decoded any smaller.
HANDWRITING_SIDE = 400
MOST_CHANNELS = 4
# A smaller file's time goes into Python, which runs on one thread at a time.
FILE_BYTES_FOR_THREADS = 30_000


def read_images(
    sources: Array | Images,
    schema: InputSchema,
    embedder: Embedder | None,
    is_missing: Array | None = None,
) -> tuple[Images, dict[int, str]]:
    """Returns the column, and by row why an image cannot be read. Such an image is black.

    The rows that `is_missing` marks have no image, which is no error.
    """
    if isinstance(sources, Images):
        if sources.features is not None:  # the `features` stage has made them for this model
            return sources, {}
        sources = sources.pixels
    pixels, errors = _all_fitted(sources, schema)
    if is_missing is not None:
        errors = {row: reason for row, reason in errors.items() if not is_missing[row]}
    if embedder is None or not len(pixels):
        return Images(pixels, is_missing=is_missing), errors

    side = embedder.setup.backbone.side
    large = InputSchema(image_shape=(side, side, 3), white=schema.white)
    originals = sources if embedder.setup.saw_files else pixels
    features = []
    for start in range(0, len(originals), PHOTOS_AT_ONCE):
        batch, _ = _all_fitted(originals[start : start + PHOTOS_AT_ONCE], large)
        features.append(embedder.embed(batch))
    return Images(pixels, np.concatenate(features), is_missing), errors


def open_image(source: Any, side: int, white: float | None) -> Image.Image:
    """Opens it upright and in 8 bits. A large file is decoded no larger than `side` needs."""
    if isinstance(source, str | PathLike):
        return photos.open_photo(Path(source), side, white)
    if isinstance(source, bytes):
        return photos.open_photo(io.BytesIO(source), side, white)
    if isinstance(source, Image.Image):
        return photos.as_shown(source, white)
    if source is None:
        raise photos.UnreadableImage("no such image was found")
    return photos.as_shown(photos.from_pixels(_one_image(source)), white)


@contextmanager
def decoding_map(sources: Sequence[Any] | Array) -> Iterator[Callable[..., Iterator[Any]]]:
    """Gives a `map` for these images, which is on all cores if they are large files."""
    size = 0
    if len(sources) > 1 and isinstance(sources[0], str | PathLike):
        with suppress(OSError, ValueError):
            size = Path(sources[0]).stat().st_size
    if size < FILE_BYTES_FOR_THREADS:
        yield map
        return
    # Threads that each hide Pillow's warnings would leave the filters in disorder.
    with warnings.catch_warnings(action="ignore"):
        pool = ThreadPoolExecutor(cpu_count())
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)


def read_characters(source: Any, schema: InputSchema, split: bool) -> list[Array]:
    """Makes handwriting like the training images: one image or, with `split`, one a character."""
    from classline.reading.handwriting import characters  # SciPy is slow to import

    assert schema.image_shape
    return characters(open_image(source, HANDWRITING_SIDE, schema.white), schema.image_shape, split)


def split_characters(
    sources: Array | Images, schema: InputSchema
) -> tuple[Array, Array, dict[int, str]]:
    """Returns all characters, the row that each is from, and by row why it cannot be read."""
    assert schema.image_shape
    characters = []
    rows = []
    errors = {}
    for row, source in enumerate(sources):
        try:
            found = read_characters(source, schema, split=True)
        except photos.UnreadableImage as reason:
            errors[row] = str(reason)
        else:
            characters += found
            rows += [row] * len(found)
    pixels = np.array(characters, np.uint8).reshape(-1, *schema.image_shape)
    return pixels, np.array(rows, int), errors


def as_batch(array: Array, shape: tuple[int, int, int]) -> Array:
    """Returns (images, height, width, channels) from an array of one image or of several."""
    pixels = _as_uint8(array)
    if pixels.ndim not in (2, 3, 4):
        raise _not_images(pixels)
    if pixels.ndim == 4:
        return pixels
    if pixels.ndim == 3 and (pixels.shape[2] > MOST_CHANNELS or pixels.shape[1:] == shape[:2]):
        return pixels[..., None]  # several grey images
    return np.atleast_3d(pixels)[None]


def _all_fitted(sources: Array, schema: InputSchema) -> tuple[Array, dict[int, str]]:
    assert schema.image_shape
    if sources.shape[1:] == schema.image_shape:  # the model's own kind of data stays untouched
        return sources, {}
    pixels = np.zeros((len(sources), *schema.image_shape), np.uint8)

    def fill(row: int) -> str | None:
        try:
            pixels[row] = _fitted(sources[row], schema)
        except photos.UnreadableImage as reason:
            return str(reason)
        return None

    with decoding_map(sources) as decode:
        reasons = decode(fill, range(len(sources)))
        bar = tqdm(reasons, "Reading images", len(sources), delay=2, leave=False, disable=None)
        errors = {row: reason for row, reason in enumerate(bar) if reason is not None}
    return pixels, errors


def _fitted(source: Any, schema: InputSchema) -> Array:
    assert schema.image_shape
    if isinstance(source, np.ndarray) and _one_image(source).shape == schema.image_shape:
        return _one_image(source)
    if schema.characters:
        return read_characters(source, schema, split=False)[0]
    image = open_image(source, max(schema.image_shape), schema.white)
    return photos.fitted(image, schema.image_shape)


def _one_image(source: Any) -> Array:
    pixels = np.atleast_3d(_as_uint8(np.asarray(source)))
    if pixels.ndim != 3 or pixels.shape[2] > MOST_CHANNELS:
        raise _not_images(pixels)
    return pixels


def _as_uint8(array: Array) -> Array:
    """Fractions are refused: they may run to 1 or to 255, and a wrong guess would go unnoticed."""
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "iu" or array.min(initial=0) < 0 or array.max(initial=0) > 255:
        raise _not_images(array)
    return array.astype(np.uint8)


def _not_images(array: Array) -> UserError:
    return UserError(
        f"An array of {array.dtype} shaped {array.shape} holds no images. Give whole numbers from "
        "0 to 255, shaped (images, height, width, channels)."
    )
