"""AutoGluon on one table. It runs in an environment of its own, so it imports no Classline.

Usage: python benchmarks/autogluon_peer.py FOLDER LABEL CPU_SECONDS
"""

import json
import sys
import tempfile
import time

# AutoGluon reads its limit off this clock. In CPU time, a busy machine cannot cut it short.
STARTED = time.time()
time.time = lambda: STARTED + time.process_time()

import catboost  # noqa: E402, F401  so that no import is timed
import fastai.tabular.all  # noqa: E402, F401
import lightgbm  # noqa: E402, F401
import pandas as pd  # noqa: E402
import pytabkit  # noqa: E402, F401
from autogluon.tabular import TabularPredictor  # noqa: E402
from sklearn.metrics import log_loss  # noqa: E402

# The first to be fitted come first. At their full sizes, TabM and RealMLP would not finish a fold.
MODELS = {
    "GBM": {},
    "XT": {"n_estimators": 150},
    "CAT": {},
    "TABM": {
        "tabm_k": 8,
        "d_block": 128,
        "n_blocks": 2,
        "d_embedding": 4,
        "lr": 0.01,
        "patience": 4,
    },
    "FASTAI": {},
    "REALMLP": {"n_epochs": 32, "n_ens": 1, "hidden_sizes": [128, 128]},
    "NN_TORCH": {},
}
# Of the time that is left, so that one model cannot starve the others.
MOST_TIME_OF_MODEL = 0.4


def main(folder: str, label: str, limit: str) -> None:
    train, test = (pd.read_csv(f"{folder}/{part}.csv.xz") for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        predictor = TabularPredictor(
            label,
            eval_metric="log_loss",
            path=scratch,
            verbosity=0,
            learner_kwargs={"label_count_threshold": 1},
        ).fit(
            train,
            presets="best",
            hyperparameters={
                name: own | {"ag_args": {"priority": -place}}
                for place, (name, own) in enumerate(MODELS.items())
            },
            num_bag_folds=5,
            num_stack_levels=0,
            dynamic_stacking=False,
            ag_args_ensemble={
                "fold_fitting_strategy": "sequential_local",
                "ag_args_fit": {"max_time_limit_ratio": MOST_TIME_OF_MODEL},
            },
            time_limit=int(limit),
            num_cpus=1,
        )
        seconds = time.process_time() - started
        given = predictor.predict_proba(test)
        fitted = predictor.model_names(level=1)
    given = given.sort_index(axis=1)
    figures = {
        "log_loss": log_loss(test[label], given, labels=list(given)),
        "error": (given.idxmax(axis=1) != test[label]).mean(),
        "cpu_seconds": seconds,
        "models": " ".join(fitted),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
