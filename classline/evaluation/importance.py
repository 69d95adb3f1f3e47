"""Feature importance for any model: how far its answers move when one input is shuffled."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from classline.dataset.embeddings import embedding_column
from classline.dataset.images import Images
from classline.dataset.schema import Array, InputSchema, take
from classline.dataset.utc_offsets import get_offset_column
from classline.models.saved.trained import Manifest, TrainedModel

# How many regions an image's side may be cut into, the best first.
GRIDS = (7, 6, 8, 5, 4)
# Enough rows for a steady order, and few enough that the variants take a second or two.
IMAGES = 48
TABLE_ROWS = 500
TABLE_CELLS = 20_000_000
MOST_COLUMNS = 500
ROWS_AT_ONCE = 20_000


def rows_needed(manifest: Manifest) -> int:
    """Returns 0 if importance is not measured: a backbone's features have no regions."""
    schema = manifest.input_schema
    if schema.is_all_images:
        return 0 if manifest.backbone else IMAGES
    columns = len(schema.input_columns)
    return min(TABLE_ROWS, TABLE_CELLS // columns**2) if columns <= MOST_COLUMNS else 0


def with_first_members(model: TrainedModel) -> TrainedModel:
    """The folds' members rely on much the same, so the first of each model stands for them."""
    return replace(model, members=[members[:1] for members in model.members])


def importance(model: TrainedModel, inputs: pd.DataFrame) -> list[float] | list[list[float]]:
    """Measures the mean probability moved: by column or, for images alone, by region."""
    others = take(inputs, np.random.default_rng(0).permutation(len(inputs)))
    variants, shape = _variants(inputs, others, model.manifest.input_schema)
    starts = range(0, len(variants), ROWS_AT_ONCE)
    answers = np.vstack([model.scores(take(variants, slice(n, n + ROWS_AT_ONCE))) for n in starts])
    if not model.manifest.decision.probabilities:
        answers = np.eye(answers.shape[1])[model.manifest.decision.classes(answers)]
    answers = answers.reshape(-1, len(inputs), answers.shape[1])
    moved = np.abs(answers[1:] - answers[0]).sum(2).mean(1) / 2
    return moved.round(4).reshape(shape).tolist()


def _variants(
    inputs: pd.DataFrame, others: pd.DataFrame, schema: InputSchema
) -> tuple[pd.DataFrame, list[int]]:
    """Returns the rows, then a copy for each part, with it from others. Also how the parts lie."""
    if not schema.is_all_images:
        names = list(schema.input_columns)
        return _with_each_column_of(others, names, inputs), [len(names)]
    pixels = inputs[schema.image_column].array.pixels
    other_pixels = others[schema.image_column].array.pixels
    bands = [_bands(side) for side in pixels.shape[1:3]]
    variants = [pixels]
    for rows, columns in itertools.product(*bands):
        patched = pixels.copy()
        patched[:, rows[:, None], columns] = other_pixels[:, rows[:, None], columns]
        variants.append(patched)
    table = pd.DataFrame({schema.image_column: Images(np.concatenate(variants))})
    return table, [len(band) for band in bands]


def _with_each_column_of(
    others: pd.DataFrame, names: list[str], inputs: pd.DataFrame
) -> pd.DataFrame:
    both = pd.concat([inputs, others], ignore_index=True)
    own_rows = np.tile(np.arange(len(inputs)), (1 + len(names), 1))  # (copies, rows)
    columns = {}
    for copy, name in enumerate(names, 1):
        rows = own_rows.copy()
        rows[copy] += len(inputs)
        for one in both.columns.intersection(
            [name, embedding_column(name), get_offset_column(name)]
        ):
            columns[one] = both[one].array.take(rows.ravel())
    return pd.DataFrame(columns)


def _bands(side: int) -> list[Array]:
    """Makes them equally wide where the side allows, or wider regions would seem to matter more."""
    count = next((count for count in GRIDS if side % count == 0), min(side, GRIDS[0]))
    return np.split(np.arange(side), np.linspace(0, side, count + 1).round().astype(int)[1:-1])
