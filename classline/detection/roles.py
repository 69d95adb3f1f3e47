"""What each column of a user's table is for: an input, an id, the key or the groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from classline.config.columns import Column
from classline.config.source import Source
from classline.dataset.identity import combined
from classline.dataset.names import matches
from classline.dataset.schema import Array
from classline.detection import ids
from classline.detection.choices import Choices
from classline.detection.column_types import CATEGORY, EMPTY, infer_column
from classline.ingest.formats.table import raw_table
from classline.ingest.keys import choose_image_id, choose_key, share_told_apart
from classline.project.errors import UserError
from classline.reading.cells.conventions import with_file_conventions
from classline.reading.cells.dates import TIME_OF_DAY
from classline.reading.cells.text_columns import TextTable, rows_of
from classline.reading.files.table_file import TableFile
from classline.reading.reader import rows_in_use

# An earlier id stays the key while it tells this share of the rows apart.
STILL_A_KEY = 0.9
MOST_TIMES_OFFERED = 3


@dataclass(frozen=True)
class LabelledTable:
    """The rows of a file that have a label, without the label's column."""

    file: TableFile
    cells: TextTable
    # Without repeated rows, which would hide that a column is an id.
    different: TextTable
    # A number for the label of each different row.
    labels: Array

    @classmethod
    def of(cls, file: TableFile, cells: TextTable, label: str) -> Self:
        different = _different_rows(cells, label)
        labels = different.pop(label).codes
        return cls(file, {name: cells[name] for name in different}, different, labels)


def with_types(source: Source, table: LabelledTable, choices: Choices) -> Source:
    """Gives each column the type that it had before or, failing that, the one that it shows."""
    earlier = {name: column for name, column in choices.columns.items() if not column.formula}
    kept = {name: earlier[was] for name, was in matches(table.cells, earlier).items()}
    for name in choices.use:
        if name in kept and not kept[name].is_input:
            del kept[name]
    unused = {*choices.drop, choices.group}
    if source.image_column:
        unused |= {name for name in table.cells if not kept.get(name, EMPTY).is_input}
        unused -= set(choices.use)

    columns = {}
    for name in table.cells:
        may_be_bad = name in unused and name != choices.time
        column = _column_type(name, kept.get(name), table, may_be_bad)
        is_padding = column == EMPTY and name in table.file.unnamed
        if name in choices.named_columns or not (is_padding or name == source.image_column):
            columns[name] = column
    columns = _with_conventions(columns, table)

    for name, column in columns.items():
        if name in choices.drop:
            columns[name] = column.with_type("ignored", "was dropped")
        elif name in choices.use and not column.is_input:
            raise UserError(f"'{name}' {column.why}, so it cannot be an input. Leave out --use.")
    formulas = {name: column for name, column in choices.columns.items() if column.formula}
    if clashing := list(matches(columns, formulas)):
        raise UserError(
            f"{table.file.path.name} has a column '{clashing[0]}', which the dataset computes by a "
            "formula. Rename one of them, or take the formula out of the dataset's file."
        )
    return source.model_copy(update={"columns": columns | formulas, "merge_categories": True})


def with_key(source: Source, table: LabelledTable, choices: Choices, hints: list[str]) -> Source:
    """Keeps the earlier key if it still tells the rows apart."""
    tables = [table.cells]
    if any(column.type == "id" for column in source.columns.values()):
        for name in (*source.train[1:], *source.test):
            raw = raw_table(source, Path(), name, choices.files)
            tables.append(rows_of(raw.text, rows_in_use(raw)))

    columns = source.columns | ({source.image_column: CATEGORY} if source.image_column else {})
    key = list(matches(choices.key, columns).values())
    still_serves = 0 < len(key) == len(choices.key)
    if still_serves and len(key) == 1 and columns[key[0]].type == "id":
        still_serves = share_told_apart(key[0], tables, columns) > STILL_A_KEY
    if key == [source.image_column] and choices.use:  # new inputs may tell shared images apart
        still_serves = table.different[key[0]].series().is_unique
    if not still_serves and source.image_column:
        id_column = choose_image_id(tables, source.model_copy(update={"group": choices.group}))
        key = [id_column] if id_column else [source.image_column, *choices.use]
    elif not still_serves:
        key = choose_key(tables, source.columns)
    if choices.key and not still_serves:
        hints.append("The columns that told the rows apart no longer do, so all rows count as new.")
    return source.model_copy(update={"key": key})


def with_group(source: Source, table: LabelledTable, choices: Choices, hints: list[str]) -> Source:
    """Takes the group that the user named or, unless they declined, an id that repeats."""
    group = choices.group
    columns = dict(source.columns)
    kept = matches(columns, choices.columns)
    if not group and (repeating := _repeating_id(source, table, choices)):
        group = _proposed_group(repeating, choices, hints)
        if choices.no_group and repeating not in kept:
            columns[repeating] = Column(type="id", why="is an id, and names no groups")
    if group and (group not in kept or columns[group].type == "id"):
        columns[group] = columns[group].with_type("id", "names the groups")
    if not choices.time:
        hints += _time_hints(columns)
    elif choices.time not in kept and columns[choices.time].type in ("number", "category"):
        why = "gives the time, and later rows will have other values"
        columns[choices.time] = columns[choices.time].with_type("ignored", why)
    choose_group = not group and not choices.no_group
    update = {"group": group, "choose_group": choose_group, "columns": columns}
    return source.model_copy(update=update)


def with_unused_ignored(source: Source, choices: Choices) -> Source:
    """Beside an image, a column is an input only if the user has said so, now or earlier."""
    if not source.image_column:
        return source
    earlier_inputs = [name for name, column in choices.columns.items() if column.is_input]
    wanted = {*choices.use, *matches(source.columns, earlier_inputs)}
    columns = dict(source.columns)
    for name, column in source.columns.items():
        if column.is_input and name not in wanted:
            columns[name] = column.with_type("ignored", "was not named with --use")
    return source.model_copy(update={"columns": columns})


def _different_rows(table: TextTable, label: str) -> TextTable:
    """Unless two columns have mostly different values, rows may be equal by chance. All stay."""
    hashes = combined((name, pd.util.hash_array(cells.codes)) for name, cells in table.items())
    is_first = ~pd.Series(hashes).duplicated().to_numpy()
    if is_first.all():
        return dict(table)
    inputs = [cells for name, cells in table.items() if name != label]
    varied = sum(len(cells.distinct()) > is_first.sum() / 2 for cells in inputs)
    return rows_of(table, is_first) if varied >= 2 else dict(table)


def _column_type(name: str, kept: Column | None, table: LabelledTable, may_be_bad: bool) -> Column:
    """A bad cell is no error in a column that no model will see."""
    file = table.file
    cells = table.different[name]
    is_first_and_unnamed = file.has_header and name == file.names[0] and name in file.unnamed
    if kept is None and is_first_and_unnamed and cells.matches(r"\d+").all():
        return Column(type="id", why="is a saved index")
    if not may_be_bad:
        return kept or infer_column(name, cells, file.path.name)
    try:
        column = kept or infer_column(name, cells, file.path.name)
        return _with_conventions({name: column}, table)[name]
    except UserError:
        return CATEGORY


def _with_conventions(columns: dict[str, Column], table: LabelledTable) -> dict[str, Column]:
    file = table.file
    return with_file_conventions(table.cells, columns, file.reading, file.path.name, "detect")


def _repeating_id(source: Source, table: LabelledTable, choices: Choices) -> str | None:
    left_out = {choices.time, *choices.drop, *choices.use}
    candidates = {
        name: column
        for name, column in source.columns.items()
        if name not in left_out and not column.formula
    }
    key = [source.image_column] if source.image_column else source.key
    return ids.repeating_id(table.different, candidates, table.labels, key)


def _proposed_group(repeating: str, choices: Choices, hints: list[str]) -> str | None:
    if choices.no_group:
        return None
    if choices.time:  # grouping would cost a split by time many rows, so it is only offered
        hints.append(f"To test only on new values of '{repeating}': --group '{repeating}'.")
        return None
    hints.append(
        f"Rows with the same '{repeating}' stay on one side of every split, so that the score "
        "holds for new ones. To decline: --no-group."
    )
    return repeating


def _time_hints(columns: dict[str, Column]) -> list[str]:
    days = []
    for name, column in columns.items():
        is_date = column.type == "date" and not column.formula
        if is_date and column.date_format != TIME_OF_DAY:
            days.append(name)
    offered = days[:MOST_TIMES_OFFERED]
    return [
        f"To test on the latest rows, as a forecast would be: --time '{day}'." for day in offered
    ]
