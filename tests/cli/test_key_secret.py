"""The row keys in Git are hashed with a secret that only DVC stores."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd

from classline.config.source import Source
from classline.dataset.key_secret import get_secret_id, protect_keys, resolve_key_secret
from classline.reading.files.table_file import OpenFiles
from classline.reporting.comparison import compare
from classline.workspace.data_copy import copy_files
from classline.workspace.revisions import align_row_keys, read_result


def store_table(content, path, directory):
    path.write_text(content)
    source = Source(format="table", train=[str(path)])
    stored_source = copy_files(source, OpenFiles(), directory, None)
    assert (directory / stored_source.train[0]).read_text() == content
    return resolve_key_secret(directory)


def test_the_secret_follows_from_the_first_files_and_outlasts_them(tmp_path):
    path = tmp_path / "key_secret"
    first_secret = store_table("id\n1\n", path, tmp_path / "a")
    assert store_table("id\n1\n", path, tmp_path / "b") == first_secret
    assert store_table("id\n2\n", path, tmp_path / "c") != first_secret
    assert store_table("id\n2\n", path, tmp_path / "a") == first_secret


def test_a_dataset_of_an_earlier_release_keeps_its_secret_when_it_is_replaced(version_3, tmp_path):
    directory = shutil.copytree(version_3 / "trained/data/input/shop", tmp_path / "shop")
    secret = resolve_key_secret(directory)
    assert store_table("id\n1\n", tmp_path / "new.csv", directory) == secret


def test_protected_keys_are_distinct_and_match_only_under_one_secret():
    keys = np.arange(1000, dtype=np.uint64)
    protected = protect_keys(keys, "a")
    assert len(np.unique(protected)) == 1000
    assert protect_keys(keys[5:7], "a").tolist() == protected[5:7].tolist()
    assert not np.isin(protected, [*keys, *protect_keys(keys, "b")]).any()


def test_reports_of_an_earlier_release_are_matched_through_the_secret(
    version_3, tmp_path, monkeypatch
):
    base = read_result("base", version_3 / "trained")
    secret = resolve_key_secret(version_3 / "trained/data/input/shop")
    head = replace(
        base,
        details=base.details | {"key_secret_id": get_secret_id(secret), "test_rows_sha256": "new"},
        row_keys=pd.Series(protect_keys(base.row_keys.to_numpy(), secret), base.row_keys.index),
        source_files=["new"],
    )

    monkeypatch.chdir(tmp_path)
    without_secret = compare(*align_row_keys(base, head))
    assert "different secrets" in without_secret.markdown
    assert not without_secret.passes

    monkeypatch.chdir(version_3 / "trained")
    with_secret = compare(*align_row_keys(base, head))
    assert f"Shared test rows: {len(base.row_keys)}," in with_secret.markdown
    assert with_secret.passes
