"""Groups of images that are copies of one picture, found in near-linear time."""

import hashlib
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from classline.dataset.schema import Array
from classline.splitting.groups import connected
from classline.splitting.neighbours import leaves, sketches, unit_vectors
from classline.splitting.turned_images import turned_pairs

# Pixel correlation above which two images of one class are copies. Simple shapes, such as
# handwritten ones, chain into huge groups at the first level: those are tried at the next.
LEVELS = (0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 0.9999)
# Stricter for images of different classes, since copies seldom have two labels.
LEVEL_ACROSS_CLASSES = 0.995
# Stricter for turned or mirrored images, since eight comparisons match by chance more often.
LEVEL_FOR_TURNED = 0.99
# Few pixels correlate by chance: different 8x8 digits often pass 0.95.
FEW_PIXELS = 16 * 16
LEVEL_FOR_FEW_PIXELS = 0.995

# A larger group is a common look of the class, and not one picture.
LARGEST_SHARE_OF_CLASS = 0.1
# A small class may well be a few bursts of this many shots.
PLAUSIBLE_COPIES = 50

THUMBNAIL_SIDE = 32
# Full-size images are shrunk this many at a time, to bound the memory.
IMAGES_AT_ONCE = 256
# Each tree is another chance for two copies to share a leaf.
TREES = 6


class Pairs(NamedTuple):
    """The positions of the two images of each pair, and their correlation."""

    first: Array
    second: Array
    similarity: Array

    def where(self, is_kept: Array) -> "Pairs":
        return Pairs(self.first[is_kept], self.second[is_kept], self.similarity[is_kept])


def near_duplicate_groups(images: Array, labels: Array) -> Array:
    """Returns a group number for each image. Identical images always share one."""
    digests = [hashlib.blake2b(image.tobytes(), digest_size=16).digest() for image in images]
    # Sorted, so that the approximate search does not depend on the order of the files.
    distinct_of_image, _ = pd.factorize(pd.Series(digests), sort=True)
    _, distinct_rows = np.unique(distinct_of_image, return_index=True)
    classes, _ = pd.factorize(labels[distinct_rows])

    _, height, width, _ = images.shape
    lowest_level = LEVEL_FOR_FEW_PIXELS if height * width < FEW_PIXELS else LEVELS[0]
    pairs = _similar_pairs(images, distinct_rows, classes)
    groups = _plausible_groups(pairs, classes, lowest_level)[distinct_of_image]

    # A group's number is the position of its first image.
    _, first_members, group_of_image = np.unique(groups, return_index=True, return_inverse=True)
    return first_members[group_of_image]


def most_copies(class_sizes: Array) -> Array:
    """Returns how many copies of one picture are plausible in a class of each size."""
    in_small_class = np.clip(class_sizes / 2, 2, PLAUSIBLE_COPIES)
    return np.maximum(class_sizes * LARGEST_SHARE_OF_CLASS, in_small_class)


def _plausible_groups(pairs: Pairs, classes: Array, lowest_level: float) -> Array:
    """Groups each image at the lowest level at which its group is small enough to be copies."""
    image_count = len(classes)
    largest_plausible = most_copies(np.bincount(classes)[classes])
    groups = np.arange(image_count)
    is_undecided = np.ones(image_count, bool)
    for level in LEVELS:
        if level < lowest_level:
            continue
        links = pairs.where(is_undecided[pairs.first] & (pairs.similarity >= level))
        components = connected(links.first, links.second, image_count)
        component_sizes = np.bincount(components)[components]
        too_large = np.unique(components[component_sizes > largest_plausible])

        is_settled = is_undecided & ~np.isin(components, too_large)
        _, first_members = np.unique(components, return_index=True)
        groups[is_settled] = first_members[components[is_settled]]
        is_undecided &= ~is_settled
    return groups


def _similar_pairs(images: Array, chosen: Array, classes: Array) -> Pairs:
    """Finds the pairs of chosen images that may be copies, upright or turned."""
    turned = Pairs(*turned_pairs(images, chosen, LEVEL_FOR_TURNED))
    thumbnails = _thumbnails(images, chosen)
    batches = [
        _pairs_in_leaf(leaf, thumbnails, classes) for leaf in leaves(sketches(thumbnails), TREES)
    ]
    batches.append(turned.where(_classes_allow(turned, classes)))
    return Pairs(
        first=np.concatenate([batch.first for batch in batches]),
        second=np.concatenate([batch.second for batch in batches]),
        similarity=np.concatenate([batch.similarity for batch in batches]),
    )


def _pairs_in_leaf(leaf: Array, thumbnails: Array, classes: Array) -> Pairs:
    vectors = unit_vectors(thumbnails[leaf])
    similarity = vectors @ vectors.T  # (leaf, leaf)
    first, second = np.divmod(np.flatnonzero(similarity >= LEVELS[0]), len(leaf))
    pairs = Pairs(first, second, similarity[first, second])
    pairs = pairs.where((first < second) & _classes_allow(pairs, classes[leaf]))

    # A minimum spanning forest gives the same groups at every level, with far fewer pairs.
    # Distances count from 2 and not from 1, since a distance of 0 would mean no link.
    distances = 2 - pairs.similarity
    graph = sparse.csr_array((distances, (pairs.first, pairs.second)), similarity.shape)
    forest = minimum_spanning_tree(graph).tocoo()
    return Pairs(leaf[forest.row], leaf[forest.col], 2 - forest.data)


def _classes_allow(pairs: Pairs, classes: Array) -> Array:
    """Marks the pairs that are of one class, or alike enough to be copies with two labels."""
    same_class = classes[pairs.first] == classes[pairs.second]
    return same_class | (pairs.similarity >= LEVEL_ACROSS_CLASSES)


def _thumbnails(images: Array, chosen: Array) -> Array:
    """Shrinks the chosen images by averaging blocks of pixels. Returns (images, values)."""
    _, height, width, channels = images.shape
    step = math.ceil(max(height, width) / THUMBNAIL_SIDE)
    if step == 1:
        return images[chosen].reshape(len(chosen), -1)

    block_height = min(step, height)
    block_width = min(step, width)
    blocks_down = height // block_height
    blocks_across = width // block_width
    cropped = images[:, : blocks_down * block_height, : blocks_across * block_width]
    shape_in_blocks = (-1, blocks_down, block_height, blocks_across, block_width, channels)

    pieces = []
    for rows in np.array_split(chosen, math.ceil(len(chosen) / IMAGES_AT_ONCE)):
        means = cropped[rows].reshape(shape_in_blocks).mean(axis=(2, 4), dtype=np.float32)
        pieces.append(means.round().astype(np.uint8))
    return np.concatenate(pieces).reshape(len(chosen), -1)
