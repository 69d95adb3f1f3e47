"""Fitting one model: its members, then its decision. No test row gets here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from classline.config.assessment import TrainSettings
from classline.config.section import SEEDS
from classline.dataset.examples import Examples
from classline.dataset.frozen_features import BackboneSetup, EncoderSetup, embedded_columns
from classline.dataset.info import DatasetInfo
from classline.dataset.privacy import find_storable_values
from classline.dataset.schema import Array
from classline.models.interface import DataSize, ModelSettings, OnEpoch, model_file
from classline.models.saved.decision import Decision
from classline.models.saved.trained import Manifest, Member, SingleModel, TrainedModel
from classline.monitoring.centres import Centres
from classline.parallel.ordered_map import cluster_address
from classline.parallel.threads import on_one_thread
from classline.splitting.folds import (
    DEFAULT_FOLDS,
    Fold,
    automatic_folds,
    fold_numbers,
    folds_in_time,
    stratified_folds,
)
from classline.training.answering import score
from classline.training.averaging import as_if_averaged
from classline.training.calibration import find_unseen_classes
from classline.training.deciding import check_aim_can_be_met, cross_fitted, decide
from classline.training.members import Fitted, Job, fitting
from classline.training.refitting import finalize_decision, predict_anchor_rows, sample_rows
from classline.training.scored import Scored, TrainingNotes

MOST_TRAINING_ROWS_SCORED = 3000


@dataclass(frozen=True)
class TrainingData:
    """The training and validation rows together, in file order."""

    examples: Examples
    is_validation: Array
    classes: list[str]
    info: DatasetInfo
    times: Array | None = None
    # If the images and the texts have embeddings.
    backbone: BackboneSetup | None = None
    encoder: EncoderSetup | None = None
    name_embeddings: Array | None = None
    # How many rows each one stands for, if memory had no room for all.
    weights: Array | None = None

    def job(self, name: str, settings: ModelSettings, seed: int, fold: Fold) -> Job:
        shifts = None
        if self.weights is not None and settings.gives_probabilities:
            # By Bayes's rule, a class that was thinned to half is twice as likely as it seems.
            weights = pd.Series(self.weights[fold.learned])
            of_classes = weights.groupby(self.examples.targets[fold.learned]).mean()
            shifts = np.log(of_classes.reindex(range(len(self.classes)), fill_value=1).to_numpy())
        return Job(
            model=name,
            settings=settings,
            seed=seed,
            title=name,
            fold=fold,
            name_embeddings=self.name_embeddings,
            shifts=shifts,
            takes_all_cores=settings.takes_all_cores(self.size),
        )

    @property
    def size(self) -> DataSize:
        return DataSize(
            self.info.input_schema, len(self.examples), len(self.classes), bool(self.backbone)
        )

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The storable values of each categorical column. The empty string is a missing value."""
        categories = {}
        for name in self.info.input_schema.names_of("category"):
            values = self.examples.inputs[name].fillna("")
            categories[name] = find_storable_values(values, self.examples.groups).tolist()
        return categories

    @property
    def pooled_columns(self) -> list[str]:
        """The columns with a training category that `categories` omits."""
        inputs = self.examples.inputs
        stored = self.categories
        return [name for name in stored if not inputs[name].dropna().isin(stored[name]).all()]

    @property
    def validation_fold(self) -> Fold:
        """Holds out the validation rows. In a split by time, it learns from earlier rows alone."""
        held = self.is_validation
        if self.times is None or not held.any():
            return Fold(learned=~held, held=held)
        groups = self.examples.groups
        is_earlier = self.times < self.times[held].min()
        return Fold(learned=is_earlier & ~np.isin(groups, groups[held]), held=held)

    def folds(self, settings: TrainSettings) -> list[Fold]:
        targets = self.examples.targets
        groups = self.examples.groups
        count = settings.hold_out.cv_folds
        if self.times is not None:
            return folds_in_time(self.times, groups, count) if count != "auto" and count else []
        if count == "auto":
            schema = self.info.input_schema
            columns = 0 if schema.is_all_images else len(schema.input_columns)
            count = automatic_folds(self.is_validation.sum(), targets, groups, columns)
        seed = settings.fold_seed if settings.hold_out.cv_shuffle else None
        return stratified_folds(targets, groups, count, seed) if count else []


@dataclass(frozen=True)
class Trained:
    model: TrainedModel
    notes: TrainingNotes
    scored: dict[str, Scored]


@on_one_thread()
def train(
    name: str,
    own: ModelSettings,
    settings: TrainSettings,
    data: TrainingData,
    on_epoch: OnEpoch | None = None,
) -> Trained:
    """With folds, their fits are the members. Otherwise one fit is.

    In a split by time that is a refit on all rows, since the latest tell the most of what comes.
    """
    own = own.for_data(data.size)
    examples = data.examples
    folds = data.folds(settings)
    plain = data.job(name, own, settings.seed, data.validation_fold)
    is_held = np.any([fold.held for fold in folds or [plain.fold]], axis=0)
    check_aim_can_be_met(examples.targets[is_held], settings.aim)

    of_folds = _fold_jobs(plain, folds, examples, settings.hold_out.cv_shuffle)
    keeps_folds = bool(of_folds) and data.times is None
    jobs = of_folds if keeps_folds else [replace(plain, is_scored=not folds), *of_folds]
    fits = _fit_all(jobs, data, on_epoch)
    members = [fitted.member for fitted in (fits if keeps_folds else fits[:1])]

    logits, fold_of_row = _held_out_logits(folds, jobs, fits, data)
    has_quantile_target = settings.aim.flag_share or settings.aim.target_recall
    if has_quantile_target and keeps_folds and not own.wants_refit:
        settled = replace(plain, settings=fits[0].fit.settings, members=len(folds))
        logits = as_if_averaged(logits, fold_of_row, settled, examples, data.info.input_schema)
    logits = logits[is_held]
    centres, distances = centres_for(data, settings)
    held = score(examples[is_held], logits, Decision())
    held = replace(held, folds=fold_of_row[is_held], distances=held.distances + distances[is_held])
    is_unseen_class = find_unseen_classes(
        folds or [plain.fold], examples.targets, len(data.classes)
    )
    held = replace(held, is_unseen_class=is_unseen_class[is_held])
    decision = decide(held, logits, own.gives_probabilities, settings)
    scored = {"train": _on_own_rows(members[0], examples, jobs[0].fold.learned, decision)}
    if is_held.any():
        honest = cross_fitted(held, lambda _: logits, own.gives_probabilities, settings)
        scored |= held_out_blocks(honest, data.is_validation[is_held], bool(folds))

    first = fits[0].fit
    as_trained = first.settings
    left_out_latest = data.times is not None and data.is_validation.any()
    if left_out_latest or (own.wants_refit and is_held.any()):
        as_trained = first.refit_settings or first.settings
        members = [fit_on_all_rows(name, as_trained, settings.seed, data)]
    scored |= predict_anchor_rows(fits, members, examples, decision)
    decision, threshold = finalize_decision(decision, logits, held.targets, scored)
    notes = TrainingNotes(
        settings=as_trained.model_dump(),
        curve=first.curve,
        layers=first.layers,
        advice=first.advice,
        decision=decision,
        threshold=threshold,
    )
    manifest = _manifest(name, own, data, len(members), decision)
    return Trained(TrainedModel(manifest, [members], centres), notes, scored)


@on_one_thread()
def centres_for(data: TrainingData, settings: TrainSettings) -> tuple[Centres | None, Array]:
    """Returns them if answers can be sure, and each row's distance as if it were new."""
    examples = data.examples
    columns = embedded_columns(data.info.input_schema, data.backbone, data.encoder)
    if settings.aim.target_accuracy and columns:
        folds = fold_numbers(examples.targets, examples.groups, DEFAULT_FOLDS, settings.fold_seed)
        if folds.any():
            return Centres.fit(examples, columns, folds)
    return None, np.zeros(len(examples))


def fit_on_all_rows(name: str, settled: ModelSettings, seed: int, data: TrainingData) -> Member:
    everything = np.ones(len(data.examples), bool)
    fold = Fold(everything, ~everything)
    job = replace(data.job(name, settled, seed, fold), title=f"{name} refit")
    (fitted,) = _fit_all([job], data, on_epoch=None)
    return fitted.member


def _fold_jobs(plain: Job, folds: list[Fold], examples: Examples, are_shuffled: bool) -> list[Job]:
    jobs = []
    for number, fold in enumerate(folds):
        if np.ptp(examples.targets[fold.learned]) == 0:  # one class leaves nothing to tell apart
            continue
        # Unshuffled folds share the seed, as scikit-learn's do. Others gain from variety.
        seed = (plain.seed + number) % SEEDS if are_shuffled else plain.seed
        title = f"{plain.model} fold {number + 1}/{len(folds)}"
        jobs.append(replace(plain, seed=seed, title=title, fold=fold, members=len(folds)))
    return jobs


def _fit_all(jobs: list[Job], data: TrainingData, on_epoch: OnEpoch | None) -> list[Fitted]:
    """The first fit settles what is `auto`. The others repeat it, and depend on nothing else."""
    first, *others = jobs
    if not cluster_address():  # a node cannot call back
        first = replace(first, on_epoch=on_epoch)
    others = [replace(job, is_watched=job.settings.stops_early) for job in others]
    waits = first.settings.waits_for_first_fit
    at_once = len(others) if waits else len(jobs)
    schema = data.info.input_schema
    with fitting(data.examples, schema, len(data.classes), jobs, at_once) as fit:
        if not waits:
            return list(fit([first, *others]))
        (settler,) = fit([first])
        return [settler, *fit(replace(job, settings=settler.fit.settings) for job in others)]


def _held_out_logits(
    folds: list[Fold], jobs: list[Job], fits: list[Fitted], data: TrainingData
) -> tuple[Array, Array]:
    """Returns each row's logits from the fit that it was held out of, and its fold's number."""
    targets = data.examples.targets
    logits = np.zeros((len(targets), len(data.classes)))
    numbers = np.zeros(len(targets), int)
    for number, fold in enumerate(folds):
        numbers[fold.held] = number
        # This stays where a fold has no fit: it answers the one class that it has seen.
        logits[fold.held, targets[fold.learned][0]] = np.log(fold.learned.sum() + 1)
    for job, fitted in zip(jobs, fits, strict=True):
        if fitted.held_out_logits is not None:
            logits[job.fold.held] = fitted.held_out_logits
    return logits, numbers


def held_out_blocks(held: Scored, is_validation: Array, in_folds: bool) -> dict[str, Scored]:
    """With folds, the validation rows are a part of the rows that were scored out of fold."""
    blocks = {"validation": held[is_validation]} if is_validation.any() else {}
    return blocks | {"cv": held} if in_folds else blocks


def _on_own_rows(member: Member, examples: Examples, learned: Array, decision: Decision) -> Scored:
    rows = sample_rows(examples, learned, MOST_TRAINING_ROWS_SCORED)
    return score(rows, member.logits(rows.inputs), decision)


def _manifest(
    name: str, own: ModelSettings, data: TrainingData, members: int, decision: Decision
) -> Manifest:
    schema = data.info.input_schema
    loader = model_file(name).load.__module__.removeprefix("classline.models.")
    requirements = set(own.requirements)
    if data.backbone:
        requirements.add("onnxruntime")
    if data.encoder:
        requirements.update(["onnxruntime", "tokenizers"])
    return Manifest(
        model=name,
        dataset=data.info.name,
        classes=data.classes,
        input_schema=schema,
        votes=[SingleModel(model=name, loader=loader, members=members)],
        decision=decision,
        backbone=data.backbone,
        encoder=data.encoder,
        requirements=sorted(requirements),
        categories=data.categories,
        pooled_columns=data.pooled_columns,
    )
