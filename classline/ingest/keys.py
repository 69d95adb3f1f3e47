"""Which columns tell a table's rows apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.config.source import Source
from classline.dataset.names import loose, words
from classline.dataset.schema import Array
from classline.ingest.id_names import ROW_NAMES, is_named_like_id, names_people
from classline.reading.cells.numbers import GROUPED_INTEGER
from classline.reading.cells.text_columns import TextColumn, TextTable
from classline.reading.row_index import cell_hashes, row_hashes

# An id must be there in this share of the rows.
MOSTLY_FILLED = 0.9
# A row number may skip the rows that were deleted, but this share of its numbers is left,
MOSTLY_COUNTED = 0.8
# and files that were joined repeat it at most this often.
MOST_REPEATS = 4


def choose_key(tables: list[TextTable], columns: Mapping[str, Column]) -> list[str]:
    """Chooses a true id or, failing that, every column that describes the rows."""
    lasting = {
        name: column
        for name, column in columns.items()
        if name in tables[0]
        and column.type != "constant"
        and (column.is_input or not is_row_number(name, tables[0][name]))
    }

    def unlikeliness(name: str) -> tuple[bool, bool, str]:
        return not is_named_like_id(name), names_people(name), loose(name)

    ids = [name for name, column in lasting.items() if column.type == "id"]
    for name in sorted(ids, key=unlikeliness):
        if share_told_apart(name, tables, lasting) == 1:
            return [name]
    return list(lasting)


def choose_image_id(tables: list[TextTable], source: Source) -> str | None:
    """Return the id that identifies the rows of a list of images, if it has one.

    A person or a group may get further images, so such an id identifies no row.
    """
    columns = {
        name: column
        for name, column in source.get_initial_columns().items()
        if name != source.group and not names_people(name)
    }
    # The file names count as values, so that two images of one id are different rows.
    columns[source.image_column or ""] = Column(type="category")
    key = choose_key(tables, columns)
    return key[0] if len(key) == 1 and columns[key[0]].type == "id" else None


def share_told_apart(name: str, tables: list[TextTable], columns: Mapping[str, Column]) -> float:
    """Measures the share of the different rows that have an id of their own."""
    ids = np.concatenate([cell_hashes(table, name, columns[name]) for table in tables])
    has_id = ids != 0
    if has_id.mean() < MOSTLY_FILLED:
        return 0
    different_ids = len(pd.unique(ids[has_id]))
    if different_ids == has_id.sum():
        return 1
    rows = np.concatenate([row_hashes(table, columns, columns) for table in tables])
    return different_ids / len(pd.unique(rows[has_id]))


def is_row_number(name: str, cells: TextColumn) -> bool:
    """Tells whether sorting the file and saving it again could give the rows other numbers."""
    if not are_whole_numbers(cells):
        return False
    if "".join(words(name)) in ROW_NAMES | {"column"}:
        return True
    distinct = np.unique(cells.each(parse_integers))
    fewest = max(MOSTLY_COUNTED * distinct[-1], len(cells) / MOST_REPEATS)
    counts_from_one = distinct[0] <= 1 and len(distinct) > fewest
    return bool(counts_from_one) and not is_named_like_id(name)


def are_whole_numbers(cells: TextColumn) -> bool:
    return len(cells) > 0 and bool(cells.matches(rf"\d{{1,15}}(\.0)?|{GROUPED_INTEGER}").all())


def parse_integers(cells: pd.Series) -> Array:
    """Parse values that `are_whole_numbers` accepts. Any separator marks thousands."""
    digits = cells.str.replace(r"\.0$|\D", "", regex=True)
    return pd.to_numeric(digits, errors="coerce").to_numpy(float)
