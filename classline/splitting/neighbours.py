"""Finding similar vectors in near-linear time, by comparing those that share a tree's leaf."""

from collections.abc import Iterator

import numpy as np

from classline.dataset.schema import Array

# A random projection to this many numbers keeps copies close, and is quick to sort by.
SKETCH_SIZE = 48
# All pairs within a leaf are compared, so the time grows with its size.
LEAF_SIZE = 768
# Images become floats this many at a time, to bound the memory.
CHUNK_SIZE = 4096
# A blank image has a length of 0, which cannot be divided by.
SMALLEST_LENGTH = 1e-6


def unit_vectors(thumbnails: Array) -> Array:
    """Returns vectors, shaped (images, values), whose dot products are correlations."""
    vectors = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    vectors -= vectors.mean(axis=1, keepdims=True)
    lengths = np.sqrt(_squared_lengths(vectors))
    vectors /= np.maximum(lengths, SMALLEST_LENGTH)[:, None]
    return vectors


def chunks(values: Array) -> Iterator[Array]:
    for start in range(0, len(values), CHUNK_SIZE):
        yield values[start : start + CHUNK_SIZE]


def sketches(thumbnails: Array) -> Array:
    """Returns vectors, shaped (images, SKETCH_SIZE), that are close where thumbnails correlate."""
    random = np.random.default_rng(0)
    projection = random.standard_normal((thumbnails[0].size, SKETCH_SIZE), np.float32)
    return np.concatenate([unit_vectors(chunk) @ projection for chunk in chunks(thumbnails)])


def leaves(points: Array, trees: int) -> Iterator[Array]:
    """Yields the positions of the points in each leaf of some random-projection trees."""
    random = np.random.default_rng(0)

    def leaves_below(members: Array) -> Iterator[Array]:
        if len(members) <= LEAF_SIZE:
            yield members
            return
        # The members are halved along the line through two of them.
        first, second = points[random.choice(members, 2, replace=False)]
        order = np.argsort(points[members] @ (first - second), kind="stable")
        for half in np.array_split(members[order], 2):
            yield from leaves_below(half)

    if len(points) <= LEAF_SIZE:
        trees = 1  # every tree would be the same single leaf
    for _ in range(trees):
        yield from leaves_below(np.arange(len(points)))


def nearest(
    points: Array,
    is_query: Array,
    is_candidate: Array,
    count: int,
    trees: int,
    within: float = np.inf,
) -> Array:
    """Pairs each query point with its nearest candidates. Returns positions, shaped (pairs, 2).

    Each tree gives up to `count` candidates, at a squared distance below `within`.
    """
    # A pair is coded as one number, which makes repeats quick to drop.
    pair_codes = [np.empty(0, int)]
    squared_lengths = _squared_lengths(points)
    for leaf in leaves(points, trees):
        queries = leaf[is_query[leaf]]
        candidates = leaf[is_candidate[leaf]]
        # (queries, candidates): |a - b|² = |a|² + |b|² - 2 a·b
        distances = squared_lengths[queries, None] + squared_lengths[candidates]
        distances -= 2 * points[queries] @ points[candidates].T
        distances[queries[:, None] == candidates] = np.inf  # no point is its own neighbour

        has_neighbour = distances.min(axis=1, initial=np.inf) < within
        if not has_neighbour.any():
            continue
        queries = queries[has_neighbour]
        distances = distances[has_neighbour]
        last_wanted = min(count, len(candidates)) - 1
        closest = np.argpartition(distances, last_wanted)[:, :count]
        is_close = np.take_along_axis(distances, closest, axis=1) < within
        codes = queries[:, None] * len(points) + candidates[closest]
        pair_codes.append(codes[is_close])

    distinct_codes = np.unique(np.concatenate(pair_codes))
    return np.column_stack(np.divmod(distinct_codes, len(points)))


def _squared_lengths(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)
