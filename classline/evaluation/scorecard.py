"""A model's test scores and the warnings that go with them, tied to the model that earned them."""

from pathlib import Path

from classline.evaluation.intervals import Estimate
from classline.evaluation.result import RESULT, Result
from classline.models.saved.names import MANIFEST
from classline.models.saved.trained import Manifest
from classline.project.files import file_hash
from classline.project.frozen import Frozen

# In a champion's folder.
SCORECARD = "scores.json"


class Scorecard(Frozen):
    # Of model.json, which holds the hashes of the model's other files.
    model_sha256: str
    # By metric: the score, and the ends of its 95% interval.
    test: dict[str, tuple[float, float, float]]
    # The same on the test rows that share no group or duplicate with training, if any does.
    disjoint_test: dict[str, tuple[float, float, float]] | None = None
    # What may make the scores too high.
    warnings: list[str] = []
    # The findings after which `promote` requires `--force`.
    blocking_findings: list[str] = []
    # True for a final model, which has learned from the test rows since.
    of_earlier_fit: bool = False

    @property
    def caption(self) -> str:
        """Says which rows and which fit the scores are of."""
        if not self.of_earlier_fit:
            return "The scores are on the test rows of the run that trained it."
        return (
            "The scores are those of the scored fit, which learned only from the rows before the "
            "test period. This model has the same settings, and learned from all rows."
        )

    @classmethod
    def of(cls, result: Result, warnings: list[str]) -> "Scorecard":
        test = round_estimates(result.estimates.get("test", {}))
        return cls(model_sha256=result.model_sha256, test=test, warnings=warnings)

    def is_of(self, folder: Path) -> bool:
        return self.model_sha256 == file_hash(folder / MANIFEST)


def round_estimates(estimates: dict[str, Estimate]) -> dict[str, tuple[float, float, float]]:
    """Return each metric's value and interval bounds, as a scorecard stores them."""
    return {
        metric: (round(score.value, 4), round(score.low, 4), round(score.high, 4))
        for metric, score in estimates.items()
    }


def own_scorecard(folder: Path) -> Scorecard | None:
    """Reads the one that a champion holds."""
    if (folder / SCORECARD).exists():
        scorecard = Scorecard.read(folder / SCORECARD)
        return scorecard if scorecard.is_of(folder) else None
    if not (folder / RESULT).exists():
        return None
    # Format version 2 has no hash, but two models hardly ever have the same temperature.
    result = Result.read(folder / RESULT)
    is_own = result.training.decision == Manifest.read(folder / MANIFEST).decision
    return Scorecard.of(result, warnings=[]) if is_own else None
