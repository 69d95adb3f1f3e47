"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006): a smoother kind of forest."""

from typing import ClassVar, Literal

from classline.config.section import Count, Fraction
from classline.config.space import Space
from classline.features.interface import Encoding
from classline.models import estimator
from classline.models.interface import DataSize, Fit, Lesson
from classline.models.random_forest import ForestSettings, grow

MOST_CELLS = 3_000_000


class Settings(ForestSettings):
    search_space: ClassVar[Space] = {
        "max_features": ["sqrt", 0.2, 0.33, 0.6, 1.0],
        "min_samples_leaf": [1, 2, 4, 8],
        "criterion": ["gini", "entropy"],
    }

    n_estimators: Count = 60
    criterion: Literal["gini", "entropy"] = "entropy"
    max_features: Literal["sqrt", "log2"] | Fraction = 0.33

    @property
    def encoding(self) -> Encoding:
        numbers = super().encoding.numbers
        return Encoding(numbers=numbers, most_categories=32, fewest_rows_of_category=5)

    def why_not_applicable(self, data: DataSize) -> str | None:
        if data.why_no_table:
            return data.why_no_table
        if data.cells > MOST_CELLS:
            return f"it is too slow for more than {MOST_CELLS:,} cells"
        return None


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from sklearn.ensemble import ExtraTreesClassifier

    return grow(ExtraTreesClassifier, settings.n_estimators, settings, lesson)


load = estimator.load
