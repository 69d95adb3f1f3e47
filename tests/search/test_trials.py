import pytest

from classline.cli import tune
from classline.config.assessment import TrainSettings
from classline.config.space import Range
from classline.models import cnn, logistic
from classline.search.trials import Journal, Problem, Recheck, Trial
from tests import samples


def test_rounding_keeps_a_value_inside_its_range():
    space = {"momentum": Range(low=0.90004, high=0.9999)}
    problem = Problem("cnn", cnn.Settings(), space, None, None, "accuracy")
    rounded = [problem.candidate({"momentum": x}).momentum for x in (0.9001, 0.95123, 0.9997)]
    assert rounded == [0.90004, 0.951, 0.9999]


def logistic_problem(**hold_out):
    shared = TrainSettings(hold_out=hold_out)
    space = {"C": Range(low=1e-6, high=10, log=True)}
    data = samples.customer_data()
    return Problem("logistic", logistic.Settings(C=1e-6), space, shared, data, "log_loss")


@pytest.mark.parametrize("folds", [0, 4])
def test_fresh_folds_are_other_folds_and_score_every_row(folds):
    problem = logistic_problem(cv_folds=folds)
    scored = problem.on_fresh_folds().held_out({})
    assert len(scored.rows) == len(problem.data.examples)
    for fold in problem.data.folds(problem.shared):
        assert len(set(scored.folds[fold.held])) == folds


def test_folds_in_file_order_get_other_borders():
    problem = logistic_problem(cv_folds=4, cv_shuffle=False)
    assert len(set(problem.on_fresh_folds().held_out({}).folds)) == 5


def test_a_recheck_tells_a_gain_from_noise():
    fresh = logistic_problem(calibrate=False).on_fresh_folds()
    poor, good, nearly_the_same = (fresh.held_out({"C": C}) for C in (1e-6, 3, 3.3))
    assert Recheck.of(poor, good, "log_loss").verdict == "better"
    assert Recheck.of(good, poor, "log_loss").verdict == "worse"
    assert Recheck.of(good, nearly_the_same, "log_loss").verdict == "within noise"


def test_each_new_winner_needs_a_recheck_of_its_own(tmp_path):
    journal = Journal(tmp_path)
    for score, is_new_winner in [
        (0.5, False),
        (0.6, False),
        (0.4, True),
        (0.45, False),
        (0.3, True),
    ]:
        journal.add(Trial(point={"C": score}, outcome="finished", score=score))
        assert Journal(tmp_path).needs_recheck("log_loss") == is_new_winner
        if is_new_winner:
            journal.add_recheck(Recheck(current=0.5, best=score, verdict="better"), "log_loss")
    assert Journal(tmp_path).recheck("log_loss").best == 0.3


@pytest.mark.parametrize(
    ("best", "verdict", "said", "is_applied"),
    [
        (0.4, "better", "The gain holds", True),
        (0.49, "within noise", "the gain is within noise", True),
        (0.51, "within noise", "Keep the current settings", False),
    ],
)
def test_the_fresh_folds_decide_what_is_recommended(
    best, verdict, said, is_applied, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("logistic:\n  C:\n")
    journal = Journal(tmp_path / "journal")
    journal.add(Trial(point={}, outcome="finished", score=0.5))
    journal.add(Trial(point={"C": 2.0}, outcome="finished", score=0.3))
    journal.add_recheck(Recheck(current=0.5, best=best, verdict=verdict), "log_loss")
    tune._conclude(logistic_problem(), journal, apply=True)
    output = capsys.readouterr().out
    assert said in output
    assert ("dvc exp run -S logistic.C=2.0" in output) == is_applied
    assert ("C: 2.0" in (tmp_path / "params.yaml").read_text()) == is_applied
