"""Reading what `evaluate` found, for the stages that need the best model."""

import numpy as np

from classline.config.aim import Aim
from classline.evaluation.leaderboard import Leaderboard
from classline.evaluation.result import RESULT, Result, baseline
from classline.models.saved.names import ENSEMBLE
from classline.project.errors import UserError
from classline.training.scored import Scored, read_scored
from classline.workspace import layout
from classline.workspace.encoded_files import read_targets


def read_blocks(model: str) -> dict[str, Scored]:
    """Reads a model's answers on each block of rows, the test rows too."""
    return read_scored(layout.training_folder(model)) | read_scored(layout.EVALUATION / model)


def read_leaderboard(models: list[str], metric: str) -> Leaderboard:
    """Ranks the models by what was asked for, or else by `metric`."""
    results = [Result.read(layout.EVALUATION / name / RESULT) for name in models]
    trained = [result for result in results if not result.training.not_applicable]
    if not trained:
        singles = (result for result in results if result.name != ENSEMBLE)
        reasons = "; ".join(f"{one.name}: {one.training.not_applicable}" for one in singles)
        raise UserError(f"params.yaml: none of the models applies ({reasons}). Add another.")

    blocks = read_blocks(trained[0].name)
    training_targets = read_targets().query("part == 'train'")["target"]
    counts = np.bincount(training_targets, minlength=blocks["train"].scores.shape[1])
    aim = Aim.read(layout.AIM)
    return Leaderboard(aim.metric or metric, results, baseline(blocks, counts, aim))
