import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from classline.features.interface import Encoding
from classline.features.tables import TableFeatures
from classline.features.text import Vocabulary
from tests import samples


def features(table, targets=None, **encoding):
    targets = np.arange(len(table)) % 2 if targets is None else targets
    schema = samples.training_data(table, targets).info.input_schema
    rows = np.arange(len(table))
    return TableFeatures.fit(Encoding(**encoding), schema, table, targets, max(targets) + 1, rows)


def test_categories_are_capped_and_rare_ones_share_a_column_with_unseen_ones():
    table = pd.DataFrame({"shop": ["once", *(f"shop{n % 500}" for n in range(2000))]})
    fitted, matrix = features(table, np.random.default_rng(0).integers(2, size=2001))
    assert matrix.shape == (2001, 64)
    assert np.array_equal(fitted.transform(pd.DataFrame({"shop": ["new"]})), matrix[:1])


def test_gaps_stay_gaps_for_a_model_that_reads_them_and_are_flagged_for_others():
    table = pd.DataFrame({"x": [1.0, np.nan, 3.0, 3.0, 3.0, 8.0]})
    assert np.isnan(features(table, numbers="native")[1][1, 0])
    _, matrix = features(table, numbers="none")
    assert matrix.tolist() == [[1, 0], [3, 1], [3, 0], [3, 0], [3, 0], [8, 0]]


def test_the_days_between_two_dates_can_decide_the_class():
    random = np.random.default_rng(0)
    ordered = pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 3000, 300), "D")
    waited = random.integers(0, 20, 300)
    table = pd.DataFrame({"ordered": ordered, "sent": ordered + pd.to_timedelta(waited, "D")})
    held = samples.fitted("boosting", samples.training_data(table, (waited > 9) * 1)).scored[
        "validation"
    ]
    assert np.array_equal(held.predicted, held.targets)


def test_the_weights_of_words_and_pieces_equal_scikit_learns():
    texts = samples.messages(50)[0]["message"]
    vocabulary = Vocabulary.fit(texts, np.arange(50), with_pieces=True)
    common = {"min_df": 3, "sublinear_tf": True}
    words = TfidfVectorizer(ngram_range=(1, 2), vocabulary=vocabulary.words, **common)
    pieces = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), vocabulary=vocabulary.pieces, **common
    )
    theirs = np.hstack([kind.fit_transform(texts).toarray() for kind in (words, pieces)])
    np.testing.assert_allclose(vocabulary.transform(texts).toarray(), theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("topics", "filler", "space"),
    [
        (["退款", "密码"], list("你好请帮我今天又是"), ""),
        (["คืนเงิน", "รหัสผ่าน"], ["สวัสดี", "ช่วย", "วันนี้", "ครับ"], ""),
        (["ДЕНЬГИ", "пароль"], ["привет", "прошу", "снова", "мой"], " "),
        (["😡", "😍"], ["well", "this", "was", "it"], " "),
    ],
)
def test_text_in_any_language_is_learned(topics, filler, space):
    random, targets = np.random.default_rng(0), np.arange(120) % 2
    texts = [
        space.join(random.permutation([topics[t], *random.choice(filler, 6)])) + " ."
        for t in targets
    ]
    data = samples.training_data(pd.DataFrame({"note": texts}), targets)
    held = samples.fitted("logistic", data).scored["validation"]
    assert np.array_equal(held.predicted, held.targets)


@pytest.mark.parametrize("text", ["words", "scores"])
def test_empty_and_unseen_texts_are_read(text):
    table, targets = samples.messages(60)
    fitted, matrix = features(table, targets, text=text)
    for texts in ([None], ["", "  ", "zzz"]):
        rows = fitted.transform(pd.DataFrame({"message": texts}, dtype="str"))
        assert rows.shape == (len(texts), matrix.shape[1])
        assert np.isfinite(rows.sum())


def test_the_scores_of_text_that_a_model_learns_from_do_not_know_their_own_label():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.integers(0, 800, 12)) for _ in range(400)]
    table, targets = pd.DataFrame({"note": texts}), random.integers(2, size=400)
    fitted, matrix = features(table, targets)
    learned_from, tuned = (
        np.corrcoef(m[:, 0], targets)[0, 1] for m in (matrix, fitted.transform(table))
    )
    assert abs(learned_from) < 0.15 < 0.6 < tuned
