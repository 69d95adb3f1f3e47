"""Matching the categories of a later file with those that are known."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from classline.dataset.names import spelling
from classline.dataset.schema import Array

# From 17 digits on, Python writes a float with an exponent, so that it equals no other code.
LONG_INTEGER = r"[1-9][0-9]{16,19}"


def as_known(categories: Any, known: Collection[str]) -> tuple[Any, Array]:
    """The categories as they are known (`Male` for `MALE`), and a mask of the unknown ones."""
    if set(pa.array(categories).unique().drop_null().to_pylist()).issubset(known):
        return categories, np.zeros(len(categories), bool)
    cells = pd.Series(categories)
    is_strange = cells.notna() & ~cells.isin(known)
    by_form = pd.Series(list(known), index=list(map(plain_form, known)))
    by_form = pd.concat([by_form, _index_by_float_text(known)])
    by_form = by_form[~by_form.index.duplicated(keep=False)]
    matched = cells[is_strange].map(plain_form).map(by_form).astype("str")
    is_unknown = matched.isna().reindex(cells.index, fill_value=False)
    return cells.mask(is_strange, matched.fillna(cells)).array, is_unknown.to_numpy()


def _index_by_float_text(known: Collection[str]) -> pd.Series:
    """Index long integer codes by their floats, to which pandas rounds a column that has a null."""
    codes = [category for category in known if re.fullmatch(LONG_INTEGER, category)]
    return pd.Series(codes, index=[repr(float(code)) for code in codes], dtype="str")


def plain_form(category: str) -> str:
    """What `02134` shares with `2134`, and `Part-time` with `part time`, but not `A-` with `A`."""
    if re.fullmatch(r"[-+]?[0-9]{1,15}(\.[0-9]*)?", category):
        return repr(float(category))
    return re.sub(r"[\s_]|(?<=\w) ?-(?= ?\w)|\.$", "", spelling(category))
