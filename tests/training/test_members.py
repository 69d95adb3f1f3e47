"""A fit depends on its job and its rows, and on nothing that ran before it."""

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import ProcessPoolExecutor

from classline.models.catalogue import settings_classes
from classline.models.saved.archives import save_estimator
from classline.splitting.folds import stratified_folds
from classline.training.members import Job, fit_member
from tests import samples
from tests.work import outcome, outcome_of_job

MODELS = settings_classes()


def sample_for(name):
    table, targets = samples.loans(240)
    table["note"] = samples.sentences(len(table), words=5)
    data = samples.training_data(table, targets)
    if MODELS[name]().why_not_applicable(data.size):
        return samples.training_data(*samples.digits(240))
    return data


def case_of(name):
    is_network = "epochs" in MODELS[name].model_fields
    return pytest.param(name, marks=[pytest.mark.slow] if is_network else [])


@pytest.mark.parametrize("name", [case_of(name) for name in MODELS])
def test_jobs_give_the_same_bytes_in_any_order(name, tmp_path):
    data = sample_for(name)
    settings = MODELS[name](epochs=2) if "epochs" in MODELS[name].model_fields else MODELS[name]()
    folds = stratified_folds(data.examples.targets, data.examples.groups, 2, 0)
    jobs = [Job(name, settings, seed, f"fold {seed}", fold) for seed, fold in enumerate(folds)]

    forwards = {
        job.title: outcome_of_job(data, job, tmp_path / "forwards" / job.title) for job in jobs
    }
    backwards = {
        job.title: outcome_of_job(data, job, tmp_path / "backwards" / job.title)
        for job in reversed(jobs)
    }
    assert backwards == forwards
    assert len(set(forwards.values())) == len(jobs)


@pytest.fixture(scope="module")
def workers():
    """One process that has a single core, and one that has four."""
    names = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    one, four = (ProcessPoolExecutor(1, env=dict.fromkeys(names, count)) for count in "14")
    with one, four:
        yield one, four


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A worker stopped")
@pytest.mark.parametrize("name", [name for name in MODELS if name != "cnn"])
def test_neither_the_cores_nor_the_way_back_from_a_worker_changes_a_byte(name, workers, tmp_path):
    # Large enough that every library would use its threads.
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(8000, 80))).add_prefix("x")
    data = samples.training_data(table, (table["x0"] * table["x1"] > table["x2"]).to_numpy(int))
    brief = {"epochs": 1, "n_estimators": 4, "max_iter": 20}
    settings = MODELS[name](
        **{key: brief[key] for key in brief if key in MODELS[name].model_fields}
    )
    job = data.job(name, settings.for_data(data.size), 0, data.validation_fold)

    one, four = workers
    sent_back = one.submit(fit_member, data.examples, data.info.input_schema, 2, job)
    saved_there = four.submit(outcome_of_job, data, job, tmp_path / "there")
    assert outcome(sent_back.result(), tmp_path / "here") == saved_there.result()


def test_a_saved_file_does_not_show_which_equal_values_were_one_object(tmp_path):
    word = "gini"
    save_estimator([word, word], tmp_path / "shared")
    save_estimator([word, word.upper().lower()], tmp_path / "apart")
    assert (tmp_path / "shared").read_bytes() == (tmp_path / "apart").read_bytes()
