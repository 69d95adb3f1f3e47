"""What a model's answers are chosen for, and so what the model is judged by."""

from typing import Annotated, Literal

from pydantic import Field

from classline.config.section import Fraction, Section

Served = Literal["f1_macro", "f1"]
ProperShare = Annotated[float, Field(gt=0, lt=1)]
# Each of these settings fixes the weights of the classes, so only one may be set.
SET_THE_WEIGHTS = ("costs", "flag_share", "target_precision", "target_recall", "threshold")
# The metric that judges a model, by the first of these settings that is set.
METRIC_OF_SETTING = {
    "costs": "cost",
    "flag_share": "precision_at_share",
    "target_precision": "recall_at_precision",
    "target_recall": "precision_at_recall",
    "target_accuracy": "share_at_accuracy",
}
# These are read at the cut-off that meets the setting on the scored rows themselves.
CUT_OFF_METRICS = tuple(metric for metric in METRIC_OF_SETTING.values() if metric != "cost")


class Targets(Section):
    flag_share: ProperShare | None = None
    target_precision: Fraction | None = None
    target_recall: Fraction | None = None
    threshold: ProperShare | None = None
    target_accuracy: ProperShare | None = None

    def those_set(self, names: tuple[str, ...]) -> list[str]:
        """Lists the dotted names of those settings that the user has set."""
        return [f"evaluate.{name}" for name in names if getattr(self, name)]

    @property
    def has_threshold_target(self) -> bool:
        """Whether the positive class's threshold is chosen to meet a target."""
        return bool(self.flag_share or self.target_precision or self.target_recall)

    @property
    def has_target(self) -> bool:
        return self.has_threshold_target or bool(self.target_accuracy)

    @property
    def for_two_classes(self) -> list[str]:
        return self.those_set(("flag_share", "target_precision", "target_recall", "threshold"))


class Aim(Targets):
    """The user's settings, once the classes are known. A model stores its aim.

    >>> Aim(flag_share=0.05).metric
    'precision_at_share'
    """

    # By class number: what a wrong answer on a row of that class costs.
    costs: list[float] | None = None
    # The metric that held-out rows choose the weights for, if no setting fixes them.
    serves: Served | None = "f1_macro"

    @property
    def metric(self) -> str | None:
        """Names the metric of what was asked for. It takes the place of `evaluate.metric`."""
        asked = [metric for name, metric in METRIC_OF_SETTING.items() if getattr(self, name)]
        return asked[0] if asked else None
