import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from classline import load_classifier
from classline.features.class_shares import ClassShares
from tests import samples

ROWS = 9000
CODES = 600


def postcodes(kind="category", classes=2):
    """Each code has its own odds, which its size does not tell. Also returns those of class 1."""
    random = np.random.default_rng(0)
    codes = random.integers(CODES, size=ROWS)
    odds = random.dirichlet(np.ones(classes), CODES)[codes]
    targets = (random.random(ROWS)[:, None] > odds.cumsum(1)).sum(1)
    cells = 10_000.0 + 7 * codes if kind == "number" else [f"P{code}" for code in codes]
    return (
        pd.DataFrame({"postcode": cells, "amount": random.normal(size=ROWS)}),
        targets,
        odds[:, 1],
    )


def shares_of(cells, targets, groups=None):
    return ClassShares.fit(cells, targets, np.arange(len(cells)) if groups is None else groups)


@pytest.mark.parametrize("kind", ["category", "number"])
@pytest.mark.parametrize("name", ["boosting", "logistic", "kernel"])
def test_a_model_gets_nearly_all_that_many_codes_tell(name, kind, tmp_path):
    table, targets, odds = postcodes(kind)
    data = samples.training_data(table, targets)
    trained = samples.fitted(name, data)
    held = trained.scored["validation"]
    best_possible = roc_auc_score(held.targets, odds[held.rows])
    assert roc_auc_score(held.targets, held.scores[:, 1]) > best_possible - 0.05

    trained.model.save(tmp_path)
    saved = load_classifier(tmp_path).predict_proba(table.iloc[held.rows])
    np.testing.assert_allclose(saved, trained.model.scores(table.iloc[held.rows]), atol=1e-9)


@pytest.mark.parametrize("kind", ["category", "number"])
def test_random_labels_get_no_shares(kind):
    table, targets, _ = postcodes(kind)
    for seed in range(10):
        shuffled = np.random.default_rng(seed).permutation(targets)
        assert shares_of(table["postcode"], shuffled) is None


def test_a_whole_number_whose_size_tells_the_class_is_no_code():
    random = np.random.default_rng(0)
    ages = pd.Series(random.integers(18, 90, ROWS), dtype=float)
    assert shares_of(ages, (ages + random.normal(0, 15, ROWS) > 50).to_numpy(int)) is None


def test_copies_of_a_row_are_no_evidence():
    table, targets, _ = postcodes()
    copies = np.arange(ROWS) // 3
    shuffled = np.random.default_rng(0).permutation(targets)
    assert shares_of(table["postcode"][copies], shuffled[copies], groups=copies) is None


def test_a_training_rows_shares_do_not_know_its_groups_labels():
    table, targets, _ = postcodes()
    cells = table["postcode"]
    groups = np.arange(ROWS)
    in_group = (cells == "P5") & (groups < ROWS / 2)
    groups[in_group] = ROWS
    _, before = shares_of(cells, np.where(in_group, 0, targets), groups)
    _, after = shares_of(cells, np.where(in_group, 1, targets), groups)
    np.testing.assert_allclose(before[in_group], after[in_group], atol=0.002)  # of the smoothing
    assert np.abs(before - after).max() > 0.2


def test_a_value_of_one_row_is_not_kept_and_answers_like_an_unknown_one():
    table, targets, _ = postcodes(classes=3)
    table.loc[0, "postcode"] = "alone"
    shares, _ = shares_of(table["postcode"], targets)
    assert "alone" not in shares.values
    alone, unknown, gap, known = shares.transform(pd.Series(["alone", "new", None, "P5"]))
    assert alone.tolist() == unknown.tolist() == gap.tolist() != known.tolist()
    assert known.sum() == pytest.approx(1)
