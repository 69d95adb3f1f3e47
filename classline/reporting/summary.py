"""reports/summary.md, which is also what a run prints at its end."""

from classline.evaluation.findings import Finding
from classline.evaluation.leaderboard import BLOCK_NAMES, Leaderboard
from classline.reporting import segment_tables, wording
from classline.reporting.markdown import escape, table
from classline.reporting.run import Run
from classline.reporting.verdict import decision_note, verdict


def summary(run: Run) -> str:
    """Returns the verdict, the leaderboard and the findings as Markdown."""
    paragraphs = [
        f"# {escape(run.info.name)}",
        escape(wording.sizes(run)),
        escape(verdict(run)),
        _leaderboard(run.board),
    ]
    notes = [
        wording.split_by_time(run),
        wording.against_champion(run),
        *(wording.weights(result) for result in run.board.ranked),
        wording.not_applicable(run.board),
        decision_note(run, run.board.best),
    ]
    paragraphs.extend(escape(note) for note in notes if note)
    overrides = ", ".join(wording.overrides(run)) or "none"
    paragraphs.append(escape(f"Settings that override a default: {overrides}."))
    paragraphs += _breakdowns(run)
    if run.findings:
        paragraphs.append("Findings, with their evidence in reports/index.html:")
        paragraphs.append("\n".join(_bullet(finding) for finding in run.findings))
    return "\n\n".join(paragraphs) + "\n"


def _breakdowns(run: Run) -> list[str]:
    if not run.breakdowns:
        return []
    best = run.board.best
    rows = BLOCK_NAMES[run.fullest_block(best)]
    tables = segment_tables.as_markdown(run.public_breakdowns, len(run.classes), run.board.metric)
    if run.public_breakdowns != run.breakdowns:
        tables.append("Values that may be one person's are only in reports/index.html.")
    return [escape(f"For whom {best.name} works, on the {rows} rows:"), *tables]


def _bullet(finding: Finding) -> str:
    bullet = f"- {escape(finding.title)}."
    if finding.setting:
        bullet += f" Try `{wording.command(finding)}`."
    return bullet


def _leaderboard(board: Leaderboard) -> str:
    results = [*board.ranked, board.baseline]
    columns = _score_columns(board)
    if not columns:
        rows = [[result.name, f"{result.on_training_rows['accuracy']:.3f}"] for result in results]
        return table(["model", "training accuracy"], rows)

    rows = []
    for result in results:
        cells = [result.name]
        for block, metric in columns:
            estimate = result.estimates[block].get(metric)
            # With its interval, the table would not fit a terminal.
            is_brief = metric == "log_loss" and metric != board.metric
            cells.append(
                f"{estimate.value:.3f}"
                if estimate and is_brief
                else wording.with_interval(estimate)
            )
        rows.append(cells)
    headings = [f"{block} {metric}" for block, metric in columns]
    return table(["model", *headings], rows)


def _score_columns(board: Leaderboard) -> list[tuple[str, str]]:
    """Returns the block and the metric of each column that has scores."""
    columns = []
    if board.held_out is not None:
        columns += [(board.held_out, metric) for metric in wording.deciding_metrics(board)]
    if "test" in board.baseline.estimates:
        columns += [("test", metric) for metric in _test_metrics(board)]
    return columns


def _test_metrics(board: Leaderboard) -> list[str]:
    if board.metric == "share_at_accuracy":
        return ["sure_share", "sure_accuracy"]
    return list(dict.fromkeys([board.metric, "accuracy"]))
