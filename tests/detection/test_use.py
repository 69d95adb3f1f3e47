"""A list of images with other inputs beside the image."""

import numpy as np
import pandas as pd
import pytest

from classline.detection.addition import added, appended, replaced
from classline.project.errors import UserError
from tests.samples import customers, digits, sentences, write_image_folders

IMAGES, _ = digits(60)
LISTING = pd.DataFrame(
    {
        "file": [f"images/{number:04}.png" for number in range(60)],
        "item_id": [f"A{number:03}" for number in range(60)],
        "seller_id": [f"S{number // 2}" for number in range(60)],
        "price": np.random.default_rng(0).uniform(1, 99, 60).round(2),
        "description": sentences(60),
        "listed": pd.date_range("2024-01-10", periods=60).strftime("%d/%m/%Y"),
        "currency": "EUR",
        "label": ["new", "used", "used"] * 20,
    }
)


@pytest.fixture(autouse=True)
def _images(tmp_path):
    write_image_folders(tmp_path, IMAGES, ["images"] * 60)


def input_types(shop):
    dataset = shop.dataset
    return {name: dataset.info.input_schema.columns[name].type for name in dataset.inputs}


def test_the_image_is_the_only_input_unless_others_are_named(shop):
    said = shop.add(added, LISTING)
    assert input_types(shop) == {"file": "image"}
    assert "price        was not named with --use" in said
    assert "they are the only input. To learn from another column as well: --use COLUMN" in said
    shop.add(replaced, LISTING)
    assert input_types(shop) == {"file": "image"}


def test_named_columns_are_inputs_and_stay_so(shop):
    expected = {"file": "image", "price": "number", "description": "text"}
    said = shop.add(added, LISTING[:30], use=["Price", "description"])
    assert input_types(shop) == expected
    assert "description  text" in said
    assert "only input" not in said
    assert "10 added, 0 changed" in shop.add(replaced, LISTING[:40])
    assert "10 added, 0 changed" in shop.add(appended, LISTING[40:50])
    shop.add(appended, LISTING[50:], use=["price"])
    assert input_types(shop) == expected
    inputs = shop.dataset.inputs
    assert np.array_equal(inputs["file"].array.pixels, IMAGES)
    assert inputs["price"].equals(LISTING["price"])
    assert inputs["description"].equals(LISTING["description"])


def test_values_stay_with_their_images_when_rows_are_left_out(shop, tmp_path):
    (tmp_path / "images/0003.png").unlink()
    (tmp_path / "images/0007.png").write_text("not a picture")
    shop.add(added, LISTING.assign(label=LISTING["label"].drop(5)), use=["price"])
    inputs = shop.dataset.inputs
    assert np.array_equal(inputs["file"].array.pixels, np.delete(IMAGES, [3, 5, 7], axis=0))
    assert inputs["price"].tolist() == LISTING["price"].drop([3, 5, 7]).tolist()


def test_a_replace_adds_and_drops_inputs_and_changes_no_identity(shop):
    shop.add(added, LISTING, use=["price"])
    identities = shop.dataset.index["identity"]
    with pytest.raises(UserError, match="Change that with --replace"):
        shop.add(appended, LISTING, use=["listed"])
    shop.add(replaced, LISTING, use=["listed"])
    assert input_types(shop) == {"file": "image", "price": "number", "listed": "date"}
    shop.add(replaced, LISTING, drop=["price"])
    assert input_types(shop) == {"file": "image", "listed": "date"}
    assert shop.dataset.index["identity"].equals(identities)


def test_an_appended_list_corrects_an_input_and_must_have_it(shop):
    shop.add(added, LISTING, use=["price"])
    corrected = LISTING[:6].assign(price=[5.5, *LISTING["price"][1:6]])
    assert "0 added, 1 changed" in shop.add(appended, corrected)
    with pytest.raises(UserError, match="has no column 'price'"):
        shop.add(appended, LISTING.drop(columns="price"))


def test_a_bad_cell_matters_only_in_a_column_that_is_used(shop):
    listing = LISTING.assign(price=[*LISTING["price"][:-1], "ask"])
    shop.add(added, listing)
    with pytest.raises(UserError, match="line 61: 'price' holds 'ask'"):
        shop.add(replaced, listing, use=["price"])


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"use": ["label"]}, "'label' is the label"),
        ({"use": ["item_id"]}, "'item_id' is an id, so it cannot be an input"),
        ({"use": ["currency"]}, "'currency' has one value, so it cannot be an input"),
        ({"use": ["prise"]}, "has no column 'prise'.*did you mean 'price'"),
        ({"use": ["file"]}, "'file' names the images, which are an input already"),
        ({"use": ["price"], "drop": ["price"]}, "cannot be given to --use and also"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(shop, choices, message):
    with pytest.raises(UserError, match=message):
        shop.add(added, LISTING, **choices)


def test_use_is_only_for_lists(shop, tmp_path):
    with pytest.raises(UserError, match="in other tables every column is an input already"):
        shop.add(added, customers(50), use=["spend"])
    folder = write_image_folders(tmp_path / "pets", IMAGES[:4], ["cat", "dog"] * 2)
    with pytest.raises(UserError, match="--use name columns, which a folder lacks"):
        shop.add(added, folder, use=["price"])


@pytest.mark.parametrize("how", [replaced, appended])
def test_a_list_of_version_2_has_only_the_image_as_input(shop, how):
    shop.add(
        added,
        LISTING[["file", "seller_id", "listed", "label"]][:40],
        group="seller_id",
        time="listed",
    )
    listed = {"type": "date", "date_format": "%d/%m/%Y"}
    shop.edit(version=2, without=["choose_group", "merge_categories"], listed=listed)
    assert input_types(shop) == {"file": "image"}
    shop.add(how, LISTING)
    assert input_types(shop) == {"file": "image"}
    assert shop.dataset.index["group"].nunique() == 30
    assert shop.dataset.index["time"].max() == pd.Timestamp("2024-03-09")
