"""Copies and splits of tables that have an image among their columns, or a formula."""

import numpy as np
import pandas as pd
import pytest

from classline.config.columns import Column
from classline.config.preparation import SplitSettings
from classline.dataset.images import Images
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.splitting.duplicates import find_duplicates
from classline.splitting.fingerprint import fingerprint
from classline.splitting.groups import keys_and_groups
from classline.splitting.split import split
from tests import samples
from tests.splitting.rows import copies_in, index_for, split_inputs

ROWS = 300


def photos(rows=ROWS):
    return np.random.default_rng(0).integers(10, 240, (rows, 16, 16, 3), dtype=np.uint8)


def test_rows_of_one_photo_are_copies_whatever_their_other_columns_hold():
    pixels = photos()
    pixels[200:220] = pixels[:20]
    pixels[220:240] = pixels[20:40] + 5  # a little brighter
    prices = np.random.default_rng(1).uniform(1, 100, ROWS)
    table = pd.DataFrame({"photo": Images(pixels), "price": prices})
    index = index_for(table, np.arange(ROWS) % 2)

    copies = copies_in(table, index)
    assert copies[200:240].tolist() == copies[:40].tolist()
    assert len(np.unique(copies)) == ROWS - 40
    parts = split_inputs(table, index).set_index("row")["part"]
    assert parts.loc[np.arange(200, 240)].tolist() == parts.loc[np.arange(40)].tolist()


def test_different_photos_of_one_price_are_no_copies():
    prices = np.random.default_rng(1).integers(100, size=ROWS) + 0.99
    table = pd.DataFrame({"photo": Images(photos()), "price": prices})
    copies = copies_in(table, index_for(table, np.arange(ROWS) % 2))
    assert len(np.unique(copies)) == ROWS


def test_different_photos_with_one_long_description_are_copies():
    descriptions = samples.sentences(ROWS, words=20)
    descriptions[200:220] = descriptions[:20].to_numpy()
    table = pd.DataFrame({"photo": Images(photos()), "description": descriptions})
    copies = copies_in(table, index_for(table, np.arange(ROWS) % 2))
    assert copies[200:220].tolist() == copies[:20].tolist()
    assert len(np.unique(copies)) == ROWS - 20


@pytest.mark.parametrize("formula", ["debt / income", "age > 40"])
def test_a_formula_changes_neither_the_copies_nor_the_split_nor_the_fingerprint(formula, tmp_path):
    table, targets = samples.loans(ROWS)
    table["label"] = np.where(targets, "bad", "good")
    pd.concat([table, table[:40]]).to_csv(tmp_path / "loans.csv", index=False)
    plain = added(tmp_path / "loans.csv", None, Choices()).source
    computed = {"computed": Column(type="number", formula=formula)}
    with_formula = plain.model_copy(update={"columns": plain.columns | computed})

    def prepared(source):
        dataset = read_source(source, tmp_path)
        copies = find_duplicates(dataset.inputs, dataset.index, dataset.info)
        parts = split(dataset.index, keys_and_groups(dataset.index, copies), SplitSettings())
        summary = fingerprint(dataset.inputs, dataset.index, dataset.info.input_schema)
        return list(dataset.inputs), copies, parts, summary

    columns, copies, parts, summary = prepared(plain)
    new_columns, new_copies, new_parts, new_summary = prepared(with_formula)
    assert new_columns == [*columns, "computed"]
    assert len(np.unique(copies)) == ROWS
    np.testing.assert_array_equal(new_copies, copies)
    pd.testing.assert_frame_equal(new_parts, parts)
    assert new_summary == summary
