"""Which rows are copies, and how alike the two sides of a split are."""

import numpy as np
import pandas as pd

from classline.dataset.schema import Array, InputSchema
from classline.project.frozen import Frozen
from classline.splitting.table_copies import equal_rows

PAIRS_SHOWN = 8


class Overlap(Frozen):
    """How much the test rows have in common with the other rows."""

    # Whether copies were looked for.
    checked: bool
    rows_with_copies: int
    test_rows: int
    test_rows_with_copies_outside: int
    test_rows_of_known_groups: int
    # In a table: those with the same inputs as another part's row, as copies or by chance.
    test_rows_with_equal_rows_outside: int = 0
    # Rows that a split by time left out, to keep the parts in order.
    rows_lost_to_time: int = 0
    labelled_rows: int = 0
    # Of images: a test row, a training or validation row, and their correlation.
    closest_pairs: list[tuple[int, int, float]] = []


def measure_overlap(
    rows: pd.DataFrame,
    inputs: pd.DataFrame,
    index: pd.DataFrame,
    copies: Array | None,
    schema: InputSchema,
) -> Overlap:
    is_test = (rows["part"] == "test").to_numpy()
    positions = index.index.get_indexer(rows["row"])

    def on_both_sides(numbers: Array | pd.Series | None) -> int:
        if numbers is None:
            return 0
        in_use = pd.factorize(numbers)[0][positions]
        return int(np.isin(in_use[is_test], in_use[~is_test & (in_use >= 0)]).sum())

    equal = None
    pairs = []
    if not schema.image_column:
        equal = equal_rows(schema.without_formulas(inputs))
    elif copies is not None and is_test.any():
        from classline.splitting.turned_images import closest_pairs

        images = inputs[schema.image_column].array
        has_image = ~images.is_missing[positions]
        test, others = positions[is_test & has_image], positions[~is_test & has_image]
        if len(test) and len(others):
            pairs = closest_pairs(images.pixels, test, others, copies, PAIRS_SHOWN)
    # With split.test at 0, a test file is left out on purpose.
    expected = ~index["official_test"] | is_test.any()
    return Overlap(
        checked=copies is not None,
        rows_with_copies=0 if copies is None else (np.bincount(copies)[copies] > 1).sum(),
        test_rows=is_test.sum(),
        test_rows_with_copies_outside=on_both_sides(copies),
        test_rows_of_known_groups=on_both_sides(index.get("group")),
        test_rows_with_equal_rows_outside=on_both_sides(equal),
        rows_lost_to_time=expected.sum() - len(rows),
        labelled_rows=len(index),
        closest_pairs=[
            (index.index[one], index.index[other], close) for one, other, close in pairs
        ],
    )
