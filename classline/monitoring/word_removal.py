"""A text without each of its words in turn."""

import unicodedata
from collections.abc import Iterator

import pandas as pd

from classline.dataset.words import Words


def without_each_word(texts: pd.Series, most_words: int) -> pd.DataFrame:
    """Returns each `word` as the models cut it, and the `rest` as written, indexed by row number.

    >>> without_each_word(pd.Series(["No, NO way!"]), 5).to_numpy().tolist()
    [['no', ',  way!'], ['way', 'No, NO !']]
    """
    cut = Words(texts)
    every_word = pd.Series(cut.distinct[cut.numbers])
    rows = []
    removals = []
    for row, words in every_word.groupby(cut.rows):
        text = cut.normalised[row].as_py()
        places = _places(words.tolist(), cut.in_lower_case[row].as_py())
        candidates = [word for word in places if not _is_punctuation(word)]
        for word in candidates[:most_words]:
            rows.append(row)
            removals.append((word, "".join(_around(text, places[word], len(word))).strip()))
    return pd.DataFrame(removals, pd.Index(rows, dtype=int), ["word", "rest"], dtype="str")


def _places(words: list[str], text: str) -> dict[str, list[int]]:
    """Finds where each of the text's words starts, each time that it occurs."""
    places: dict[str, list[int]] = {}
    end = 0
    for word in words:
        start = text.index(word, end)
        places.setdefault(word, []).append(start)
        end = start + len(word)
    return places


def _around(text: str, starts: list[int], length: int) -> Iterator[str]:
    end = 0
    for start in starts:
        yield text[end:start]
        end = start + length
    yield text[end:]


def _is_punctuation(word: str) -> bool:
    return unicodedata.category(word[0]).startswith("P")
