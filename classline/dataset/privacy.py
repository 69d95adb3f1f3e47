"""Which categories and terms of the training data a model may store."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from classline.dataset.schema import Array

# A value that occurs in fewer groups could identify a person. Duplicate rows share a group.
MIN_GROUP_COUNT = 3
# Replaces a contact detail in a text. The tokenizer makes it a token of its own.
REDACTION_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"

# The patterns are in RE2 syntax, which Arrow matches in linear time.
EMAIL_ADDRESS = r"[\pL\pN\pM._%+'-]+@[\pL\pN\pM-]+(\.[\pL\pN\pM-]+)+"
DIGIT_SEPARATOR = r"[\s\p{Pd}./()]"
# In prose, any sequence of seven or more digits is treated as a phone number.
DIGIT_SEQUENCE = rf"\+?\(?\p{{Nd}}({DIGIT_SEPARATOR}{{0,3}}\p{{Nd}}){{6,}}"
# A category of digits is usually a postcode or a product code, so it must have a phone format.
PHONE_FORMATS = (
    rf"\+\(?\d({DIGIT_SEPARATOR}{{0,3}}\d){{6,14}}\b",  # +44 20 7946 0958
    rf"\(\d{{2,5}}\)({DIGIT_SEPARATOR}?\d){{6,10}}\b",  # (202) 555-0143
    r"\b\d{3}[ .\p{Pd}]\d{3}[ .\p{Pd}]\d{4}\b",  # 202-555-0143
    rf"(^|\s)0[1-9]({DIGIT_SEPARATOR}?\d){{8,10}}$",  # 07700 900123
)
FORMATTED_CONTACT_DETAIL = "|".join([EMAIL_ADDRESS, *PHONE_FORMATS])


def count_groups(value_codes: Array, groups: Array, value_count: int) -> Array:
    """Return the number of distinct groups for each code from 0 to `value_count` - 1.

    >>> count_groups(np.array([0, 0, 0, 2]), np.array([7, 7, 8, 7]), value_count=3).tolist()
    [2, 0, 1]
    """
    group_codes, distinct_groups = pd.factorize(groups)
    group_count = max(len(distinct_groups), 1)
    distinct_pairs = pd.unique(value_codes.astype(np.int64) * group_count + group_codes)
    return np.bincount(distinct_pairs // group_count, minlength=value_count)


def find_storable_values(
    values: pd.Series, groups: Array, min_group_count: int = MIN_GROUP_COUNT
) -> pd.Index:
    """Return the sorted values that occur in `min_group_count` groups and are no contact details.

    >>> values = pd.Series(["Oslo"] * 3 + ["Bergen"] * 3 + ["kim@example.org"] * 3)
    >>> find_storable_values(values, groups=np.array([1, 2, 3, 4, 4, 5, 6, 7, 8])).tolist()
    ['Oslo']
    """
    codes, distinct = pd.factorize(values)
    is_present = codes >= 0
    group_counts = count_groups(codes[is_present], groups[is_present], len(distinct))
    frequent = distinct[group_counts >= min_group_count].sort_values()
    if pd.api.types.is_numeric_dtype(values):
        return frequent
    return frequent[~_contains_pattern(frequent, FORMATTED_CONTACT_DETAIL)]


def is_storable_term(terms: pd.Index, group_counts: Array) -> Array:
    """Return a mask of the storable `terms`, which must come from `redact_contact_details`."""
    is_storable = group_counts >= MIN_GROUP_COUNT
    pattern = f"{REDACTION_MARK}|{DIGIT_SEQUENCE}"
    is_storable[is_storable] = ~_contains_pattern(terms[is_storable], pattern)
    return is_storable


def redact_contact_details(texts: pd.Series) -> pd.Series:
    """Replace each e-mail address and phone number with `REDACTION_MARK`.

    This must precede tokenization, which splits them into terms that no pattern would match.
    """
    normalized = _normalize_unicode(texts)
    as_prose = pc.replace_substring_regex(
        normalized, f"{EMAIL_ADDRESS}|{DIGIT_SEQUENCE}", REDACTION_MARK
    )
    # A text without letters may be a list of numeric tokens, which `DIGIT_SEQUENCE` would erase.
    as_codes = pc.replace_substring_regex(normalized, FORMATTED_CONTACT_DETAIL, REDACTION_MARK)
    has_letters = pc.match_substring_regex(normalized, r"\pL")
    return pc.if_else(has_letters, as_prose, as_codes).to_pandas()


def _contains_pattern(strings: pd.Index, pattern: str) -> Array:
    matches = pc.match_substring_regex(_normalize_unicode(strings), pattern)
    return matches.to_numpy(zero_copy_only=False)


def _normalize_unicode(strings: pd.Series | pd.Index) -> pa.Array:
    """Apply NFKC, as the tokenizer does, so that full-width digits and signs match too."""
    return pc.utf8_normalize(pa.array(strings.fillna("").to_numpy(object), "string"), "NFKC")
