"""The scores by value or band, as the page, the summary, details.json and `check` give them."""

from typing import Any

from classline.evaluation.breakdown import Breakdown, SegmentScores
from classline.reporting.markdown import escape, table
from classline.reporting.wording import with_interval

# As in metrics.json.
DECIMALS = 4


def shown_metrics(breakdown: Breakdown, class_count: int, metric: str) -> list[str]:
    """Chooses the columns of a table. `metric` is what the model is judged by."""
    measured = {name for segment in breakdown.segments for name in segment.estimates}
    wanted = ["cost" if "cost" in measured else metric]
    if "sure_share" in measured:
        wanted += ["sure_share", "sure_accuracy", "recall" if class_count == 2 else "accuracy"]
    else:
        wanted += ["accuracy", "precision", "recall"]
    return [name for name in dict.fromkeys(wanted) if name in measured]


def left_out_note(breakdown: Breakdown) -> str:
    if not breakdown.rows_left_out:
        return ""
    return (
        f"Rows left out, as too few unrelated rows share their '{breakdown.column}': "
        f"{breakdown.rows_left_out:,}."
    )


def as_markdown(breakdowns: list[Breakdown], class_count: int, metric: str) -> list[str]:
    """Returns a table for each column, and the notes on it, as paragraphs."""
    paragraphs = []
    for breakdown in breakdowns:
        metrics = shown_metrics(breakdown, class_count, metric)
        lines = []
        for segment in breakdown.segments:
            scores = [with_interval(segment.estimates.get(name)) for name in metrics]
            lines.append([segment.name, f"{segment.rows:,}", *scores])
        if lines:
            paragraphs.append(table([breakdown.column, "rows", *metrics], lines))
        if breakdown.rows_left_out:
            paragraphs.append(escape(left_out_note(breakdown)))
    return paragraphs


def as_totals(breakdowns: list[Breakdown], classes: list[str]) -> dict[str, Any]:
    """Returns each column's segments, for details.json."""
    columns = {}
    for breakdown in breakdowns:
        columns[breakdown.column] = {
            "values": [_segment_totals(segment, classes) for segment in breakdown.segments],
            "rows_left_out": breakdown.rows_left_out,
        }
    return columns


def _segment_totals(segment: SegmentScores, classes: list[str]) -> dict[str, Any]:
    scores = {}
    for metric, score in segment.estimates.items():
        scores[metric] = [round(end, DECIMALS) for end in (score.value, score.low, score.high)]
    worse = None
    if shortfall := segment.shortfall:
        worse = {
            "class": None if shortfall.target is None else classes[shortfall.target],
            "here": round(shortfall.inside, DECIMALS),
            "elsewhere": round(shortfall.outside, DECIMALS),
        }
    return {"value": segment.name, "rows": segment.rows, "scores": scores, "worse": worse}
