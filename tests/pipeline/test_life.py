"""A project's life, as seeded random orders of what people do with it, on real Git and DVC.

The test keeps its own account of each commit's rows and champion, and checks after every step.
"""

import random
import re
from contextlib import chdir
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from classline.ingest.formats.load import read_source
from classline.project.errors import UserError
from classline.workspace.chosen_model import champion_folder
from classline.workspace.dataset_files import read_dataset_file
from classline.workspace.snapshots import locate
from tests.project import Project

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")

STEPS = ["append", "append_with_old_ids", "replace", "repro", "promote", "promote"]
STEPS += ["branch", "branch", "revert", "revert", "push", "clone", "gc_all", "gc_workspace"]


def every_visit():
    """Patients come back all through the table. A visit is known here by its `weight`."""
    draw = np.random.default_rng(0)
    weight = draw.permutation(np.linspace(50, 120, 1000)).round(3)
    return pd.DataFrame(
        {
            "visit_id": [f"V{number}" for number in range(1000)],
            "patient_id": [f"P{number}" for number in draw.integers(0, 500, 1000)],
            "weight": weight,
            "height": draw.normal(170, 9, 1000).round(2),
            "outcome": np.where(weight + draw.normal(0, 10, 1000) > 85, "ill", "well"),
        }
    )


VISITS = every_visit()
PATIENT_OF = dict(zip(VISITS["weight"], VISITS["patient_id"], strict=True))


@dataclass(frozen=True)
class Account:
    """What a commit must hold."""

    rows: frozenset
    champion_answers: tuple | None = None
    champion_rows: frozenset = frozenset()


def patients(rows):
    return {PATIENT_OF[row] for row in rows}


class Life:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.rows_used = 0
        self.clones = 0
        self.was_collected = False
        self.accounts = {}
        project.set({"models": ["sgd"], "evaluate.cv_folds": 0})
        project.dvc("remote", "add", "--default", "team", project / "../remote")
        first = self.fresh_rows(200)
        project.classline("add", self.saved(first), "--label", "outcome")
        self.account = Account(frozenset(first["weight"]))
        self.repro()
        self.first_commit = project.git("rev-parse", "HEAD")

    def fresh_rows(self, count):
        self.rows_used += count
        return VISITS[self.rows_used - count : self.rows_used]

    def saved(self, table):
        table.to_csv(self.project / "../visits.csv", index=False)
        return "../visits.csv"

    def commit(self):
        self.project.commit()
        self.accounts[self.project.git("rev-parse", "HEAD")] = self.account

    def append(self, table=None, *options):
        table = self.fresh_rows(100) if table is None else table
        self.project.classline("add", self.saved(table), "--append", *options)
        self.account = replace(self.account, rows=self.account.rows | set(table["weight"]))
        self.commit()

    def append_with_old_ids(self):
        old_ids = self.dataset(self.project).index["name"].unique()[:80]
        table = self.fresh_rows(80).assign(visit_id=old_ids)
        self.project.classline("add", self.saved(table), "--append", status=2)
        self.append(table, "--new-rows")

    def replace(self):
        kept = VISITS[VISITS["weight"].isin(self.account.rows)][50:]
        table = pd.concat([kept, self.fresh_rows(100)])
        self.project.classline("add", self.saved(table), "--replace")
        self.account = replace(self.account, rows=frozenset(table["weight"]))
        self.commit()

    def repro(self):
        self.project.dvc("repro")
        self.commit()
        tested = self.rows_of_run("part == 'test'")
        assert not patients(tested) & patients(self.rows_of_run("part != 'test'"))
        if self.account.champion_answers:
            weights = pd.read_parquet(self.project / "data/raw/inputs.parquet")["weight"]
            scored = set(weights[np.load(self.project / "data/champion/test.npz")["rows"]])
            known = patients(self.account.champion_rows)
            assert scored == {row for row in tested if PATIENT_OF[row] not in known}

    def rows_of_run(self, which):
        rows = pd.read_parquet(self.project / "data/encoded/targets.parquet").query(which)["row"]
        return frozenset(pd.read_parquet(self.project / "data/raw/inputs.parquet")["weight"][rows])

    def promote(self):
        self.repro()
        answers = answers_of(self.project / "models/sgd")
        self.project.classline("promote", "--force")
        self.account = Account(self.account.rows, answers, self.rows_of_run("part != 'test'"))
        self.commit()

        report = self.project.classline("check", self.saved(VISITS)).stdout
        known = patients(self.account.champion_rows)
        new = int(re.search(r"new to the model: (\d+)", report)[1])
        assert new == (~VISITS["patient_id"].isin(known)).sum()

    def branch(self):
        start = self.random.choice(list(self.accounts))
        self.project.git("checkout", "--quiet", "-b", f"b{self.random.getrandbits(32)}", start)
        self.account = self.accounts[start]

    def revert(self):
        if self.project.git("rev-parse", "HEAD") == self.first_commit:
            return
        self.account = self.accounts[self.project.git("rev-parse", "HEAD~")]
        self.project.git("revert", "--no-commit", "HEAD")
        self.commit()

    def push(self):
        self.project.dvc("push", "--all-commits")

    def clone(self):
        self.push()
        self.clones += 1
        teammate = Project(self.project.path.with_name(f"clone-{self.clones}"))
        self.project.git("clone", "--quiet", ".", teammate.path)
        teammate.dvc("pull")
        self.check(teammate, may_pull=False)
        if self.account.champion_answers:
            new = self.saved(VISITS[:20])
            answers = teammate.classline("predict", new).stdout
            assert answers == self.project.classline("predict", new).stdout
        return teammate

    def gc_all(self):
        self.project.dvc("gc", "--all-commits", "--force")

    def gc_workspace(self):
        """It keeps only this commit's copies, so the others must be on the remote."""
        self.push()
        self.project.dvc("gc", "--workspace", "--force")
        self.was_collected = True
        self.project.dvc("checkout", "--force")
        self.check(self.project, may_pull=False)

    def dataset(self, project):
        with chdir(project.path):
            source = read_dataset_file("visits").source
            return read_source(source, locate("visits", source))

    def check(self, project, may_pull):
        try:
            rows = self.dataset(project).inputs["weight"]
            with chdir(project.path):
                champion = champion_folder()
        except UserError as error:
            assert may_pull, error
            project.dvc("pull", "--force", re.search(r"dvc pull (\S+)", str(error))[1])
            return self.check(project, may_pull)
        assert sorted(rows) == sorted(self.account.rows)
        assert (champion and answers_of(champion)) == self.account.champion_answers
        assert project.git("status", "--short") == ""
        return None


def answers_of(folder):
    return tuple(load_classifier(folder).answers(VISITS[:50])["probability"])


@pytest.mark.parametrize("seed", range(2))
def test_no_row_or_champion_is_lost_and_no_score_is_of_a_learned_row(project, seed, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", project.environment["DVC_SITE_CACHE_DIR"])
    life = Life(project, seed)
    for step in [*life.random.sample(STEPS, len(STEPS)), "promote", "append", "repro"]:
        print(step)
        getattr(life, step)()
        life.check(project, may_pull=life.was_collected)

    teammate = life.clone()
    teammate.dvc("fetch", "--all-commits")
    for commit, account in life.accounts.items():
        life.account = account
        teammate.git("checkout", "--quiet", commit)
        life.check(teammate, may_pull=False)
