"""Dataset files of 0.1.0 keep their meaning."""

import tarfile
import zipfile
from pathlib import Path

import pandas as pd

from classline.config.source import Source
from classline.ingest.formats.load import read_source
from classline.workspace.dataset_files import read_dataset_file


def test_the_stored_project_gives_the_rows_that_it_gave_then(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "stored/0.1.0.tar.xz") as archive:
        wanted = [member for member in archive if member.name.startswith("trained/data")]
        archive.extractall(tmp_path, wanted, filter="data")
    monkeypatch.chdir(tmp_path / "trained")
    shop, shapes = (
        read_source(read_dataset_file(name).source, Path("data/input", name))
        for name in ("shop", "shapes")
    )
    pd.testing.assert_frame_equal(shop.inputs, pd.read_parquet("data/raw/inputs.parquet"))
    assert shop.index["label"].equals(pd.read_parquet("data/raw/index.parquet")["label"])
    assert shop.index["name"][7] == "C00007"
    assert shapes.inputs["images"].array.pixels.shape == (100, 8, 8, 1)
    assert shapes.index["identity"].is_unique


def test_what_add_would_now_ask_or_merge_is_read_as_before(tmp_path):
    rows = "town;x;label\n" + "Łódź;1.500;Low\nOSLO;2;low\nOslo;3;high\n" * 5
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("first.csv", rows.encode("cp1250"))
        archive.writestr("second.csv", "")
    columns = {"town": {"type": "category"}, "x": {"type": "number", "decimal": "."}}
    source = Source(format="table", train=["t.zip"], label="label", columns=columns)
    dataset = read_source(source, tmp_path)
    assert dataset.inputs[:3].to_numpy().tolist() == [["£ódŸ", 1.5], ["OSLO", 2], ["Oslo", 3]]
    assert set(dataset.index["label"]) == {"Low", "low", "high"}
