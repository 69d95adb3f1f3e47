"""Text in any language as TF-IDF weights of its words, pairs of words and pieces of words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from classline.dataset.privacy import count_groups, is_storable_term, redact_contact_details
from classline.dataset.schema import Array
from classline.dataset.words import Words

MOST_TERMS = 30_000
SHORTEST_PIECE = 2
LONGEST_PIECE = 4
# A larger table is sampled, since the common terms show in this many rows.
ROWS_FOR_VOCABULARY = 20_000
RIDGE_PENALTY = 2.0
# The solver's time grows with its steps, and the scores only need to be roughly right.
RIDGE_STEPS = 10


@dataclass(frozen=True)
class Counts:
    """How often each term occurs in each row."""

    terms: pd.Index
    matrix: sparse.csr_array  # (rows, terms)

    def select_terms(self, groups: Array) -> pd.Index:
        """Return up to `MOST_TERMS` storable terms, by descending document frequency."""
        row_indices, term_indices = self.matrix.nonzero()
        group_counts = count_groups(term_indices, groups[row_indices], len(self.terms))
        storable = np.flatnonzero(is_storable_term(self.terms, group_counts))
        row_counts = np.bincount(term_indices, minlength=len(self.terms))
        order = np.argsort(-row_counts[storable], kind="stable")
        return self.terms[storable[order[:MOST_TERMS]]]

    def of_terms(self, terms: pd.Index) -> sparse.csr_array:
        """Returns the counts with one column for each of `terms`, whether it occurs or not."""
        columns = terms.get_indexer(self.terms)
        known = np.flatnonzero(columns >= 0)
        selection = _tally(known, columns[known], shape=(len(self.terms), len(terms)))
        return self.matrix @ selection


def words_and_pairs(words: Words) -> Counts:
    """Counts the words, and after them the pairs of adjacent words.

    The words are already numbered, which makes this several times faster than `CountVectorizer`.
    """
    word_count = len(words.distinct)
    in_same_row = words.rows[1:] == words.rows[:-1]
    first_words = words.numbers[:-1][in_same_row]
    second_words = words.numbers[1:][in_same_row]
    pair_numbers, pair_codes = pd.factorize(first_words * word_count + second_words)
    firsts, seconds = np.divmod(pair_codes, max(word_count, 1))
    terms = words.distinct.append(words.distinct[firsts] + " " + words.distinct[seconds])

    rows = np.concatenate([words.rows, words.rows[1:][in_same_row]])
    columns = np.concatenate([words.numbers, word_count + pair_numbers])
    return Counts(terms, _tally(rows, columns, shape=(words.size, len(terms))))


def pieces_of_words(words: Words) -> Counts:
    """Counts character n-grams, which match a word despite misspellings and endings."""
    from sklearn.feature_extraction.text import CountVectorizer

    word_counts = _tally(words.rows, words.numbers, shape=(words.size, len(words.distinct)))
    if words.distinct.empty:  # scikit-learn refuses to count nothing
        return Counts(words.distinct, word_counts)
    vectorizer = CountVectorizer(
        analyzer="char_wb", ngram_range=(SHORTEST_PIECE, LONGEST_PIECE), lowercase=False
    )
    # Each distinct word is cut only once: (distinct words, pieces).
    pieces_in_word = sparse.csr_array(vectorizer.fit_transform(words.distinct.tolist()))
    return Counts(pd.Index(vectorizer.get_feature_names_out()), word_counts @ pieces_in_word)


def _tally(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """Returns a matrix of how often each pair of a row and a column is listed."""
    # scikit-learn's solvers want 32-bit indices.
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), cells), shape)


@dataclass(frozen=True)
class Vocabulary:
    """A text column's common terms, and each one's rarity: its inverse document frequency.

    >>> texts = pd.Series(["Lost card", "lost card, again", "Lost card again"])
    >>> vocabulary = Vocabulary.fit(texts, groups=np.arange(3), with_pieces=False)
    >>> vocabulary.words
    ['lost', 'card', 'lost card']
    >>> vocabulary.transform(pd.Series(["My card"])).toarray().tolist()
    [[0.0, 1.0, 0.0]]
    """

    words: list[str]
    pieces: list[str]
    word_rarities: Array
    piece_rarities: Array

    @classmethod
    def fit(cls, texts: pd.Series, groups: Array, with_pieces: bool) -> Self:
        stride = len(texts) // ROWS_FOR_VOCABULARY + 1
        sample = Words(redact_contact_details(texts[::stride]))
        sample_groups = groups[::stride]
        words, word_rarities = _fit_idf(words_and_pairs(sample), sample_groups)
        if not with_pieces:
            return cls(words, [], word_rarities, np.empty(0))
        pieces, piece_rarities = _fit_idf(pieces_of_words(sample), sample_groups)
        return cls(words, pieces, word_rarities, piece_rarities)

    def transform(self, texts: pd.Series) -> sparse.csr_array:
        """Returns float32 weights: a column for each word or pair, then for each piece."""
        positions, distinct_texts = pd.factorize(texts.fillna(""))
        words = Words(pd.Series(distinct_texts))
        word_counts = words_and_pairs(words).of_terms(self._word_index)
        blocks = [_tf_idf(word_counts, self.word_rarities)]
        if self.pieces:
            piece_counts = pieces_of_words(words).of_terms(self._piece_index)
            blocks.append(_tf_idf(piece_counts, self.piece_rarities))
        return sparse.hstack(blocks, "csr", np.float32)[positions]

    @cached_property
    def _word_index(self) -> pd.Index:
        return pd.Index(self.words, dtype=object)

    @cached_property
    def _piece_index(self) -> pd.Index:
        return pd.Index(self.pieces, dtype=object)


def _fit_idf(counts: Counts, groups: Array) -> tuple[list[str], Array]:
    """Return the selected terms and their inverse document frequencies."""
    from sklearn.feature_extraction.text import TfidfTransformer

    terms = counts.select_terms(groups)
    if terms.empty:
        return [], np.empty(0)
    return terms.tolist(), TfidfTransformer().fit(counts.of_terms(terms)).idf_


def _tf_idf(counts: sparse.csr_array, rarities: Array) -> sparse.csr_array:
    """Returns the TF-IDF weights, in rows of length 1."""
    from sklearn.feature_extraction.text import TfidfTransformer

    if counts.nnz == 0:  # scikit-learn refuses a matrix without rows or columns
        return counts
    counts.sort_indices()  # or the order of a row's sums would depend on the other rows
    transformer = TfidfTransformer(sublinear_tf=True)
    transformer.idf_ = rarities
    return sparse.csr_array(transformer.transform(counts, copy=False))


def fit_scores(
    weights: sparse.csr_array | Array, targets: Array, parts: Array, classes: int
) -> tuple[Array, Array]:
    """Fits a ridge regression from `weights` to a score for each class, or for the second of two.

    `parts` numbers each row's part from 0. Returns the coefficients, (columns, scores), and each
    row's scores from a fit without the row's part, (rows, scores). A model that learned from scores
    fitted on the same rows would trust them far too much.
    """
    one_hot = np.eye(classes, dtype=np.float32)[targets]
    if classes == 2:
        one_hot = one_hot[:, 1:]
    held_out_scores = np.zeros_like(one_hot)
    coefficients = []
    for part in range(parts.max() + 1):
        is_held = parts == part
        coefficients.append(_ridge_coefficients(weights[~is_held], one_hot[~is_held]))
        held_out_scores[is_held] = weights[is_held] @ coefficients[-1]
    return np.mean(coefficients, axis=0), held_out_scores


def _ridge_coefficients(weights: sparse.csr_array | Array, one_hot: Array) -> Array:
    """Returns (columns, scores). A score of 0 stands for the class's share of the rows."""
    from sklearn.linear_model import Ridge

    if 0 in weights.shape:
        return np.zeros((weights.shape[1], one_hot.shape[1]), np.float32)
    solver = "lsqr" if sparse.issparse(weights) else "cholesky"
    ridge = Ridge(RIDGE_PENALTY, fit_intercept=False, solver=solver, max_iter=RIDGE_STEPS)
    ridge.fit(weights, one_hot - one_hot.mean(0))
    return np.atleast_2d(ridge.coef_).T
