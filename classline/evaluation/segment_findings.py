"""Findings about the segments in which a model does measurably worse."""

from classline.evaluation.breakdown import Breakdown
from classline.evaluation.findings import Finding
from classline.evaluation.shortfalls import Comparison

ADVICE = (
    "A class is found less often where it is rarer. Check these rows' labels and inputs, add more "
    "rows like them, or have a person look at such cases."
)


def segment_findings(breakdowns: list[Breakdown], classes: list[str]) -> list[Finding]:
    """Returns a finding for each segment with a shortfall, the widest first."""
    worse = []
    for breakdown in breakdowns:
        for segment in breakdown.segments:
            if segment.shortfall:
                worse.append((f"'{breakdown.column}' is {segment.name}", segment.shortfall))
    worse.sort(key=lambda pair: pair[1].gap, reverse=True)
    return [_finding(condition, shortfall, classes) for condition, shortfall in worse]


def _finding(condition: str, shortfall: Comparison, classes: list[str]) -> Finding:
    if shortfall.target is None:
        measure = "accuracy"
        others = "other rows with the same mix of classes"
        compared = f"{shortfall.rows:,} rows"
    else:
        measure = f"the recall of '{classes[shortfall.target]}'"
        others = "the other rows"
        compared = f"{shortfall.rows:,} rows of that class"
    # The summary shows only titles, so this one holds the figures.
    title = (
        f"Worse where {condition}: {measure} is {shortfall.inside:.2f}, against "
        f"{shortfall.outside:.2f} in {others}"
    )
    evidence = f"That rests on {compared}, and is more than chance gives among all comparisons."
    return Finding(title, evidence, ADVICE)
