"""The columns that `evaluate.by` may name are stored with their rows, inputs or not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from classline.config.source import Source
from classline.dataset.storage import read_columns, write_dataset
from classline.detection.addition import added, appended
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.project.errors import UserError
from classline.workspace.by_setting import columns_named
from tests.samples import customers, write_products


def stored(source, names, rows, folder):
    write_dataset(read_source(source, Path()), folder / "raw")
    return read_columns(folder / "raw", names, np.array(rows))


def test_dropped_columns_keep_their_types_and_follow_corrected_rows(tmp_path):
    table = customers(100)
    table.to_csv(tmp_path / "first.csv", index=False)
    first = added(tmp_path / "first.csv", None, Choices(drop=["spend", "joined"]))
    table[:2].assign(spend=[1.5, 2.5]).to_csv(
        tmp_path / "more.csv", index=False, decimal=",", sep=";"
    )
    both = appended(first.source, first.dataset, tmp_path / "more.csv", None, Choices())

    found = stored(both.source, ["customer_id", "spend", "joined", "plan"], [0, 99], tmp_path)
    assert found.to_dict("list") == {
        "customer_id": ["C00002", "C00001"],
        "spend": [table["spend"][2], 2.5],
        "joined": pd.to_datetime(table["joined"][[2, 1]]).tolist(),
        "plan": table["plan"][[2, 1]].tolist(),
    }


def test_a_list_of_images_keeps_its_columns_for_the_images_that_can_be_read(tmp_path):
    shop = write_products(tmp_path / "shop")
    (shop / "photos/0.png").write_bytes(b"broken")
    source = added(shop / "train.csv", None, Choices(label="label")).source
    found = stored(source, columns_named("Price", source), [0, 1], tmp_path)
    assert found["price"].tolist() == pd.read_csv(shop / "train.csv")["price"][1:3].tolist()


@pytest.mark.parametrize(
    ("dataset", "by", "message"),
    [
        ("iris", ["petal_widht"], "holds 'petal_widht'.*did you mean 'petal_width'"),
        ("iris", "petal_width, petal_length", r"as a list: \[petal_width, petal_length\]"),
        ("digits", "age", "no columns beside its images"),
    ],
)
def test_a_wrong_name_is_explained(dataset, by, message):
    with pytest.raises(UserError, match=message):
        columns_named(by, Source(format="sklearn", train=[dataset]))
