"""Whether `1,500` has a decimal comma and `01/02/2024` starts with the day, in one file.

A convention is a decimal mark, `.` or `,`, or an order of day and month, `dmy` or `mdy`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from classline.config.columns import Column
from classline.config.source import Reading
from classline.dataset.schema import Array
from classline.project.errors import UserError
from classline.reading.cells import dates, numbers
from classline.reading.cells.text_columns import TextColumn, TextTable
from classline.reading.cells.values import parse_both_ways, written_as

Use = Literal["detect", "train"]
# Spreadsheets separate cells with semicolons where the comma marks decimals.
MARK_BY_SEPARATOR: dict[str | None, str] = {";": ",", ",": "."}
# Such a date has the day first nearly everywhere.
DOTTED_DATE = r"\d+\..*"


@dataclass(frozen=True)
class Evidence:
    """What the cells of one column show."""

    name: str
    cells: TextColumn
    is_date: bool
    # The convention that is stored for the column.
    stored: str | None
    # By convention, a mask of the cells that can be read only in it. Empty masks are left out.
    proofs: dict[str, Array]
    # A mask of the cells that have a different value in each convention.
    ambiguous: Array


@dataclass(frozen=True)
class FileEvidence:
    """What one file shows of its decimal marks, or of its orders of day and month."""

    file: str
    columns: list[Evidence]
    # The convention that the user named.
    stated: str | None
    # The convention that the file's separator suggests.
    hint: str | None
    # The conventions that any column proves.
    proven: set[str]
    # Whether any column proves a convention that is not its stored one.
    has_switched: bool


def with_file_conventions(
    table: TextTable, columns: Mapping[str, Column], reading: Reading, file: str, use: Use
) -> dict[str, Column]:
    """Returns the columns, with the decimal marks and date orders that this file is written in."""
    updated = dict(columns)
    for of_file in collect_evidence(table, columns, reading, file, use):
        for of_column in of_file.columns:
            column = columns[of_column.name]
            try:
                convention = choose_convention(of_column, of_file)
            except UserError:
                if column.is_input:
                    raise
                continue
            updated[of_column.name] = _with_convention(column, of_column, convention)
    return updated


def collect_evidence(
    table: TextTable, columns: Mapping[str, Column], reading: Reading, file: str, use: Use
) -> tuple[FileEvidence, FileEvidence]:
    """Return the evidence of the number columns, and that of the date columns."""
    evidence = [
        _evidence(name, table[name], column, use)
        for name, column in columns.items()
        if name in table and written_as(column)
    ]
    of_numbers = _file_evidence(
        file,
        columns=[column for column in evidence if not column.is_date],
        stated=reading.decimal,
        hint=MARK_BY_SEPARATOR.get(reading.separator),
    )
    of_dates = _file_evidence(
        file,
        columns=[column for column in evidence if column.is_date],
        stated=reading.dates,
        hint=None,
    )
    return of_numbers, of_dates


def _evidence(name: str, cells: TextColumn, column: Column, use: Use) -> Evidence:
    is_date = written_as(column) == "date"
    if is_date:
        conventions = dates.ORDERS
        stored = dates.order_of(column.date_format)
    else:
        conventions = numbers.MARKS
        # Once a column has been detected, having no mark means having the point.
        stored = column.decimal or (None if use == "detect" else ".")

    values = parse_both_ways(cells, column)  # (cells, conventions)
    is_readable = ~np.isnan(values)
    in_both = is_readable[:, 0] & is_readable[:, 1]
    proofs = {}
    for position, convention in enumerate(conventions):
        only_in_this = is_readable[:, position] & ~in_both
        if only_in_this.any():
            proofs[convention] = only_in_this
    ambiguous = in_both & (values[:, 0] != values[:, 1])
    return Evidence(
        name=name, cells=cells, is_date=is_date, stored=stored, proofs=proofs, ambiguous=ambiguous
    )


def _file_evidence(
    file: str, columns: list[Evidence], stated: str | None, hint: str | None
) -> FileEvidence:
    proven: set[str] = set()
    has_switched = False
    for column in columns:
        proven.update(column.proofs)
        if any(convention != column.stored for convention in column.proofs):
            has_switched = True
    return FileEvidence(
        file=file,
        columns=columns,
        stated=stated,
        hint=hint,
        proven=proven,
        has_switched=has_switched,
    )


def choose_convention(column: Evidence, of_file: FileEvidence) -> str | None:
    """Asks the column's cells, the user, the other columns, what is stored, and last custom."""
    if len(column.proofs) > 1:
        raise _mixture_error(column, of_file.file)
    if column.proofs:
        return next(iter(column.proofs))
    is_ambiguous = column.ambiguous.any()
    if column.is_date and not is_ambiguous:  # such as 2024-02-01, which has no order to choose
        return column.stored
    if of_file.stated:
        return of_file.stated
    if of_file.has_switched and len(of_file.proven) == 1:
        return next(iter(of_file.proven))
    if not is_ambiguous:
        return column.stored or of_file.hint

    if column.stored:
        # A separator casts doubt on the stored convention only if no column's cells bear it out.
        hint_casts_doubt = of_file.hint not in (None, column.stored) and not of_file.proven
        if not of_file.has_switched and not hint_casts_doubt:
            return column.stored
    else:
        customary = _customary_convention(column, of_file.hint)
        if customary:
            return customary
    raise build_ambiguity_error(column, column.ambiguous, of_file.file)


def _customary_convention(column: Evidence, hint: str | None) -> str | None:
    """Returns the usual way to read the ambiguous cells, if hardly anybody writes the other."""
    ambiguous_cells = column.cells[column.ambiguous]
    if column.is_date:
        has_points = ambiguous_cells.matches(DOTTED_DATE).all()
        return "dmy" if has_points else None
    # Beside 705, a cell 2.834 may well be thousands.
    plain_cells = column.cells[~column.ambiguous]
    if plain_cells.matches(r".*[1-9].*").any():
        return None
    if hint:
        return "." if hint == "." else None
    has_commas = ambiguous_cells.matches(".*,.*").any()
    return None if has_commas else "."


def _with_convention(column: Column, evidence: Evidence, convention: str | None) -> Column:
    if evidence.is_date:
        if column.date_format and convention == evidence.stored:
            return column
        return column.model_copy(update={"date_format": dates.FORMATS[convention]})
    mark = convention or "."
    if mark == column.decimal:
        return column
    return column.model_copy(update={"decimal": mark})


def _mixture_error(column: Evidence, file: str) -> UserError:
    rarer, commoner = sorted((column.cells[rows] for rows in column.proofs.values()), key=len)
    kind = "order of day and month" if column.is_date else "decimal mark"
    return UserError(
        f"{file}, {rarer.cited(column.name)}, and line {commoner.lines[0]} holds "
        f"'{commoner.first()}'. Use one {kind} in the column."
    )


def build_ambiguity_error(column: Evidence, rows: Array, file: str) -> UserError:
    if column.is_date:
        question = "which may be day/month or month/day. Say which: --dates dmy or --dates mdy."
    else:
        question = (
            "whose point or comma may mark decimals or thousands. Name the decimal mark: "
            "--decimal , or --decimal ."
        )
    return UserError(f"{file}, {column.cells[rows].cited(column.name)}, {question}")
