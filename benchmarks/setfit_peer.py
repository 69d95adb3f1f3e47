"""SetFit on one set of texts. It runs in an environment of its own, so it imports no Classline.

Usage: python benchmarks/setfit_peer.py TRAIN TEST MODEL
"""

import json
import sys
import tempfile
import time

import pandas as pd
import torch
from setfit import SetFitModel, Trainer, TrainingArguments

from datasets import Dataset

# For each text, as in SetFit's paper. Its default of all pairs grows with the square of the texts.
PAIRS = 20


def main(train_file: str, test_file: str, name: str) -> None:
    torch.set_num_threads(1)
    train = pd.read_csv(train_file)
    test = pd.read_csv(test_file)
    model = SetFitModel.from_pretrained(name)
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(
            output_dir=scratch, num_iterations=PAIRS, save_strategy="no", report_to="none"
        )
        started = time.process_time()
        Trainer(model=model, args=settings, train_dataset=Dataset.from_pandas(train)).train()
        predicted = model.predict(test["text"].tolist())
        seconds = time.process_time() - started
    accuracy = (test["label"] == list(predicted)).mean()
    print(json.dumps({"accuracy": accuracy, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
