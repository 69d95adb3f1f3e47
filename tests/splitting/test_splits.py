import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classline.config.preparation import SubsampleSettings
from classline.dataset import storage as dataset
from classline.dataset.images import image_table
from classline.dataset.labels import encode
from classline.dataset.schema import IMAGES, InputSchema
from classline.project.errors import UserError
from classline.splitting.stratify import draw
from classline.splitting.subsample import subsample
from tests.splitting.rows import index_of, split_rows


@given(st.lists(st.integers(10, 200), min_size=2, max_size=12), st.integers(0, 99))
def test_every_class_keeps_its_share_and_the_size_is_as_asked(counts, seed):
    index = index_of(counts)
    is_test = split_rows(index, seed=seed)["part"] == "test"
    assert is_test.sum() == round(0.2 * len(index))
    by_class = is_test.groupby(index["label"]).agg(["sum", "size"])
    assert (by_class["sum"] - 0.2 * by_class["size"]).abs().max() < 1


def test_a_class_of_one_row_is_trained_on():
    index = index_of([50, 1, 2])
    trained = index["label"][split_rows(index, test=0.6)["part"] == "train"]
    assert set(trained) == {"0", "1", "2"}


def test_an_official_test_set_is_kept_and_a_share_of_zero_drops_a_split():
    index = index_of([50, 50], official_test=np.arange(100) >= 70)
    assert split_rows(index).query("part == 'test'")["row"].tolist() == list(range(70, 100))
    assert split_rows(index, test=0, validation=0)["part"].tolist() == ["train"] * 70


@given(st.integers(0, 99))
def test_a_group_stays_on_one_side(seed):
    patients = np.random.default_rng(seed).integers(0, 60, 600).astype(str)
    rows = split_rows(index_of([400, 200], group=patients), seed=seed)
    assert rows.groupby(patients)["part"].nunique().max() == 1
    assert (rows["part"] == "test").sum() == pytest.approx(120, abs=12)


@given(st.integers(0, 999))
def test_groups_are_drawn_as_if_one_at_a_time_in_order_of_rank(seed):
    random = np.random.default_rng(seed)
    labels, groups = np.arange(120) % 3, random.integers(0, 50, 120)
    wanted = random.integers(0, 39, 3)
    needed, taken = wanted, []
    for must_fit in (True, False):
        for group in np.setdiff1d(groups, taken):
            after = needed - np.bincount(labels[groups == group], minlength=3)
            helps = after.min() >= 0 if must_fit else abs(after).sum() < abs(needed).sum()
            if helps and (wanted - after < 40).all():
                needed, taken = after, [*taken, group]
    assert draw(labels, groups, wanted).tolist() == np.isin(groups, taken).tolist()


def test_too_few_groups_are_refused():
    with pytest.raises(UserError, match="100 rows in 1 independent groups"):
        split_rows(index_of([50, 50], group="one"))


def test_a_subsample_is_stratified_and_in_file_order():
    index = index_of([1000, 500, 5])
    rows = split_rows(index)

    def counts(part, **settings):
        kept = subsample(rows, index["label"], SubsampleSettings(**settings), 0)
        assert kept["row"].is_monotonic_increasing
        return index["label"][kept["row"][kept["part"] == part]].value_counts().tolist()

    assert counts("train", fraction=0.1) == [72, 36, 1]
    assert counts("test", fraction=0.1) == [200, 100, 1]
    assert counts("train", train_per_class=20) == [20, 20, 4]
    assert counts("test", test_per_class=7) == [7, 7, 1]


def encoded(labels, positive=None, names=None):
    targets, classes = encode(pd.Series(labels), np.ones(len(labels), bool), names or {}, positive)
    return targets.tolist(), classes


def test_labels_with_gaps_become_consecutive_named_classes():
    names = {"2": "C", "9": "J", "10": "K", "8": "I"}
    assert encoded(["10", "2", "8"], names=names) == ([2, 0, 1], ["C", "I", "K"])


def test_of_two_classes_the_rarer_is_positive():
    assert encoded(["a", "b", "b"]) == ([1, 0, 0], ["b", "a"])


@pytest.mark.parametrize(("written", "name"), [("true", "TRUE"), ("7", "07"), ("cat", "cat")])
def test_one_class_against_the_rest(written, name):
    targets, classes = encoded([name, "x", "y"], written)
    assert (targets, classes) == ([1, 0, 0], [f"not {name}", name])


def test_an_unknown_class_gets_a_suggestion():
    with pytest.raises(UserError, match=r"encode\.positive_class is 'kat'.*did you mean 'cat'"):
        encoded(["cat", "dog", "eel"], "kat")


def test_stored_images_come_back_across_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "IMAGE_BYTES_PER_ROW_GROUP", 500)
    images = np.random.default_rng(0).integers(0, 256, (50, 4, 5, 3), np.uint8)
    about = dataset.DatasetInfo(input_schema=InputSchema(image_shape=(4, 5, 3)))
    dataset.write_dataset(dataset.Dataset(image_table(images), index_of([25, 25]), about), tmp_path)
    rows = np.array([0, 7, 8, 9, 33, 49])
    assert np.array_equal(dataset.read_inputs(tmp_path, rows)[IMAGES].array.pixels, images[rows])
