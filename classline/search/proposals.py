"""Which settings to try next. Optuna proposes them, near those that have scored well."""

import json
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState

from classline.config.section import SEEDS
from classline.config.space import Range, Space
from classline.evaluation.metrics import gain
from classline.search.trials import Journal, Point, Problem, Trial

# Optuna needs some scores before its proposals beat chance. The current settings give the first.
SCORES_FIRST = 4
# More than a search has trials, so that no two seeds share their draws.
DRAWS_PER_SEED = 1000
MOST_REDRAWS = 100


class Proposer:
    """Starts from all that the journal knows."""

    def __init__(self, problem: Problem, journal: Journal) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # A resumed search draws anew.
        seed = (problem.shared.seed * DRAWS_PER_SEED + len(journal.trials)) % SEEDS
        sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=SCORES_FIRST, multivariate=False, constant_liar=False
        )
        self.metric = problem.metric
        self.study = optuna.create_study(sampler=sampler, direction="maximize")
        self.at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        self.distributions = _distributions(problem.space)

        current, *others = journal.trials
        current = current.model_copy(update={"point": _within(problem.space, current.settings)})
        self.tried = [trial.point for trial in (current, *others)]
        for trial in (current, *others):
            self.learn(trial)

    def propose(self) -> Point:
        """Among a few choices Optuna soon repeats the best, and then a random point is taken."""
        point = self.study.ask(self.distributions).params
        for _ in range(MOST_REDRAWS):
            if point not in self.tried:
                break
            point = self.at_random.ask(self.distributions).params
        self.tried.append(point)
        return point

    def learn(self, trial: Trial) -> None:
        """Notes a trial's score. One that failed counts as the worst."""
        finished = optuna.trial.create_trial(
            params=trial.point,
            distributions={key: self.distributions[key] for key in trial.point},
            value=None if trial.score is None else gain(self.metric, trial.score),
            state=TrialState.PRUNED if trial.score is None else TrialState.COMPLETE,
        )
        self.study.add_trial(finished)


def _within(space: Space, settings: dict[str, Any]) -> Point:
    """Returns those of the settings that the space holds."""
    point: Point = {}
    for key, options in space.items():
        value = settings[key]
        if not isinstance(options, Range):
            for choice in options:
                if choice == value:
                    point[key] = json.dumps(choice)
        elif isinstance(value, float) and options.low <= value <= options.high:
            point[key] = value
    return point


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    distributions: dict[str, BaseDistribution] = {}
    for key, options in space.items():
        if isinstance(options, Range):
            distributions[key] = FloatDistribution(options.low, options.high, options.log)
        else:
            distributions[key] = CategoricalDistribution(list(map(json.dumps, options)))
    return distributions
