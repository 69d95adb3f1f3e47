"""Users' kinds of data, through `classline add` and `dvc repro`.

Usage: python -m benchmarks.own_data CASE, which is the name of a function below
"""

import struct
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.alternatives import built_in, pixels
from benchmarks.harness import measure, repro, say, scratch_project
from classline.models.neural.batches import shifted


def _add_and_run(
    project: Path, title: str, path: Path, settings: dict[str, object], *options: str | Path
) -> None:
    added = measure("classline", "add", path, *options, cwd=project)
    run = repro(project, settings)
    gigabytes = max(added.gigabytes, run.gigabytes)
    say(
        title,
        add_seconds=added.seconds,
        seconds=run.seconds,
        gigabytes=gigabytes,
        fits=run.fits,
        **run.accuracies,
    )


def _as_folders(dataset: str, rows: range, folder: Path) -> Path:
    source = built_in(dataset)
    images = pixels(source)
    for row in rows:
        (path := folder / source.index["label"][row]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[row].squeeze()).save(path / f"{row}.png")
    return folder


def photos() -> None:
    """The first 10,000 MNIST images as PNG files."""
    with scratch_project() as project:
        _add_and_run(
            project, "photos", _as_folders("mnist", range(10_000), project.parent / "pngs"), {}
        )


def made_up_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 8)).round(3)).add_prefix("x")
    table["plan"] = random.choice(["basic", "plus", "gold"], rows)
    risk = table["x0"] * table["x1"] + table["x2"] + (table["plan"] == "gold")
    return table.assign(label=np.where(risk + random.normal(0, 0.3, rows) > 0.5, "yes", "no"))


def wide_table() -> None:
    """200,000 rows with quoted line breaks and a column of 50,000 values."""
    table, rows = made_up_table(200_000), pd.RangeIndex(200_000)
    table["shop"] = "shop-" + (rows % 50_000).astype(str)
    table["note"] = 'Called about order "' + rows.astype(str) + '",\nand will call again next week.'
    with scratch_project() as project:
        table.to_csv(path := project.parent / "orders.csv", index=False)
        _add_and_run(project, "wide table", path, {})


def long_table() -> None:
    with scratch_project() as project:
        made_up_table(1_000_000).to_csv(path := project.parent / "long.csv", index=False)
        _add_and_run(project, "a million rows", path, {})


def fraud_table() -> None:
    """590,000 rows of an id, a rare label, and 392 categories, amounts and counts with gaps."""
    random = np.random.default_rng(1)
    with scratch_project() as project:
        path = project.parent / "fraud.csv"
        for start in range(0, 590_000, 59_000):
            table = _transactions(range(start, start + 59_000), random)
            table.to_csv(path, index=False, header=not start, mode="a", float_format="%.10g")
        _add_and_run(project, "fraud table", path, {})


def _transactions(ids: range, random: np.random.Generator) -> pd.DataFrame:
    rows = len(ids)
    causes = random.normal(size=(12, rows))
    risk = causes[0] * causes[1] + causes[2] + 0.7 * causes[3] + random.normal(size=rows)
    columns = {"transaction_id": ids, "label": (risk > 3.3).astype(int)}
    for number in range(14):
        count = (2, 3, 5, 60, 300, 1500, 4)[number % 7]
        levels = np.abs(causes[number % 12] + random.normal(size=rows)) * count / 3
        values = pd.Series(levels.astype(int).clip(max=count - 1)).map("v{}".format)
        columns[f"M{number}"] = values.mask(random.random(rows) < 0.2)
    gaps = random.random((10, rows)) < np.linspace(0.001, 0.8, 10)[:, None]
    for number in range(378):
        is_telling = number < 24
        noise = 0.7 * random.normal(size=rows)
        size = np.exp(causes[number % 12] * (1 if is_telling else 0.3) + noise)
        amounts = (50 * size).round(4) if is_telling or number % 4 == 0 else np.floor(size)
        columns[f"V{number}"] = np.where(gaps[number % 10], np.nan, amounts)
    return pd.DataFrame(columns)


def long_text() -> None:
    """200,000 rows with a review of 50 words, a few of which tell the label."""
    table, random = made_up_table(200_000), np.random.default_rng(0)
    words = np.array(
        ["".join(random.choice(list("etaoinshrdlu"), 3 + n % 6)) for n in range(30_000)]
    )
    drawn = np.minimum(
        random.zipf(1.2, (len(table), 50)), random.integers(30_000, size=(len(table), 50))
    )
    is_yes = table[["label"]].to_numpy() == "yes"
    drawn[:, :2] = 100 + random.integers(30, size=(len(table), 2)) + 10 * is_yes
    table["review"] = list(map(" ".join, words[drawn]))
    with scratch_project() as project:
        table.to_csv(path := project.parent / "reviews.csv", index=False)
        _add_and_run(project, "200,000 rows with text", path, {})


def many_images() -> None:
    """MNIST's 60,000 training images, and then ten copies of each, shifted in ten ways."""
    mnist = built_in("mnist")
    images, labels = pixels(mnist)[:60_000], mnist.index["label"][:60_000].to_numpy(int)
    offsets = [(0, 0), *((down, right) for down in (-2, 0, 2) for right in (-3, -1, 2))]
    for copies in (1, 10):
        moved = [
            shifted(images, *(np.full(60_000, n) for n in offset)) for offset in offsets[:copies]
        ]
        arrays = {
            "images-idx3": np.concatenate(moved)[..., 0],
            "labels-idx1": np.tile(labels, copies),
        }
        with scratch_project() as project:
            (folder := project.parent / "many").mkdir()
            for name, array in arrays.items():
                header = struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape)
                (folder / f"train-{name}-ubyte").write_bytes(
                    header + array.astype(np.uint8).tobytes()
                )
            # Fewer trees and one epoch keep this short; both sizes get the same.
            lighter = {"epochs": 1, "random_forest.n_estimators": 10}
            _add_and_run(project, f"{copies * 60_000:,} images", folder, lighter)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
