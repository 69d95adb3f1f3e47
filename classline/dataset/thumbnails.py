"""What the `features` stage stores to show each photo in the report."""

from pathlib import Path

import pandas as pd

from classline.dataset.schema import Array

PICTURES = "pictures.parquet"
PICTURES_PER_ROW_GROUP = 1000


def write_pictures(folder: Path, rows: Array, pictures: pd.DataFrame) -> None:
    pictures = pictures.assign(row=rows)
    pictures.to_parquet(folder / PICTURES, row_group_size=PICTURES_PER_ROW_GROUP)


def read_pictures(folder: Path, rows: Array) -> pd.DataFrame:
    """Reads each row's `thumbnail`, as JPEG, and the `attention` that its patches got."""
    chosen = pd.read_parquet(folder / PICTURES, filters=[("row", "in", [-1, *rows])])
    return chosen.set_index("row").loc[rows]
