"""Small datasets, made up or from scikit-learn."""

import gzip
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

from classline import load_classifier
from classline.config.assessment import TrainSettings
from classline.config.columns import Column
from classline.dataset.examples import Examples
from classline.dataset.images import Images, image_table
from classline.dataset.info import DatasetInfo
from classline.dataset.labels import encode
from classline.dataset.schema import InputSchema
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.models.interface import model_file
from classline.models.saved.decision import Decision
from classline.models.saved.row_hashes import get_row_hash_directory
from classline.monitoring.profile import PROFILE
from classline.project.files import write_json
from classline.reading.cells.text_columns import text_column
from classline.reading.cells.values import values
from classline.splitting.groups import keys_and_groups
from classline.splitting.learned import Learned, Rows
from classline.splitting.learned_file import write_learned
from classline.training.answering import score
from classline.training.fitting import TrainingData, train
from classline.training.profiling import training_profile, with_answers


def digits(count=600):
    bunch = load_digits()
    return (bunch.images[:count, :, :, None] * 15).astype(np.uint8), bunch.target[:count]


def parse(cells, column):
    """The values of a Series of text, and the cells that cannot be read."""
    found, unread = values(text_column(cells), column)
    return pd.Series(found, cells.index), cells[unread]


def idx_bytes(array):
    header = struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape)
    return gzip.compress(header + array.astype(np.uint8).tobytes(), mtime=0)


def write_image_folders(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(folder / str(label) / f"{number:04}.png")
    return folder


def customers(rows=400, churn=0.4, seed=0):
    """As a spreadsheet would hold them. High spend and the basic plan mean churn."""
    random = np.random.default_rng(seed)
    spend = random.uniform(10, 2000, rows).round(2)
    plan = random.choice(["basic", "plus", "prémium"], rows)
    risk = spend / 600 + (plan == "basic") + random.normal(0, 0.3, rows)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D")
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(rows)],
            "spend": spend,
            "visits": random.integers(0, 40, rows).astype(str),
            "plan": plan,
            "member": random.choice(["yes", "no"], rows),
            "joined": days.strftime("%Y-%m-%d"),
            "churn": np.where(risk > np.quantile(risk, 1 - churn), "left", "stayed"),
        }
    )
    table.loc[::13, "visits"] = ""
    table.loc[::17, "plan"] = ""
    return table


def as_table(inputs):
    """An array of images becomes a table of one column."""
    return inputs if isinstance(inputs, pd.DataFrame) else image_table(inputs)


def examples(inputs, targets, groups=None):
    rows = np.arange(len(targets))
    return Examples(
        rows,
        as_table(inputs),
        np.asarray(targets),
        rows if groups is None else groups,
        rows.astype(np.uint64),
    )


def schema_of(inputs):
    table = as_table(inputs)
    columns = {name: Column(type=_kind(table[name])) for name in table}
    images = [table[name].array for name in table if columns[name].type == "image"]
    return InputSchema(columns=columns, image_shape=images[0].pixels.shape[1:] if images else None)


def training_data(inputs, targets, validation_every=5):
    schema = schema_of(inputs)
    rows = np.random.default_rng(0).permutation(len(targets))
    held = rows % validation_every == 0 if validation_every else rows < 0
    classes = [f"class {number}" for number in range(max(targets) + 1)]
    return TrainingData(
        examples(inputs, targets), held, classes, DatasetInfo(name="sample", input_schema=schema)
    )


def _kind(column):
    if isinstance(column.array, Images):
        return "image"
    if column.dtype.kind in "fM":
        return "number" if column.dtype.kind == "f" else "date"
    return "text" if column.str.contains(" ").mean() > 0.5 else "category"


def fitted(name, data, hold_out=None, seed=0, aim=None, **settings):
    """Without folds, unless `hold_out` asks for them."""
    shared = TrainSettings(seed=seed, hold_out={"cv_folds": 0} | (hold_out or {}), aim=aim or {})
    return train(name, model_file(name).Settings(**settings), shared, data)


def saved(name, data, folder, hold_out=None, row_hashes=None, **settings):
    """As `train` saves it, with a profile."""
    trained = fitted(name, data, hold_out, **settings)
    profile = training_profile(data, pd.Series(np.take(data.classes, data.examples.targets)))
    write_json(folder / PROFILE, with_answers(profile, trained.scored))
    model = trained.model.link_row_hashes(row_hashes) if row_hashes else trained.model
    model.save(folder)
    return load_classifier(folder)


def loans(rows, seed=0):
    """Debt makes a loan bad, and so does renting. Income, age and branch say nothing."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.lognormal(10, 0.5, rows).round(),
            "debt": random.uniform(0, 10_000, rows).round(-2),
            "age": random.integers(18, 80, rows).astype(float),
            "home": random.choice(["own", "rent", "family"], rows, p=[0.5, 0.3, 0.2]),
            "branch": [f"B{n}" for n in random.zipf(1.8, rows)],
        }
    )
    table.loc[random.random(rows) < 0.05, "age"] = np.nan
    risk = table["debt"] / 1500 + 2 * (table["home"] == "rent") + random.normal(0, 0.5, rows)
    return table, (risk > 4.5).to_numpy(int)


def messages(rows=300, seed=0):
    """Support messages, whose topic shows in one word among others that say nothing."""
    random = np.random.default_rng(seed)
    topics = [
        ["refund", "invoice", "charged"],
        ["password", "login", "locked"],
        ["parcel", "courier", "delivery"],
    ]
    filler = [
        "hello",
        "please",
        "my",
        "the",
        "is",
        "was",
        "today",
        "again",
        "help",
        "with",
        "thanks",
        "urgent",
    ]
    targets = random.integers(3, size=rows)
    texts = [
        " ".join(random.permutation([random.choice(topics[t]), *random.choice(filler, 6)]))
        for t in targets
    ]
    return pd.DataFrame({"message": texts}), targets


def customer_data(rows=400, churn=0.4, seed=0, **options):
    table = customers(rows, churn, seed)
    inputs = table[["spend", "plan"]].assign(visits=pd.to_numeric(table["visits"]))
    return training_data(inputs, (table["churn"] == "left").to_numpy(int), **options)


def scored(targets, skill, classes=2, seed=0, groups=None):
    """Scores of a model that adds `skill` to the right class's noisy logit."""
    logits = np.random.default_rng(seed).normal(size=(len(targets), classes))
    logits[np.arange(len(targets)), targets] += skill
    return score(examples(pd.DataFrame(logits), targets, groups), logits, Decision())


def sentences(rows, words=12, seed=0):
    """Of made-up words, some far commoner than others. No two are alike."""
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (5000, 6))
    vocabulary = np.array(["".join(word) for word in letters])
    weights = 1 / np.arange(5, 5005)
    chosen = random.choice(vocabulary, (rows, words), p=weights / weights.sum())
    return pd.Series([" ".join(row) for row in chosen])


def trained_on_file(path, folder, name="logistic", columns=None, **choices):
    """Reads a file as `add` does, and trains on all its rows. Returns the model and the dataset.

    `columns` are put into the dataset's file, as a user would.
    """
    source = added(path, None, Choices(**choices)).source
    source = source.model_copy(update={"columns": source.columns | (columns or {})})
    dataset = read_source(source, Path())
    labels = dataset.index["label"]
    targets, classes = encode(labels, np.ones(len(labels), bool), {}, None)
    data = replace(training_data(dataset.inputs, targets), info=dataset.info, classes=classes)
    rows = Rows.of(dataset.index, keys_and_groups(dataset.index, None))
    rows = replace(rows, targets=targets, inputs=dataset.inputs)
    row_hashes = get_row_hash_directory(folder) / "training.npz"
    write_learned(Learned.of(rows, dataset.info), row_hashes)
    return saved(name, data, folder, row_hashes=row_hashes), dataset


def write_products(folder):
    """Writes train.csv and new.csv, which list photos. A label needs the photo and the price."""
    random = np.random.default_rng(0)
    images, digit = digits(1797)
    images = images[digit < 2]
    price = random.choice([20, 80], len(images)) + random.uniform(0, 15, len(images)).round(2)
    table = pd.DataFrame(
        {
            "sku": [f"P{number:05}" for number in range(len(images))],
            "photo": [f"photos/{number}.png" for number in range(len(images))],
            "price": price,
            "description": sentences(len(images), words=6),
            "label": np.where((digit[digit < 2] == 1) & (price < 50), "sold", "unsold"),
        }
    )
    (folder / "photos").mkdir(parents=True)
    for name, image in zip(table["photo"], images, strict=True):
        Image.fromarray(image[..., 0]).save(folder / name)
    table[:280].to_csv(folder / "train.csv", index=False)
    table[280:].to_csv(folder / "new.csv", index=False)
    return folder
