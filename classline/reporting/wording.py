"""The sentences and cells that the summary and the page share."""

import shlex
from typing import Any, get_args

from classline.config.assessment import Metric
from classline.config.resolve import flatten
from classline.evaluation.champion import Match
from classline.evaluation.findings import Finding, get_diagnosed_model, list_fit_checks
from classline.evaluation.intervals import Estimate
from classline.evaluation.leaderboard import BLOCK_NAMES, Leaderboard
from classline.evaluation.result import Result
from classline.reporting.run import Run

# More columns do not fit the leaderboard. The metrics of an aim take the places of these.
MOST_METRICS = 8
LEAST_NEEDED = ("f1", "average_precision", "f1_macro", "roc_auc")
FOR_PIXELS = (".mirror", ".shift")


def with_interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:.3f} ({estimate.low:.3f}-{estimate.high:.3f})"


def setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{item:g}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(str, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def overrides(run: Run) -> list[str]:
    as_trained = flatten({result.name: result.training.settings for result in run.board.ranked})
    texts = []
    for key, value in run.settings.overrides.items():
        text = f"{key}={setting_text(value)}"
        if key.endswith(FOR_PIXELS) and value != "auto" and as_trained.get(key, value) != value:
            text += " (ignored: it needs pixels, and the model learns from features)"
        texts.append(text)
    return texts


def deciding_metrics(board: Leaderboard) -> list[str]:
    """Lists the metrics whose held-out scores choose the best model."""
    if board.held_out is None:
        return []
    has_log_loss = any(board.held(result, "log_loss") for result in board.ranked)
    return list(dict.fromkeys([board.metric, "log_loss"])) if has_log_loss else [board.metric]


def command(finding: Finding) -> str | None:
    if not finding.setting:
        return None
    return f"dvc exp run -S {shlex.quote(finding.setting)}"


def describe_checks(run: Run) -> str:
    """List the checks that ran, for a report without findings."""
    checks = []
    if not run.info.input_schema.is_all_images:
        checks.append("the columns for target leakage")
    if run.overlap.checked and run.overlap.test_rows:
        checks.append("the test rows for duplicates of training rows")
    checks.append(f"{run.board.best.name} against the baseline")
    if fit_checks := list_fit_checks(run.board):
        checks.append(f"{get_diagnosed_model(run.board).name} for {' and '.join(fit_checks)}")
    text = f"No findings. Checked: {'; '.join(checks)}."
    if fit_checks and len(run.board.ranked) > 1:
        text += " The fit of the other models was not checked."
    return text


def sizes(run: Run) -> str:
    parts = ", ".join(
        f"{counts.sum():,} {BLOCK_NAMES[part]}" for part, counts in run.counts_as_used.items()
    )
    unit = run.info.input_schema.rows_are_called
    if len(run.classes) == 2:
        return f"{parts} {unit}. The positive class is '{run.classes[1]}'."
    return f"{parts} {unit} in {len(run.classes)} classes."


def heading(metric: str) -> str:
    """Returns a metric's name in a form that a narrow column can fold."""
    return metric.replace("average_", "avg. ").replace("_at_", " at ").replace("sure_", "sure ")


def metrics_to_show(run: Run) -> list[str]:
    """Lists the leaderboard's metrics, with those of what was asked for first."""
    given: set[str] = set()
    for result in [*run.board.ranked, run.board.baseline]:
        given.update(result.estimates.get(run.block, {}))
    order = dict.fromkeys([run.aim.metric, "sure_share", "sure_accuracy", *get_args(Metric)])
    shown = [metric for metric in order if metric in given]
    for metric in LEAST_NEEDED:
        if len(shown) > MOST_METRICS and metric in shown and metric != run.board.metric:
            shown.remove(metric)
    return shown


def against_champion(run: Run) -> str | None:
    if not run.champion:
        return None
    name = f"the champion ({run.champion.model})"
    best = run.board.best.name
    if run.best_is_champion:
        earlier = run.champion.at_promotion
        if earlier is None:
            return f"{best} is the champion."
        return (
            f"{best} is the champion. When it was promoted, it was {_relation(earlier)} the one "
            f"before: {match_figures(earlier)}."
        )
    if run.champion.obstacle:
        return f"There is no comparison with {name}: {run.champion.obstacle}."
    match = run.matches[best]
    return f"{best} is {_relation(match)} {name}: {match_figures(match)}."


def _relation(match: Match) -> str:
    return "within noise of" if match.verdict == "within noise" else f"{match.verdict} than"


def match_figures(match: Match) -> str:
    whose = "the champion's scored fit" if match.of_scored_fit else "the champion"
    return (
        f"{match.metric} {match.challenger:.3f} against {match.champion:.3f} on the {match.rows:,} "
        f"test rows that {whose} never trained on (difference {match.low:+.3f} to "
        f"{match.high:+.3f})"
    )


def split_by_time(run: Run) -> str | None:
    """Tells the periods of a split by time, and which model is put to work."""
    if not run.periods:
        return None
    spans = [
        f"{BLOCK_NAMES[part]} rows from {first} to {last}"
        for part, (first, last) in run.periods.items()
    ]
    text = f"The split is by time, on '{run.info.time}': {', '.join(spans)}."
    if run.final_sha256:
        text += (
            " The test scores are of fits on all earlier rows. predict, promote and export take "
            f"models/final, which is {run.board.best.name} after it has learned from every row."
        )
    return text


def weights(result: Result) -> str | None:
    shares = [f"{name} {weight:.0%}" for name, weight in result.training.weights.items()]
    return f"The ensemble's weights: {', '.join(shares)}." if shares else None


def not_applicable(board: Leaderboard) -> str:
    by_reason: dict[str, list[str]] = {}
    for result in board.results:
        reason = result.training.not_applicable
        if reason:
            by_reason.setdefault(reason, []).append(result.name)
    sentences = []
    for reason, names in by_reason.items():
        verb = "is" if len(names) == 1 else "are"
        sentences.append(f"{', '.join(names)} {verb} not applicable: {reason}.")
    return " ".join(sentences)
