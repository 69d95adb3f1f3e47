"""What `classline add` does, without Git, DVC and the copy of the data."""

from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from classline.config.source import Reading
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.detection.description import describe
from classline.ingest.formats.load import read_source
from classline.workspace.dataset_files import dataset_path, read_dataset_file, write_source


@pytest.fixture
def read(tmp_path):
    """Saves the content, if any, and reads it as `classline add` does with the given options."""

    def read(content, name="t.csv", test=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        said = {key: options.pop(key) for key in options.keys() & Reading.model_fields}
        addition = added(path, test, Choices(reading=Reading(**said), **options))
        read.source, read.hints = addition.source, " ".join(addition.hints)
        return addition.dataset

    return read


class Shop:
    """A dataset whose every version goes through its file in datasets/."""

    def __init__(self, folder):
        self.folder = folder
        self.versions = 0

    @property
    def source(self):
        return read_dataset_file("shop").source

    @property
    def dataset(self):
        """As the pipeline reads it."""
        return read_source(self.source, Path())

    def add(self, how, data, **choices):
        """`how` is `added`, `replaced` or `appended`. Returns what `add` prints."""
        self.versions += 1
        path = data
        if isinstance(data, pd.DataFrame):
            path = self.folder / f"shop{self.versions}.csv"
            data.to_csv(path, index=False)
        earlier = () if how is added else (self.source, self.dataset)
        addition = how(*earlier, path, None, Choices(**choices))
        write_source("shop", addition.source, keep_the_rest=bool(earlier))
        return describe("shop", addition)

    def edit(self, version=3, without=(), **columns):
        """Edits the file as a user would. `without` has keys of `source` to delete."""
        content = YAML().load(dataset_path("shop"))
        content["version"] = version
        content["source"]["columns"].update(columns)
        for key in without:
            content["source"].pop(key, None)
        YAML().dump(content, dataset_path("shop"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "datasets").mkdir()
    return Shop(tmp_path)
