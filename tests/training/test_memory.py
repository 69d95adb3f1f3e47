"""Tables that training could not hold are thinned, and the answers do not show it."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.config.columns import Column
from classline.dataset.schema import InputSchema
from classline.dataset.thinning import thinning_note
from classline.training.members import WORKER_BYTES, estimate_worker_bytes
from classline.training.memory import within_memory
from classline.training.memory_estimate import TableShape, estimate_fit_bytes, find_max_rows
from tests import samples

SIZES = {"common": 14_000, "usual": 5_700, "rare": 300}


def split_rows():
    labels = pd.Series(np.repeat(list(SIZES), list(SIZES.values())))
    parts = np.resize(["train"] * 7 + ["validation"] + ["test"] * 2, len(labels))
    return pd.DataFrame({"row": labels.index, "part": parts, "key": labels.index}), labels


def test_a_table_that_fits_is_left_alone():
    rows, labels = split_rows()
    kept = within_memory(rows, labels, 16_000, seed=0)
    assert kept.equals(rows)
    assert thinning_note(kept) is None


def test_rare_classes_and_test_rows_stay_whole_and_the_rest_keep_their_shares():
    rows, labels = split_rows()
    kept = within_memory(rows, labels, 4000, seed=0)
    counts = pd.crosstab(labels[kept["row"]].to_numpy(), kept["part"])
    assert counts.loc[list(SIZES)].to_dict("list") == {
        "test": [2800, 1140, 60],
        "train": [1982, 807, 210],
        "validation": [700, 285, 15],
    }
    assert "3,999 of the 16,000" in thinning_note(kept)


def test_a_fraud_table_fits_in_8_gb_and_long_texts_count():
    kinds = ["number"] * 363 + ["category"] * 31
    schema = InputSchema(columns={f"c{n}": Column(type=kind) for n, kind in enumerate(kinds)})
    worst_case = TableShape.assume_worst_case(schema, 2, characters_per_row=0, has_encoder=False)
    shape = replace(
        worst_case, cardinalities=(10,) * 31, target_encoded_count=5, continuous_count=363
    )
    assert find_max_rows(8, shape) > 0.8 * 590_540
    with_text = InputSchema(columns=schema.columns | {"note": Column(type="text")})
    assert find_max_rows(8, replace(shape, schema=with_text, characters_per_row=5000)) < 100_000


def generate_table(row_count, class_count, category_count, cardinality, code_type=str):
    """Return categorical columns that each depend on the class, a numeric one, and the targets."""
    random = np.random.default_rng(0)
    targets = random.integers(class_count, size=row_count)
    columns = {"amount": random.normal(size=row_count)}
    for index in range(category_count):
        offsets = random.integers(cardinality // 2, size=row_count)
        codes = random.permutation(cardinality)[(offsets + 7 * targets) % cardinality]
        columns[f"code_{index}"] = codes.astype(code_type)
    return pd.DataFrame(columns), targets


def measure_shape(table, targets):
    schema = samples.schema_of(table)
    worst_case = TableShape.assume_worst_case(schema, targets.max() + 1, 0, has_encoder=False)
    columns = (table[name] for name in table)
    return worst_case, worst_case.measure_columns(columns, targets, np.arange(len(table)))


@pytest.mark.parametrize(
    ("class_count", "category_count", "cardinality", "code_type"),
    [(2, 20, 30, str), (10, 3, 100, str), (10, 3, 100, float)],
    ids=["one-hot", "target encoding with splines", "integer codes"],
)
def test_the_estimate_covers_the_allocations_of_a_fit(
    class_count, category_count, cardinality, code_type, monkeypatch
):
    # Fixed buffers would dominate a table this small, and the steps do not change the peak.
    monkeypatch.setattr("classline.features.tables.CELLS_AT_ONCE", 50_000)
    monkeypatch.setattr("classline.models.logistic.NEWTON_STEPS", 1)
    table, targets = generate_table(6000, class_count, category_count, cardinality, code_type)
    data = samples.training_data(table, targets)
    samples.fitted("logistic", data, C=0.01)  # so that no import is traced
    tracemalloc.start()
    try:
        samples.fitted("logistic", data, C=0.01)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    worst_case, shape = measure_shape(table, targets)
    assert peak_bytes < estimate_fit_bytes(shape, len(table)) < 4 * peak_bytes
    worker_bytes = estimate_worker_bytes(data.examples, shape.schema, class_count)
    assert peak_bytes < worker_bytes - WORKER_BYTES
    assert find_max_rows(1, worst_case) <= find_max_rows(1, shape)


def test_codes_unrelated_to_the_class_need_no_memory_for_target_encoding():
    table, targets = generate_table(3000, class_count=10, category_count=3, cardinality=100)
    _, shape = measure_shape(table, targets)
    _, unrelated = measure_shape(table, np.random.default_rng(1).permutation(targets))
    assert (shape.target_encoded_count, unrelated.target_encoded_count) == (3, 0)


@pytest.mark.parametrize("name", ["logistic", "boosting"])
def test_a_rare_class_kept_whole_is_not_thought_commoner(name, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=60_000)})
    targets = (random.random(len(table)) < 1 / (1 + np.exp(4 - table["x"]))).to_numpy(int)
    parts = np.resize(["train"] * 9 + ["validation"], len(table))
    rows = pd.DataFrame({"row": table.index, "part": parts, "key": table.index})
    kept = within_memory(rows, pd.Series(targets), 10_000, seed=0)
    assert targets[kept["row"]].mean() > 4 * targets.mean()

    data = samples.training_data(
        table.loc[kept["row"]].reset_index(drop=True), targets[kept["row"]]
    )
    is_validation = (kept["part"] == "validation").to_numpy()
    data = replace(data, is_validation=is_validation, weights=kept["weight"].to_numpy())
    classifier = samples.saved(name, data, tmp_path, {"calibrate": False})
    assert classifier.scores(table)[:, 1].mean() == pytest.approx(targets.mean(), rel=0.1)
