"""Drift in words."""

import numpy as np

from classline.dataset.schema import InputSchema
from classline.monitoring.drift import GROSS, Difference, Drift
from classline.monitoring.measures import COMMON_WORDS, CONTENT
from classline.reporting.markdown import escape, table

# Columns without an alarm are listed only up to this many, so that the table fits a screen.
MOST_QUIET_LINES = 20
HEADINGS = ["column", "importance", "shift", "gaps", "unseen or out of range", "drift"]
SIGNIFICANT_DIGITS = 4


def gross_drift(drifts: list[Drift], schema: InputSchema) -> list[str]:
    """Returns a warning for each column that is far from the training data."""
    sentence_of_column: dict[str, str] = {}
    for drift in drifts[:-1]:  # the last is the mix of predictions
        column = drift.distribution.column
        for alarm in drift.alarms:
            if alarm.size >= GROSS and column not in sentence_of_column:
                sentence_of_column[column] = _sentence(drift, alarm, schema)
    return [
        f"Warning: '{column}' is far from the training data: {sentence}."
        for column, sentence in sentence_of_column.items()
    ]


def drift_report(drifts: list[Drift], importance: dict[str, float], schema: InputSchema) -> str:
    """Returns a Markdown table of the columns, and a line for each alarm.

    Columns with an alarm come first, and then those that the model relies on most.
    """

    def place_in_table(drift: Drift) -> tuple[bool, float]:
        return not drift.alarms, -importance.get(drift.distribution.column, 0)

    *of_inputs, of_predictions = drifts
    of_inputs.sort(key=place_in_table)
    with_alarms = [drift for drift in (*of_inputs, of_predictions) if drift.alarms]
    shown = of_inputs[: len(with_alarms) + MOST_QUIET_LINES]
    rows = [_input_row(drift, importance) for drift in shown]
    rows.append(_predictions_row(of_predictions))

    paragraphs = [table(HEADINGS, rows)]
    if len(shown) < len(of_inputs):
        paragraphs.append(f"{len(of_inputs) - len(shown):,} more have no alarm.")
    if with_alarms:
        paragraphs.append("\n".join(_bullet(drift, schema) for drift in with_alarms))
    return "\n\n".join(paragraphs)


def _input_row(drift: Drift, importance: dict[str, float]) -> list[str]:
    column = drift.distribution.column
    return [
        _name(drift),
        f"{importance[column]:.3f}" if column in importance else "-",
        f"{drift.shift.size:.0%}",
        f"{drift.gaps.before:.0%} to {drift.gaps.now:.0%}",
        f"{drift.outside.before:.0%} to {drift.outside.now:.0%}",
        "ALARM" if drift.alarms else "",
    ]


def _predictions_row(drift: Drift) -> list[str]:
    return [_name(drift), "-", f"{drift.shift.size:.0%}", "-", "-", "ALARM" if drift.alarms else ""]


def _bullet(drift: Drift, schema: InputSchema) -> str:
    sentences = [_sentence(drift, alarm, schema) for alarm in drift.alarms]
    return escape(f"- {_name(drift)}: {'; '.join(sentences)}.")


def _name(drift: Drift) -> str:
    parts = [drift.distribution.column, drift.distribution.aspect]
    return ", ".join(part for part in parts if part)


def _sentence(drift: Drift, difference: Difference, schema: InputSchema) -> str:
    """Words a difference, as in "40% are empty, against 2% in training"."""
    distribution = drift.distribution
    column = schema.columns.get(distribution.column)
    has_categories = distribution.categories is not None
    if difference.kind == "gaps":
        predicate = "are empty"
    elif difference.kind == "outside" and has_categories:
        predicate = "are categories that the model does not know"
    elif difference.kind == "outside":
        lowest = _number(distribution.quantiles[0])
        highest = _number(distribution.quantiles[-1])
        predicate = f"are outside {lowest} to {highest}"
    elif has_categories and difference.where is None:
        predicate = "are rare categories"
    elif has_categories:
        predicate = f"are '{difference.where}'"
    elif column is not None and column.type == "boolean":
        predicate = "are yes"
    else:
        predicate = f"are above {_number(float(difference.where or 0))}"

    if distribution.aspect and difference.kind != "gaps":
        predicate = _of_aspect(distribution.aspect, difference, predicate.removeprefix("are "))
    return f"{difference.now:.0%} {predicate}, against {difference.before:.0%} in training"


def _of_aspect(aspect: str, difference: Difference, place: str) -> str:
    """`place` is such as "above 52"."""
    if aspect == CONTENT and difference.kind == "outside":
        return "have content of a kind that training hardly saw"
    if aspect == CONTENT:
        return "have content of one broad kind"
    if aspect == COMMON_WORDS and difference.kind == "shift":
        return f"have over {float(difference.where or 0):.0%} familiar words"
    if aspect == COMMON_WORDS:
        return "have more or fewer familiar words than any text in training"
    if aspect == "length":
        return f"have a length {place} characters"
    if aspect.startswith("days after"):
        return f"have a number of {aspect} {place}"
    return f"have a {aspect} {place}"


def _number(value: float) -> str:
    """Writes a number briefly, and never with an exponent."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return np.format_float_positional(value, SIGNIFICANT_DIGITS, fractional=False, trim="-")
