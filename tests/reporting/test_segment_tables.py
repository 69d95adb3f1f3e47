"""What the report and Git get of the scores by value."""

import json
from pathlib import Path
from types import SimpleNamespace

import jinja2
import numpy as np
import pandas as pd

import classline.reporting
from classline.evaluation.breakdown import break_down
from classline.evaluation.leaderboard import BLOCK_NAMES
from classline.reporting import segment_tables
from tests.samples import scored

CLASSES = ["well", "ill"]


def section(breakdown, rows):
    run = SimpleNamespace(
        breakdowns=[breakdown],
        public_breakdowns=[breakdown.without_private()],
        classes=CLASSES,
        fullest_block=lambda result: "cv",
    )
    loader = jinja2.FileSystemLoader(Path(classline.reporting.__file__).parent / "templates")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("segments.html")
    board = SimpleNamespace(best=SimpleNamespace(name="sgd"), metric="f1_macro")
    return template.render(
        run=run, board=board, rows=rows, block_names=BLOCK_NAMES, segment_tables=segment_tables
    )


def test_the_value_of_one_person_with_many_rows_is_only_on_the_full_page():
    groups = np.r_[np.zeros(40, int), np.arange(1, 61)]
    table = pd.DataFrame({"job": ["astronaut"] * 40 + ["<b>a|b"] * 60})
    (breakdown,) = break_down(scored(np.arange(100) % 2, 2, groups=groups), table, True)

    assert "astronaut" in section(breakdown, rows=True)
    bare = section(breakdown, rows=None)
    public = [breakdown.without_private()]
    markdown = "\n".join(segment_tables.as_markdown(public, 2, "f1_macro"))
    totals = segment_tables.as_totals(public, CLASSES)
    assert "astronaut" not in bare + markdown + json.dumps(totals)
    assert totals["job"]["rows_left_out"] == 40
    assert "&lt;b&gt;a|b" in bare
    assert r"| \<b\>a\|b | 60 " in markdown


def test_rows_of_one_class_get_no_score_that_needs_two():
    targets = np.arange(60) % 2
    (breakdown,) = break_down(scored(targets, 1), pd.DataFrame({"label": targets}), True)
    negatives, positives = (set(segment.estimates) for segment in breakdown.segments)
    assert negatives == {"accuracy", "log_loss"}
    assert positives == {"accuracy", "log_loss", "recall"}
