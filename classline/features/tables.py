"""A table as the matrix that one model asks for. Columns are found by name."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from pydantic import field_validator

from classline.dataset.counts import commonest_first
from classline.dataset.embeddings import embedding_column
from classline.dataset.privacy import find_storable_values
from classline.dataset.schema import Array, InputSchema
from classline.features.class_shares import ClassShares, fit_shares
from classline.features.dates import PARTS_IN_VERSION_2, Part, choose_parts
from classline.features.embeddings import WEIGHT_IN_COLUMNS, EmbeddingScalers
from classline.features.interface import Encoding, Layout, Matrix
from classline.features.numbers import Blocks, Scaler, joined_rows, raw_numbers
from classline.features.shared_table import SharedTable
from classline.project.files import write_json
from classline.project.frozen import Frozen

if TYPE_CHECKING:  # SciPy is slow to import, and few tables need it
    from classline.features.text import Vocabulary

COLUMNS = "features.json"
ARRAYS = "features.npz"
# The one-hot columns of all rows may take this much memory, but each category gets a few.
ONE_HOT_BYTES = 2**29
FEWEST_ONE_HOT_COLUMNS = 8
# Boosting keeps a category's code in one byte.
MOST_CODES = 255
# The code that all rare and unknown values share.
RARE = 0
CELLS_AT_ONCE = 1_000_000
# Squares and sums of larger numbers would overflow a float32.
LARGEST = 1e30
# Pieces of words take about three numbers a character. Past this much text, words are enough.
MOST_CHARACTERS_IN_PIECES = {"words": 8_000_000, "scores": 300_000}
# A row of text weights has length 1. The other columns are scaled down to share its penalty.
WEIGHT_BESIDE_WORDS = 0.2
# An embedding gets a length of 1 too.
WEIGHT_OF_EMBEDDINGS_BESIDE_WORDS = WEIGHT_IN_COLUMNS**-0.5
# Each row's scores come from a fit on the other parts of the rows.
PARTS_FOR_SCORES = 3
# Embeddings are scaled by this to suit the ridge's penalty, which was chosen for words.
WEIGHT_OF_EMBEDDINGS_IN_SCORES = 0.4


class Columns(Frozen):
    encoding: Encoding = Encoding()
    numbers: list[str] = []
    # The parts that the model sees of each.
    dates: dict[str, list[Part]] = {}
    # Each column's common values. A gap is the empty one.
    categories: dict[str, list[str]] = {}
    # The values of each column that also gives its classes' shares.
    with_shares: dict[str, list[str] | list[float]] = {}
    # Each column's words, and its pieces of words.
    texts: dict[str, tuple[list[str], list[str]]] = {}
    # The image, and the texts that an encoder has read.
    embedded: list[str] = []

    @field_validator("dates", mode="before")
    @classmethod
    def _with_parts(cls, dates: object) -> object:
        """Format version 2 lists only the names."""
        return dict.fromkeys(dates, PARTS_IN_VERSION_2) if isinstance(dates, list) else dates

    @property
    def has_cells(self) -> bool:
        return bool(self.numbers or self.dates or self.categories or self.texts)


@dataclass(frozen=True)
class TableFeatures:
    """The matrix holds categories first, then numbers, then words, then embeddings."""

    columns: Columns
    scaler: Scaler | None = None
    class_shares: dict[str, ClassShares] = field(default_factory=dict)
    vocabularies: dict[str, "Vocabulary"] = field(default_factory=dict)
    # From the words of all text columns to their scores.
    coefficients: Array | None = None
    embedding_scalers: EmbeddingScalers = field(default_factory=EmbeddingScalers)
    # From all embeddings to their scores.
    embedding_coefficients: Array | None = None

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        schema: InputSchema,
        table: pd.DataFrame,
        targets: Array,
        classes: int,
        groups: Array,
    ) -> tuple[Self, Matrix]:
        """Returns the features, and the matrix to learn from."""
        texts = schema.names_of("text")
        vocabularies = {name: _fit_vocabulary(table[name], groups, encoding) for name in texts}
        class_shares, held_out_shares = fit_shares(
            table[schema.names_of("category", "number")], encoding.most_categories, targets, groups
        )
        columns = Columns(
            encoding=encoding,
            numbers=schema.names_of("number", "boolean"),
            dates={name: choose_parts(table, name, targets) for name in schema.names_of("date")},
            categories=_select_categories(table[schema.names_of("category")], groups, encoding),
            with_shares={name: shares.values for name, shares in class_shares.items()},
            texts={name: (known.words, known.pieces) for name, known in vocabularies.items()},
            embedded=schema.names_of("image") + [n for n in texts if embedding_column(n) in table],
        )
        scalers = EmbeddingScalers.fit(table, groups, columns.embedded, encoding)
        features = cls(
            columns, class_shares=class_shares, vocabularies=vocabularies, embedding_scalers=scalers
        )
        if not columns.has_cells:
            return features, features.transform(table)

        numbers = [*raw_numbers(table, columns.numbers, columns.dates), *held_out_shares]
        if vocabularies and encoding.text == "scores":
            coefficients, scores = _fit_scores(features._words(table), targets, groups, classes)
            features = replace(features, coefficients=coefficients)
            numbers.append(scores)
        if columns.embedded and encoding.embeddings == "scores":
            weights = features._embeddings(table) * WEIGHT_OF_EMBEDDINGS_IN_SCORES
            coefficients, scores = _fit_scores(weights, targets, groups, classes)
            coefficients *= WEIGHT_OF_EMBEDDINGS_IN_SCORES
            features = replace(features, embedding_coefficients=coefficients)
            numbers.append(scores)
        if encoding.numbers != "native":
            features = replace(features, scaler=Scaler.fit(numbers, groups, encoding.numbers))
        return features, features._matrix(SharedTable(table), numbers)

    def transform(self, inputs: pd.DataFrame) -> Matrix:
        return self.transform_shared(SharedTable(inputs))

    def transform_shared(self, shared: SharedTable) -> Matrix:
        """Transforms a table that other members transform too."""
        inputs = shared.table
        if not self.columns.has_cells:
            return self._embeddings(inputs)
        names = self.columns.numbers, self.columns.dates
        numbers = list(shared.once(("numbers", repr(names)), raw_numbers, *names))
        numbers += [known.transform(inputs[name]) for name, known in self.class_shares.items()]
        if self.coefficients is not None:
            numbers.append(self._shared_words(shared) @ self.coefficients)
        if self.embedding_coefficients is not None:
            # In float64, rounding that varies with the number of rows is too small to matter.
            scores = self._embeddings(inputs).astype(float) @ self.embedding_coefficients
            numbers.append(scores.astype(np.float32))
        return self._matrix(shared, numbers)

    def _matrix(self, shared: SharedTable, numbers: Blocks) -> Matrix:
        matrix = self._categories_and_numbers(shared, numbers)
        encoding = self.columns.encoding
        has_embeddings = self.columns.embedded and encoding.embeddings == "features"
        if not self.vocabularies or encoding.text == "scores":
            if has_embeddings:
                return np.hstack([matrix, self._embeddings(shared.table)])
            return matrix
        from scipy import sparse

        others = sparse.csr_array(matrix) * np.float32(WEIGHT_BESIDE_WORDS)
        blocks = [others, self._shared_words(shared)]
        if has_embeddings:
            embeddings = sparse.csr_array(self._embeddings(shared.table))
            blocks.append(embeddings * np.float32(WEIGHT_OF_EMBEDDINGS_BESIDE_WORDS))
        return sparse.hstack(blocks, "csr")

    @property
    def layout(self) -> Layout:
        encoding = self.columns.encoding
        terms = [len(words) + len(pieces) for words, pieces in self.columns.texts.values()]
        return Layout(
            categories=tuple(self._category_widths),
            words=sum(terms) if encoding.text == "words" else 0,
            embeddings=self.embedding_scalers.width if encoding.embeddings == "features" else 0,
        )

    @property
    def _category_widths(self) -> list[int]:
        is_one_hot = self.columns.encoding.categories == "one_hot"
        return [len(known) + 1 if is_one_hot else 1 for known in self.columns.categories.values()]

    def _categories_and_numbers(self, shared: SharedTable, numbers: Blocks) -> Array:
        """Fills one matrix in place, since it may take most of the memory."""
        encoding = self.columns.encoding
        one_hot = encoding.categories == "one_hot"
        *starts, first_number = np.cumsum([0, *self._category_widths])
        first_row = self._scaled(joined_rows(numbers, slice(1)))
        width = first_number + first_row.shape[1]
        padding = -width % encoding.width_step
        row_count = len(shared.table)
        matrix = np.zeros((row_count, width + padding), np.float32)

        for start, (name, code_of) in zip(starts, self._codes.items(), strict=True):
            places, distinct = shared.once(("categories", name), _distinct_categories, name)
            codes = np.array([code_of.get(value, RARE) for value in distinct], int)[places]
            if one_hot:
                matrix[np.arange(row_count), start + codes] = 1
            else:
                matrix[:, start] = codes
        matrix[:1, first_number:width] = first_row
        step = max(CELLS_AT_ONCE // max(width, 1), 1)
        for start in range(1, row_count, step):
            rows = slice(start, start + step)
            matrix[rows, first_number:width] = self._scaled(joined_rows(numbers, rows))
        return matrix

    def _scaled(self, numbers: Array) -> Array:
        if self.scaler and self.columns.encoding.numbers == "ranks":
            numbers = self.scaler.ranked(numbers)
        elif self.scaler:
            numbers = self.scaler.transform(numbers)
        return numbers.clip(-LARGEST, LARGEST)

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        """By column, the code of each common category."""
        codes = {}
        for name, known in self.columns.categories.items():
            codes[name] = {value: code for code, value in enumerate(known, RARE + 1)}
        return codes

    def _shared_words(self, shared: SharedTable) -> Matrix:
        return shared.once(("words", self._hash_of_vocabularies), self._words)

    @cached_property
    def _hash_of_vocabularies(self) -> str:
        """An ensemble's members that learned from the same fold have equal vocabularies."""
        digest = hashlib.sha256(repr(self.columns.texts).encode())
        for known in self.vocabularies.values():
            digest.update(known.word_rarities.tobytes())
            digest.update(known.piece_rarities.tobytes())
        return digest.hexdigest()

    def _words(self, table: pd.DataFrame) -> Matrix:
        from scipy import sparse

        blocks = [known.transform(table[name]) for name, known in self.vocabularies.items()]
        return sparse.hstack(blocks, "csr")

    def _embeddings(self, table: pd.DataFrame) -> Array:
        return self.embedding_scalers.transform(table, is_alone=not self.columns.has_cells)

    def save(self, folder: Path) -> None:
        write_json(folder / COLUMNS, self.columns)
        arrays = dict(vars(self.scaler)) if self.scaler else {}
        for number, of_column in enumerate(self.class_shares.values()):
            arrays[f"shares_{number}"] = of_column.shares
        for number, known in enumerate(self.vocabularies.values()):
            arrays[f"words_{number}"] = known.word_rarities
            arrays[f"pieces_{number}"] = known.piece_rarities
        for number, scaler in enumerate(self.embedding_scalers.by_column.values()):
            for name, values in vars(scaler).items():
                arrays[f"embedded_{number}_{name}"] = values
        for name in ("coefficients", "embedding_coefficients"):
            if getattr(self, name) is not None:
                arrays[name] = getattr(self, name)
        np.savez(folder / ARRAYS, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        columns = Columns.read(folder / COLUMNS)
        with np.load(folder / ARRAYS) as file:
            arrays = dict(file)
        class_shares = {}
        for number, (name, values) in enumerate(columns.with_shares.items()):
            class_shares[name] = ClassShares(values, arrays.pop(f"shares_{number}"))
        vocabularies = {}
        for number, (name, (words, pieces)) in enumerate(columns.texts.items()):
            from classline.features.text import Vocabulary

            rarities = arrays.pop(f"words_{number}"), arrays.pop(f"pieces_{number}")
            vocabularies[name] = Vocabulary(words, pieces, *rarities)
        coefficients = arrays.pop("coefficients", None)
        embedding_coefficients = arrays.pop("embedding_coefficients", None)
        scalers = {}
        for number, column in enumerate(columns.embedded):
            parts = [arrays.pop(f"embedded_{number}_{part.name}") for part in fields(Scaler)]
            scalers[column] = Scaler(*parts)
        return cls(
            columns,
            scaler=Scaler(**arrays) if arrays else None,
            class_shares=class_shares,
            vocabularies=vocabularies,
            coefficients=coefficients,
            embedding_scalers=EmbeddingScalers(scalers),
            embedding_coefficients=embedding_coefficients,
        )


def _distinct_categories(table: pd.DataFrame, name: str) -> tuple[Array, list[str]]:
    """Returns each row's place among a column's distinct values, and those. A gap is empty."""
    places, distinct = pd.factorize(table[name].array)
    return places, [*distinct.tolist(), ""]  # a gap's place is -1


def get_max_categories(encoding: Encoding, value_count: int) -> int:
    """Return the most codes for one column. `value_count` is rows times categorical columns."""
    if encoding.categories == "codes":
        return min(encoding.most_categories, MOST_CODES)
    affordable = ONE_HOT_BYTES // (np.float32().nbytes * max(value_count, 1))
    return min(encoding.most_categories, max(affordable, FEWEST_ONE_HOT_COLUMNS))


def _select_categories(
    table: pd.DataFrame, groups: Array, encoding: Encoding
) -> dict[str, list[str]]:
    """Return each column's most frequent storable categories. All others share the code `RARE`."""
    max_categories = get_max_categories(encoding, table.size)
    categories = {}
    for name in table:
        values = table[name].fillna("")
        row_counts = commonest_first(values)
        is_storable = row_counts.index.isin(find_storable_values(values, groups))
        frequent = row_counts.index[is_storable & (row_counts >= encoding.fewest_rows_of_category)]
        categories[name] = frequent[: max_categories - 1].tolist()
    return categories


def _fit_vocabulary(texts: pd.Series, groups: Array, encoding: Encoding) -> "Vocabulary":
    from classline.features.text import Vocabulary

    with_pieces = texts.str.len().sum() <= MOST_CHARACTERS_IN_PIECES[encoding.text]
    return Vocabulary.fit(texts, groups, with_pieces)


def _fit_scores(
    weights: Matrix, targets: Array, groups: Array, classes: int
) -> tuple[Array, Array]:
    """Returns the coefficients, and each row's scores from a fit that never saw its group."""
    from classline.features.text import fit_scores

    _, group_numbers = np.unique(groups, return_inverse=True)
    return fit_scores(weights, targets, group_numbers % PARTS_FOR_SCORES, classes)
