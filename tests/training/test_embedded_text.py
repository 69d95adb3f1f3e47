"""Training on texts whose embeddings are made up, so that it is known what they tell."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.dataset.embeddings import with_embedding
from classline.dataset.frozen_features import EncoderSetup
from classline.monitoring.centres import Centres
from classline.monitoring.drift import DriftCounter
from classline.training.profiling import training_profile
from tests import samples

WIDTH = 64
TOPICS = np.random.default_rng(0).normal(size=(6, WIDTH))


def embedded(table, topics, signal, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(table), WIDTH))
    return with_embedding(table, "message", (signal * TOPICS[topics] + noise).astype(np.float32))


def wordless(topics, signal, seed=0):
    table = pd.DataFrame({"message": samples.sentences(len(topics), 4, seed)})
    return embedded(table, topics, signal, seed)


def data_of(inputs, targets):
    data = samples.training_data(inputs[["message"]], targets)
    setup = EncoderSetup(encoder="e5-small-v2", columns=["message"])
    return replace(data, examples=replace(data.examples, inputs=inputs), encoder=setup)


def accuracy(trained, inputs, targets):
    return (trained.model.scores(inputs).argmax(axis=1) == targets).mean()


@pytest.mark.parametrize("name", ["logistic", "sgd", "random_forest"])
@pytest.mark.parametrize("telling", ["words", "meaning"])
def test_a_model_follows_whichever_of_words_and_meaning_tells_the_class(name, telling):
    def rows(seed):
        table, targets = samples.messages(150, seed)
        if telling == "words":
            return embedded(table, targets, 0, seed), targets
        return wordless(targets, 0.6, seed), targets

    trained = samples.fitted(name, data_of(*rows(0)))
    assert accuracy(trained, *rows(1)) > 0.95
    if name == "logistic":
        weight = trained.notes.settings["words_weight"]
        assert weight > 0.7 if telling == "words" else weight < 0.3


def test_with_few_labels_the_classes_names_help_and_are_never_scored():
    targets = np.arange(18) % 6
    data = data_of(wordless(targets, 0.3), targets)
    test_targets = np.arange(600) % 6
    test = wordless(test_targets, 0.3, seed=1)
    # Names lie elsewhere than sentences.
    named = samples.fitted("logistic", replace(data, name_embeddings=TOPICS + 9), {"cv_folds": 3})
    unnamed = samples.fitted("logistic", data, {"cv_folds": 3})
    assert accuracy(named, test, test_targets) > accuracy(unnamed, test, test_targets) + 0.05
    assert named.scored["cv"].rows.tolist() == list(range(18))


def test_about_one_usual_row_in_twenty_is_doubted_and_another_topic_always():
    targets = np.arange(600) % 3
    data = data_of(wordless(targets, 1), targets)
    trained = samples.fitted("logistic", data, {"cv_folds": 5}, aim={"target_accuracy": 0.9})

    def sure(inputs):
        model = trained.model
        return model.manifest.decision.answers(model.scores(inputs), model.distances(inputs)).sure

    assert trained.scored["cv"].sure.mean() == pytest.approx(0.95, abs=0.02)
    assert sure(wordless(targets, 1, seed=1)).mean() == pytest.approx(0.96, abs=0.03)
    assert not sure(wordless(np.full(200, 5), 1, seed=2)).any()


def test_no_centre_is_a_row_even_of_a_class_of_one_or_of_copies():
    targets = np.r_[np.arange(100) % 2, 2, 3, 3, 3, 3]
    vectors = np.random.default_rng(0).normal(size=(105, WIDTH)).astype(np.float32)
    vectors[-4:] = vectors[-1]
    table = with_embedding(pd.DataFrame({"message": ["a"] * 105}), "message", vectors)
    centres, _ = Centres.fit(samples.examples(table, targets), ["message"], np.arange(105) % 5)
    gaps = np.linalg.norm(centres.means[0][:, None] - vectors, axis=2)
    assert gaps.min() > 4  # two rows are about 11 apart


@pytest.mark.parametrize(("first_topic", "alarms"), [(0, []), (3, ["content"])])
def test_a_change_of_topic_raises_one_alarm_although_the_words_stay(first_topic, alarms):
    targets = np.arange(600) % 3
    data = data_of(wordless(targets, 1), targets)
    profile = training_profile(data, pd.Series(targets.astype(str)))
    counter = DriftCounter(profile, data.info.input_schema, {}, data.classes)
    counter.see(embedded(data.examples.inputs, targets + first_topic, 1, seed=1), targets)
    assert [drift.distribution.aspect for drift in counter.drifts() if drift.alarms] == alarms
