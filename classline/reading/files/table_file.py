"""A table in a file as people save it: under a title, with blank rows, or with no header."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classline.config.source import Reading
from classline.dataset.names import clean, listed, match
from classline.project.errors import UserError, did_you_mean
from classline.reading import limits
from classline.reading.cells.text_columns import Batch, TextTable, text_table
from classline.reading.files.header import column_names, find_start, further_header_rows
from classline.reading.files.lines import open_table
from classline.reading.files.opened import Line

SAMPLE_LINES = 100
CELLS_AT_ONCE = 500_000
MAX_LINES_LISTED = 20
AS_FOUND = Reading()
ONE_HOT_LABEL = "label"
ONE = r"\s*1(?:[.,]0*)?\s*"


@dataclass
class BlankRun:
    """Consecutive lines without any value."""

    first_line: int
    last_line: int
    # 0 for an empty line, 1 for one empty field, and 2 for any line with separators.
    field_count: int


class TableFile:
    """Its rows can be read once. `expected` names help to tell which line is the header.

    `limited` refuses a file that is too large to load. Without it, read by `tables` or `batches`.
    `preserve_rows` keeps the rows whose values are all empty, as prediction requires.
    """

    def __init__(
        self,
        path: Path,
        expected: Collection[str] = (),
        limited: bool = True,
        reading: Reading = AS_FOUND,
        preserve_rows: bool = False,
    ) -> None:
        self.path = path
        self.notes: list[str] = []
        self._preserve_rows = preserve_rows
        # The blank lines that have been read, and not yet yielded as rows.
        self._blank_runs: deque[BlankRun] = deque()
        self.last_filled_line = 0
        self._opened = open_table(path, reading, limited, expected if preserve_rows else ())
        # Parquet and the like name their columns, and so have neither titles nor totals.
        self.is_free_form = self._opened.names is None
        self._header: list[str] | None = None
        # The letters that have been read so far.
        self._size = 0
        # The first cell so far with a letter beyond ASCII, which shows a wrong encoding.
        self.accented_cell: str | None = None
        records = self._filled(self._opened.lines)
        sample = list(itertools.islice(records, SAMPLE_LINES + (reading.header or 0)))
        if not sample and not self._opened.names:
            raise UserError(f"{path.name} is empty.")
        found = self._opened.reading.model_dump(include={"encoding", "separator", "sheet"})
        self._rows_per_line = len(sample) / sample[-1][0] if sample else 1
        if (given := self._opened.names) is None:
            given, found["header"], sample = self._read_header(sample, expected, reading.header)
        # What was said about the file, with what was found out.
        self.reading = reading.model_copy(update=found)
        self.has_header = self.reading.header != 0
        self.first_rows = [cells for _, cells in sample]
        self._records = itertools.chain(sample, records)

        given = cleaned(given).to_pylist()
        self.names = [" ".join(name.split()) or f"column_{n}" for n, name in enumerate(given, 1)]
        self.unnamed = {name for name, was in zip(self.names, given, strict=True) if not was}
        self._width = len(self.names)
        self._one_hot = {
            name: self.names.index(name) for name in reading.one_hot if name in self.names
        }
        if self._one_hot:
            self.names.append(ONE_HOT_LABEL)
        limits.check_table(path.name, columns=len(self.names))
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise UserError(
                f"{path.name}, line {self.reading.header or 1}: {count} columns are named "
                f"'{name}'. Rename one or, if that line is not the header, give --header."
            )

    def find(self, name: str, role: str = "column") -> str:
        if found := match(name, self.names):
            return found
        raise UserError(
            f"{self.path.name} has no {role} '{name}'{did_you_mean(name, self.names)}. "
            f"Its columns are {listed(self.names, 30)}."
            + ("" if self.has_header else " It seems to have no header. If it has, give --header.")
        )

    def examples(self) -> dict[str, str]:
        """Finds each column's first cell that is not empty, if one comes early."""
        columns = itertools.zip_longest(*self.first_rows, fillvalue="")
        firsts = (next(filter(str.strip, cells), "") for cells in columns)
        return dict(zip(self.names, firsts, strict=False))

    def first_cells(self) -> TextTable:
        """Returns the start of the table, which can still be read from its first row after this."""
        starts = [cells[: self._width] for cells in self.first_rows]
        rows = [self._fitted(line, cells) for line, cells in enumerate(starts)]
        return text_table(self.names, [self._by_column(rows, self.names)], len(rows))

    def batches(self) -> Iterator[list[Line]]:
        """Yields rows that all have one cell for each name."""
        most_rows = max(CELLS_AT_ONCE // (len(self.names) + 20), 1)
        batch: list[Line] = []
        size_at_start = 0
        for line, cells in self._iterate_rows():
            batch.append(self._fitted(line, cells))
            is_large = self._size - size_at_start > limits.BATCH_BYTES
            if len(batch) == most_rows or is_large:
                yield batch
                batch = []
                size_at_start = self._size
        if batch:
            yield batch

    def tables(self, names: Collection[str]) -> Iterator[TextTable]:
        """Yields trimmed text, some rows at a time."""
        for rows in self.batches():
            yield text_table(list(names), [self._by_column(rows, names)], len(rows))

    @cached_property
    def cells(self) -> TextTable:
        """The whole table, as trimmed text."""
        estimate = max(int(self._opened.line_count * self._rows_per_line), len(self.first_rows))
        size = self._opened.size
        limits.check_table(self.path.name, size, estimate - SAMPLE_LINES, len(self.names))
        return text_table(self.names, self._within_limits(), estimate)

    def _within_limits(self) -> Iterator[Batch]:
        row_count = 0
        for rows in self.batches():
            row_count += len(rows)
            limits.check_table(self.path.name, self._size, row_count, len(self.names))
            yield self._by_column(rows, self.names)
        if not row_count:
            raise UserError(f"{self.path.name} has a header and no rows.")

    def _by_column(self, rows: list[Line], names: Collection[str]) -> Batch:
        by_row = cleaned(list(itertools.chain.from_iterable(cells for _, cells in rows)))
        position_of = {name: position for position, name in enumerate(self.names)}
        positions = np.array([position_of[name] for name in names], int)
        row_starts = np.arange(len(rows)) * len(self.names)
        places = np.add.outer(positions, row_starts)  # (names, rows)
        return Batch(np.array([line for line, _ in rows], int), by_row.take(places.ravel()))

    def _filled(self, lines: Iterator[Line]) -> Iterator[Line]:
        for line, cells in lines:
            if content := "".join(cells).strip():
                self._size += len(content)
                if not self.accented_cell and not content.isascii():
                    self.accented_cell = next(cell for cell in cells if not cell.isascii())
                self.last_filled_line = line
                yield line, cells
            elif self._preserve_rows:
                self._record_blank_line(line, field_count=min(len(cells), 2))

    def _record_blank_line(self, line: int, field_count: int) -> None:
        run = self._blank_runs[-1] if self._blank_runs else None
        if run and run.last_line == line - 1 and run.field_count == field_count:
            run.last_line = line
        else:
            self._blank_runs.append(BlankRun(line, line, field_count))

    def _iterate_rows(self) -> Iterator[Line]:
        """Yield the table's rows in order, without the headers that joined files repeat."""
        # In a table of one column, a value may simply equal the column's name.
        header = None if self._preserve_rows and self._width == 1 else self._header
        header_lines = []
        for line, cells in self._records:
            while self._blank_runs and self._blank_runs[0].first_line < line:
                yield from self._expand_blank_run(self._blank_runs.popleft())
            if cells == header:
                header_lines.append(str(line))
            else:
                yield line, cells
        if header_lines:
            self.notes.append(
                f"Lines of {self.path.name} that repeat the header and were skipped: "
                f"{listed(header_lines, MAX_LINES_LISTED)}."
            )
        if self._width == 1 and self._blank_runs and self._blank_runs[-1].field_count == 0:
            run = self._blank_runs.pop()
            self._note_skipped_lines(run.first_line, run.last_line, "empty, at the end of the file")
        if last_runs := [run for run in self._blank_runs if run.field_count > 1]:
            lines = _describe_lines(last_runs[0].first_line, last_runs[-1].last_line)
            self.notes.append(f"{self.path.name} ends with rows that have no values: {lines}.")
        for run in self._blank_runs:
            yield from self._expand_blank_run(run)

    def _expand_blank_run(self, run: BlankRun) -> Iterator[Line]:
        """A line without separators is a row only in a table of one column."""
        if self._width == 1 or run.field_count > 1:
            for line in range(run.first_line, run.last_line + 1):
                yield line, [""] * self._width

    def _note_skipped_lines(self, first_line: int, last_line: int, reason: str) -> None:
        lines = _describe_lines(first_line, last_line)
        self.notes.append(f"Skipped {lines} of {self.path.name}: {reason}.")

    def _read_header(
        self, sample: list[Line], expected: Collection[str], header_line: int | None
    ) -> tuple[list[str], int, list[Line]]:
        """Returns the names, the header's line or 0, and the sample's rows below it."""
        lines = [line for line, _ in sample]
        rows = [list(map(str.strip, cells)) for _, cells in sample]
        if header_line and header_line not in lines:
            raise UserError(
                f"{self.path.name} has nothing on line {header_line}. Correct --header."
            )
        start, has_header = (
            (lines.index(header_line), True) if header_line else find_start(rows, expected)
        )
        if start:
            self._note_skipped_lines(lines[0], lines[start - 1], "above the table")
        if start or (has_header and header_line != 0):
            while self._blank_runs and self._blank_runs[0].first_line < lines[start]:
                self._blank_runs.popleft()
        if header_line == 0 or not has_header:
            return [""] * len(rows[start]), 0, sample[start:]
        self._header = sample[start][1]
        first = start + 1
        is_single_column = self._preserve_rows and len(rows[start]) == 1
        for _ in range(0 if is_single_column else further_header_rows(rows[first:])):
            self.notes.append(
                f"Line {lines[first]} of {self.path.name} is taken as part of the header."
            )
            first += 1
        return column_names(rows, start, self.path.name), lines[start], sample[first:]

    def _fitted(self, line: int, cells: list[str]) -> Line:
        if len(cells) != self._width:
            if "".join(cells[self._width :]).strip():
                raise UserError(
                    f"{self.path.name}, line {line}: {len(cells)} cells, where the table has "
                    f"{self._width} columns. Put quotes around a cell that holds the separator."
                )
            cells = cells[: self._width] + [""] * (self._width - len(cells))
        return line, [*cells, self._marked_class(line, cells)] if self._one_hot else cells

    def _marked_class(self, line: int, cells: list[str]) -> str:
        marked = [name for name, place in self._one_hot.items() if re.fullmatch(ONE, cells[place])]
        if len(marked) > 1:
            raise UserError(
                f"{self.path.name}, line {line} marks {listed(marked)}. A row can have one class."
            )
        return marked[0] if marked else ""


class OpenFiles:
    """Remembers the files that one command has opened, so that it parses each of them once."""

    def __init__(self) -> None:
        self._files: dict[tuple[object, ...], TableFile] = {}

    def open(self, path: Path, expected: Collection[str], reading: Reading) -> TableFile:
        def key(how: Reading) -> tuple[object, ...]:
            return path.resolve(), how.encoding, how.separator, how.sheet, how.header, *how.one_hot

        file = self._files.get(key(reading))
        if file is None:
            file = TableFile(path, expected, reading=reading)
            self._files[key(reading)] = file
            self._files[key(file.reading)] = file
        return file

    def opened(self) -> list[TableFile]:
        return list({file.path.resolve(): file for file in self._files.values()}.values())

    def forget(self) -> None:
        """Starts afresh after an error, since a file that failed midway has lost its first rows."""
        self._files.clear()


def _describe_lines(first_line: int, last_line: int) -> str:
    return f"line {first_line}" if first_line == last_line else f"lines {first_line} to {last_line}"


def cleaned(cells: list[str]) -> pa.Array:
    """Trims the cells, and gives line breaks and accents one form."""
    try:
        text = pa.array(cells, pa.string())
    except UnicodeError:  # JSON can hold half of a character
        text = pa.array([cell.encode(errors="replace") for cell in cells], pa.string())
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\r\n", "\n")
    if (plain := pc.string_is_ascii(text)).false_count == 0:
        return text
    accented = pa.array(map(clean, text.filter(pc.invert(plain)).to_pylist()), pa.string())
    return pc.replace_with_mask(text, pc.invert(plain), accented)
