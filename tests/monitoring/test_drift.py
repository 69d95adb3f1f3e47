import numpy as np
import pandas as pd
import pytest

from classline.monitoring.drift import DriftCounter
from classline.monitoring.profile import Labelling, Profile
from classline.reading.frames import from_python
from classline.reporting.drift_report import gross_drift
from classline.serving.answers import Answerer
from tests import samples


def model_of(inputs, targets, factory, name="logistic"):
    data = samples.training_data(inputs, targets)
    return samples.saved(name, data, factory.mktemp("drift"), {"cv_folds": 3})


@pytest.fixture(scope="module")
def of_loans(tmp_path_factory):
    return model_of(*samples.loans(1500), tmp_path_factory)


def drifts(classifier, *chunks):
    answerer = Answerer(classifier)
    for chunk in chunks:
        answerer.answer(from_python(chunk, classifier.schema))
    return answerer.drift.drifts()


def alarms(classifier, *chunks):
    found = drifts(classifier, *chunks)
    return {(own.distribution.column, alarm.kind) for own in found for alarm in own.alarms}


def test_a_fresh_sample_of_100_rows_seldom_raises_an_alarm(of_loans):
    assert sum(bool(alarms(of_loans, samples.loans(100, seed)[0])) for seed in range(1, 121)) <= 6


@pytest.mark.slow
def test_100_000_fresh_rows_seldom_raise_an_alarm_whichever_rows_trained(tmp_path_factory):
    fresh = samples.loans(100_000, 999)[0]
    models = (model_of(*samples.loans(600, seed), tmp_path_factory, "sgd") for seed in range(20))
    assert sum(bool(alarms(model, fresh)) for model in models) <= 1


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"income": lambda t: t["income"] * 1000}, {("income", "outside"), ("income", "shift")}),
        ({"age": lambda t: t["age"].mask(t.index % 3 == 0)}, {("age", "gaps")}),
        (
            {"home": lambda t: t["home"].mask(t.index % 10 == 0, "boat")},
            {("home", "outside"), ("home", "shift")},
        ),
        ({"debt": lambda t: t["debt"] / 2}, {("debt", "shift"), ("predictions", "shift")}),
    ],
)
def test_each_kind_of_drift_is_found_in_its_column(of_loans, change, expected):
    new = samples.loans(300, 1)[0].assign(**change)
    found = alarms(of_loans, new[:120], new[120:])
    assert expected <= found <= expected | {("predictions", "shift")}


def test_only_gross_drift_is_a_warning(of_loans):
    new, schema = samples.loans(2000, 1)[0], of_loans.manifest.input_schema
    slightly = new.assign(income=new["income"] * 1.2)
    assert ("income", "shift") in alarms(of_loans, slightly)
    assert gross_drift(drifts(of_loans, slightly), schema) == []
    (warning,) = gross_drift(drifts(of_loans, new[:5].assign(income=new["income"] * 1000)), schema)
    assert "'income' is far from the training data: 100% are outside" in warning


def test_text_about_other_things_and_darker_images(tmp_path_factory):
    of_text, new = model_of(*samples.messages(), tmp_path_factory), samples.messages(seed=1)[0]
    assert alarms(of_text, new) == set()
    assert ("message", "shift") in alarms(
        of_text, new.replace({"please": "svp", "help": "aide", "the": "le"}, regex=True)
    )

    images, labels = samples.digits(1797)
    order = np.random.default_rng(0).permutation(1797)
    of_images = model_of(images[order[:600]], labels[order[:600]], tmp_path_factory, "sgd")
    assert alarms(of_images, images[order[600:]]) == set()
    assert ("images", "outside") in alarms(of_images, images[order[600:700]] // 2)


def test_words_that_are_common_by_chance_raise_no_alarm_on_fresh_texts(tmp_path_factory):
    def texts(rows, seed):
        """Each of the 500 words is in about 10 of 500 rows, so half of them count as common."""
        words = np.random.default_rng(seed).integers(0, 500, (rows, 10))
        return pd.DataFrame({"message": [" ".join(f"w{word}" for word in row) for row in words]})

    classifier = model_of(texts(500, 0), np.arange(500) % 2, tmp_path_factory, "sgd")
    assert ("message", "shift") not in alarms(classifier, texts(3000, 1))


def test_later_dates_raise_no_alarm_and_a_longer_wait_between_them_does(tmp_path_factory):
    random = np.random.default_rng(0)
    booked = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 600), "D")
    wait = random.integers(0, 30, 600)
    table = pd.DataFrame({"booked": booked, "day": booked + pd.to_timedelta(wait, "D")})
    classifier = model_of(table, (wait + random.normal(0, 5, 600) > 15) * 1, tmp_path_factory)
    later = table + pd.Timedelta(weeks=52)
    assert alarms(classifier, later) == set()
    assert ("day", "shift") in alarms(
        classifier, later.assign(day=later["day"] + pd.Timedelta(weeks=1))
    )


def count_outside_alarms(category_count, trial_count, new_fraction=0.0):
    """Profile 600 rows of equally likely categories, and compare 20,000 further rows with them."""
    alarm_count = 0
    for seed in range(trial_count):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"shop": random.integers(category_count, size=20_600).astype(str)})
        data = samples.training_data(table[:600], np.arange(600) % 2)
        schema = data.info.input_schema
        profile = Profile.of(data.examples, schema, Labelling())
        counter = DriftCounter(profile, schema, data.categories, data.classes)
        new_rows = table[600:].reset_index(drop=True)
        new_rows.loc[random.random(20_000) < new_fraction, "shop"] = "new"
        counter.see(new_rows, np.arange(20_000) % 2)
        alarm_count += counter.drifts()[0].outside.alarm
    return alarm_count


@pytest.mark.parametrize("category_count", [100, 200, 400])
def test_rare_categories_that_the_model_omits_raise_no_alarm(category_count):
    assert count_outside_alarms(category_count, trial_count=30) == 0


def test_new_categories_raise_an_alarm_beside_rare_ones():
    assert count_outside_alarms(100, trial_count=5, new_fraction=0.3) == 5
