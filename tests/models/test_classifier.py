"""Raw inputs in all their forms give one answer."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from classline import load_classifier
from classline.project.errors import UserError
from classline.reading.remarks import InputWarning
from tests import samples

random = np.random.default_rng(0)
TYPED = pd.DataFrame(
    {
        "spend": random.uniform(0, 2000, 200).round(2),
        "zone": random.choice(["01", "02", "-1"], 200),
        "extra": random.choice(["None", "TRUE", "Café"], 200),
        "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, 200), "D"),
    }
)
TARGETS = ((TYPED["spend"] > 1000) ^ (TYPED["zone"] == "01") | (TYPED["extra"] == "None")) * 1
IMAGES, LABELS = samples.digits(100)


@pytest.fixture(scope="module")
def of_table(tmp_path_factory):
    data = samples.training_data(TYPED, TARGETS.to_numpy())
    return samples.saved("sgd", data, tmp_path_factory.mktemp("table"), aim={"serves": None})


@pytest.fixture(scope="module")
def of_images(tmp_path_factory):
    data = samples.training_data(IMAGES, LABELS)
    return samples.saved("sgd", data, tmp_path_factory.mktemp("images"), max_iter=5)


def read_csv(**options):
    return pd.read_csv(io.StringIO(TYPED.to_csv(index=False)), keep_default_na=False, **options)


TABLES = {
    "as pandas reads it": read_csv,
    "as text": lambda: read_csv(dtype=str),
    "with nullable types": lambda: read_csv().convert_dtypes(),
    "with categories": lambda: TYPED.astype({"zone": "category", "spend": "float32"}),
    "reversed and renamed": lambda: TYPED.iloc[:, ::-1].rename(columns=str.upper).assign(more=1),
    "with money": lambda: TYPED.assign(spend=TYPED["spend"].map("${:,.2f}".format)),
    "as dicts": lambda: read_csv().to_dict("records"),
    "as a dict of lists": lambda: read_csv().to_dict("list"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_in_any_form(of_table, form):
    np.testing.assert_allclose(
        of_table.predict_proba(TABLES[form]()), of_table.model.scores(TYPED), atol=1e-12
    )


def test_a_category_that_pandas_made_a_gap_is_warned_of_and_the_path_is_read_right(
    of_table, tmp_path
):
    TYPED.to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(InputWarning, match="'extra' has gaps and no 'None'.* the file's path"):
        of_table.predict(pd.read_csv(tmp_path / "new.csv"))
    for path in (tmp_path / "new.csv", str(tmp_path / "new.csv")):
        np.testing.assert_allclose(of_table.predict_proba(path), of_table.model.scores(TYPED))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spend": "lots"}, "'spend' that could not be read and count as empty: 200"),
        ({"joined": 1_704_067_200_000}, "'joined' that could not be read"),
        ({"zone": "north"}, "'zone' with a category that training never saw: 200"),
    ],
)
def test_odd_cells_are_warned_of_at_the_users_line(of_table, change, message):
    with pytest.warns(InputWarning, match=message) as caught:
        of_table.predict(TYPED.assign(**change))
    assert [warning.filename for warning in caught] == [__file__]


def test_probabilities_are_named_by_class_and_keep_the_index(of_table):
    rows = TYPED[::-7]
    probabilities = of_table.predict_proba(rows)
    assert list(probabilities) == ["class 0", "class 1"]
    assert probabilities.index.equals(rows.index)
    assert of_table.answers(rows).index.equals(rows.index)
    assert of_table.predict(rows).tolist() == probabilities.idxmax(axis=1).tolist()


def test_one_row_and_no_rows(of_table):
    expected = of_table.predict(TYPED[:1]).tolist()
    assert (
        of_table.predict(TYPED.iloc[0]).tolist()
        == of_table.predict(dict(TYPED.iloc[0])).tolist()
        == expected
    )
    assert of_table.predict_proba([]).shape == of_table.predict_proba(TYPED[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (TYPED.to_numpy(), "matched by name"),
        ("gone.csv", "gone.csv does not exist"),
        (
            TYPED.rename(columns={"spend": "spent"}),
            "lacks the model's 'spend' .did you mean 'spent'",
        ),
        (pd.concat([TYPED, TYPED[["zone"]]], axis=1), "several columns named 'zone'"),
    ],
)
def test_what_is_not_the_models_table_is_named(of_table, inputs, message):
    with pytest.raises(UserError, match=message):
        of_table.predict(inputs)


def test_images_in_any_form(of_images, tmp_path):
    images = IMAGES[:5]
    expected = of_images.model.scores(samples.as_table(images))
    paths = sorted(samples.write_image_folders(tmp_path, images, "aaaaa").rglob("*.png"))
    pictures = [Image.open(path).convert("RGBA") for path in paths]
    for several in (
        images,
        images[..., 0],
        list(images),
        images.astype(int),
        images.tolist(),
        paths,
        list(map(str, paths)),
        pictures,
        tmp_path,
        pd.DataFrame({"photo": paths}),
    ):
        np.testing.assert_allclose(of_images.predict_proba(several), expected, atol=1e-12)
    for one in (images[0], images[0, ..., 0], np.asarray(pictures[0]), pictures[0], str(paths[0])):
        np.testing.assert_allclose(of_images.predict_proba(one), expected[:1], atol=1e-12)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (IMAGES / 255, "whole numbers from 0 to 255"),
        (TYPED, "lacks the model's 'images'"),
        (["gone.png"], "gone.png cannot be read"),
    ],
)
def test_what_is_no_image_is_named(of_images, inputs, message):
    with pytest.raises(UserError, match=message):
        of_images.predict(inputs)


def test_a_model_without_probabilities_says_so(tmp_path):
    hinge = samples.saved("sgd", samples.customer_data(), tmp_path, loss="hinge")
    with pytest.raises(UserError, match="gives no probabilities"):
        hinge.predict_proba(samples.customers())
    assert set(hinge.predict(samples.customers())) == {"class 0", "class 1"}


def test_a_folder_without_a_model_and_a_model_of_a_later_version(tmp_path):
    with pytest.raises(UserError, match="holds no model"):
        load_classifier(tmp_path)
    (tmp_path / "model.json").write_text('{"version": 99, "sha256": {}}')
    with pytest.raises(UserError, match="newer Classline"):
        load_classifier(tmp_path)
