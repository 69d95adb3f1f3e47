"""A split by time, from the first run through next month's rows."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from tests.project import stages_run


def orders(first_day, last_day):
    """Five a day. A plan that starts on day 170 is always late, and the others by their weight."""
    random = np.random.default_rng(first_day)
    day = np.repeat(np.arange(first_day, last_day), 5)
    weight = random.normal(size=len(day)).round(3)
    is_new = (day >= 170) & (random.random(len(day)) < 0.5)
    return pd.DataFrame(
        {
            "order_id": [f"R{first_day}-{number:04}" for number in range(len(day))],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "plan": np.where(is_new, "new", random.choice(["basic", "plus"], len(day))),
            "weight": weight,
            "label": np.where(is_new | (weight > 0.5), "late", "fine"),
        }
    )


def test_the_model_in_use_knows_the_latest_rows_and_each_month_is_judged(project, tmp_path):
    def file(name, table):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    project.classline("add", file("orders.csv", orders(0, 200)), "--time", "day")
    project.set({"models": ["boosting"]})
    project.dvc("repro", "report")
    summary = (project / "reports/summary.md").read_text()
    assert "by time, on 'day'" in summary
    assert "test rows from 2024-06-09 to 2024-07-18" in summary

    later = orders(200, 260)
    later_file = file("later.csv", later)
    answers = pd.read_csv(io.StringIO(project.classline("predict", later_file).stdout))
    assert (answers["predicted"] == later["label"]).mean() > 0.97
    final, scored = (load_classifier(project / "models" / name) for name in ("final", "boosting"))
    assert final.manifest.decision == scored.manifest.decision
    with pytest.warns(UserWarning, match="never saw"):
        assert scored.score(later, later["label"]) < 0.8

    # On unchanged data, the champion is judged by its scored fit, which never saw the new plan.
    project.commit()
    # In the training period the weight determines the label, which looks like target leakage.
    assert re.search("(?s)'weight'.*--force", project.classline("promote", status=2).stderr)
    assert not (project / "champions/orders").exists()
    project.classline("promote", "--force")
    assert "final" not in stages_run(project.dvc("repro", "report"))
    project.commit()
    test_score = project.json("reports/metrics.json")["boosting"]["test"]["f1_macro"]
    match = project.json("reports/details.json")["champion"]["matches"]["boosting"]
    assert (match["rows"], match["champion"]) == (200, pytest.approx(test_score, abs=1e-4))
    scorecard = project.json("champions/orders/scores.json")
    assert (scorecard["test"]["f1_macro"][0], scorecard["of_earlier_fit"]) == (test_score, True)

    project.classline("add", later_file, "--append", "--name", "orders")
    project.set({"boosting.min_samples_leaf": 5000})
    project.dvc("repro", "report")
    comparison = project.classline("compare", "HEAD", "--fail-on-worse", status=1).stdout
    assert re.search(r"champion to best: boosting .*\| worse", comparison)
    assert "260 test rows that the champion never trained on" in comparison

    # A promotion in the same change must not turn the gate into a match of a model with itself.
    project.classline("promote", "--force")
    project.dvc("repro", "report")
    assert "| worse" in project.classline("compare", "HEAD", "--fail-on-worse", status=1).stdout


def test_a_champion_that_knows_every_customer_is_judged_by_its_scored_fit(project, tmp_path):
    """Each customer has a weight and a label of their own, so only memory can beat chance."""
    random = np.random.default_rng(0)
    customers = pd.DataFrame({"customer": [f"C{number:03}" for number in range(400)]})
    customers["weight"] = random.normal(size=400)
    customers["label"] = random.choice(["late", "fine"], 400)
    for year in (2023, 2024):
        days = pd.Timestamp(f"{year}-01-01") + pd.to_timedelta(np.arange(400) // 2, "D")
        ids = [f"V{year}-{number:03}" for number in range(400)]
        customers.assign(day=days, visit_id=ids).to_csv(tmp_path / f"{year}.csv", index=False)

    options = "--name", "shop", "--time", "day", "--group", "customer"
    project.classline("add", tmp_path / "2023.csv", *options)
    project.set({"models": ["random_forest"], "evaluate.metric": "accuracy"})
    project.dvc("repro", "report")
    project.classline("promote")
    project.classline("add", tmp_path / "2024.csv", "--name", "shop", "--append")
    project.dvc("repro", "report")
    match = project.json("reports/details.json")["champion"]["of_best"]
    assert match["of_scored_fit"]
    assert match["champion"] < 0.7
