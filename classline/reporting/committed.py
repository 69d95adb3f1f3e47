"""A result as Git holds it, from this version or an earlier one."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from classline.config.aim import Aim
from classline.config.assessment import SERVED
from classline.dataset.key_secret import get_secret_id, protect_keys
from classline.dataset.schema import Array
from classline.evaluation.pairing import Predictions
from classline.reporting.spreadsheet import as_text

# Of reports/details.json.
VERSION = 4

# What tells the same test row in two results: its key, its number in the data, or its position
# among the test rows.
RowIdentity = Literal["key", "row", "position"]


@dataclass(frozen=True)
class ColumnDefinition:
    type: str
    formula: str | None = None


@dataclass(frozen=True)
class CommittedResult:
    """One side of a comparison. A revision that has not run has only a name and `params`."""

    name: str
    # params.yaml by dotted names, and the content of details.json and metrics.json.
    params: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    # Equal for two results only if they read the same files. None if Git cannot show that.
    source_files: list[object] | None = None
    # As the dataset's file defines them.
    columns: dict[str, ColumnDefinition] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    class_names: dict[str, str] = field(default_factory=dict)
    # By model: each test row's `row`, `actual`, `predicted` and, with two classes, `score`.
    answers: dict[str, pd.DataFrame] = field(default_factory=dict)
    # A column for each model, and a line for each test row. 0.2.0 did not keep it.
    confidence: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Both are indexed by row number. A row that is related to no other has no group.
    row_keys: pd.Series = field(default_factory=pd.Series)
    row_groups: pd.Series = field(default_factory=pd.Series)

    @property
    def has_results(self) -> bool:
        return bool(self.metrics)

    @property
    def test_scores(self) -> dict[str, dict[str, float]]:
        """Returns each model's metrics on the test rows."""
        models = self.details.get("models", ())
        return {name: self.metrics[name].get("test", {}) for name in models}

    @property
    def aim(self) -> Aim:
        return Aim(**self.details.get("aim", {}))

    @property
    def decision_aim(self) -> Aim:
        """`aim` with the metric that the class weights serve, which version 3 did not store."""
        aim = self.aim
        inferred = aim.serves if aim.metric else SERVED.get(self.details["metric"])
        return aim.model_copy(update={"serves": self.details.get("serves", inferred)})

    def find_renamed_classes(self, earlier: "CommittedResult") -> dict[str, str]:
        """Map the classes of `earlier` that the dataset file has since merged or renamed."""
        label_of_class = {name: label for label, name in earlier.class_names.items()}
        classes = self.details["classes"]
        renamed = {}
        for old_name in earlier.details["classes"]:
            label = label_of_class.get(old_name, old_name)
            label = self.spellings.get(label, label)
            new_name = self.class_names.get(label, label)
            if old_name not in classes and new_name in classes:
                renamed[old_name] = new_name
        return dict(
            zip(_as_written(list(renamed)), _as_written(list(renamed.values())), strict=True)
        )

    @property
    def has_test_rows(self) -> bool:
        return self.details["test_rows_sha256"] is not None

    @property
    def has_keys(self) -> bool:
        return self.details["version"] > 1

    @property
    def key_secret_id(self) -> str | None:
        """Identifies the secret of `row_keys`. Public data and older reports have none."""
        return self.details.get("key_secret_id")

    def apply_key_secret(self, secret: str) -> Self:
        """Return the result with keys that match those which `secret` protects, if it has none."""
        if self.key_secret_id or not self.has_results:
            return self
        keys = pd.Series(protect_keys(self.row_keys.to_numpy(), secret), self.row_keys.index)
        details = self.details | {"key_secret_id": get_secret_id(secret)}
        return replace(self, row_keys=keys, details=details)

    def predictions(self, model: str, by: RowIdentity) -> Predictions:
        """Returns a model's answers, with what `by` names as each row's key."""
        answers = self.answers[model]
        rows = answers["row"]
        keys: Array = rows.to_numpy()
        if by == "position":
            keys = np.arange(len(rows))
        elif by == "key":
            keys = self.row_keys.loc[keys].to_numpy()
        # Listed groups are not negative, so these give every other row a group of its own.
        single_groups = -1 - rows
        scores = None
        if "score" in answers:
            scores = np.column_stack([1 - answers["score"], answers["score"]])
        sure_from = np.inf
        if self.test_scores[model].get("sure_share"):
            sure_from = self.details["models"][model]["sure_from"]
        return Predictions(
            keys=keys,
            groups=rows.map(self.row_groups).fillna(single_groups).to_numpy(),
            actual=answers["actual"].to_numpy(),
            predicted=answers["predicted"].to_numpy(),
            classes=_as_written(self.details["classes"]),
            scores=scores,
            confidence=self.confidence[model].to_numpy() if model in self.confidence else None,
            sure_from=sure_from,
        )


def _as_written(classes: list[str]) -> list[str]:
    """Return the class names as the prediction files escape them."""
    return as_text(pd.Series(classes, dtype="str")).tolist()
