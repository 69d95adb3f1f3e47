"""What `train` hands to `evaluate` beside the model: scores on rows, and how the fit went."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from classline.dataset.schema import Array
from classline.models.interface import Advice, Epoch
from classline.models.saved.decision import Decision
from classline.project.files import write_json, write_text
from classline.project.frozen import Frozen

NOTES = "training.json"
# The blocks of anchor rows, from which `refitting.py` transfers thresholds. They are not reported.
BEFORE_REFIT = "before_refit"
AFTER_REFIT = "after_refit"
ANCHOR_BLOCKS = (BEFORE_REFIT, AFTER_REFIT)


class Threshold(Frozen):
    """A threshold, with what it gave on the rows that it was chosen on."""

    value: float
    # A metric's name, or the setting that was asked for.
    chosen_for: str
    precision: float
    recall: float
    highest_precision: float
    target: float | None = None

    @property
    def misses_target(self) -> bool:
        return self.target is not None and not self.chosen_for.startswith("target")


class TrainingNotes(Frozen):
    not_applicable: str | None = None
    settings: dict[str, Any] = {}
    curve: list[Epoch] = []
    layers: list[dict[str, Any]] = []
    # Of an ensemble: by model, the largest first.
    weights: dict[str, float] = {}
    advice: Advice = Advice()
    decision: Decision = Decision()
    threshold: Threshold | None = None


@dataclass(frozen=True)
class Scored:
    """Rows with a model's answers. Each array has an entry for each row."""

    rows: Array
    targets: Array
    groups: Array
    folds: Array
    scores: Array
    predicted: Array
    # As `Decision.answers` gives them. Where they are not known, they are NaN and false.
    confidence: Array
    sure: Array
    # From the training data, as `centres.distances` gives them.
    distances: Array
    # (rows, classes): True for the classes that the fit which predicted the row had no training
    # rows of. Only validation and out-of-fold rows have any.
    is_unseen_class: Array

    @classmethod
    def of_answers(
        cls, rows: Array, targets: Array, groups: Array, scores: Array, predicted: Array
    ) -> "Scored":
        """Takes answers that come without folds and without a decision."""
        return cls(
            rows=rows,
            targets=targets,
            groups=groups,
            folds=np.zeros(len(rows), int),
            scores=scores,
            predicted=predicted,
            confidence=np.full(len(rows), np.nan),
            sure=np.zeros(len(rows), bool),
            distances=np.zeros(len(rows)),
            is_unseen_class=np.zeros(scores.shape, bool),
        )

    def __getitem__(self, positions: Array) -> "Scored":
        return Scored(*(values[positions] for values in vars(self).values()))

    def decided(self, scores: Array, decision: Decision) -> "Scored":
        """Returns the same rows, as the decision answers them from these scores."""
        answers = decision.answers(scores, self.distances)
        return replace(self, scores=scores, **answers._asdict())


def joined(pieces: list[Scored]) -> Scored:
    """Returns the first's rows, followed by the others'."""
    arrays = {}
    for name in vars(pieces[0]):
        arrays[name] = np.concatenate([getattr(piece, name) for piece in pieces])
    return Scored(**arrays)


def accuracies(blocks: dict[str, Scored]) -> dict[str, float]:
    return {
        f"{name}.accuracy": (scored.predicted == scored.targets).mean()
        for name, scored in blocks.items()
        if name not in ANCHOR_BLOCKS
    }


def write_training(notes: TrainingNotes, blocks: dict[str, Scored], folder: Path) -> None:
    write_json(folder / NOTES, notes)
    write_scored(blocks, folder)


def write_not_applicable(name: str, reason: str, model: Path, training: Path) -> str:
    """DVC wants a stage's outputs all the same. Returns the sentence to tell the user."""
    message = f"{name} is not applicable: {reason}."
    write_text(model / "not_applicable.txt", message + "\n")
    write_training(TrainingNotes(not_applicable=reason), {}, training)
    return message


def write_scored(blocks: dict[str, Scored], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, scored in blocks.items():
        np.savez(folder / f"{name}.npz", **vars(scored))


def read_scored(folder: Path) -> dict[str, Scored]:
    """Reads them by block: `train`, `validation`, `cv`, `test` or one of `ANCHOR_BLOCKS`."""
    blocks = {}
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            blocks[path.stem] = Scored(**arrays)
    return blocks
