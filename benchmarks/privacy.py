"""Test log loss of models that depend on stored categories and terms. No text encoder is used.

Usage: python benchmarks/privacy.py MODEL LABEL DIRECTORY ...

Each DIRECTORY holds train.csv.xz and test.csv.xz. To compare two versions, run this file with
PYTHONPATH set to a checkout of each.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss

from classline.config.assessment import TrainSettings
from classline.dataset.examples import Examples
from classline.dataset.labels import encode
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.models.interface import model_file
from classline.splitting.duplicates import find_duplicates
from classline.splitting.groups import keys_and_groups
from classline.training.fitting import TrainingData, train


def measure_log_loss(model_name: str, label: str, directory: Path) -> float:
    """Train five fold models in memory, and score their average on the test file."""
    addition = added(directory / "train.csv.xz", directory / "test.csv.xz", Choices(label=label))
    dataset = read_source(addition.source, Path())
    index = dataset.index
    is_test = index["official_test"].to_numpy()
    targets, classes = encode(index["label"], ~is_test, class_names={}, positive_class=None)
    keyed = keys_and_groups(index, find_duplicates(dataset.inputs, index, dataset.info))
    examples = Examples(
        rows=np.arange(len(index)),
        inputs=dataset.inputs,
        targets=targets,
        groups=keyed["group"].to_numpy(),
        keys=keyed["key"].to_numpy(),
    )
    training = examples[~is_test]
    data = TrainingData(training, np.zeros(len(training), bool), classes, dataset.info)
    settings = TrainSettings(seed=0, hold_out={"cv_folds": 5}, aim={})
    model = train(model_name, model_file(model_name).Settings(), settings, data).model
    test = examples[is_test]
    return float(log_loss(test.targets, model.scores(test.inputs), labels=range(len(classes))))


def main(model_name: str, label: str, *directories: str) -> None:
    for directory in map(Path, directories):
        loss = measure_log_loss(model_name, label, directory.resolve())
        print(f"{directory.name}, {model_name}: {loss:.4f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
