"""What `classline check` found, as Markdown."""

from classline.dataset.names import listed
from classline.dataset.schema import InputSchema
from classline.evaluation.score_comparison import Score
from classline.evaluation.segment_findings import segment_findings
from classline.reporting import segment_tables
from classline.reporting.drift_report import drift_report
from classline.reporting.markdown import escape, scores_table
from classline.serving.checking import Check, Scores
from classline.splitting.learned import SAME_ID


def check_report(check: Check, file: str, schema: InputSchema) -> str:
    title = f"{file}: {check.rows:,} {schema.rows_are_called}"
    blocks = [f"## {escape(title)}", drift_report(check.drifts, check.importance, schema)]
    if check.passes:
        blocks.append("No alarm: the data looks like the training data.")
    blocks += map(escape, check.remarks)
    if check.obstacle:
        blocks.append(escape(f"There are no scores: {check.obstacle}"))
    if check.scores:
        blocks += _scores(check.scores)
        blocks += _breakdowns(check.scores)
    if check.has_labels:
        blocks.append(_format_score_comparison(check))
    return "\n\n".join(blocks)


def _format_score_comparison(check: Check) -> str:
    if check.reference is None:
        return (
            "The scores cannot be judged, since the model has no test scores to compare them with. "
            "Check it in its project, or export it again."
        )
    if check.scores is None or check.score_drops is None:
        return "The scores cannot be judged, since no labelled row could be scored."
    split = check.reference.split
    if not check.score_drops:
        return f"No score is significantly worse than on the model's {split} rows."
    lines = []
    for drop in check.score_drops:
        line = (
            f"- ALARM: {drop.metric} is {_format_score(drop.current)}, significantly worse than "
            f"{_format_score(drop.reference)} on the model's {split} rows."
        )
        if drop.metric == "accuracy" and check.scores.unknown_classes:
            line += " Rows of unknown classes count as errors here."
        lines.append(line)
    return "\n".join(lines)


def _format_score(score: Score) -> str:
    return f"{score.value:.3f} ({score.low:.3f} to {score.high:.3f})"


def _breakdowns(scores: Scores) -> list[str]:
    if not scores.breakdowns or not scores.rows:
        return []
    tables = segment_tables.as_markdown(scores.breakdowns, len(scores.classes), "f1_macro")
    findings = segment_findings(scores.breakdowns, scores.classes)
    bullets = "\n".join(f"- {escape(finding.title)}." for finding in findings)
    return [*tables, bullets or "No value or band is measurably worse than the other rows."]


def _scores(scores: Scores) -> list[str]:
    text = f"Labelled rows that are new to the model: {scores.rows:,}."
    if not scores.excludes_training_rows:
        text = (
            f"Labelled rows: {scores.rows:,}. This check cannot exclude training rows, which "
            "would raise the scores: their hashes are stored in DVC, not in the model. To exclude "
            "them, run it in the model's project after dvc pull."
        )
    for reason, count in scores.left_out.items():
        text += f" Left out, as {reason}: {count:,}."
    if SAME_ID in scores.left_out:
        text += " If the ids start again in each file, remove that column from this one."
    if scores.unknown_classes:
        text += f" Left out, as it has no such class: {listed(scores.unknown_classes)}."
    if not scores.estimates:
        return [escape(text + " Scores need rows of two classes.")]
    figures = {metric: (one.value, one.low, one.high) for metric, one in scores.estimates.items()}
    return [escape(text), scores_table(figures)]
