"""How a new file differs from a model's training data, and how the model does on its labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.source import Reading
from classline.dataset.embeddings import without_text_embeddings
from classline.dataset.examples import Examples
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import Array, take
from classline.evaluation.breakdown import Breakdown, break_down
from classline.evaluation.importance import importance, rows_needed
from classline.evaluation.intervals import Estimate, estimate
from classline.evaluation.score_comparison import (
    Reference,
    Score,
    ScoreDrop,
    find_score_drops,
    get_reference,
    select_scores,
)
from classline.evaluation.scorecard import Scorecard
from classline.models.classifier import Classifier
from classline.models.saved.row_hashes import find_row_hashes
from classline.monitoring.drift import Drift
from classline.monitoring.profile import Labelling
from classline.monitoring.reasons import ordinary_rows
from classline.project.errors import UserError
from classline.reading.paths import from_paths
from classline.reading.raw_table import RawTable
from classline.reading.row_index import row_index
from classline.reading.table_paths import Labels
from classline.serving.answers import Answered, Answerer
from classline.serving.segment_columns import SegmentColumns
from classline.splitting.duplicates import find_duplicates
from classline.splitting.groups import keys_and_groups
from classline.splitting.learned import Learned, Rows
from classline.splitting.learned_file import read_learned
from classline.training.answering import answered_by


@dataclass(frozen=True)
class Scores:
    rows: int
    # How many rows were left out, by the reason.
    left_out: dict[str, int]
    # Labels that are none of the model's classes.
    unknown_classes: list[str]
    estimates: dict[str, Estimate]
    # The model's classes, and its scores for each column of `--by`.
    classes: list[str]
    breakdowns: list[Breakdown]
    # False for a model without its training row hashes, such as an export.
    excludes_training_rows: bool
    # The scores to compare with the reference. Unlike `estimates`, rows of one class give them.
    comparable: dict[str, Score]


@dataclass(frozen=True)
class Check:
    rows: int
    drifts: list[Drift]
    # By column.
    importance: dict[str, float]
    remarks: list[str]
    # Without labels there are neither scores, nor an obstacle to them.
    scores: Scores | None = None
    obstacle: str | None = None
    reference: Reference | None = None

    @property
    def score_drops(self) -> list[ScoreDrop] | None:
        """The significantly worse scores, or None if the scores or the reference are missing."""
        if self.scores is None or not self.scores.comparable or self.reference is None:
            return None
        return find_score_drops(self.scores.comparable, self.reference)

    @property
    def has_labels(self) -> bool:
        return self.scores is not None or self.obstacle is not None

    @property
    def passes(self) -> bool:
        """False after any alarm, and for labels whose scores cannot be judged."""
        if any(drift.alarms for drift in self.drifts):
            return False
        return not self.has_labels or self.score_drops == []


@dataclass(frozen=True)
class Labelled:
    """Rows that have labels, with the model's scores for them."""

    info: DatasetInfo
    index: pd.DataFrame
    inputs: pd.DataFrame
    scores: Array


def check_file(
    classifier: Classifier,
    path: Path,
    reading: Reading,
    by: Sequence[str] = (),
    row_hash_directories: Sequence[Path] = (),
    scorecard: Scorecard | None = None,
) -> Check:
    profile = classifier.required_profile("check")
    labelling = profile.labelling
    learned = _load_row_hashes(classifier, row_hash_directories)
    answerer = Answerer(classifier)

    def is_known(label: str) -> bool:
        return bool(labelling.targets(pd.Series([label]), classifier.classes)[0] >= 0)

    sample = None
    pieces = []
    by_columns = SegmentColumns(list(by), classifier.schema)
    labels = Labels(labelling.column, cache(is_known), by_columns.others)
    for raw in from_paths([path], classifier.schema, reading, labels):
        answered = answerer.answer(raw)
        if sample is None and len(answered.rows):
            sample = answered.inputs
        if raw.labels is not None and raw.labels.notna().any():
            pieces.append(_labelled(raw, answered, _info(raw, classifier, labelling, learned)))
            by_columns.see(raw, answered)
    if sample is None or answerer.drift is None:
        raise UserError(f"{path} holds nothing that the model can read.")

    remarks = answerer.remarks.sentences()
    if by and not pieces:
        remarks.append(f"--by needs labels, and {path.name} has none.")
    if classifier.manifest.version == 2 and classifier.schema.names_of("date"):
        remarks.append(
            "Classline 0.2.0 trained this model on the dates themselves, so its answers may be "
            "wrong for later ones. Train it again, and promote the new model."
        )
    drifts = answerer.drift.drifts()
    check = Check(answerer.drift.rows, drifts, _importance(classifier, sample), remarks)
    check = replace(check, reference=get_reference(scorecard, profile))
    try:
        return replace(check, scores=_scores(pieces, by_columns, classifier, labelling, learned))
    except UserError as error:
        return replace(check, obstacle=str(error))


def _load_row_hashes(classifier: Classifier, directories: Sequence[Path]) -> Learned:
    """Return the hashes of the model's training rows, or an empty set if they are unavailable."""
    path = find_row_hashes(classifier.folder, classifier.manifest.row_hashes_sha256, directories)
    if path is None:
        return Learned(keys=np.empty(0, np.uint64))
    return read_learned(path, classifier.schema)


def _info(
    raw: RawTable, classifier: Classifier, labelling: Labelling, learned: Learned
) -> DatasetInfo:
    """A file that lacks the key's columns has its rows known by their inputs."""
    has_key = bool(labelling.key) and all(name in raw.text for name in labelling.key)
    fallback_key = [] if classifier.schema.image_column else list(classifier.schema.raw_columns)
    return DatasetInfo(
        input_schema=classifier.schema,
        key=labelling.key if has_key else fallback_key,
        group=learned.group_column,
        time=learned.time_column,
    )


def _labelled(raw: RawTable, answered: Answered, info: DatasetInfo) -> Labelled:
    index = row_index(raw, answered.typed, info, "count").assign(official_test=False)
    if info.input_schema.image_column and raw.row_names is not None:
        index["name"] = raw.row_names.iloc[:, 0]
    return Labelled(info, take(index, answered.rows), answered.inputs, answered.scores)


def _scores(
    pieces: list[Labelled],
    by_columns: SegmentColumns,
    classifier: Classifier,
    labelling: Labelling,
    learned: Learned,
) -> Scores | None:
    if not pieces:
        return None
    info = pieces[0].info
    has_images = info.input_schema.image_column is not None
    index = pd.concat([piece.index for piece in pieces], ignore_index=True)
    inputs = pd.concat([piece.inputs for piece in pieces], ignore_index=True)
    scores = np.concatenate([piece.scores for piece in pieces])
    targets = labelling.targets(index["label"], classifier.classes)
    if has_images and (targets < 0).all():  # the folders are not named after classes
        return None
    unknown_labels = index["label"][targets < 0].dropna()
    index = index.fillna({"label": ""})
    keyed = keys_and_groups(index, find_duplicates(without_text_embeddings(inputs), index, info))

    known = np.flatnonzero(targets >= 0)
    rows = Rows.of(index.iloc[known], keyed.iloc[known])
    examples = Examples(known, take(inputs, known), targets[known], rows.related, rows.keys)
    rows = replace(rows, targets=examples.targets, inputs=without_text_embeddings(examples.inputs))
    reasons = learned.reasons_to_leave_out(rows, info.input_schema, has_images or info.has_ids)
    decision = classifier.manifest.decision
    scored = answered_by(classifier.model, examples, scores[known])[reasons == ""]
    left_out = Counter(reasons[reasons != ""].tolist())
    estimates = {}
    comparable = {}
    if len(scored.rows):
        estimates = estimate(scored, decision.probabilities, decision.aim)
        comparable = select_scores(scored, estimates, len(unknown_labels))
    segment_columns = take(by_columns.table(), scored.rows)
    return Scores(
        rows=len(scored.rows),
        left_out=dict(sorted(left_out.items(), reverse=True)),
        unknown_classes=sorted(unknown_labels.unique()),
        estimates=estimates if len(set(scored.targets)) > 1 else {},
        classes=classifier.classes,
        breakdowns=break_down(scored, segment_columns, decision.probabilities, decision.aim),
        excludes_training_rows=len(learned.keys) > 0,
        comparable=comparable,
    )


def _importance(classifier: Classifier, sample: pd.DataFrame) -> dict[str, float]:
    """Measures it on rows like the training rows: a column that drifted far may seem unused."""
    wanted = rows_needed(classifier.manifest)
    if classifier.schema.is_all_images or not wanted:
        return {}
    rows = sample.sample(wanted, replace=True, random_state=0).reset_index(drop=True)
    found = importance(classifier.model, ordinary_rows(classifier.required_profile("check"), rows))
    return dict(zip(classifier.schema.input_columns, np.ravel(found).tolist(), strict=True))
