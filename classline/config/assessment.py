"""Settings for judging models."""

from typing import Annotated, Literal

from pydantic import Field

from classline.config.aim import Aim, Served, Targets
from classline.config.section import Auto, Positive, Section

Metric = Literal[
    "accuracy", "f1_macro", "log_loss", "roc_auc", "precision", "recall", "f1", "average_precision"
]
TWO_CLASS_METRICS = ("precision", "recall", "f1", "average_precision")
# None at all, or at least two.
Folds = Annotated[int, Field(ge=0, le=0)] | Annotated[int, Field(ge=2, le=100)]
# What the classes' weights are chosen for. The likeliest class is best for accuracy and log loss.
# Precision or recall alone would be perfect at a useless extreme, and no weight moves a ranking.
SERVED: dict[str, Served] = {
    "f1": "f1",
    "precision": "f1",
    "recall": "f1",
    "f1_macro": "f1_macro",
    "roc_auc": "f1_macro",
    "average_precision": "f1_macro",
}


class HoldOutSettings(Section):
    cv_folds: Folds | Auto = "auto"
    cv_shuffle: bool = True
    calibrate: bool = True


class EvaluateSettings(HoldOutSettings, Targets):
    metric: Metric = "f1_macro"
    # By class name.
    costs: dict[str, Positive] | None = None
    by: list[str] | str | None = None

    @property
    def for_holding_out(self) -> HoldOutSettings:
        return HoldOutSettings(**self.model_dump(include=set(HoldOutSettings.model_fields)))

    @property
    def aim_without_costs(self) -> Aim:
        """Returns the aim, but for the costs, which need the classes' numbers."""
        targets = self.model_dump(include=set(Targets.model_fields))
        return Aim(**targets, serves=SERVED.get(self.metric))


class TrainSettings(Section):
    """The settings of `train` that are not the model's own."""

    seed: int = 0
    fold_seed: int = 0
    hold_out: HoldOutSettings = HoldOutSettings()
    aim: Aim = Aim()
