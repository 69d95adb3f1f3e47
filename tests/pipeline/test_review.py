"""What a project's workflows do for a pull request."""

import pytest
from ruamel.yaml import YAML

from tests.project import ROOT, Project
from tests.samples import customers

# Stands in for GitHub: one open pull request with no comment yet, and the artifact if there is one.
GH = """#!/bin/sh
case "$*" in
  "run download"*) cp artifact review.md ;;
  *pulls*) echo 7 ;;
  *issues/7/comments*body=@comment.md) cp comment.md posted ;;
esac
"""


def test_the_review_pulls_the_selected_dataset_and_no_other(project, tmp_path):
    for name, seed in (("other", 1), ("shop", 2)):
        customers(seed=seed).to_csv(tmp_path / f"{name}.csv", index=False)
        project.classline("add", tmp_path / f"{name}.csv")
    project.set({"models": ["sgd"], "evaluate.cv_folds": 0})
    project.dvc("remote", "add", "--default", "team", "../remote")
    project.dvc("push", "data/input/shop.dvc")
    project.commit()
    customers(40, seed=3).assign(customer_id=lambda rows: rows["customer_id"] + "x").to_csv(
        tmp_path / "more.csv", index=False
    )
    project.classline("add", tmp_path / "more.csv", "--name", "shop", "--append")
    project.dvc("push", "data/input/shop.dvc")
    project.commit()
    project.git("clone", "--quiet", ".", "../runner")

    done = Project(tmp_path / "runner").run(".ci/review", "HEAD~1")
    assert "reproduced on the same machine" in done.stdout
    assert "(+40)" in done.stdout
    assert "within noise" in done.stdout


def test_without_the_selected_data_the_review_compares_the_committed_reports(quick):
    absent = f"outs:\n- {{md5: {'a' * 32}.dir, hash: md5, path: iris}}\n"
    (quick / "data/input/iris.dvc").write_text(absent)
    quick.commit()
    done = quick.run(".ci/review", "HEAD")
    assert "compares the committed reports" in done.stdout
    assert "within noise" in done.stdout


@pytest.mark.parametrize(
    ("artifact", "comment"), [("sgd got better", "sgd got better"), (None, "The review failed")]
)
def test_a_comment_is_posted_also_when_the_set_up_failed(tmp_path, artifact, comment):
    workflow = YAML(typ="safe").load(ROOT / ".github/workflows/comment.yml")
    review = YAML(typ="safe").load(ROOT / ".github/workflows/review.yml")
    assert workflow["on"]["workflow_run"]["workflows"] == [review["name"]]
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    if artifact:
        (tmp_path / "artifact").write_text(artifact)
    runner = Project(tmp_path)
    runner.environment["PATH"] = f"{tmp_path}:{runner.environment['PATH']}"
    runner.run("bash", "-eo", "pipefail", "-c", workflow["jobs"]["comment"]["steps"][0]["run"])
    assert comment in (tmp_path / "posted").read_text()
