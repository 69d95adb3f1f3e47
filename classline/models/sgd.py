"""A linear model trained by stochastic gradient descent."""

import math
import warnings
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from classline.config.section import Auto, Count, Positive
from classline.config.space import Range, Space
from classline.dataset.schema import Array
from classline.models import estimator
from classline.models.interface import Advice, Fit, Lesson, ModelSettings, settled
from classline.models.pixels import vectors
from classline.project.errors import UserError

if TYPE_CHECKING:
    from sklearn.linear_model import SGDClassifier

# `auto` makes about this many updates over all of a model's fits, within these bounds on passes.
UPDATES = 200_000
FEWEST_PASSES = 2
MOST_PASSES = 200
STRONG_PENALTY = 0.1
# Enough rows to tell their centre and their usual length.
SAMPLE_ROWS = 4000
# As float32, 600 MB.
PIXELS_AT_ONCE = 150_000_000


class Settings(ModelSettings):
    search_space: ClassVar[Space] = {
        "alpha": Range(low=1e-7, high=0.1, log=True),
        "eta0": Range(low=1e-5, high=1, log=True),
    }

    loss: Literal["log_loss", "hinge"] = "log_loss"
    alpha: Positive = 1e-5
    max_iter: Count | Auto = "auto"
    tol: Positive | None = None
    learning_rate: Literal["constant", "optimal", "invscaling", "adaptive"] = "constant"
    eta0: Positive | Auto = "auto"
    average: bool = True
    dtype: Literal["float32", "float64"] = "float32"

    @property
    def gives_probabilities(self) -> bool:
        return self.loss == "log_loss"


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import SGDClassifier

    rows = len(lesson.inputs)
    random = np.random.default_rng(lesson.seed)
    sample_rows = random.permutation(rows)[:SAMPLE_ROWS]
    sample = vectors(lesson.inputs[sample_rows], settings.scaling, "float64")
    centre = None  # a table's columns arrive centred
    if lesson.has_images and settings.scaling == "standard":
        centre = sample.mean(0).astype(settings.dtype)
        sample = sample - centre

    passes = math.ceil(UPDATES / rows / lesson.members)
    passes = min(max(passes, FEWEST_PASSES), MOST_PASSES)
    settings = settings.fill_auto(max_iter=passes, eta0=_step_size(sample))
    model = SGDClassifier(
        **settings.model_dump(exclude={"scaling", "dtype"}), random_state=lesson.seed, n_jobs=-1
    )
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            _train(model, settings, lesson, centre, random)
    except ValueError as error:
        if "overflow" not in str(error):
            raise
        raise UserError(f"sgd diverged. Lower sgd.eta0, which is {settings.eta0}.") from None

    model.intercept_ = model.intercept_.astype(np.float64)
    if centre is not None:  # the intercept takes it in, so that prediction need not centre
        model.intercept_ -= model.coef_.astype(np.float64) @ centre
    predictor = estimator.Estimator(model, settings.scaling, lesson.classes)
    return Fit(predictor, settings, advice=_advice(settings))


def _step_size(sample: Array) -> float:
    """Returns a rate, to two digits, at which a step moves its own row's score by about 2."""
    squared_length = np.square(sample).sum(1).mean() + 1  # the intercept's input is 1
    return float(f"{2 / squared_length:.2g}")


def _train(
    model: "SGDClassifier",
    settings: Settings,
    lesson: Lesson,
    centre: Array | None,
    random: np.random.Generator,
) -> None:
    """Fits the model at once or, if the images are too many to hold as floats, chunk by chunk."""

    def features(inputs: Array) -> Array:
        result = vectors(inputs, settings.scaling, settings.dtype)
        if centre is not None:
            result -= centre
        return result

    chunks = math.ceil(lesson.inputs.size / PIXELS_AT_ONCE) if lesson.has_images else 1
    if chunks == 1 or settings.tol:  # `partial_fit` ignores `tol`
        model.fit(features(lesson.inputs), lesson.targets)
        return
    classes = np.unique(lesson.targets)
    for _ in range(settled(settings.max_iter)):
        for rows in np.array_split(random.permutation(len(lesson.inputs)), chunks):
            model.partial_fit(features(lesson.inputs[rows]), lesson.targets[rows], classes)


def _advice(settings: Settings) -> Advice:
    """Suggests another penalty. More passes would not make a straight line fit harder."""
    if settings.alpha >= STRONG_PENALTY:
        return Advice(underfitting=f"alpha={settings.alpha / 1000:g}")
    return Advice(overfitting=f"alpha={STRONG_PENALTY}")


load = estimator.load
