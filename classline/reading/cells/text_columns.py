"""Columns of text, held so that a wide table costs no more than a long one.

Many columns share one vocabulary of their distinct cells. A function of cells, such as parsing
them as numbers, runs once on the vocabulary, and each column looks its results up.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from classline.dataset.schema import Array
from classline.project.shelf import Fetch, Shelf

CELLS_TOGETHER = 50_000
# Each has a piece of every batch of rows, so more would cut a large table into crumbs.
MOST_VOCABULARIES = 500
# So few cells are judged on their own, rather than with all of a large vocabulary.
FEW_CELLS = 100


class Vocabulary:
    """Distinct cells, and the answers to what has been asked of them."""

    def __init__(self, cells: pa.Array | pd.Index, shelf: Shelf) -> None:
        self.size = len(cells)
        self.cells = shelf.put(pd.array(cells, dtype="str"))
        self._shelf = shelf
        self._answers: dict[Hashable, Fetch] = {}

    def answers(self, question: Callable[..., Any], details: tuple[Hashable, ...]) -> Any:
        key = question, details
        if key not in self._answers:
            self._answers[key] = self._shelf.put(_asked(self.cells(), question, details))
        return self._answers[key]()


@dataclass(frozen=True, slots=True)
class TextColumn:
    vocabulary: Vocabulary
    # Each cell's place in the vocabulary, and its line in the file.
    codes: Array
    lines: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "TextColumn":
        return TextColumn(self.vocabulary, self.codes[rows], self.lines[rows])

    def each(self, question: Callable[..., Any], *details: Hashable) -> Any:
        """Returns `question(cells, *details)`, which must judge each cell on its own."""
        if 0 < len(self) <= FEW_CELLS and self.vocabulary.size > CELLS_TOGETHER:
            return _asked(self.series().array, question, details)
        known = self.vocabulary.answers(question, details)
        if isinstance(known, np.ndarray):
            return known.take(self.codes, axis=0)
        return known.take(self.codes)

    def matches(self, pattern: str) -> Array:
        return self.each(_matches, pattern)

    def distinct(self) -> "TextColumn":
        """Keeps each cell where it first occurs."""
        return self[~pd.Index(self.codes).duplicated()]

    def series(self) -> pd.Series:
        return pd.Series(self.vocabulary.cells().take(self.codes), self.lines)

    def first(self) -> str:
        return self.vocabulary.cells()[int(self.codes[0])]

    def cited(self, name: str) -> str:
        """Quotes the first cell, for a message."""
        return f"line {self.lines[0]}: '{name}' holds '{self.first()[:60]}'"


TextTable = dict[str, TextColumn]


class Batch(NamedTuple):
    """Some rows of a table."""

    lines: Array
    # One column after the other.
    cells: pa.Array


def text_table(names: list[str], batches: Iterable[Batch], expected_rows: int) -> TextTable:
    """Joins the batches. Of a large table, it holds only a few columns' text at a time."""
    fewest_together = math.ceil(len(names) / MOST_VOCABULARIES)
    step = max(CELLS_TOGETHER // max(expected_rows, 1), fewest_together, 1)
    pieces: dict[int, list[Fetch]] = {start: [] for start in range(0, len(names), step)}
    lines_of_batches = []
    shelf = Shelf()
    for lines, cells in batches:
        lines_of_batches.append(lines)
        for start, of_columns in pieces.items():
            piece = cells.slice(start * len(lines), step * len(lines))
            of_columns.append(shelf.put(pa.concat_arrays([piece])))  # a slice holds its whole batch

    table = {}
    lines = np.concatenate(lines_of_batches)
    shelf = Shelf()
    for start in list(pieces):
        together = names[start : start + step]
        vocabulary, every_code = _encoded([fetch() for fetch in pieces.pop(start)], len(together))
        shared = Vocabulary(vocabulary, shelf)
        for name, codes in zip(together, every_code, strict=True):
            table[name] = TextColumn(shared, codes, lines)
    return table


def _encoded(pieces: list[pa.Array], columns: int) -> tuple[pa.Array, Array]:
    """Returns the distinct cells, and each cell's place among them: (columns, rows)."""
    cells = pa.concat_arrays([piece.cast(pa.large_string()) for piece in pieces])
    encoded = cells.dictionary_encode()
    codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    ends = np.cumsum([len(piece) for piece in pieces])
    of_batches = [
        part.reshape(columns, len(part) // columns) for part in np.split(codes, ends[:-1])
    ]
    return encoded.dictionary, np.hstack(of_batches)


def text_column(cells: pd.Series) -> TextColumn:
    codes, distinct = pd.factorize(cells.astype("str").fillna(""))
    return TextColumn(Vocabulary(distinct, Shelf()), codes, cells.index.to_numpy())


def rows_of(table: TextTable, chosen: Array) -> TextTable:
    if chosen.all() or not table:
        return table
    lines = next(iter(table.values())).lines[chosen]
    return {
        name: TextColumn(cells.vocabulary, cells.codes[chosen], lines)
        for name, cells in table.items()
    }


def _asked(cells: Any, question: Callable[..., Any], details: tuple[Hashable, ...]) -> Any:
    answer = question(pd.Series(cells), *details)
    if isinstance(answer, pd.Series):
        return answer.array if answer.dtype == "str" else answer.to_numpy()
    return answer


def _matches(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.str.fullmatch(pattern)
