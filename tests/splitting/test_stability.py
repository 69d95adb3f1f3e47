"""Test rows stay test rows, from the user's file on."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from classline.config.columns import Column
from classline.config.preparation import SubsampleSettings
from classline.config.source import Source
from classline.dataset.keys import ranks, row_keys
from classline.dataset.schema import IMAGES
from classline.ingest.formats import folders, table
from classline.splitting.subsample import subsample
from tests.splitting.rows import index_for, index_of, split_inputs, split_rows

pytestmark = pytest.mark.slow

KINDS = ["id", "values", "few categories", "groups", "copies", "copies with ids"]


def shop(kind, rows, seed):
    """A table whose index tells the test, but not Classline, which row is which."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "region": random.choice(list("NESW"), rows),
            "label": random.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1]),
        }
    )
    if kind != "few categories":
        data["spend"] = random.uniform(0, 9000, rows).round(2)
    if kind.startswith("copies"):
        data = data.iloc[random.integers(0, rows // 2, rows)].reset_index(drop=True)
    if "id" in kind:
        data["id"] = [f"C{number}" for number in range(rows)]
    if kind == "groups":
        data["customer"] = [f"C{number}" for number in random.integers(0, rows // 3, rows)]
    return data


def parts(data, folder, sep=",", decimal=".", **saving):
    data.to_csv(folder / "shop.csv", index=False, sep=sep, decimal=decimal, **saving)
    number, category = Column(type="number", decimal=decimal), Column(type="category")
    known = {"id": Column(type="id"), "customer": Column(type="id"), "spend": number, "new": number}
    columns = {name: known.get(name, category) for name in data if name != "label"}
    source = Source(
        format="table",
        train=["shop.csv"],
        label="label",
        group="customer" if "customer" in data else None,
        key=["id"] if "id" in data else [name for name in columns if name != "new"],
        columns=columns,
    )
    dataset = table.read(source, folder)
    return split_inputs(dataset.inputs, dataset.index)["part"].set_axis(data.index).sort_index()


def share_kept(before, after):
    return (after[before.index[before == "test"]] == "test").mean()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(seed=st.integers(0, 999))
def test_another_order_a_new_column_and_another_format_move_no_row(kind, seed, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("shop"), shop(kind, 300, seed)
    before = parts(data, folder)
    changed = data.assign(new=np.arange(300) / 4 if "ids" not in kind else data.get("spend"))
    changed = changed.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    after = parts(changed, folder, sep=";", decimal=",", float_format="%.4f")
    # Rows that are the same in every cell can only be counted.
    assert data.assign(part=after).value_counts().to_dict() == (
        data.assign(part=before).value_counts().to_dict()
    )


@pytest.mark.parametrize("kind", KINDS)
def test_more_rows_or_corrected_labels_keep_the_test_rows(kind, tmp_path):
    grown, corrected = [], []
    for seed in range(6):
        data = shop(kind, 1200, seed)
        before, after = parts(data[:1000], tmp_path), parts(data, tmp_path)
        grown.append(share_kept(before, after))
        shares = (after == "test").groupby(data["label"]).mean()
        assert shares.tolist() == pytest.approx([0.2] * 3, abs=0.015)

        # Each row is known by its inputs here, as a model knows it.
        fixed = data[:1000].assign(label=data["label"].mask(data.index % 200 == 0, "b"))
        inputs = data[:1000].drop(columns="label")
        was, now = (
            inputs[side == "test"].value_counts() for side in (before, parts(fixed, tmp_path))
        )
        corrected.append(np.minimum(*was.align(now, fill_value=0)).sum() / was.sum())
    assert np.mean(grown) >= 0.95
    assert np.mean(corrected) >= 0.95


def test_an_image_folder_keeps_its_test_photos(tmp_path):
    random = np.random.default_rng(0)

    def add(numbers):
        for number in numbers:
            path = tmp_path / "photos" / "ab"[number % 2] / f"{random.integers(10**9)}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(random.integers(0, 256, (8, 8), np.uint8)).save(path)

    def sides():
        dataset = folders.read(Source(format="folders", train=["photos"]), tmp_path)
        content = [image.tobytes() for image in dataset.inputs[IMAGES].array.pixels]
        return [
            split_inputs(dataset.inputs, dataset.index, seed=seed)["part"].set_axis(content)
            for seed in range(8)
        ]

    add(range(400))
    before = sides()
    for path in sorted(tmp_path.glob("photos/a/*")):
        path.rename(path.with_stem(path.stem[::-1]))
    assert set(map(share_kept, before, sides())) == {1}
    for path in sorted(tmp_path.glob("photos/a/*"))[:3]:
        shutil.move(path, tmp_path / "photos/b")
    add(range(80))
    assert np.mean(list(map(share_kept, before, sides()))) >= 0.95


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc")), min_size=2, max_size=40))
def test_twins_have_different_keys_that_keep_their_labels_in_any_order(cells):
    def keyed(cells):
        values, labels = zip(*cells, strict=True)
        return dict(
            zip(row_keys(index_for(pd.DataFrame({"x": values}), labels)), cells, strict=True)
        )

    assert len(keyed(cells)) == len(cells)
    assert keyed(cells) == keyed(cells[::-1])
    assert keyed(cells).items() < keyed([*cells, cells[0]]).items()


def test_each_seed_gives_another_order():
    keys = np.arange(2000, dtype=np.uint64)
    orders = [keys, *(ranks(keys, seed) for seed in (0, 1, 2**32 - 1))]
    assert (abs(np.corrcoef(np.array(orders, float)) - np.eye(4)) < 0.1).all()


def test_a_subsample_keeps_its_rows_too():
    index = index_of([3000, 3000])

    def sample(index):
        kept = subsample(split_rows(index), index["label"], SubsampleSettings(fraction=0.1), 0)
        return kept["key"][kept["part"] == "train"]

    assert sample(index[:5000]).isin(sample(index)).mean() >= 0.95
