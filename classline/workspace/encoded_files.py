"""What the `encode` stage stores: the rows in use, and their classes."""

from dataclasses import replace

import pandas as pd

from classline.dataset.embeddings import with_embedding
from classline.dataset.examples import Examples
from classline.dataset.frozen_features import read_features
from classline.dataset.storage import read_examples
from classline.project.files import read_json, write_json
from classline.workspace import layout

TARGETS = layout.ENCODED / "targets.parquet"
CLASSES = layout.ENCODED / "classes.json"


def write_targets(targets: pd.DataFrame, classes: list[str]) -> None:
    write_json(CLASSES, classes)
    targets.to_parquet(TARGETS, index=False)


def read_targets() -> pd.DataFrame:
    """Reads the `row`, `part`, `key`, `group` and `target` of every row in use."""
    return pd.read_parquet(TARGETS)


def read_all_targets() -> pd.DataFrame:
    """Reads the rows that any model needs. A final model also learns from those left out."""
    return pd.read_parquet(layout.FINAL_TARGETS if layout.FINAL_TARGETS.exists() else TARGETS)


def read_classes() -> list[str]:
    """With two classes, the second is the positive one."""
    return read_json(CLASSES)


def examples_of(targets: pd.DataFrame) -> Examples:
    return read_examples(layout.RAW, targets)


def examples_for(targets: pd.DataFrame, embedded_columns: list[str]) -> Examples:
    """Adds the embeddings that the `features` stage has stored for these columns."""
    examples = examples_of(targets)
    inputs = examples.inputs
    for name in embedded_columns:
        inputs = with_embedding(inputs, name, read_features(layout.FEATURES, name, examples.rows))
    return replace(examples, inputs=inputs)
