"""What the scores say about the models, in plain words and with a setting to try."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from classline.evaluation.leaderboard import BLOCK_NAMES, Leaderboard
from classline.evaluation.result import Result
from classline.training.deciding import FEWEST_ROWS

# A model that scores less on the rows that it learned from has not fitted them.
LOW_TRAINING_F1 = 0.8
ROC_AREA_OF_GUESSING = 0.5
# On few rows even a good ROC area has an interval that holds 0.5, so one this high passes.
PROMISING_AREA = 0.8
# Any model does a little better on the rows that it learned from. This much is overfitting.
WIDE_GAP = 0.1
# A smaller difference in accuracy is not worth acting on, even if it is real.
CLEAR_GAP = 0.03
# A validation loss wobbles, so a rise must exceed this factor, and this amount for a loss near 0.
LOSS_RISE_FACTOR = 1.15
LOSS_RISE_AMOUNT = 0.01
# The loss must stay up through the last of this many parts of the training.
TRAINING_PARTS = 10
# If one class has this share of the rows, a useless model has an accuracy that looks good.
DOMINANT_SHARE = 0.75
# With fewer photos a pretrained network is worth suggesting, unless there is little left to gain.
FEW_PHOTOS = 5000
NEARLY_PERFECT_ACCURACY = 0.98
COLOUR_CHANNELS = 3


@dataclass(frozen=True)
class Finding:
    title: str
    evidence: str
    advice: str
    # What follows `dvc exp run -S`.
    setting: str | None = None
    # Words from the user's rows, which only the full report may show.
    quote: str | None = None
    # True if the finding invalidates the test scores, so that `promote` requires `--force`.
    blocks_promotion: bool = False

    @property
    def text(self) -> str:
        return f"{self.title}. {self.evidence}"


def model_findings(
    board: Leaderboard, by_time: bool = False, class_count: int = 2
) -> list[Finding]:
    """Return the findings about a run's models. The held-out rows have `class_count` classes."""
    if board.held_out is None:
        return [*_one_class(board), _nothing_to_compare_on(board)]
    findings = [
        *_one_class(board),
        _imbalance(board),
        _far_from_test(board, board.held_out, by_time),
        _worst_fitting_problem(board, class_count),
    ]
    return [finding for finding in findings if finding is not None]


def get_diagnosed_model(board: Leaderboard) -> Result:
    """Return the one model whose fit is checked: the best, or an ensemble's heaviest component."""
    name = next(iter(board.best.training.weights), board.best.name)
    return next(result for result in board.ranked if result.name == name)


def list_fit_checks(board: Leaderboard) -> list[str]:
    """Return the fitting problems that `model_findings` can report for the diagnosed model."""
    model = get_diagnosed_model(board)
    checks = []
    if _can_report_underfitting(board, model):
        checks.append("underfitting")
    if not model.training.advice.memorises:
        checks.append("overfitting")
    return checks


def _worst_fitting_problem(board: Leaderboard, class_count: int) -> Finding | None:
    model = get_diagnosed_model(board)
    return (
        _no_better_than_baseline(board, board.best, class_count)
        or _overfitting_late(model)
        or _overfitting(board, model)
        or _underfitting(board, model)
    )


def _one_class(board: Leaderboard) -> Iterator[Finding]:
    for block in board.baseline.independent_rows:
        matters = board.held_out is None or block in ("test", board.held_out)
        if matters and block not in board.baseline.estimates:
            yield Finding(
                f"The {BLOCK_NAMES[block]} rows are all of one class",
                "Always answering that class would be perfect on them, so they give no score.",
                "Add rows of the other classes. With a split by time, they must be recent ones.",
            )


def _nothing_to_compare_on(board: Leaderboard) -> Finding:
    counts = [rows for block, rows in board.baseline.independent_rows.items() if block != "test"]
    consequence = "The first model in `models` counts as the best, and its fit is not checked."
    if not counts:
        return Finding(
            "Nothing was held out to compare the models on",
            f"There are no validation rows and no folds. {consequence}",
            "Hold some rows out.",
            "split.validation=0.1",
        )
    return Finding(
        "Too few rows are held out to compare the models on",
        f"A comparison needs {FEWEST_ROWS} independent rows, of two classes or more. Rows held "
        f"out: {max(counts):,}. {consequence}",
        "Add rows.",
    )


def few_photos(board: Leaderboard, channels: int, training_rows: int) -> Iterator[Finding]:
    """Suggests a pretrained network for a small set of colour images."""
    accuracy = board.held(board.best, "accuracy")
    if accuracy is not None and accuracy.value > NEARLY_PERFECT_ACCURACY:
        return
    if channels == COLOUR_CHANNELS and training_rows < FEW_PHOTOS:
        yield Finding(
            "There are few photos to learn from scratch",
            f"The models start from nothing, on {training_rows:,} colour images.",
            "A pretrained network needs far fewer. It is downloaded once, and takes 88 MB.",
            "cnn.architecture=pretrained",
        )


def _no_better_than_baseline(
    board: Leaderboard, result: Result, class_count: int
) -> Finding | None:
    area = board.held(result, "roc_auc")
    f1 = board.held(result, "f1_macro")
    baseline_f1 = board.held(board.baseline, "f1_macro")
    if area is None or f1 is None or baseline_f1 is None:
        return None
    ranks_well = area.low > ROC_AREA_OF_GUESSING or area.value > PROMISING_AREA
    # A class with one row is absent from its fold's training rows, so it lowers the ROC AUC of any
    # model. No classifier that ignores its inputs has an expected `f1_macro` above 1 / class_count.
    predicts_well = f1.low > 1 / class_count + CLEAR_GAP
    if (ranks_well or predicts_well) and f1.value > baseline_f1.value:
        return None
    evidence = (
        f"On held-out rows its ROC area is {area.value:.3f} ({area.low:.3f} to {area.high:.3f}), "
        f"where guessing gives {ROC_AREA_OF_GUESSING}. Its f1_macro is {f1.value:.3f}, and the "
        f"best constant answer gives {baseline_f1.value:.3f}."
    )
    return Finding(
        f"{result.name} is no better than the baseline",
        evidence,
        "Check that the inputs can tell the labels apart.",
        _setting(result, result.training.advice.underfitting) if _fits_badly(result) else None,
    )


def _overfitting_late(result: Result) -> Finding | None:
    """Finds a network whose validation scores got worse while its training loss still fell."""
    kept_epochs = result.training.settings.get("epochs", 0)
    curve = result.training.curve[:kept_epochs]
    losses = [epoch["val_loss"] for epoch in curve if "val_loss" in epoch]
    if not losses:
        return None
    lowest = int(np.argmin(losses))
    best = curve[lowest]
    last = curve[-1]

    late_epochs = max(len(losses) // TRAINING_PARTS, 1)
    late_loss = min(losses[-late_epochs:])
    validation_loss_rose = late_loss > LOSS_RISE_FACTOR * losses[lowest] + LOSS_RISE_AMOUNT
    if not (validation_loss_rose and last["loss"] < best["loss"]):
        return None
    # A loss that rises while accuracy holds is only overconfidence, which calibration mends.
    accuracy_fell = last["val_accuracy"] < best["val_accuracy"] - CLEAR_GAP
    if not accuracy_fell:
        return None

    best_epoch = lowest + 1
    return Finding(
        f"{result.name} overfits from epoch {best_epoch + 1}",
        f"Its validation loss was lowest at epoch {best_epoch} ({losses[lowest]:.3f}) and rose to "
        f"{losses[-1]:.3f}, while its training loss fell from {best['loss']:.3f} to "
        f"{last['loss']:.3f}.",
        "Keep the best epoch instead of the last.",
        f"{result.name}.early_stopping=true",
    )


def _overfitting(board: Leaderboard, result: Result) -> Finding | None:
    advice = result.training.advice
    on_training = result.on_training_rows["accuracy"]
    held_out = board.held(result, "accuracy")
    if advice.memorises or held_out is None:
        return None
    if on_training - held_out.value < WIDE_GAP or on_training < held_out.high:
        return None
    remedy = "More rows help most."
    if advice.overfitting:
        remedy += " Otherwise, regularise it more."
    return Finding(
        f"{result.name} overfits",
        f"Its accuracy is {on_training:.3f} on the rows it learned from and {held_out.value:.3f} "
        "on held-out rows.",
        remedy,
        _setting(result, advice.overfitting),
    )


def _underfitting(board: Leaderboard, result: Result) -> Finding | None:
    on_training = result.on_training_rows["f1_macro"]
    held_out = board.held(result, "f1_macro")
    if held_out is None or not _fits_badly(result) or on_training - held_out.value >= WIDE_GAP:
        return None
    if not _can_report_underfitting(board, result):
        return None
    setting = _setting(result, result.training.advice.underfitting)
    remedy = "It is too simple or stopped too soon, or the inputs say little about the label."
    if not setting:
        remedy += " Add other kinds of model to `models`."
    return Finding(
        f"{result.name} underfits",
        f"Its f1_macro is only {on_training:.3f} on the rows it learned from, about the same as on "
        f"held-out rows ({held_out.value:.3f}).",
        remedy,
        setting,
    )


def _can_report_underfitting(board: Leaderboard, result: Result) -> bool:
    """Where other kinds of model do no better and no setting would help, the data is the limit."""
    return bool(result.training.advice.underfitting) or len(board.ranked) == 1


def _fits_badly(result: Result) -> bool:
    return result.on_training_rows["f1_macro"] < LOW_TRAINING_F1


def _setting(result: Result, advice: str | None) -> str | None:
    """Puts a model's advice, such as `dropout=0.3`, under the model's name."""
    if not advice:
        return None
    return f"{result.name}.{advice}"


def _imbalance(board: Leaderboard) -> Finding | None:
    accuracy = board.held(board.baseline, "accuracy")
    was_asked_for = board.best.training.decision.aim.metric not in (None, "share_at_accuracy")
    if accuracy is None or accuracy.value < DOMINANT_SHARE or was_asked_for:
        return None
    return Finding(
        "The classes are imbalanced, so accuracy misleads",
        f"Always answering the commonest class already has an accuracy of {accuracy.value:.3f}.",
        "Judge the models by how they do on the rare classes.",
        "evaluate.metric=f1_macro" if board.metric == "accuracy" else None,
    )


def _far_from_test(board: Leaderboard, held_out_block: str, by_time: bool) -> Finding | None:
    held = board.held(board.best, "accuracy")
    test = board.best.estimates.get("test", {}).get("accuracy")
    if held is None or test is None:
        return None
    intervals_overlap = held.low <= test.high and test.low <= held.high
    if intervals_overlap or abs(held.value - test.value) <= CLEAR_GAP:
        return None
    if by_time and test.value > held.value:  # that fit has learned from the validation rows too
        return None
    block = BLOCK_NAMES[held_out_block]
    return Finding(
        f"{block.capitalize()} scores are far from test scores",
        f"The accuracy of {board.best.name} is {held.value:.3f} in {block} and {test.value:.3f} "
        "on the test rows. Their 95% intervals do not overlap.",
        "Trust the lower figure. Either the test rows are different, as later rows or another "
        "file may be, or related rows sit on both sides of a split.",
    )
