"""The words that are typical of each class."""

import numpy as np
import pandas as pd
from scipy import sparse

from classline.dataset.schema import Array
from classline.dataset.words import Words
from classline.features.text import words_and_pairs

MOST_WORDS = 8
# Enough to leave `MOST_WORDS` once those that repeat a word are gone.
MOST_CANDIDATES = 5 * MOST_WORDS
FEWEST_ROWS = 3
# In standard errors. Among thousands of words, some pass a lower bar by chance.
LEAST_Z_SCORE = 3.0
# Haldane's correction, which keeps the odds finite where a count is 0.
PSEUDO_COUNT = 0.5


def telling_words(texts: pd.Series, targets: Array, classes: int) -> list[list[str]]:
    """Finds, for each class, the words and pairs whose odds in it are most clearly raised.

    >>> texts = pd.Series(["my refund", "my password"] * 20)
    >>> telling_words(texts, np.array([0, 1] * 20), classes=2)
    [['refund'], ['password']]
    """
    counts = words_and_pairs(Words(texts))
    occurs = (counts.matrix > 0).astype(float)  # (rows, terms)
    is_word = counts.terms.map(_has_no_bare_symbol).to_numpy(bool)
    kept = np.flatnonzero(is_word & (occurs.sum(0) >= FEWEST_ROWS))
    z_scores = _z_scores(occurs[:, kept], targets, classes)
    return [_clearest_without_repeats(counts.terms[kept], of_class) for of_class in z_scores]


def _has_no_bare_symbol(term: str) -> bool:
    """Tells whether each of the term's words holds a letter or a digit."""
    return all(any(map(str.isalnum, word)) for word in term.split())


def _z_scores(occurs: sparse.csr_array, targets: Array, classes: int) -> Array:
    """Returns each term's log odds ratio in each class, in standard errors: (classes, terms)."""
    in_class = sparse.csr_array(np.eye(classes)[targets].T)  # (classes, rows)
    class_sizes = in_class.sum(1)[:, None]
    inside_with = (in_class @ occurs).toarray()
    inside_without = class_sizes - inside_with
    outside_with = inside_with.sum(0) - inside_with
    outside_without = len(targets) - class_sizes - outside_with

    # The cells of the 2x2 table, by their usual letters.
    table = np.array([inside_with, inside_without, outside_with, outside_without])
    a, b, c, d = table + PSEUDO_COUNT
    log_odds_ratio = np.log(a * d / (b * c))
    standard_error = np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    return np.where(inside_with >= FEWEST_ROWS, log_odds_ratio / standard_error, 0)


def _clearest_without_repeats(terms: pd.Index, z_scores: Array) -> list[str]:
    chosen = []
    used_words: set[str] = set()
    for position in np.argsort(-z_scores, kind="stable")[:MOST_CANDIDATES]:
        words = terms[position].split()
        if z_scores[position] >= LEAST_Z_SCORE and used_words.isdisjoint(words):
            chosen.append(terms[position])
            used_words.update(words)
    return chosen[:MOST_WORDS]
