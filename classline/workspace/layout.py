"""Where files live, relative to the folder that holds dvc.yaml."""

import os
from pathlib import Path

from classline.models.saved.names import ENSEMBLE, FINAL

PIPELINE = Path("dvc.yaml")
PARAMS = Path("params.yaml")
PINS = Path("requirements.lock")
PACKAGES = (Path("classline"), Path("stages"))
DATASETS = Path("datasets")
RECIPES = Path("recipes")
WRITE_LOCK = Path(".dvc/tmp/classline.lock")

INPUT = Path("data/input")
SETTINGS = Path("data/settings")
CODE = Path("data/code")
RAW = Path("data/raw")
SPLIT = Path("data/split")
FINGERPRINT = SPLIT / "fingerprint.json"
# The key and group of every labelled row, those that the split leaves out too.
KEYS = SPLIT / "keys.parquet"
SUBSAMPLE = Path("data/subsample.parquet")
ENCODED = Path("data/encoded")
AIM = ENCODED / "aim.json"
# The numbers of classes, and of training and validation rows.
SIZE = ENCODED / "size.json"
# Only in a split by time: the rows that the final model learns from.
FINAL_TARGETS = ENCODED / "final.parquet"
# The hashes of the rows that the models train on, and of those that the final model trains on.
ROW_HASHES = ENCODED / "row_hashes"
TRAINING_ROW_HASHES = ROW_HASHES / "training.npz"
FINAL_ROW_HASHES = ROW_HASHES / "final.npz"
FEATURES = Path("data/features")
TRAINING = Path("data/training")
BLEND = Path("data/blend")
EVALUATION = Path("data/evaluation")
RECORDS = Path("data/records")
MODELS = Path("models")
FINAL_MODEL = MODELS / FINAL
CHAMPIONS = Path("champions")
CHAMPION_SCORES = Path("data/champion")

REPORTS = Path("reports")
METRICS = REPORTS / "metrics.json"
DETAILS = REPORTS / "details.json"
SUMMARY = REPORTS / "summary.md"
PREDICTIONS = REPORTS / "predictions"
CURVES = REPORTS / "curves"
TEST_GROUPS = REPORTS / "test_groups.csv"
LABEL_ERRORS = REPORTS / "label_errors.csv"
TEST_KEYS = REPORTS / "test_keys.csv"
TEST_CONFIDENCE = REPORTS / "test_confidence.csv"
ENVIRONMENT = REPORTS / "environment.json"
PAGE = REPORTS / "index.html"
PAGE_WITHOUT_ROWS = REPORTS / "without_rows.html"


def training_folder(model: str) -> Path:
    """Returns the folder of a model's held-out scores.

    The ensemble reads all of data/training, so DVC wants its own scores elsewhere.
    """
    return BLEND if model == ENSEMBLE else TRAINING / model


def project_root() -> Path:
    """Returns the real project, also from the copy that a temporary experiment runs in."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()
