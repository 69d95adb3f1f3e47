"""Lists of images in which rows have no image, or share one."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from classline.dataset.storage import read_inputs, write_dataset
from classline.detection.addition import added, appended, image_files, replaced
from classline.project.errors import UserError
from classline.reading.files.table_file import OpenFiles
from classline.reading.frames import from_python
from classline.reading.paths import from_paths
from classline.reading.reader import read_table
from classline.splitting.duplicates import find_duplicates

LISTING = pd.DataFrame(
    {
        "item_id": [f"A{number:03}" for number in range(60)],
        "photo": [f"{number}.png" for number in range(60)],
        "price": np.random.default_rng(0).uniform(1, 99, 60).round(2),
        "label": ["sold", "unsold"] * 30,
    }
)
IS_MISSING = LISTING.index % 10 == 3
WITH_MISSING = LISTING.assign(photo=LISTING["photo"].mask(IS_MISSING))
RELISTED = LISTING[:2].assign(item_id=["B1", "B2"], price=[5.5, 6.5])


@pytest.fixture(autouse=True)
def _write_images(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (60, 16, 16, 3), np.uint8)
    for number, pixels in enumerate(images):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")


def count_clusters(dataset):
    return len(np.unique(find_duplicates(dataset.inputs, dataset.index, dataset.info)))


@pytest.mark.parametrize("dropped", [[], ["item_id"]], ids=["id", "no id"])
@pytest.mark.parametrize("marker", ["", "NA"])
def test_rows_without_an_image_are_kept_and_are_no_duplicates(shop, dropped, marker):
    table = WITH_MISSING.fillna(marker).drop(columns=dropped)
    assert "image, 6 empty" in shop.add(added, table, use=["price"])
    dataset = shop.dataset
    write_dataset(dataset, shop.folder / "raw")
    inputs = read_inputs(shop.folder / "raw", np.arange(1, 60))
    assert inputs["photo"].isna().tolist() == IS_MISSING[1:].tolist()
    assert inputs["price"].tolist() == LISTING["price"][1:].tolist()
    assert dataset.index["identity"].is_unique
    assert count_clusters(dataset) == 60
    assert len(image_files(shop.source, shop.source.train[0], OpenFiles())) == 54


def test_appended_rows_may_all_lack_their_images(shop):
    shop.add(added, LISTING[:50], use=["price"])
    assert "10 added, 0 changed" in shop.add(appended, LISTING[50:].assign(photo=""))
    assert shop.dataset.inputs["photo"].isna().sum() == 10


def test_a_row_without_its_only_input_is_left_out_and_keeps_its_number(shop):
    assert "no image, which is the only input: 6" in shop.add(added, WITH_MISSING)
    assert shop.dataset.index["label"].isna().tolist() == IS_MISSING.tolist()


def test_prediction_distinguishes_a_missing_image_from_an_absent_file(shop):
    shop.add(added, LISTING, use=["price"])
    schema = shop.dataset.info.input_schema
    rows = pd.DataFrame({"photo": ["0.png", None, "absent.png", ""], "price": 1.5})
    rows.to_csv("new.csv", index=False)
    for raw in (from_python(rows, schema), *from_paths([shop.folder / "new.csv"], schema)):
        typed = read_table(raw, schema, "count")
        assert typed.table["photo"].isna().tolist() == [False, True, False, True]
        assert list(typed.image_errors) == [2]


@pytest.mark.parametrize("dropped", [[], ["item_id"]], ids=["id", "no id"])
def test_a_new_row_that_reuses_an_image_is_added_and_grouped(shop, dropped):
    shop.add(added, LISTING.drop(columns=dropped), use=["price"])
    output = shop.add(appended, RELISTED.drop(columns=dropped), appended_as="corrections")
    assert "2 added, 0 changed" in output
    assert shop.dataset.index["identity"].is_unique
    assert count_clusters(shop.dataset) == 60


def test_an_id_corrects_its_image_but_restarted_ids_are_reported(shop):
    shop.add(added, LISTING[:30], use=["price"])
    corrected = LISTING[:6].assign(photo=["59.png", *LISTING["photo"][1:6]])
    assert "0 added, 1 changed" in shop.add(appended, corrected)
    restarted = LISTING[30:50].assign(item_id=LISTING["item_id"][:20].array)
    with pytest.raises(UserError, match="would overwrite 20"):
        shop.add(appended, restarted)
    assert "20 added, 0 changed" in shop.add(appended, restarted, appended_as="new rows")


def test_a_further_image_of_a_person_is_a_new_row(shop):
    patients = LISTING.rename(columns={"item_id": "patient_id"})
    shop.add(added, patients[:50])
    second_visits = patients[:2].assign(photo=["58.png", "59.png"])
    assert "2 added, 0 changed" in shop.add(appended, second_visits)


def test_a_list_without_a_key_keeps_its_keys_until_a_new_id_reuses_an_image(shop):
    shop.add(added, WITH_MISSING[:40], use=["price"])
    shop.edit(without=["key", "initial_columns"])
    index = shop.dataset.index
    assert index["identity"].equals(index["image_hash"].mask(IS_MISSING[:40], index["identity"]))
    assert "10 added, 0 changed" in shop.add(replaced, WITH_MISSING[:50])
    assert "10 added, 0 changed" in shop.add(appended, WITH_MISSING[45:])
    assert shop.dataset.index["identity"][:40].equals(index["identity"])

    assert "2 added, 0 changed" in shop.add(appended, RELISTED)
    assert shop.source.key == ["item_id"]
    assert len(shop.dataset.index) == 62
