"""Logistic regression, on smooth curves of numbers and on the words and the meaning of texts."""

import warnings
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from classline.config.section import Auto, Positive
from classline.config.space import Range, Space
from classline.dataset.schema import Array
from classline.features.interface import Encoding, Matrix
from classline.models import estimator
from classline.models.interface import Advice, DataSize, Fit, Lesson, ModelSettings, settled
from classline.models.saved.decision import softmax

# What `auto` tries, from the strongest penalty to the weakest.
C_VALUES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
# The weights of words are small numbers, which a stronger penalty would drown.
LOWEST_C_FOR_WORDS = 0.3
# For when no rows can be held out.
FALLBACK_C = 1.0
USUAL_WORDS_WEIGHT = 0.3
WORDS_WEIGHTS = np.linspace(0, 1, 11).round(1)
# On a weight's squared distance from the usual one, so that a few rows cannot move it far.
PENALTY_ON_WORDS_WEIGHT = 10
# A mean of two models is too cautious. The temperature will mend that, so C need not.
SHARPNESSES = (1, 1.4, 2, 2.8, 4)
# `auto` tries each C on a quarter of the rows, and on more quarters up to this many rows.
ROWS_TO_JUDGE = 600
QUARTERS = 4
MOST_ROWS_SEARCHED = 30_000
# So that one confident mistake cannot decide the search.
PROBABILITY_FLOOR = 1e-4
# Up to this many weights, Newton's method solves exactly and at once.
FEW_WEIGHTS = 400
NEWTON_STEPS = 20
# Newton's method holds two more copies of the inputs. L-BFGS holds none, and takes more steps.
MOST_CELLS_FOR_NEWTON = 200_000_000
LBFGS_STEPS = 200


class Settings(ModelSettings):
    search_space: ClassVar[Space] = {"C": Range(low=0.003, high=1000, log=True)}

    C: Positive | Auto = "auto"
    # Words and embeddings get a regression each. This is the first one's share of their sum.
    words_weight: Annotated[float, Field(ge=0, le=1)] | Auto = "auto"

    @property
    def encoding(self) -> Encoding:
        numbers = "curves" if self.scaling == "standard" else self.scaling
        return Encoding(numbers=numbers, text="words", embeddings="features")

    def why_not_applicable(self, data: DataSize) -> str | None:
        if data.is_all_images and not data.has_backbone:
            return "the inputs are images"
        return None


@dataclass(frozen=True)
class View:
    """The columns that one regression learns from."""

    columns: Array
    inputs: Matrix


def fit(settings: Settings, lesson: Lesson) -> Fit:
    views = _views(lesson)
    advice = Advice(underfitting="C=auto", overfitting="C=auto")
    if settings.C == "auto":
        advice = Advice(memorises=True)
    if len(views) == 1:
        settings = settings.fill_auto(words_weight=0.0 if lesson.layout.embeddings else 1.0)
    if "auto" in (settings.C, settings.words_weight):
        settings = _with_best_choices(settings, views, lesson)

    predictors = [_unfitted(lesson.classes) for _ in views]
    for predictor, view in zip(predictors, views, strict=True):
        _fit_in_place(predictor, view.inputs, lesson.targets, settled(settings.C))
    if len(views) > 1:
        _add_up_in_first(predictors, views, settled(settings.words_weight))
    return Fit(predictors[0], settings, advice=advice)


def _views(lesson: Lesson) -> list[View]:
    """Returns all columns or, given words and embeddings, each of those with the other columns."""
    everything = np.arange(lesson.inputs.shape[1])
    layout = lesson.layout
    if not layout.words or not layout.embeddings:
        return [View(everything, lesson.inputs)]
    with_words = everything[: -layout.embeddings]
    with_embeddings = np.delete(everything, with_words[-layout.words :])
    return [
        View(with_words, lesson.inputs[:, with_words]),
        View(with_embeddings, lesson.inputs[:, with_embeddings].toarray()),
    ]


def _add_up_in_first(
    predictors: list[estimator.Estimator], views: list[View], words_weight: float
) -> None:
    """A weighted sum of linear models is one linear model."""
    first = predictors[0].estimator
    width = views[-1].columns[-1] + 1
    coefficients = np.zeros((len(first.coef_), width), first.coef_.dtype)
    intercepts = np.zeros_like(first.intercept_)
    weights = (words_weight, 1 - words_weight)
    for predictor, view, weight in zip(predictors, views, weights, strict=True):
        coefficients[:, view.columns] += weight * predictor.estimator.coef_
        intercepts += weight * predictor.estimator.intercept_
    first.coef_ = coefficients
    first.intercept_ = intercepts
    first.n_features_in_ = int(width)


def _unfitted(classes: int) -> estimator.Estimator:
    from sklearn.linear_model import LogisticRegression

    return estimator.Estimator(LogisticRegression(warm_start=True), "none", classes)


def _fit_in_place(predictor: estimator.Estimator, inputs: Matrix, targets: Array, C: float) -> None:
    """Fits the regression, starting from the weights of its last fit if it has had one."""
    outputs = predictor.classes if predictor.classes > 2 else 1
    solver = "newton-cholesky" if inputs.shape[1] * outputs <= FEW_WEIGHTS else "newton-cg"
    steps = NEWTON_STEPS
    if inputs.size > MOST_CELLS_FOR_NEWTON:
        solver = "lbfgs"
        steps = LBFGS_STEPS
    # The loss is a mean, so its slope near the optimum shrinks with the penalty.
    tolerance = min(1e-4, 0.05 / (C * len(targets)))
    predictor.estimator.set_params(C=C, solver=solver, tol=tolerance, max_iter=steps)
    with warnings.catch_warnings(action="ignore"):  # of reaching float32's limits
        predictor.estimator.fit(inputs, targets)


def _with_best_choices(settings: Settings, views: list[View], lesson: Lesson) -> Settings:
    """Raises C until the loss on held-out quarters of the training rows rises."""
    splits = _search_splits(lesson)
    if not splits:
        return settings.fill_auto(C=FALLBACK_C, words_weight=USUAL_WORDS_WEIGHT)
    candidates = list(C_VALUES) if settings.C == "auto" else [settings.C]
    if settings.C == "auto" and not isinstance(lesson.inputs, np.ndarray):  # sparse, with words
        candidates = [C for C in candidates if C >= LOWEST_C_FOR_WORDS]
    weights = WORDS_WEIGHTS if settings.words_weight == "auto" else [settings.words_weight]
    targets = np.concatenate([lesson.targets[is_held] for _, is_held in splits])

    predictors = [[_unfitted(lesson.classes) for _ in splits] for _ in views]
    best = {}
    best_loss = np.inf
    for C in candidates:
        logits = [
            _held_out_logits(of_view, view.inputs, lesson.targets, splits, C)
            for of_view, view in zip(predictors, views, strict=True)
        ]
        losses = [_loss_of_sum(logits, weight, targets) for weight in weights]
        if min(losses) > best_loss:
            break
        if min(losses) < best_loss:
            best = {"C": C, "words_weight": float(weights[np.argmin(losses)])}
            best_loss = min(losses)
    return settings.fill_auto(**best)


def _held_out_logits(
    predictors: list[estimator.Estimator],
    inputs: Matrix,
    targets: Array,
    splits: list[tuple[Array, Array]],
    C: float,
) -> Array:
    logits = []
    for predictor, (is_learned, is_held) in zip(predictors, splits, strict=True):
        _fit_in_place(predictor, inputs[is_learned], targets[is_learned], C)
        logits.append(predictor.logits(inputs[is_held]))
    return np.concatenate(logits)


def _search_splits(lesson: Lesson) -> list[tuple[Array, Array]]:
    """Returns pairs of masks: the rows to learn from, and the quarter to score. No group is cut."""
    distinct_groups, groups = np.unique(lesson.groups, return_inverse=True)
    is_searched = groups < len(distinct_groups) * MOST_ROWS_SEARCHED / len(groups)
    is_real = np.arange(len(groups)) < len(groups) - lesson.name_rows
    splits = []
    rows_judged = 0
    for quarter in range(QUARTERS):
        in_quarter = (groups % QUARTERS == quarter) & is_real
        is_learned = is_searched & ~in_quarter
        is_held = is_searched & in_quarter
        if is_held.any() and len(np.unique(lesson.targets[is_learned])) > 1:
            splits.append((is_learned, is_held))
            rows_judged += is_held.sum()
        if rows_judged >= ROWS_TO_JUDGE:
            break
    return splits


def _loss_of_sum(logits: list[Array], words_weight: float, targets: Array) -> float:
    """`logits` are those of the words and those of the embeddings, or of the only view."""
    summed = words_weight * logits[0] + (1 - words_weight) * logits[-1]
    losses = []
    for sharpness in SHARPNESSES if len(logits) > 1 else [1]:
        of_true_class = softmax(sharpness * summed)[np.arange(len(targets)), targets]
        losses.append(-np.log(of_true_class + PROBABILITY_FLOOR).sum())
    return min(losses) + PENALTY_ON_WORDS_WEIGHT * (words_weight - USUAL_WORDS_WEIGHT) ** 2


load = estimator.load
