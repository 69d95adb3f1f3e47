"""The features of many photos or texts, a chunk at a time and with progress."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from classline.dataset.schema import Array
from classline.features import dinov2
from classline.features.cache import CachedExtractor
from classline.project.progress import progress_bar
from classline.reading import photos
from classline.reading.images import decoding_map, open_image

# An interrupted run loses no more than this many.
PHOTOS_AT_ONCE = 64
TEXTS_AT_ONCE = 512
THUMBNAIL_SIDE = 144
THUMBNAIL_QUALITY = 80


def extract_texts(extract: CachedExtractor[str], texts: list[str]) -> Array:
    starts = range(0, len(texts), TEXTS_AT_ONCE)
    chunks = (texts[start : start + TEXTS_AT_ONCE] for start in starts)
    return _with_progress(extract.of_chunks(chunks), len(texts), "texts")


def extract_photos(
    extract: CachedExtractor[Array],
    sources: Sequence[Path | None] | Array,
    side: int,
    white: float | None,
) -> tuple[Array, pd.DataFrame]:
    """Returns the features, and each photo's `thumbnail` and the `attention` of its patches."""
    thumbnails: list[bytes] = []

    def decoded(source: Path | Array | None) -> tuple[Array, bytes]:
        # A missing image is black, as it is in prediction.
        image = (
            Image.new("RGB", (side, side)) if source is None else open_image(source, side, white)
        )
        return photos.fitted(image, (side, side, 3)), _thumbnail(image)

    def chunks() -> Iterator[Array]:
        for start in range(0, len(sources), PHOTOS_AT_ONCE):
            some = sources[start : start + PHOTOS_AT_ONCE]
            with decoding_map(some) as decode:
                pixels, of_chunk = zip(*decode(decoded, some), strict=True)
            thumbnails.extend(of_chunk)
            yield np.stack(pixels)

    outputs = _with_progress(extract.of_chunks(chunks()), len(sources), "photos")
    features, attention = np.split(outputs, [dinov2.FEATURES], axis=1)
    return features, pd.DataFrame({"thumbnail": thumbnails, "attention": list(attention)})


def _with_progress(chunks: Iterator[Array], total: int, unit: str) -> Array:
    outputs = []
    with progress_bar("features", total, unit) as bar:
        for chunk in chunks:
            outputs.append(chunk)
            bar.update(len(chunk))
    return np.concatenate(outputs)


def _thumbnail(image: Image.Image) -> bytes:
    small = image.convert("RGB")
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    content = io.BytesIO()
    small.save(content, "jpeg", quality=THUMBNAIL_QUALITY)
    return content.getvalue()
