"""Two results side by side, as Markdown, from the files that are in Git."""

from dataclasses import dataclass

from classline.evaluation.champion import Match
from classline.evaluation.gate import Regression, find_regression
from classline.evaluation.metrics import Metrics
from classline.evaluation.pairing import FALLBACK_METRIC, LEVEL, TOO_FEW_SHARED, Pairing, pair
from classline.evaluation.significance import paired_test, verdict
from classline.reporting.changed_inputs import changed_dataset, changed_params
from classline.reporting.committed import CommittedResult, RowIdentity
from classline.reporting.markdown import escape, table

# With fewer groups, even a model that loses on every one may have done so by chance.
FEWEST_GROUPS = 6
# A line of the table: a model before and a model after. One is None for a new or dropped model.
Models = tuple[str | None, str | None]


@dataclass(frozen=True)
class Comparison:
    markdown: str
    # False if a model got worse, or if two results on one dataset cannot be compared.
    passes: bool


class NotComparable(Exception):
    """Its message is the reason, for the user."""


@dataclass(frozen=True)
class ScoreTable:
    metric: str
    # Each row ends in its verdict.
    rows: list[list[str]]
    notes: list[str]


def compare(base: CommittedResult, head: CommittedResult) -> Comparison:
    """Says what changed between two results, and whether each model got better or worse."""
    lines = _table_lines(base, head)
    same_dataset = base.has_results and base.details["dataset"] == head.details["dataset"]
    try:
        scores = _judged(base, head, lines)
        passes = all(row[-1] != "worse" for row in scores.rows)
    except NotComparable as reason:
        notes = [str(reason)]
        if same_dataset:
            notes.append("A model may have got worse unseen, so --fail-on-worse fails.")
        scores = _unjudged(base, head, lines, notes)
        passes = not same_dataset

    paragraphs = [f"## {escape(base.name)} to {escape(head.name)}", changed_params(base, head)]
    if same_dataset:
        paragraphs += changed_dataset(base, head)
    header = ["model", f"test {scores.metric} before", "after", "difference", "verdict"]
    paragraphs.append(table(header, scores.rows))
    paragraphs += [escape(note) for note in scores.notes]
    if "champion" in head.details:
        paragraphs.append(escape(head.details["champion"]["summary"]))
    return Comparison("\n\n".join(paragraphs), passes)


def _table_lines(base: CommittedResult, head: CommittedResult) -> dict[str, Models]:
    """Returns the models of each line by its title: first the two best, then each with itself."""
    lines: dict[str, Models] = {}
    if base.has_results:
        old = base.metrics["best"]
        new = head.metrics["best"]
        title = f"best: {old}" if old == new else f"best: {old} to {new}"
        lines[title] = (old, new)
    for name in head.test_scores | base.test_scores:
        before = name if name in base.test_scores else None
        after = name if name in head.test_scores else None
        lines[name] = (before, after)
    return lines


def _judged(base: CommittedResult, head: CommittedResult, lines: dict[str, Models]) -> ScoreTable:
    """Scores both sides on the test rows that they share, and tests each difference."""
    pairings = _pairings(base, head, lines)
    best = next(iter(pairings.values()))
    if best.obstacle == TOO_FEW_SHARED and "time" in head.details:
        return _by_champion(head, best)
    if best.obstacle:
        raise NotComparable(f"The results are not comparable: {best.obstacle}. {_counts(best)}")
    wanted = head.details["metric"]
    aim = head.aim
    metric = wanted if _can_judge_by(wanted, base, head, pairings) else FALLBACK_METRIC
    if metric == "f1_macro":
        pairings = {models: one.select_labelled_classes() for models, one in pairings.items()}

    tested = [models for models in pairings if all(models)]
    level = LEVEL / len(tested)
    cells = {}
    regressions: dict[Models, Regression] = {}
    for models, pairing in pairings.items():
        if models in tested:
            change = paired_test(pairing.before, pairing.after, metric, level, aim)
            figures = _cells(change.before, change.after, change.low, change.high)
            outcome = verdict(metric, change)
            if outcome != "worse":
                regression = find_regression(
                    pairing.before, pairing.after, base.decision_aim, head.decision_aim, level
                )
                if regression:
                    regressions[models] = regression
                    outcome = "worse"
            cells[models] = [*figures, outcome]
        else:
            before = Metrics(pairing.before, True, aim)()[metric]
            after = Metrics(pairing.after, True, aim)()[metric]
            cells[models] = _plain_cells(models, before, after)

    notes = [
        _describe_regression(title, regressions[models])
        for title, models in lines.items()
        if models in regressions
    ]
    notes.append(
        f"{_counts(best)} Both sides are scored on the shared rows, against the newer labels."
    )
    if best.independent < FEWEST_GROUPS:
        notes.append(f"They are only {best.independent} groups, too few to show any difference.")
    if metric != wanted:
        notes.append(f"The predictions in Git cannot give {wanted} here, so {metric} stands in.")
    elif base.aim != aim:
        notes.append("The aim has changed. Both sides are judged by the newer one.")
    comparisons = "1 comparison" if len(tested) == 1 else f"{len(tested)} comparisons"
    notes.append(
        "Each difference comes from a paired permutation test. The intervals hold together with "
        f"95% confidence, corrected for {comparisons} "
        "(Bonferroni). This covers the sampling of test rows, not training seeds."
    )
    rows = [[title, *cells[models]] for title, models in lines.items()]
    return ScoreTable(metric, rows, notes)


def _describe_regression(title: str, regression: Regression) -> str:
    change = regression.change
    before, after, difference = _cells(change.before, change.after, change.low, change.high)
    return (
        f"{title} is worse in its actual predictions: {regression.metric} was {before} and is "
        f"{after}, a difference of {difference}."
    )


def _by_champion(head: CommittedResult, shared: Pairing) -> ScoreTable:
    """Judges a split by time whose test period has moved on: the champion stands for the past."""
    moved = f"The split is by time, and the test period has moved on. {_counts(shared)}"
    stored = head.details.get("champion", {}).get("of_best")
    if not stored:
        raise NotComparable(
            f"The results are not comparable. {moved} Only an earlier champion can be scored on "
            "the newer test rows: run classline promote before you add the next rows."
        )
    best = head.metrics["best"]
    match = Match(**stored)
    cells = _cells(match.champion, match.challenger, match.low, match.high)
    row = [f"champion to best: {best}", *cells, match.verdict]
    notes = [f"{moved} So the best model is judged against the champion, on the newer test rows."]
    return ScoreTable(match.metric, [row], notes)


def _can_judge_by(
    metric: str, base: CommittedResult, head: CommittedResult, pairings: dict[Models, Pairing]
) -> bool:
    if metric == "log_loss":  # a model without probabilities has its margins as scores in Git
        reported = [*base.test_scores.values(), *head.test_scores.values()]
        if not all(metric in scores for scores in reported):
            return False
    # If the best models can reach a target, it judges all, also those that cannot.
    best, *others = pairings.values()
    judged = [best] if metric == head.aim.metric else [best, *others]
    return all(pairing.can_give(metric, head.aim) for pairing in judged)


def _pairings(
    base: CommittedResult, head: CommittedResult, lines: dict[str, Models]
) -> dict[Models, Pairing]:
    """Pairs each line's answers row by row. The best models come first."""
    by = _row_identity(base, head)
    same_rows = by != "key" or base.details["data"]["keys"] == head.details["data"]["keys"]
    renamed_classes = head.find_renamed_classes(base)
    pairings = {}
    for old, new in dict.fromkeys(lines.values()):
        # A new or dropped model is paired with the other side's best, to find the shared rows.
        before = base.predictions(old or base.metrics["best"], by)
        after = head.predictions(new or head.metrics["best"], by)
        pairings[old, new] = pair(before, after, same_rows, renamed_classes)

    best = next(iter(pairings.values()))
    if by == "row" and best.relabelled and not best.obstacle:
        raise NotComparable("The results are not comparable: they number the rows differently.")
    return pairings


def _row_identity(base: CommittedResult, head: CommittedResult) -> RowIdentity:
    """Chooses what tells the same test row in both results."""
    if not base.has_results:
        raise NotComparable(f"{base.name} has no metrics, so there is nothing to compare with.")
    before = base.details
    after = head.details
    if not (base.has_test_rows and head.has_test_rows):
        reason = "one of them has no test rows"
    elif before["test_rows_sha256"] == after["test_rows_sha256"]:
        return "position"
    elif before["dataset"] != after["dataset"]:
        reason = f"one is of '{before['dataset']}' and the other of '{after['dataset']}'"
    elif base.has_keys and head.has_keys and base.key_secret_id == head.key_secret_id:
        return "key"
    elif base.source_files and base.source_files == head.source_files:
        return "row"
    elif base.has_keys and head.has_keys:
        reason = (
            "their row keys are hashed with different secrets. If one result is of Classline "
            "0.3.0 or earlier, run dvc pull, which fetches the other's secret"
        )
    else:
        reason = (
            "reports of Classline 0.1.0 know rows only by their numbers, and the data may have "
            "changed. Upgrade and change the data in separate steps"
        )
    raise NotComparable(f"The results are not comparable: {reason}.")


def _unjudged(
    base: CommittedResult, head: CommittedResult, lines: dict[str, Models], notes: list[str]
) -> ScoreTable:
    """Lists each side's scores on its own test rows."""
    metric = head.details["metric"]
    rows = []
    for title, (old, new) in lines.items():
        before = base.test_scores[old].get(metric) if old else None
        after = head.test_scores[new].get(metric) if new else None
        rows.append([title, *_plain_cells((old, new), before, after)])
    return ScoreTable(metric, rows, notes)


def _cells(before: float, after: float, low: float, high: float) -> list[str]:
    return [f"{before:.4f}", f"{after:.4f}", f"{after - before:+.4f} ({low:+.4f} to {high:+.4f})"]


def _plain_cells(models: Models, before: float | None, after: float | None) -> list[str]:
    """Returns the cells of a line that has no test of its difference."""
    old, new = models
    if old is None:
        return ["-", _score_cell(after), "-", "new"]
    if new is None:
        return [_score_cell(before), "-", "-", "dropped"]
    return [_score_cell(before), _score_cell(after), "-", "not comparable"]


def _score_cell(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"


def _counts(pairing: Pairing) -> str:
    text = (
        f"Shared test rows: {pairing.shared:,}, of {pairing.rows_before:,} before and "
        f"{pairing.rows_after:,} after."
    )
    if pairing.relabelled:
        text += f" With another label now: {pairing.relabelled:,}."
    return text
