"""No file of a saved model contains a rare category, a rare term or a single row's number."""

import io
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from classline.features.numbers import Scaler
from classline.reading.remarks import InputWarning
from tests import samples

ROW_COUNT = 601
# These rows are one group, and the next two are a group each.
PERSON_ROW_COUNT = 30
PRIVATE_STRINGS = ["zqxjv", "qzq", "kwykz", "vvjqx", "0143", "5550", "wxqy"]


def build_training_data():
    """Plant values of one group, values of two groups, and contact details of many groups."""
    random = np.random.default_rng(0)
    table, _ = samples.messages(ROW_COUNT)
    codes = random.integers(80, size=ROW_COUNT)
    table["shop"] = [f"shop{code}" for code in codes]
    table["code"] = 50_021.0 + 1009 * random.permutation(80)[codes]
    # Multiples of 1/64 are exact in float32, so a stored copy would equal them.
    table["income"] = 20_000 + (2 * random.choice(2**21, ROW_COUNT, replace=False) + 1) / 64
    table["lab_value"] = np.nan
    plants = {"zqxjv": slice(0, PERSON_ROW_COUNT - 1), "kwykz": slice(30, 31)}
    for offset, (token, rows) in enumerate(plants.items()):
        table.loc[rows, "shop"] = token
        table.loc[rows, "message"] += f" {token} qzq" if offset == 0 else f" {token}"
        table.loc[rows, "code"] = 987_653.0 + offset
    table.loc[30, "lab_value"] = 781_212.125
    table.loc[40:70, "shop"] = "wxqy@example.org"
    table.loc[80:200, "message"] += " vvjqx@example.org or +1 202 555-0143, 2025550143"
    targets = ((codes % 2 == 0) ^ (random.random(ROW_COUNT) < 0.1)).astype(int)
    data = samples.training_data(table, targets)
    groups = np.maximum(np.arange(ROW_COUNT), PERSON_ROW_COUNT - 1)
    return replace(data, examples=replace(data.examples, groups=groups))


def iterate_contents(name, content):
    """Yield each JSON document as a string and each numeric array, also inside archives."""
    if zipfile.is_zipfile(io.BytesIO(content)) and not name.endswith(".npy"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from iterate_contents(member, archive.read(member))
    elif name.endswith(".json"):
        text = json.dumps(json.loads(content), ensure_ascii=False)
        text = re.sub(r"[0-9a-f]{64}", "", text)
        yield " ".join(re.findall(r'"([^"]*)"', text))
        yield np.array(re.findall(r"\d+\.\d+", text), float)
    elif name.endswith(".npy"):
        array = np.load(io.BytesIO(content))
        for field in array.dtype.names or [None]:
            yield (array[field] if field else array).astype(float).ravel()
    else:  # ONNX and HDF5 store float32 values at arbitrary byte offsets
        for offset in range(4):
            count = (len(content) - offset) // 4
            yield np.frombuffer(content, np.float32, count, offset)


def find_private_values(directory, data):
    inputs = data.examples.inputs
    private_numbers = [*inputs["income"], 987_653.0, 987_654.0, 781_212.125]
    matches = {}
    for path in sorted(directory.rglob("*.*")):
        for content in iterate_contents(path.name, path.read_bytes()):
            if isinstance(content, str):
                values = [value for value in PRIVATE_STRINGS if value in content]
            else:
                with np.errstate(invalid="ignore"):  # raw bytes include signalling NaNs
                    values = content[np.isin(content, private_numbers)].tolist()
            # Raw bytes can equal one of the 600 numbers by coincidence.
            if len(values) > (path.suffix in (".onnx", ".keras")):
                matches[path.relative_to(directory).as_posix()] = values
    return matches


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("logistic", {"C": 1.0}),
        ("boosting", {"max_iter": 20}),
        ("kernel", {"centres": 20}),
        ("random_forest", {"n_estimators": 3}),
        ("extra_trees", {"n_estimators": 3}),
        ("sgd", {"scaling": "unit"}),
        pytest.param("mlp", {"epochs": 1}, marks=pytest.mark.slow),
    ],
)
def test_fold_models_store_no_private_value(name, settings, tmp_path):
    data = build_training_data()
    classifier = samples.saved(name, data, tmp_path, {"cv_folds": 2}, **settings)
    assert find_private_values(tmp_path, data) == {}
    columns = classifier.model.members[0][0].features.columns
    if name != "boosting":  # it has a code for each of these values
        assert {"shop", "code"} <= set(columns.with_shares)
    assert "refund" in columns.texts["message"][0]
    assert "shop1" in classifier.manifest.categories["shop"]


def test_a_refit_model_stores_no_private_value(tmp_path):
    data = build_training_data()
    is_validation = np.arange(ROW_COUNT) >= 500
    data = replace(data, times=np.arange(ROW_COUNT), is_validation=is_validation)
    samples.saved("boosting", data, tmp_path, max_iter=20)
    assert find_private_values(tmp_path, data) == {}


def test_the_scan_finds_every_planted_value_once_three_groups_share_it(tmp_path):
    data = build_training_data()
    rows = np.tile(np.arange(ROW_COUNT), 3)
    tripled = samples.training_data(
        data.examples[rows].inputs, data.examples.targets[rows], validation_every=0
    )
    samples.saved("logistic", tripled, tmp_path, C=1.0)
    matches = find_private_values(tmp_path, data)
    assert {"zqxjv", "kwykz"} <= set(matches["model.json"])
    assert set(matches) == {
        "model.json",
        "profile.json",
        "logistic-1/features.json",
        "logistic-1/features.npz",
    }


def test_boosting_thresholds_split_the_training_rows_as_the_fitted_bins_do():
    table, targets = samples.loans(700)
    data = samples.training_data(table, targets, validation_every=0)
    (member,) = samples.fitted("boosting", data, max_iter=10).model.members[0]
    inputs = member.predictor._as_the_trees_take(member.features.transform(table))
    estimator = member.predictor.estimator
    binned = estimator._bin_mapper.transform(inputs)
    for (tree,) in estimator._predictors:
        by_value = tree.predict(inputs, *member.predictor._known_categories, n_threads=1)
        by_bin = tree.predict_binned(binned, estimator._bin_mapper.missing_values_bin_idx_, 1)
        assert np.array_equal(by_value, by_bin)
        leaves = tree.nodes[tree.nodes["is_leaf"] == 1]
        assert np.array_equal(np.sort(by_value), np.sort(leaves["value"].repeat(leaves["count"])))


@pytest.fixture(scope="module")
def pooled_model(tmp_path_factory):
    """`branch` has some rare categories, `agent` has no others, and `home` has none."""
    table, targets = samples.loans(300)
    table["agent"] = [f"agent{index // 2}" for index in range(len(table))]
    data = samples.training_data(table, targets)
    return samples.saved("logistic", data, tmp_path_factory.mktemp("pooled"), C=1.0), table


def test_only_a_column_without_rare_categories_warns_that_training_never_saw_one(pooled_model):
    classifier, table = pooled_model
    with pytest.warns(InputWarning) as records:
        classifier.predict(table.assign(home=["boat", *table["home"][1:]]))
    messages = {str(record.message).split("'")[1]: str(record.message) for record in records}
    assert set(messages) == {"home", "branch", "agent"}
    assert [name for name in messages if "never saw" in messages[name]] == ["home"]
    assert "rare" in messages["branch"]


@pytest.mark.filterwarnings("ignore::classline.reading.remarks.InputWarning")
def test_a_column_without_a_stored_category_gets_no_attribution(pooled_model):
    classifier, table = pooled_model
    reasons = classifier.explain(table[:20])
    assert reasons["reason_1"].str.startswith(("debt", "home")).all()
    assert not reasons.stack().str.contains("agent").any()


@pytest.mark.parametrize("background", [np.nan, 0.0])
@pytest.mark.parametrize("kind", ["standard", "curves", "ranks", "robust", "unit"])
def test_the_scales_of_a_nearly_constant_column_do_not_determine_its_values(kind, background):
    def fit_scaler(value):
        values = np.full((100, 1), background)
        values[:2, 0] = [value, 700.25]
        return Scaler.fit([values], np.arange(100), kind)

    np.testing.assert_equal(vars(fit_scaler(781.212)), vars(fit_scaler(783.5)))
