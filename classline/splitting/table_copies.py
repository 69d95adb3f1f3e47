"""Rows of a table that are copies of each other, as against rows that match by chance.

Chance is judged from near misses. Where rows match by chance, many more differ in just one
column. A record that was entered twice has a match and no near misses. This holds for
correlated columns too, whose rows match far more often than their separate frequencies suggest.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from classline.dataset.chance import labels_agree
from classline.dataset.identity import identities
from classline.dataset.info import DatasetInfo
from classline.dataset.initial_columns import get_initial_names
from classline.dataset.schema import Array, InputSchema
from classline.project.shelf import Fetch, Shelf
from classline.splitting.groups import joined
from classline.splitting.text_copies import (
    ALWAYS_PLAUSIBLE,
    LARGEST_SHARE,
    is_plausible,
    signatures_of,
    text_families,
)

# Equal rows are copies if they are this many times as common as chance explains.
EXCESS = 1.5
# Even then, a row is no copy if chance alone would give it this many matches.
MOST_CHANCE_MATCHES = 3
# A row was oversampled if it occurs this many times as often as chance explains.
OVERSAMPLED = 3
# Oversampling to balance the classes copies at least this share of the rows.
SHARE_OVERSAMPLED = 0.2
# Chance itself varies, by up to this many standard deviations.
DEVIATIONS = 4
MOST_TIME_STAMPS = 4
# From the year 2001 to 2033, in seconds and in milliseconds since 1970.
CLOCK_RANGES = ((1e9, 2e9), (1e12, 2e12))


def equal_rows(inputs: pd.DataFrame) -> Array:
    """Returns a number for each row, which the rows with the same inputs share."""
    return _numbered(identities(inputs))


def table_copies(inputs: pd.DataFrame, index: pd.DataFrame, info: DatasetInfo) -> Array:
    """Returns a number for each row, which its copies share."""
    columns = column_hashes(inputs, info.input_schema)
    texts = info.input_schema.names_of("text")
    by_text = []
    by_values = []
    if texts:
        signatures = signatures_of(inputs[texts])
        by_text.append(text_families(signatures.hashes, signatures.lengths))
    for names in compared_columns(inputs, info.input_schema):
        compared = [columns[name] for name in names]
        if set(names) <= set(texts):  # only its length shows whether a text is a stock answer
            kinds = _numbered(total(compared))
            by_values.append(np.where(is_plausible(kinds, signatures.lengths), kinds, -1))
        else:
            by_values.append(_copies_beyond_chance(compared))
    if "time" in index:
        by_text = [_without_returns(copies, index, has_ids=False) for copies in by_text]
        by_values = [_without_returns(copies, index, info.has_ids) for copies in by_values]
    return joined(*by_text, *by_values, *_by_key(list(columns.values()), index))


def column_hashes(inputs: pd.DataFrame, schema: InputSchema) -> dict[str, Fetch]:
    """Hashes each column's cells. In text, capitals, spaces and a full stop do not count."""
    texts = schema.names_of("text")
    shelf = Shelf()
    hashes = {}
    for name in sorted(inputs):
        cells = inputs[name]
        if name in texts:
            cells = cells.str.lower().str.replace(r"\s+|[.!?]+$", "", regex=True)
        cell_hashes = identities(cells.to_frame())
        if name == schema.image_column and cells.hasnans:
            # Two missing images match only if all other inputs of their rows do.
            is_missing = cells.isna().to_numpy()
            cell_hashes[is_missing] = pd.util.hash_array(identities(inputs[is_missing]))
        hashes[name] = shelf.put(cell_hashes)
    return hashes


def total(columns: Iterable[Fetch]) -> Array:
    """The rows' hashes are sums, so that subtracting a column leaves it out."""
    first, *others = columns
    return sum((column() for column in others), first())


def compared_columns(inputs: pd.DataFrame, schema: InputSchema) -> list[list[str]]:
    """Lists the sets of columns in which copies are equal: all, all but time stamps, an image."""
    names = sorted(inputs)
    stamps = [name for name in names if _is_time_stamp(inputs[name])]
    left_out = [[stamp] for stamp in stamps[:MOST_TIME_STAMPS]]
    if len(stamps) > 1:
        left_out.append(stamps)
    others = [[name for name in names if name not in gone] for gone in left_out]
    # Many different rows are equal in one number or category.
    texts = set(schema.names_of("text"))
    others = [rest for rest in others if len(rest) > 1 or texts.intersection(rest)]
    images = [[name] for name in names if schema.columns[name].type == "image" and len(names) > 1]
    return [names, *others, *images]


def _is_time_stamp(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return any(low <= column.min() and column.max() <= high for low, high in CLOCK_RANGES)
    return bool(column.dtype.kind == "M")


def _without_returns(copies: Array, index: pd.DataFrame, has_ids: bool) -> Array:
    """Parts the matching rows of different times, unless they are one record that was sent again.

    A split by time loses the copies that span its cut, and people who come back are no copies.
    """
    rows = index[["time", "label"]].assign(copy=copies)[copies >= 0]
    first = rows.groupby("copy").transform("first")
    at_other_time = rows["time"] != first["time"]
    differing = (rows["label"] != first["label"])[at_other_time].to_numpy()
    if not has_ids and labels_agree(differing, _numbered(index["label"])):
        return copies
    parted = np.full(len(copies), -1)
    parted[copies >= 0] = rows.groupby(["copy", "time"], dropna=False).ngroup()
    return parted


def _by_key(columns: list[Fetch], index: pd.DataFrame) -> list[Array]:
    """Rows with one key are copies even if another column, perhaps a new one, tells them apart."""
    links = []
    same_key = _numbered(index["identity"])
    firsts = _first_rows(same_key)[same_key]
    shared = [column for column in columns if (column() == column()[firsts]).all()]
    if 0 < len(shared) < len(columns):
        links.append(np.where(_copies_beyond_chance(shared) >= 0, same_key, -1))
    names = get_initial_names(index)
    if names is not None:  # ids never match by chance, unless two files both count from 1
        by_id = index.groupby([names, "identity"], sort=False).ngroup()
        links.append(by_id.fillna(-1).to_numpy(int))
    return links


def _copies_beyond_chance(columns: list[Fetch]) -> Array:
    """Returns a number that copies share, and -1 for other rows."""
    kinds = _numbered(total(columns))
    counts = np.bincount(kinds)
    if counts.max() == 1:
        return np.full(len(kinds), -1)
    firsts = _first_rows(kinds)
    shelf = Shelf()
    by_chance = _chance_matches([shelf.put(column()[firsts]) for column in columns], counts)
    by_chance[counts > max(LARGEST_SHARE * len(kinds), ALWAYS_PLAUSIBLE)] = np.inf
    explained = (counts * -np.expm1(-by_chance)).sum()
    too_many = counts[counts > 1].sum() > EXCESS * explained + DEVIATIONS * np.sqrt(explained)
    # Where most rows match by chance, oversampling and a table appended to itself still show.
    is_spike = (by_chance < MOST_CHANCE_MATCHES) & (counts >= OVERSAMPLED * (1 + by_chance))
    oversampled = counts[is_spike].sum() > SHARE_OVERSAMPLED * len(kinds)
    times_appended = np.gcd.reduce(counts) if counts.min() < counts.max() else 1

    has_copies = too_many or oversampled or times_appended > 1
    are_copies = has_copies & (counts > 1) & (by_chance < MOST_CHANCE_MATCHES * times_appended)
    return np.where(are_copies[kinds], kinds, -1)


def _chance_matches(columns: list[Fetch], counts: Array) -> Array:
    """Estimates the matches by chance of each distinct row, which occurs `counts` times."""

    def matching(hashes: Array) -> Array:
        kinds = _numbered(hashes)
        return np.bincount(kinds, counts)[kinds]

    rows = counts.sum()
    # For each column, the chance that two rows agree in it.
    agreement = np.array([(counts * matching(column())).sum() / rows**2 for column in columns])
    # So few distinct rows have no near misses. They match by chance, unless the columns vary a lot.
    if len(counts) <= 3 * np.sqrt(rows) and rows * agreement.prod() >= 0.1:
        return np.full(len(counts), np.inf)

    columns = _without_redundant(columns, agreement)
    if len(columns) < 2:
        return np.zeros(len(counts))
    whole = total(columns)
    shelf = Shelf()
    near = [shelf.put(matching(whole - column()) - counts) for column in columns]
    # The odds of differing in one column, measured among rows that already differ in another.
    # The other is a distant one, since adjacent columns may be the dummies of one category.
    odds = 0.0
    for one, column in enumerate(columns):
        other = (one + len(columns) // 2) % len(columns)
        match_the_rest = matching(whole - column() - columns[other]())
        miss_both = match_the_rest - near[one]() - near[other]() - counts
        odds += (counts * miss_both).sum() / (counts * near[other]()).sum()
    return total(near) / odds if odds else np.zeros(len(counts))


def _without_redundant(columns: list[Fetch], agreement: Array) -> list[Fetch]:
    """Drops the columns that the others determine, since no near miss can differ in only those.

    The most varied are dropped first. Among a category's dummies that is the commonest value's,
    whose rows then differ from those of any other value in one column.
    """
    whole = total(columns)
    needed = dict(enumerate(columns))
    for position in np.argsort(agreement, kind="stable"):
        if pd.Index(whole - columns[position]()).is_unique:
            whole = whole - needed.pop(position)()
    return list(needed.values())


def _numbered(values: Array | pd.Series) -> Array:
    return pd.factorize(values)[0]


def _first_rows(numbers: Array) -> Array:
    return np.unique(numbers, return_index=True)[1]
