"""The ways that only a large table takes, made to apply to a small one."""

import numpy as np
import pandas as pd
import pytest

from classline.dataset import storage
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.features import numbers, tables
from classline.features.interface import Encoding
from classline.project import shelf
from classline.reading.cells import text_columns
from classline.reading.files import table_file
from classline.splitting.duplicates import find_duplicates
from tests import samples


def as_if_large(monkeypatch):
    monkeypatch.setattr(shelf, "BYTES_IN_MEMORY", 500)
    monkeypatch.setattr(text_columns, "CELLS_TOGETHER", 5)
    monkeypatch.setattr(text_columns, "MOST_VOCABULARIES", 3)
    monkeypatch.setattr(table_file, "CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(storage, "CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(numbers, "MOST_CELLS_COPIED", 0)
    monkeypatch.setattr(tables, "CELLS_AT_ONCE", 500)


def read_and_stored(path, folder):
    dataset = added(path, None, Choices()).dataset
    storage.write_dataset(dataset, folder)
    some_rows = storage.read_inputs(folder, np.arange(0, len(dataset.index), 3))
    copies = find_duplicates(dataset.inputs, dataset.index, dataset.info)
    return dataset.index.assign(copy=copies), some_rows


def test_reading_in_pieces_gives_the_same_rows_and_copies(tmp_path, monkeypatch):
    table = samples.customers().drop(columns="customer_id")
    table.loc[5, "churn"] = ""
    pd.concat([table, table[:90]]).to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    index, rows = read_and_stored(tmp_path / "t.csv", tmp_path / "whole")
    assert index["copy"].nunique() == len(table)

    as_if_large(monkeypatch)
    in_pieces = read_and_stored(tmp_path / "t.csv", tmp_path / "pieces")
    pd.testing.assert_frame_equal(in_pieces[0], index)
    pd.testing.assert_frame_equal(in_pieces[1], rows)


@pytest.mark.parametrize("scaling", ["curves", "ranks", "robust", "unit", "native"])
def test_encoding_column_by_column_gives_the_same_matrix(scaling, monkeypatch):
    table, targets = samples.loans(300)
    table["since"] = pd.date_range("2020-01-01", periods=len(table))
    groups = np.arange(len(table))
    arguments = Encoding(numbers=scaling), samples.schema_of(table), table, targets, 2, groups
    _, expected = tables.TableFeatures.fit(*arguments)

    as_if_large(monkeypatch)
    features, matrix = tables.TableFeatures.fit(*arguments)
    assert matrix.dtype == np.float32
    np.testing.assert_allclose(matrix, expected, atol=1e-6)
    np.testing.assert_allclose(features.transform(table), expected, atol=1e-6)
