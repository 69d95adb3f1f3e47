"""Find appended files whose labels contradict the rows that came before them.

The run's own models cannot show that: they trained on the file, and a large one outvotes the
earlier rows. So a small reference model is trained on the earlier rows alone.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from classline.dataset.examples import Examples
from classline.dataset.schema import Array, InputSchema
from classline.evaluation.findings import Finding
from classline.evaluation.shortfalls import FEWEST_UNRELATED, Comparison, compare_by_class
from classline.models import logistic, random_forest
from classline.models.interface import ModelSettings
from classline.models.saved.decision import softmax
from classline.splitting.folds import Fold, fold_numbers
from classline.training.members import Job, fit_member
from classline.training.scored import Scored

# For each file. It is low because the finding blocks promotion.
SIGNIFICANCE_LEVEL = 0.001
# The fraction of contradicted labels must exceed that of the earlier rows by this much.
MIN_EXCESS_FRACTION = 0.1
# Their count must also be this many times what the model's probabilities lead one to expect.
MIN_EXCESS_RATIO = 2
# Of the file's rows, and of the earlier rows, where each class gets an equal part.
MAX_SAMPLED_ROWS = 3000
FOLD_COUNT = 4
# A class with fewer earlier rows has no typical probability, and is left out.
MIN_ROWS_PER_CLASS = 3


def find_mislabelled_files(
    targets: pd.DataFrame,
    read_examples: Callable[[pd.DataFrame], Examples],
    schema: InputSchema,
    classes: list[str],
    has_backbone: bool,
) -> Iterator[Finding]:
    """Yield a finding for each appended file with significantly more contradicted labels.

    `targets` has the `row`, `part`, `key`, `group`, `target` and `appended_file` of each row, in
    file order. A file is compared with the earlier files that have no finding.
    """
    model: tuple[str, ModelSettings] = ("random_forest", random_forest.Settings())
    if has_backbone or schema.names_of("text"):
        model = ("logistic", logistic.Settings())
    is_test = targets["part"] == "test"
    is_earlier = targets["appended_file"].isna()
    for file in targets["appended_file"].dropna().unique():
        in_file = targets["appended_file"] == file
        # Test labels are read only for a file that is mostly test rows, as in a split by time.
        is_judged = in_file if is_test[in_file].mean() > 0.5 else in_file & ~is_test
        earlier = targets[is_earlier & ~is_test]
        sample = _sample_rows(earlier, targets[is_judged])
        comparison = None
        if len(sample):
            is_appended = (sample["appended_file"] == file).to_numpy()
            examples = read_examples(sample)
            probabilities = _predict_out_of_fold(
                examples, is_appended, schema, len(classes), *model
            )
            class_counts = np.bincount(earlier["target"], minlength=len(classes))
            comparison = _compare_contradictions(examples, is_appended, probabilities, class_counts)
        if comparison is None:
            is_earlier |= in_file
        else:
            yield _build_finding(file, comparison, classes)


def _sample_rows(earlier: pd.DataFrame, appended: pd.DataFrame) -> pd.DataFrame:
    """Return a sample of both, of the classes that `earlier` has. It is empty if too few remain."""
    group_counts = earlier.groupby("target")["group"].nunique()
    known_classes = group_counts.index[group_counts >= MIN_ROWS_PER_CLASS]
    earlier, appended = (
        rows[rows["target"].isin(known_classes)].sample(frac=1, random_state=0)
        for rows in (earlier, appended)
    )
    if len(known_classes) < 2 or len(appended) < FEWEST_UNRELATED:
        return appended[:0]
    rows_per_class = max(MAX_SAMPLED_ROWS // len(known_classes), MIN_ROWS_PER_CLASS)
    samples = [earlier.groupby("target").head(rows_per_class), appended.head(MAX_SAMPLED_ROWS)]
    return pd.concat(samples).sort_values("row")


def _predict_out_of_fold(
    examples: Examples,
    is_appended: Array,
    schema: InputSchema,
    class_count: int,
    model_name: str,
    settings: ModelSettings,
) -> Array:
    """Return each row's probabilities from a model that was trained on other, earlier rows."""
    folds = fold_numbers(examples.targets, examples.groups, FOLD_COUNT, 0)
    probabilities = np.full((len(examples), class_count), 1 / class_count)
    for index in np.unique(folds):
        fold = Fold(learned=(folds != index) & ~is_appended, held=folds == index)
        if len(np.unique(examples.targets[fold.learned])) < 2:
            continue
        job = Job(model_name, settings, 0, "appended rows", fold, FOLD_COUNT, is_watched=False)
        fitted = fit_member(examples, schema, class_count, job)
        assert fitted.held_out_logits is not None
        probabilities[fold.held] = softmax(fitted.held_out_logits)
        settings = fitted.fit.settings  # so that only the first fold searches for `auto` settings
    return probabilities


def _compare_contradictions(
    examples: Examples, is_appended: Array, probabilities: Array, class_counts: Array
) -> Comparison | None:
    """Return the most significant excess of contradicted labels in the appended rows, if any.

    A label is contradicted if the model confidently predicts another class. Rows are compared
    within their class, so a correct file with another class distribution has no excess.
    `class_counts` has the earlier rows' counts before they were sampled.
    """
    targets = examples.targets
    confident_classes = _predict_confidently(probabilities, targets, ~is_appended)
    predicted = np.where(confident_classes < 0, targets, confident_classes)
    scored = Scored.of_answers(examples.rows, targets, examples.groups, probabilities, predicted)
    comparisons = compare_by_class(scored, is_appended)

    # A correct file of hard rows has an excess too, but one that the probabilities predict.
    sampled_counts = np.bincount(targets[~is_appended], minlength=len(class_counts))
    is_confident = is_appended & (confident_classes >= 0)
    posteriors = probabilities[is_confident] * class_counts / np.maximum(sampled_counts, 1)
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    posteriors[np.arange(len(posteriors)), confident_classes[is_confident]] = 0
    expected_counts = posteriors.sum(axis=0)

    def is_excess(comparison: Comparison) -> bool:
        target = comparison.target
        expected_count = expected_counts.sum() if target is None else expected_counts[target]
        return (
            comparison.p_value <= SIGNIFICANCE_LEVEL / len(comparisons)
            and comparison.gap >= MIN_EXCESS_FRACTION
            and (1 - comparison.inside) * comparison.rows > MIN_EXCESS_RATIO * expected_count
        )

    return min(filter(is_excess, comparisons), key=lambda excess: excess.p_value, default=None)


def _predict_confidently(probabilities: Array, targets: Array, is_earlier: Array) -> Array:
    """Return each row's class, or -1 if no probability reaches its class's threshold.

    That is the median for the earlier rows of the class, as in confident learning, but at least
    the class's prior.
    """
    thresholds = np.full(probabilities.shape[1], np.inf)
    for target in np.unique(targets[is_earlier]):
        in_class = is_earlier & (targets == target)
        prior = in_class.sum() / is_earlier.sum()
        thresholds[target] = max(np.median(probabilities[in_class, target]), prior)
    ratios = probabilities / thresholds
    return np.where(ratios.max(axis=1) >= 1, ratios.argmax(axis=1), -1)


def _build_finding(file: str, comparison: Comparison, classes: list[str]) -> Finding:
    rows = "rows" if comparison.target is None else f"rows of '{classes[comparison.target]}'"
    return Finding(
        f"The labels of {file} contradict the earlier rows",
        "A model trained on the earlier rows confidently predicts another class for "
        f"{1 - comparison.inside:.0%} of {comparison.rows:,} {rows} in that file, against "
        f"{1 - comparison.outside:.0%} of such earlier rows.",
        "Check whether its labels were shifted, swapped or assigned by another rule. Append a "
        "corrected copy with --corrections, or add all data again with --replace. If the labels "
        "are right, promote with --force.",
        blocks_promotion=True,
    )
