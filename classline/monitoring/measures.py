"""The quantities by which two samples of inputs are compared."""

import numpy as np
import pandas as pd

from classline.dataset.embeddings import embedding_of
from classline.dataset.images import Images
from classline.dataset.privacy import count_groups, is_storable_term, redact_contact_details
from classline.dataset.schema import Array, InputSchema
from classline.dataset.words import Words
from classline.features.dates import days_between

# Embeddings are compared along this many directions.
DIRECTIONS = 12
CONTENT = "content"
COMMON_WORDS = "share of common words"
MOST_COMMON_WORDS = 500
# A rarer word could give away a single person's text.
FEWEST_ROWS_OF_WORD = 10
PIXELS_AT_ONCE = 2**23


def measures(
    inputs: pd.DataFrame, schema: InputSchema, words: dict[str, list[str]]
) -> dict[tuple[str, str], pd.Series]:
    """Returns them by column and aspect. A column that is compared as it is has no aspect."""
    found = {}
    for name, column in schema.input_columns.items():
        values = inputs[name]
        if column.type == "image":
            for aspect, figures in _of_images(values.array).items():
                found[name, aspect] = pd.Series(figures).mask(values.array.is_missing)
        elif column.type == "text":
            found[name, "length"] = values.str.len().astype(float)
            found[name, COMMON_WORDS] = _common_share(values, words[name])
        elif column.type == "date":
            found[name, ""] = (values - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
        else:
            found[name, ""] = values
        if column.type in ("image", "text"):
            for aspect, figures in _of_content(embedding_of(inputs, name)).items():
                found[name, aspect] = pd.Series(figures)
    for (first, second), days in days_between(inputs, schema.names_of("date")).items():
        found[second, f"days after {first}"] = pd.Series(days)
    return found


def find_common_words(texts: pd.Series, groups: Array, excluded_count: int = 0) -> list[str]:
    """Return the storable words that are frequent even with `excluded_count` fewer occurrences."""
    tokens = Words(redact_contact_details(texts))
    word_count = len(tokens.distinct)
    row_counts = count_groups(tokens.numbers, tokens.rows, word_count)
    group_counts = count_groups(tokens.numbers, groups[tokens.rows], word_count)
    counts_beyond_limit = np.sort(row_counts)[:-MOST_COMMON_WORDS]
    min_row_count = max(FEWEST_ROWS_OF_WORD, counts_beyond_limit.max(initial=0) + 1)
    is_common = row_counts - excluded_count >= min_row_count
    is_storable = is_storable_term(tokens.distinct, group_counts - excluded_count)
    return sorted(tokens.distinct[is_common & is_storable])


def _common_share(texts: pd.Series, words: list[str]) -> pd.Series:
    cut = Words(texts)
    is_common = pd.Series(cut.distinct.isin(words)[cut.numbers])
    return is_common.groupby(cut.rows).mean().reindex(range(len(texts))).astype(float)


def _of_images(images: Images) -> dict[str, Array]:
    chunks = np.array_split(images.pixels, images.pixels.size // PIXELS_AT_ONCE + 1)
    figures = np.concatenate([_appearance(chunk.astype(np.float32)) for chunk in chunks], axis=1)
    found = dict(zip(("brightness", "contrast", "sharpness", "colour"), figures, strict=True))
    return {name: values.astype(float).round(3) for name, values in found.items()}


def _of_content(embeddings: Array | None) -> dict[str, Array]:
    if embeddings is None:
        return {}
    # Fixed directions: fitted ones would suit the training rows better than new ones.
    steps = np.outer(np.arange(embeddings.shape[1]) ** 2, np.arange(1, DIRECTIONS + 1))
    content = (embeddings @ np.sin(steps)).T.round(3)
    return {f"{CONTENT} {number}": values for number, values in enumerate(content, 1)}


def _appearance(images: Array) -> Array:
    grey = images.mean(3)
    edges = np.abs(np.diff(grey, axis=2)).mean((1, 2))
    return np.array(
        [grey.mean((1, 2)), grey.std((1, 2)), edges, np.ptp(images, axis=3).mean((1, 2))]
    )
