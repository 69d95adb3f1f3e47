"""Texts that are the same or nearly so, found in near-linear time by MinHash (Broder 1997).

A text is its set of terms: its words, and its pairs of words. Capitals, spaces, punctuation and
numbers do not count, and neither do the terms that many texts share, such as a signature's.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from classline.dataset.schema import Array
from classline.dataset.words import Words
from classline.splitting.groups import connected

# Shorter texts, such as "no comment", are written by many people.
FEWEST_WORDS = 4
# A term is common if it occurs over this many times, and in over this share of the different texts.
COMMON_COUNT = 30
COMMON_SHARE = 0.02
# A text with fewer rare terms has only exact copies.
FEWEST_RARE_TERMS = 7
# A signature has a byte for each hash. Two texts agree in about the share that they share of terms.
HASHES = 64
# A hash becomes a byte as its remainder by a prime, so that every bit counts.
LARGEST_PRIME_BYTE = 251
# One changed word in eight leaves two thirds of the terms.
LEAST_AGREEMENT = 0.55
# Neighbours are found by sorting on the bytes that fit one uint64, from starts this many apart.
SORTED_BYTES = 8
SORTING_STEP = 2
# A set of rows that exceeds both this share and this count is a usual one, such as an empty form.
LARGEST_SHARE = 1 / 8
ALWAYS_PLAUSIBLE = 20


@dataclass(frozen=True)
class Signatures:
    """Enough to recognise texts, and too little to read them."""

    # (rows, HASHES) of uint8.
    hashes: Array
    # Each row's number of words.
    lengths: Array
    # The hashes of the terms that were left out.
    common_terms: Array


def signatures_of(texts: pd.DataFrame, common_terms: Array | None = None) -> Signatures:
    """Returns a signature for each row, whose columns count as one text.

    To compare these texts with others, pass the others' common terms.
    """
    # (words,): the words of all texts, one text after another.
    row_of_word, words = _words_with_letters(texts)
    lengths = np.bincount(row_of_word, minlength=len(texts))
    text_starts = lengths.cumsum() - lengths
    places = np.arange(len(words)) - text_starts[row_of_word]
    text_hashes = np.zeros(len(texts), np.uint64)
    np.add.at(text_hashes, row_of_word, _mixed(words + places.astype(np.uint64)))

    # (2 * words,): each word, and its pair with the word before. A first word has no pair,
    # and so comes twice.
    previous_words = np.roll(words, 1)
    pairs = np.where(places > 0, _mixed(previous_words) + words, words)
    terms = np.column_stack([words, pairs]).ravel()
    row_of_term = row_of_word.repeat(2)

    if common_terms is None:
        common_terms = _common_terms(terms, row_of_term, text_hashes)
    is_rare = ~pd.Series(terms).isin(common_terms).to_numpy()
    rare_term_counts = np.bincount(row_of_term[is_rare], minlength=len(texts))
    has_enough = rare_term_counts >= FEWEST_RARE_TERMS
    is_used = is_rare & has_enough[row_of_term]

    hashes = np.empty((len(texts), HASHES), np.uint8)
    hashes[has_enough] = _min_hashes(terms[is_used], row_of_term[is_used])
    # With the whole text as its only term, a text matches only its exact copies.
    hashes[~has_enough] = _min_hashes(text_hashes[~has_enough], np.flatnonzero(~has_enough))
    return Signatures(hashes=hashes, lengths=lengths.astype(np.int32), common_terms=common_terms)


def text_families(hashes: Array, lengths: Array) -> Array:
    """Returns a number that copies share, and -1 for short texts and stock answers."""
    families = np.full(len(hashes), -1)
    is_long = lengths >= FEWEST_WORDS
    if not is_long.any():
        return families
    long_lengths = lengths[is_long]

    # Sorted, so that the approximate search does not depend on the order of the rows.
    as_bytes = np.ascontiguousarray(hashes[is_long]).view(f"V{HASHES}").ravel()
    distinct, distinct_of_row = np.unique(as_bytes, return_inverse=True)
    distinct_hashes = distinct.view(np.uint8).reshape(-1, HASHES)
    similar_families = _similar_families(distinct_hashes)[distinct_of_row]
    # These are numbered after the similar families, so that no number is used for both.
    equal_families = len(distinct) + distinct_of_row

    # Where similar texts chain into too large a set, only the equal ones are copies.
    are_few = is_plausible(similar_families, long_lengths)
    candidates = np.where(are_few, similar_families, equal_families)
    families[is_long] = np.where(is_plausible(candidates, long_lengths), candidates, -1)
    return families


def is_plausible(families: Array, lengths: Array) -> Array:
    """Marks the rows whose family is small enough to be copies. A longer text may have more."""
    sizes = np.bincount(families)[families]
    mean_lengths = np.bincount(families, lengths)[families] / sizes
    largest_plausible = np.maximum(mean_lengths**2, FEWEST_WORDS)
    is_usual = sizes > max(LARGEST_SHARE * len(families), ALWAYS_PLAUSIBLE)
    return (sizes <= largest_plausible) & ~is_usual


def _words_with_letters(texts: pd.DataFrame) -> tuple[Array, Array]:
    """Returns the row and the hash of each word that has a letter."""
    text, *more_columns = [texts[name].fillna("") for name in sorted(texts)]
    if more_columns:
        text = text.str.cat(more_columns, sep=" ")
    words = Words(text)
    has_letters = pc.match_substring_regex(pa.array(words.distinct, "string"), r"\pL")
    is_kept = has_letters.to_numpy(zero_copy_only=False)[words.numbers]
    hashes = pd.util.hash_array(words.distinct.to_numpy(object), categorize=False)
    return words.rows[is_kept], hashes[words.numbers[is_kept]]


def _common_terms(terms: Array, row_of_term: Array, text_hashes: Array) -> Array:
    """Finds the terms that many texts share. A text that is repeated counts once."""
    is_first_occurrence = ~pd.Series(text_hashes).duplicated().to_numpy()
    counted_terms = terms[is_first_occurrence[row_of_term]]
    counts = pd.Series(counted_terms).value_counts(sort=False)
    limit = max(COMMON_COUNT, COMMON_SHARE * is_first_occurrence.sum())
    return np.sort(counts.index[counts > limit].to_numpy(np.uint64))


def _min_hashes(terms: Array, row_of_term: Array) -> Array:
    """Returns one byte of each row's lowest term under each order, shaped (rows, HASHES)."""
    row_starts = np.flatnonzero(np.diff(row_of_term, prepend=-1))
    short_terms = (_mixed(terms) >> np.uint64(32)).astype(np.uint32)
    # Multiplying by an odd number permutes the uint32 values, so each factor gives one order.
    odd_factors = _mixed(np.arange(1, HASHES + 1, dtype=np.uint64)).astype(np.uint32) | 1
    hashes = np.empty((len(row_starts), HASHES), np.uint8)
    for position, factor in enumerate(odd_factors):
        lowest = np.minimum.reduceat(short_terms * factor, row_starts)
        hashes[:, position] = lowest % LARGEST_PRIME_BYTE
    return hashes


def _similar_families(hashes: Array) -> Array:
    """Returns a number for each signature, shared by those that a chain of similar ones links."""
    firsts = []
    seconds = []
    for start in range(0, HASHES, SORTING_STEP):
        window = hashes.take(range(start, start + SORTED_BYTES), axis=1, mode="wrap")
        order = np.argsort(window.view(">u8").ravel(), kind="stable")
        # Each signature is compared with the next one in this order.
        in_order = hashes[order]
        agreeing = np.count_nonzero(in_order[1:] == in_order[:-1], axis=1)
        is_similar = agreeing >= LEAST_AGREEMENT * HASHES
        firsts.append(order[:-1][is_similar])
        seconds.append(order[1:][is_similar])
    return connected(np.concatenate(firsts), np.concatenate(seconds), len(hashes))


def _mixed(numbers: Array) -> Array:
    return pd.util.hash_array(numbers)
