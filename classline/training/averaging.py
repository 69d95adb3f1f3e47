"""Held-out scores that are spread as the saved model's scores are.

A saved model averages its members, so fewer of its scores are extreme than one member's. A
threshold from single members' scores would flag too few rows: half as many, if the signal is weak.
"""

import itertools
from dataclasses import replace

import numpy as np

from classline.config.section import SEEDS
from classline.dataset.examples import Examples
from classline.dataset.schema import Array, InputSchema
from classline.models.saved.decision import averaged
from classline.splitting.folds import DEFAULT_FOLDS, Fold
from classline.training.members import Job, fitting


def as_if_averaged(
    logits: Array, folds: Array, like: Job, examples: Examples, schema: InputSchema
) -> Array:
    """Averages each row's held-out logits of two classes with those of more fits that never saw it.

    Each further fit is `like` the members, but leaves out two folds.
    """
    folds = folds % DEFAULT_FOLDS  # the pairs grow with the square of the folds
    like = replace(like, is_watched=like.settings.stops_early)
    by_fold = {fold: [logits[folds == fold]] for fold in np.unique(folds)}
    jobs = {}
    for number, pair in enumerate(itertools.combinations(by_fold, 2), start=like.members):
        is_held = np.isin(folds, pair)
        if len(np.unique(examples.targets[~is_held])) > 1:
            title = f"{like.model} without folds {pair[0] + 1} and {pair[1] + 1}"
            seed = (like.seed + number) % SEEDS
            jobs[pair] = replace(like, seed=seed, title=title, fold=Fold(~is_held, is_held))
    if not jobs:
        return logits
    with fitting(examples, schema, 2, list(jobs.values()), len(jobs)) as fit:
        of_jobs = [fitted.held_out_logits for fitted in fit(jobs.values())]

    for (pair, job), held_logits in zip(jobs.items(), of_jobs, strict=True):
        is_held = job.fold.held
        assert held_logits is not None
        # With fewer rows to learn from, a penalty draws the scores closer together.
        held_logits = _spread_like(held_logits, logits[is_held])
        for fold in pair:
            by_fold[fold].append(held_logits[folds[is_held] == fold])

    result = np.empty(logits.shape)
    for fold, of_fits in by_fold.items():
        result[folds == fold] = averaged(of_fits, like.settings.gives_probabilities)
    return result


def _spread_like(logits: Array, reference: Array) -> Array:
    """Gives two classes' log odds the mean and the deviation of the reference's."""
    log_odds = logits[:, 1] - logits[:, 0]
    wanted = reference[:, 1] - reference[:, 0]
    standard = (log_odds - log_odds.mean()) / (log_odds.std() or 1)
    return np.column_stack([np.zeros(len(logits)), wanted.mean() + wanted.std() * standard])
