import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from classline.models import kernel
from classline.models.interface import Lesson
from tests import samples


def checkerboard(rows, useless=10):
    """Two columns tell the class, but only together."""
    inputs = np.random.default_rng(0).uniform(-1.7, 1.7, (rows, 2 + useless)).astype(np.float32)
    return inputs, (inputs[:, 0] * inputs[:, 1] > 0).astype(int)


def model_of(inputs, targets, classes=2, groups=None):
    groups = np.arange(len(inputs)) if groups is None else groups
    lesson = Lesson(inputs, targets, classes, seed=0, title="kernel", groups=groups)
    return kernel.fit(kernel.Settings(), lesson).predictor


def test_it_finds_the_columns_that_matter():
    inputs, targets = checkerboard(1500)
    model = model_of(inputs[:1000], targets[:1000])
    assert model.scales[:2].min() > 5 * model.scales[2:].max()
    assert np.mean(model.logits(inputs[1000:]).argmax(1) == targets[1000:]) > 0.95


def test_the_slopes_are_those_of_the_marginal_likelihood():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(30, 3))
    outputs = random.normal(size=(30, 2))

    def kernel_of(logarithms):
        *squares, amplitude, noise = np.exp(logarithms)
        return kernel.Kernel(np.sqrt(squares), amplitude, noise + kernel.LEAST_NOISE)

    def loss(logarithms):
        scales, amplitude, noise = kernel_of(logarithms)
        distances = np.linalg.norm((inputs[:, None] - inputs) * scales, axis=2)
        covariances = amplitude * (1 + distances) * np.exp(-distances) + noise * np.eye(30)
        return -multivariate_normal(cov=covariances).logpdf(outputs.T).mean() / 30

    start = random.normal(size=5)
    expected = [(loss(start + step) - loss(start - step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    found = np.hstack(kernel._slopes(kernel_of(start), inputs, outputs))
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_no_centre_is_a_row_even_if_rows_repeat():
    inputs, targets = checkerboard(300)
    copies = np.arange(1200) // 4
    changed = inputs[copies] + np.random.default_rng(1).normal(0, 1e-4, (1200, 12))
    model = model_of(changed.astype(np.float32), targets[copies], groups=copies)
    gaps = np.abs(model.centres[:, None] / model.scales + model.means - inputs).max(axis=2)
    assert len(model.centres) > 10
    assert gaps.min() > 0.1


@pytest.mark.parametrize("present", [[0, 2], [1, 2, 3]])
def test_a_class_that_training_lacks_is_never_answered(present):
    inputs, _ = checkerboard(200, useless=0)
    targets = np.take(present, pd.qcut(inputs[:, 0], len(present), labels=False))
    answers = model_of(inputs, targets, classes=4).logits(inputs).argmax(1)
    assert set(answers) == set(present)
    assert np.mean(answers == targets) > 0.9


@pytest.mark.parametrize("values", [[1.0] * 4, [1.0, 1.0, 2.0, 2.0]])
def test_a_few_rows_that_hardly_differ_give_probabilities(values):
    data = samples.training_data(pd.DataFrame({"x": values}), [0, 0, 1, 1], validation_every=0)
    assert np.isfinite(samples.fitted("kernel", data).scored["train"].scores).all()


def test_numbers_far_from_zero_need_no_scaling():
    inputs, targets = checkerboard(500, useless=0)
    answers = model_of(inputs + 2000, targets).logits(inputs + 2000).argmax(1)
    assert np.mean(answers == targets) > 0.95
