import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from classline.features.text import Vocabulary, fit_scores
from tests import samples


def test_a_rows_weights_are_the_same_bits_alone_or_among_others():
    texts = samples.sentences(200)
    vocabulary = Vocabulary.fit(texts, np.arange(200), with_pieces=True)
    together = vocabulary.transform(texts)
    for row in (0, 57, 199):
        alone = vocabulary.transform(texts[row : row + 1])
        assert alone.indices.tolist() == together[[row]].indices.tolist()
        assert alone.data.tolist() == together[[row]].data.tolist()


@pytest.mark.parametrize("texts", [["", None, " "], ["a", "b", "c"]], ids=["empty", "unique"])
def test_a_column_without_a_common_term_has_no_weights_and_scores_of_zero(texts):
    texts = pd.Series(texts, dtype="str")
    weights = Vocabulary.fit(texts, np.arange(3), with_pieces=True).transform(texts)
    assert weights.shape == (3, 0)
    coefficients, scores = fit_scores(weights, np.array([0, 1, 0]), np.arange(3), classes=2)
    assert coefficients.shape == (0, 1)
    assert scores.tolist() == [[0], [0], [0]]


@pytest.mark.parametrize(("classes", "columns"), [(2, 1), (3, 3)])
def test_dense_and_sparse_weights_give_the_same_scores(classes, columns):
    targets = np.arange(90) % classes
    noise = np.random.default_rng(0).normal(0, 0.3, (90, 5))
    weights = (np.eye(5)[targets] + noise).astype(np.float32)
    parts = np.arange(90) // 30
    coefficients, scores = fit_scores(weights, targets, parts, classes)
    assert (coefficients.shape, scores.shape) == ((5, columns), (90, columns))
    assert np.corrcoef(scores[:, -1], targets == classes - 1)[0, 1] > 0.7
    _, sparse_scores = fit_scores(sparse.csr_array(weights), targets, parts, classes)
    np.testing.assert_allclose(sparse_scores, scores, atol=1e-3)


def test_rows_that_are_all_in_one_part_score_zero():
    _, scores = fit_scores(np.eye(4, dtype=np.float32), np.arange(4) % 2, np.zeros(4, int), 2)
    assert not scores.any()
