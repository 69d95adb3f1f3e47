"""Columns that give the label away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from classline.dataset.examples import Examples
from classline.dataset.schema import Array, InputSchema
from classline.dataset.utc_offsets import drop_offsets
from classline.dataset.words import Words
from classline.evaluation.findings import Finding
from classline.evaluation.intervals import wilson
from classline.features.dates import days_between

FEWEST_ROWS_OF_CLASS = 5
# How far a column's share of gaps must differ between one class and the others.
GAPS_GIVE_AWAY = 0.8
# The mean recall that a column must reach on its own, and the low end of its interval.
LEAST_RECALL = 0.98
LEAST_SURE_RECALL = 0.96
# A rule with more ranges of values than this has only memorised the rows.
MOST_RANGES = 256
# A column gives one class away if it marks most of its rows and nearly none of the others.
MOST = 0.5
NEARLY_NONE = 0.01
SURELY_BELOW = 0.1
LEAST_PRECISION = 0.9
FEWEST_MARKED = 10
# A column with more distinct values than MOST_LEVELS is a measurement. An honest one often sets
# most of a class apart, so its high or low values must mark a larger share.
MOST_LEVELS = 12
MOST_BY_RANGE = 0.85
# Among many topics, some have an honest word of their own, such as "pin". So with over two classes
# a phrase must mark as much as a measurement must, and this share of the classes must have one.
CLASSES_WITH_PHRASES = 0.2


def giveaway_findings(
    training: Examples, classes: list[str], dataset: str, schema: InputSchema
) -> Iterator[Finding]:
    """Looks at each column, and at what the models derive from text and dates."""
    table = drop_offsets(training.inputs).drop(columns=schema.names_of("image"))
    texts = schema.names_of("text")
    advice = (
        "If it is filled in after the label is known, every score here is too high. "
        f"Set its type to 'ignored' in datasets/{dataset}.yaml and run dvc repro."
    )
    innocent_dates = []
    for name, column in table.items():
        is_date = column.dtype.kind == "M"
        evidence = _evidence(column, training, classes)
        quote = None
        if not evidence and is_date:
            evidence = _by_part_of_date(column, training, classes)
        if not evidence and name in texts:
            phrases = list(_marking_phrases(column, training, classes))
            if len(phrases) >= CLASSES_WITH_PHRASES * len(classes):
                quote, evidence = phrases[0]
        if evidence:
            title = f"The column '{name}' gives the label away"
            yield Finding(title, evidence, advice, quote=quote, blocks_promotion=True)
        elif is_date:
            innocent_dates.append(name)
    for (first, second), days in days_between(training.inputs, innocent_dates).items():
        if evidence := _evidence(pd.Series(days), training, classes):
            yield Finding(
                f"The time from '{first}' to '{second}' gives the label away",
                evidence,
                advice.replace("If it is", "If one of them is"),
                blocks_promotion=True,
            )


def _evidence(column: pd.Series, training: Examples, classes: list[str]) -> str | None:
    return (
        _by_gaps(column, training.targets, classes)
        or _by_values(column, training.targets, training.groups)
        or _of_one_class(column, training.targets, training.groups, classes)
    )


def _by_part_of_date(dates: pd.Series, training: Examples, classes: list[str]) -> str | None:
    parts = {
        "month": dates.dt.month,
        "day of the month": dates.dt.day,
        "weekday": dates.dt.day_of_week,
        "hour": dates.dt.hour,
    }
    for part, values in parts.items():
        if evidence := _evidence(values.astype(float), training, classes):
            return f"The {part} does. {evidence}"
    return None


def _marking_phrases(
    texts: pd.Series, training: Examples, classes: list[str]
) -> Iterator[tuple[str, str]]:
    """Yields the words or pairs that mark most of one class and few others, with the evidence."""
    from classline.features.text import words_and_pairs  # SciPy is slow to import

    counts = words_and_pairs(Words(texts))
    present = (counts.matrix > 0).astype(float).tocsc()
    totals = present.sum(0)
    least = MOST if len(classes) == 2 else MOST_BY_RANGE
    for target in np.argsort(np.bincount(training.targets), kind="stable"):
        inside = training.targets == target
        hits = present.T @ inside
        # Of a word and its pair that mark the same rows, the pair comes later and says more.
        fit = np.where(hits >= LEAST_PRECISION * totals, 2 * hits - totals, 0)[::-1]
        if not fit.any() or inside.all():
            continue
        term = len(fit) - 1 - fit.argmax()
        marked = present[:, [term]].toarray().ravel() > 0
        is_widespread = len(np.unique(training.groups[marked])) >= FEWEST_MARKED
        if is_widespread and (shares := _marks_class(marked, inside, least, classes[target])):
            yield counts.terms[term], f"One phrase occurs in {shares}."


def _by_gaps(column: pd.Series, targets: Array, classes: list[str]) -> str | None:
    empty = column.isna().to_numpy()
    counts = np.bincount(targets)
    gaps = np.bincount(targets, empty)
    for target in np.flatnonzero(np.minimum(counts, len(targets) - counts) >= FEWEST_ROWS_OF_CLASS):
        inside = gaps[target] / counts[target]
        outside = (empty.sum() - gaps[target]) / (len(targets) - counts[target])
        if abs(inside - outside) >= GAPS_GIVE_AWAY:
            return (
                f"It is empty in {inside:.0%} of the training rows of '{classes[target]}' and in "
                f"{outside:.0%} of the others."
            )
    return None


def _by_values(column: pd.Series, targets: Array, groups: Array) -> str | None:
    """Each half of the rows is predicted from this column of the other half."""
    judged = np.bincount(targets) >= FEWEST_ROWS_OF_CLASS
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    if judged.sum() < 2 or len(firsts) < 2:
        return None
    values = pd.factorize(column, sort=True)[0]
    half = np.isin(members, np.argsort(targets[firsts], kind="stable")[::2])
    right = np.zeros(len(targets), bool)
    for side in (half, ~half):
        ends, answers = _ranges(values[~side], targets[~side])
        if len(answers) > max(MOST_RANGES, 4 * len(judged)):
            return None
        right[side] = answers[np.searchsorted(ends, values[side])] == targets[side]
    recall = np.mean(np.bincount(targets, right)[judged] / np.bincount(targets)[judged])
    # On few rows an honest column, such as an iris's petal width, can come close by luck.
    is_sure = recall == 1 or wilson(float(recall), len(targets))[0] >= LEAST_SURE_RECALL
    if recall < LEAST_RECALL or not is_sure:
        return None
    return (
        f"On its own it predicts {recall:.1%} of each class, on average, in rows it was not "
        "fitted on."
    )


def _ranges(values: Array, targets: Array) -> tuple[Array, Array]:
    """Fits a tree to one column. Returns where each range of values ends, and its usual class."""
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.zeros((len(distinct), targets.max() + 1), np.int32)
    np.add.at(counts, (places, targets), 1)
    commonest = counts.argmax(1)
    last = np.flatnonzero(np.diff(commonest))
    return (distinct[last] + distinct[last + 1]) / 2, commonest[np.r_[last, -1]]


def _of_one_class(
    column: pd.Series, targets: Array, groups: Array, classes: list[str]
) -> str | None:
    counts = np.bincount(targets)
    values = pd.factorize(column, use_na_sentinel=False)[0]
    is_measurement = column.dtype.kind in "fiM" and values.max() >= MOST_LEVELS
    # A value that occurs in few groups identifies those groups, and is no leak.
    is_widespread = pd.Series(groups).groupby(values).nunique().to_numpy() >= FEWEST_MARKED
    totals = np.bincount(values)

    # The rarest class first, since a leaking column usually records the rare outcome.
    for target in np.argsort(counts, kind="stable"):
        inside = targets == target
        if not FEWEST_MARKED <= counts[target] < len(targets):
            continue
        outside = np.bincount(values[~inside], minlength=len(totals))
        marks = [("differs from its usual value", values != outside.argmax(), MOST)]
        if not is_measurement:
            typical = is_widespread & (outside <= (1 - LEAST_PRECISION) * totals)
            marks.append(("has certain values", typical[values], MOST))
        elif len(classes) == 2:
            low, high = column[~inside].quantile([NEARLY_NONE / 2, 1 - NEARLY_NONE / 2])
            marks.append(("is very high", (column > high).to_numpy(), MOST_BY_RANGE))
            marks.append(("is very low", (column < low).to_numpy(), MOST_BY_RANGE))
        for how, marked, least in marks:
            if shares := _marks_class(marked, inside, least, classes[target]):
                return f"It {how} in {shares}."
    return None


def _marks_class(marked: Array, inside: Array, least: float, name: str) -> str | None:
    """Words the shares, if over `least` of a class's rows are marked and nearly no others."""
    hits = marked[inside]
    misses = marked[~inside]
    if (
        hits.sum() >= max(FEWEST_MARKED, LEAST_PRECISION * marked.sum())
        and hits.mean() > least
        and misses.mean() <= NEARLY_NONE
        and wilson(float(misses.mean()), len(misses))[1] < SURELY_BELOW
    ):
        return (
            f"{hits.mean():.0%} of the training rows of '{name}' and in {misses.mean():.1%} of "
            "the others"
        )
    return None
