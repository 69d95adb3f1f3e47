"""`classline experiments`: the part of `dvc exp show` that fits a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from classline.workspace.experiments import BestScores, list_experiments
from classline.workspace.params_file import override

SCORE_HEADINGS = ("best", "metric", "held-out", "test")


def run() -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("experiment", *SCORE_HEADINGS):
        table.add_column(heading, no_wrap=True)
    table.add_column("changed from HEAD", overflow="fold")
    for experiment in list_experiments():
        changes = " ".join(override(key, value) for key, value in experiment.changes.items())
        cells = [experiment.name, *_score_cells(experiment.best), changes]
        table.add_row(*map(Text, cells))
    Console().print(table)


def _score_cells(best: BestScores | None) -> list[str]:
    if best is None:
        return ["-"] * len(SCORE_HEADINGS)
    scores = ["-" if score is None else f"{score:.4f}" for score in (best.held_out, best.test)]
    return [best.model, best.metric, *scores]
