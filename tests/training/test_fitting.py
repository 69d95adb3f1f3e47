from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import cross_val_predict

from classline.config.validation import read_yaml
from classline.models.interface import model_file
from classline.project.errors import UserError
from tests import samples
from tests.project import ROOT
from tests.samples import fitted


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_sevens_recipe_gives_exactly_what_scikit_learn_gives():
    images, labels = samples.digits()
    pixels, sevens = images.reshape(len(images), -1).astype(float), (labels == 7).astype(int)
    data = samples.training_data(images, sevens, validation_every=None)
    recipe = read_yaml(ROOT / "recipes/mnist_sevens.yaml")
    folds = recipe["evaluate"]
    del folds["target_precision"]

    ours = fitted("sgd", data, folds, recipe["seed"], **recipe["sgd"])
    theirs = cross_val_predict(
        SGDClassifier(random_state=42), pixels, sevens, cv=3, method="decision_function"
    )
    np.testing.assert_allclose(ours.scored["cv"].scores[:, 1], theirs)

    ours = fitted("random_forest", data, folds, 42, **recipe["random_forest"])
    theirs = cross_val_predict(
        RandomForestClassifier(random_state=42), pixels, sevens, cv=3, method="predict_proba"
    )
    np.testing.assert_allclose(ours.scored["cv"].scores, (theirs + 0.001) / 1.002)


def test_held_out_rows_do_not_reach_the_preprocessing():
    data = samples.customer_data()
    inputs = data.examples.inputs.copy()
    inputs.loc[data.is_validation, ["spend", "plan"]] = 1e9, "secret"
    changed = replace(data, examples=replace(data.examples, inputs=inputs))
    one, other = (fitted("sgd", t).model.logits(data.examples.inputs) for t in (data, changed))
    np.testing.assert_array_equal(one, other)


def test_each_fold_refits_the_preprocessing():
    data = samples.customer_data()
    before = fitted("sgd", data, {"cv_folds": 3, "calibrate": False}).scored["cv"]
    data.examples.inputs.loc[0, "spend"] = 1e9
    after = fitted("sgd", data, {"cv_folds": 3, "calibrate": False}).scored["cv"]
    same_fold = (before.folds == before.folds[0])[1:]
    unchanged = (before.scores == after.scores).all(1)[1:]
    assert np.array_equal(unchanged, same_fold)


@pytest.mark.parametrize("targets", [[0] * 39 + [1], [0, 2] * 19 + [1, 3]])
@pytest.mark.parametrize("name", ["sgd", "random_forest"])
def test_a_class_of_one_row_crashes_nothing(name, targets):
    data = samples.training_data(pd.DataFrame({"x": np.arange(40.0)}), np.array(targets), 41)
    assert np.isfinite(fitted(name, data, {"cv_folds": 5}).scored["cv"].scores).all()


@pytest.mark.parametrize(
    ("name", "settings", "key"),
    [
        (
            "mlp",
            {"optimizer": "sgd", "learning_rate": 1e30, "batch_norm": False},
            "mlp.learning_rate",
        ),
        ("sgd", {"eta0": 1e38, "alpha": 1e-60}, "sgd.eta0"),
    ],
)
def test_divergence_names_the_setting_to_change(name, settings, key):
    with pytest.raises(UserError, match=f"diverged.*Lower {key}"):
        fitted(name, samples.customer_data(), **settings)


def test_sgd_learns_as_well_from_a_piece_of_the_images_at_a_time(monkeypatch):
    data = samples.training_data(*samples.digits())
    whole = fitted("sgd", data, max_iter=10).scored["validation"]
    monkeypatch.setattr(model_file("sgd"), "PIXELS_AT_ONCE", 10_000)
    pieces = fitted("sgd", data, max_iter=10).scored["validation"]
    assert not np.array_equal(pieces.scores, whole.scores)
    assert np.mean(pieces.predicted == whole.predicted) > 0.95


def test_the_folds_are_the_members_and_every_row_is_learned_from(monkeypatch):
    data, sgd, learned = samples.customer_data(), model_file("sgd"), []
    fit = sgd.fit
    monkeypatch.setattr(
        sgd, "fit", lambda s, lesson: learned.append(lesson.groups) or fit(s, lesson)
    )
    result = fitted("sgd", data, {"cv_folds": "auto"})
    (members,) = result.model.members
    assert len(members) == len(learned) == 5
    assert np.bincount(np.concatenate(learned)).tolist() == [4] * 400
    each = [softmax(member.logits(data.examples.inputs), 1) for member in members]
    np.testing.assert_allclose(
        softmax(result.model.logits(data.examples.inputs), 1), np.mean(each, 0)
    )
    validation, cv = result.scored["validation"], result.scored["cv"]
    np.testing.assert_array_equal(validation.scores, cv.scores[data.is_validation])


def test_in_time_no_fit_learns_from_rows_later_than_those_it_is_scored_on(monkeypatch):
    days = np.random.default_rng(0).permutation(400) // 4
    data = replace(samples.customer_data(), times=days, is_validation=days >= 90)
    assert "cv" not in fitted("sgd", data, {"cv_folds": "auto"}).scored

    sgd, latest = model_file("sgd"), []
    fit = sgd.fit
    monkeypatch.setattr(
        sgd, "fit", lambda s, lesson: latest.append(days[lesson.groups].max()) or fit(s, lesson)
    )
    result = fitted("sgd", data, {"cv_folds": 4})
    cv = result.scored["cv"]
    earliest = [90, *(days[cv.rows[cv.folds == fold]].min() for fold in range(4))]
    *of_scored_fits, of_refit = latest
    assert np.subtract(earliest, of_scored_fits).tolist() == [1] * 5
    assert of_refit == days.max()
    assert len(result.model.members[0]) == 1


def test_in_time_boosting_is_refitted_for_as_many_rounds_as_validation_chose():
    days = np.arange(400)
    data = replace(samples.customer_data(), is_validation=days >= 300)
    (stopped,) = fitted("boosting", data).model.members[0]
    (refitted,) = fitted("boosting", replace(data, times=days)).model.members[0]
    assert refitted.predictor.estimator.n_iter_ == stopped.predictor.estimator.n_iter_
    assert not refitted.predictor.estimator.do_early_stopping_
