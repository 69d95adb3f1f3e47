"""One trial, and the journal that lets a search resume."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from classline.config.assessment import TrainSettings
from classline.config.section import SEEDS
from classline.config.space import Range, Space
from classline.config.validation import validate
from classline.dataset.blocks import held_out
from classline.evaluation.metrics import Metrics, gain
from classline.evaluation.pairing import LEVEL
from classline.evaluation.significance import Verdict, paired_test, verdict
from classline.models.interface import ModelSettings
from classline.project.errors import UserError
from classline.project.files import draft_of, write_json
from classline.project.frozen import Frozen
from classline.training.fitting import TrainingData, train
from classline.training.scored import Scored

# For data that is too large to have folds of its own.
FRESH_FOLDS = 3
# Each fold adds its number to the seed, and there are at most this many.
SEED_STEP = 100

# As the sampler sees it: a number from a range, or a choice as JSON.
Point = dict[str, float | str]


class Trial(Frozen):
    version: Literal[1] = 1
    point: Point
    # Only a journal of Classline 0.2.0 or earlier holds a stopped trial.
    outcome: Literal["finished", "stopped", "failed"]
    score: float | None = None
    # As trained, with nothing left `auto`.
    settings: dict[str, Any] = {}
    remark: str = ""


class Recheck(Frozen):
    """The scores of the current and of the best settings on fresh folds."""

    version: Literal[1] = 1
    current: float
    best: float
    verdict: Verdict

    @classmethod
    def of(cls, current: Scored, best: Scored, metric: str) -> Self:
        change = paired_test(current, best, metric, LEVEL)
        return cls(current=change.before, best=change.after, verdict=verdict(metric, change))


@dataclass(frozen=True)
class Problem:
    """All that a trial gets. Its data holds no test rows."""

    model: str
    settings: ModelSettings
    space: Space
    shared: TrainSettings
    data: TrainingData
    metric: str

    def candidate(self, point: Point) -> ModelSettings:
        """Returns the model's settings at a point of the space."""
        values = self.settings.model_dump()
        for key, value in point.items():
            options = self.space[key]
            if isinstance(options, Range):
                # Three digits keep the command that repeats a trial short.
                rounded = float(f"{value:.3g}")
                values[key] = min(max(rounded, options.low), options.high)
            else:
                values[key] = json.loads(str(value))
        return type(self.settings).model_validate(values)

    def searched_settings(self, trial: Trial) -> dict[str, Any]:
        """Returns the values that a trial had for the settings in the space."""
        values = trial.settings or self.candidate(trial.point).model_dump()
        return {name: values[name] for name in self.space}

    def check_space(self, file: Path) -> None:
        """Refuses a space with values that the model does not take. `file` is where it stands."""
        for key, options in self.space.items():
            if not isinstance(options, Range):
                examples = options
            elif options.low < options.high and (options.low > 0 or not options.log):
                # A fraction in between shows whether the setting takes only whole numbers.
                fraction = options.low + (options.high - options.low) / math.pi
                examples = [options.low, options.high, fraction]
            else:
                raise UserError(f"{file}: search {key} needs low below high, and above 0 with log.")
            for example in examples:
                validate(type(self.settings), {key: example}, file)

    def run(self, point: Point) -> Trial:
        """Trains the model at a point of the space, and scores it on held-out rows."""
        try:
            settings = self.candidate(point)
            trained = train(self.model, settings, self.shared, self.data)
        except UserError as error:
            return Trial(point=point, outcome="failed", remark=str(error))
        scored = held_out(trained.scored)
        if scored is None:
            remark = "No rows are held out to score it on. Set split.validation."
            return Trial(point=point, outcome="failed", remark=remark)
        score = Metrics(scored, settings.gives_probabilities)().get(self.metric)
        if score is None:
            return Trial(point=point, outcome="failed", remark=f"It has no {self.metric}.")
        return Trial(point=point, outcome="finished", score=score, settings=trained.notes.settings)

    def on_fresh_folds(self) -> Self:
        """Returns the problem with folds and a seed that no trial was lucky on."""
        shared = self.shared
        count = len(self.data.folds(shared))
        if not count:
            count = FRESH_FOLDS
        elif self.data.times is not None or not shared.hold_out.cv_shuffle:
            count += 1  # no seed moves such folds
        fresh = {
            "seed": (shared.seed + SEED_STEP) % SEEDS,
            "fold_seed": (shared.fold_seed + SEED_STEP) % SEEDS,
            "hold_out": shared.hold_out.model_copy(update={"cv_folds": count}),
        }
        return replace(self, shared=shared.model_copy(update=fresh))

    def held_out(self, point: Point) -> Scored:
        return train(self.model, self.candidate(point), self.shared, self.data).scored["cv"]


class Journal:
    """A search's finished trials, one file each. Trial 0 has the current settings."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.trials = [Trial.read(path) for path in sorted(folder.glob("*.json"))]

    def add(self, trial: Trial) -> None:
        with draft_of(self.folder / f"{len(self.trials):06}.json") as draft:
            write_json(draft, trial)
        self.trials.append(trial)

    def best(self, metric: str) -> Trial:
        """Returns the best trial. Of equals it is the earliest, so the current settings stay."""
        finished = (trial for trial in self.trials if trial.score is not None)
        return max(finished, key=lambda trial: gain(metric, trial.score or 0))

    def needs_recheck(self, metric: str) -> bool:
        return self.best(metric) is not self.trials[0] and not self._recheck_file(metric).exists()

    def add_recheck(self, recheck: Recheck, metric: str) -> None:
        with draft_of(self._recheck_file(metric)) as draft:
            write_json(draft, recheck)

    def recheck(self, metric: str) -> Recheck:
        return Recheck.read(self._recheck_file(metric))

    def _recheck_file(self, metric: str) -> Path:
        return self.folder / "rechecks" / f"{self.trials.index(self.best(metric)):06}.json"
