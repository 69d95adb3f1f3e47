"""One fit, as a pure function of its settings, its rows and a seed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from classline.dataset.examples import Examples
from classline.dataset.schema import Array, InputSchema
from classline.features.choice import fit_features
from classline.features.interface import Features, Layout
from classline.features.tables import TableFeatures
from classline.models.interface import Fit, Lesson, ModelSettings, OnEpoch, model_file
from classline.models.saved.packed import PackedPredictor
from classline.models.saved.trained import Member
from classline.parallel.ordered_map import ordered_map
from classline.parallel.threads import on_one_thread
from classline.parallel.workload import Workload
from classline.project.progress import progress_bar
from classline.splitting.folds import Fold
from classline.training.class_names import with_class_names
from classline.training.memory_estimate import TableShape, estimate_fit_bytes

# A worker's libraries and trees, and its copies and encodings of each byte of the inputs.
WORKER_BYTES = 2**30
WORKER_BYTES_PER_INPUT_BYTE = 12


@dataclass(frozen=True)
class Job:
    model: str
    settings: ModelSettings
    seed: int
    title: str
    fold: Fold
    # How many such fits will be averaged.
    members: int = 1
    # Whether the model sees the held-out rows as it learns, to stop early or to draw a curve.
    is_watched: bool = True
    # Whether the fit answers the held-out rows in the end.
    is_scored: bool = True
    # The embeddings of the classes' names, if the only input is a text.
    name_embeddings: Array | None = None
    # By class: what to add to the logits, if the classes were thinned by different shares.
    shifts: Array | None = None
    takes_all_cores: bool = False
    on_epoch: OnEpoch | None = None


@dataclass(frozen=True)
class Fitted:
    job: Job
    features: Features
    fit: Fit
    held_out_logits: Array | None

    @property
    def member(self) -> Member:
        return Member(self.features, self.fit.predictor, self.job.shifts)

    def __getstate__(self) -> dict[str, Any]:
        packed = PackedPredictor.of(self.job.model, self.fit.predictor)
        return vars(self) | {"fit": replace(self.fit, predictor=packed)}


@contextmanager
def fitting(
    examples: Examples, schema: InputSchema, classes: int, jobs: list[Job], at_once: int
) -> Iterator[Callable[[Iterable[Job]], Iterator[Fitted]]]:
    """Gives a function that fits these jobs, or others like them, wherever that is quickest."""
    like = jobs[0]
    workload = Workload(
        items=at_once,
        takes_all_cores=like.takes_all_cores,
        may_use_gpu=like.settings.may_use_gpu,
        bytes_each=estimate_worker_bytes(examples, schema, classes) if at_once > 1 else 0,
        warm_up=partial(like.settings.load_libraries, like.takes_all_cores),
        seconds_to_warm_up=like.settings.seconds_to_load,
    )
    with (
        ordered_map(partial(fit_member, examples, schema, classes), workload) as run,
        progress_bar(like.model, len(jobs), "fits") as bar,
    ):

        def fit_each(some: Iterable[Job]) -> Iterator[Fitted]:
            for fitted in run(some):
                bar.update()
                yield fitted

        yield fit_each


def estimate_worker_bytes(examples: Examples, schema: InputSchema, class_count: int) -> int:
    """Return the memory that a worker process needs for one fit on `examples`."""
    inputs = examples.inputs
    # Texts, embeddings and images count in `input_bytes`.
    input_bytes = int(inputs.memory_usage().sum())
    shape = TableShape.assume_worst_case(schema, class_count, 0, has_encoder=False)
    if estimate_fit_bytes(shape, len(examples)) > WORKER_BYTES:  # worth the time to measure
        columns = (inputs[name] for name in schema.names_of("category", "number"))
        shape = shape.measure_columns(columns, examples.targets, examples.groups)
    encoded_bytes = int(estimate_fit_bytes(shape, len(examples)))
    return WORKER_BYTES + max(WORKER_BYTES_PER_INPUT_BYTE * input_bytes, encoded_bytes)


def fit_member(examples: Examples, schema: InputSchema, classes: int, job: Job) -> Fitted:
    """Fits the encoders and the model on the fold's own rows. The same job gives the same bytes."""
    job.settings.load_libraries(job.takes_all_cores)
    with on_one_thread():
        features, lesson = _lesson(examples, schema, classes, job)
        held = examples[job.fold.held]
        held_inputs = features.transform(held.inputs) if len(held) else None
        if len(held) and job.is_watched:
            lesson = replace(lesson, validation=(held_inputs, held.targets))
        fit = model_file(job.model).fit(job.settings, lesson)
        logits = fit.predictor.logits(held_inputs) if len(held) and job.is_scored else None
    if logits is not None and job.shifts is not None:
        logits = logits + job.shifts
    return Fitted(job, features, fit, logits)


def _lesson(
    examples: Examples, schema: InputSchema, classes: int, job: Job
) -> tuple[Features, Lesson]:
    rows = examples[job.fold.learned]
    if job.name_embeddings is not None:
        rows = with_class_names(rows, schema.names_of("text")[0], job.name_embeddings)
    features, inputs = fit_features(job.settings.encoding, schema, rows, classes)
    lesson = Lesson(
        inputs=inputs,
        targets=rows.targets,
        classes=classes,
        seed=job.seed,
        title=job.title,
        groups=rows.groups,
        on_epoch=job.on_epoch,
        layout=features.layout if isinstance(features, TableFeatures) else Layout(),
        name_rows=len(rows) - job.fold.learned.sum(),
        members=job.members,
    )
    return features, lesson
