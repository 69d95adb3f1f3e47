"""Text in any language, cut into words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Punctuation, emoji, and each character of a script that is written without spaces.
STANDS_ALONE = (
    r"([^\pL\pN\pM\s]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"
)
LONGEST_WORD = 40


class Words:
    """A column of text, cut into words. Each distinct word is handled once."""

    def __init__(self, texts: pd.Series) -> None:
        as_written = pa.array(texts.fillna("").to_numpy(object), "string")
        self.normalised = pc.utf8_normalize(as_written, "NFKC")
        # Arrow lowers each character by itself, so all stay in their places.
        self.in_lower_case = pc.utf8_lower(self.normalised)
        spaced = pc.replace_substring_regex(self.in_lower_case, STANDS_ALONE, r" \1 ")
        lists = pc.utf8_split_whitespace(spaced)
        words = pc.utf8_slice_codeunits(lists.flatten(), 0, LONGEST_WORD)
        real = pc.not_equal(words, "")
        encoded = words.filter(real).dictionary_encode()
        self.size = len(texts)
        # For each word of each text: its row, and its place in `distinct`.
        self.rows = pc.list_parent_indices(lists).filter(real).to_numpy()
        self.numbers = encoded.indices.to_numpy().astype(np.int64)
        self.distinct = pd.Index(encoded.dictionary.to_pandas(), dtype="str")
