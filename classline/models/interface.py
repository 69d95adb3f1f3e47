"""What a model's file provides, and how it is found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

from classline.config.section import Auto, Section
from classline.config.space import Space
from classline.dataset.schema import Array, InputSchema
from classline.features.interface import Encoding, Layout, Matrix, Scaling
from classline.project.frozen import Frozen

# `epoch`, `loss`, `accuracy` and, with validation rows, `val_loss` and `val_accuracy`.
Epoch = dict[str, float]
OnEpoch = Callable[[Epoch], None]


@dataclass(frozen=True)
class DataSize:
    """Enough about the training data to tell whether a model suits it."""

    schema: InputSchema
    rows: int
    classes: int
    # Whether the model would get a backbone's features in place of pixels.
    has_backbone: bool = False

    @property
    def cells(self) -> int:
        return self.rows * len(self.schema.input_columns)

    @property
    def is_all_images(self) -> bool:
        return self.schema.is_all_images

    @property
    def is_all_text(self) -> bool:
        return {column.type for column in self.schema.input_columns.values()} == {"text"}

    @property
    def why_no_table(self) -> str | None:
        """Says why a model that needs a table's ordinary columns would have none."""
        if self.is_all_images:
            return "the inputs are images"
        return "the inputs are all text" if self.is_all_text else None


class Advice(Frozen):
    """A setting to try, as `KEY=VALUE`, for each fault that a model may show."""

    underfitting: str | None = None
    overfitting: str | None = None
    # Trees fit their training rows closely by design, so for them that is no fault.
    memorises: bool = False


class ModelSettings(Section):
    """A model's section of params.yaml, and what the model declares about itself."""

    search_space: ClassVar[Space] = {}
    # The packages that the saved model needs, beside those that every prediction does.
    requirements: ClassVar[tuple[str, ...]] = ("scikit-learn", "skops")
    # About how long a new process takes to be ready for a fit.
    seconds_to_load: ClassVar[float] = 1.5

    scaling: Scaling = "standard"

    @property
    def encoding(self) -> Encoding:
        return Encoding(numbers=self.scaling)

    @property
    def gives_probabilities(self) -> bool:
        return True

    @property
    def stops_early(self) -> bool:
        """Tells whether every fold needs validation rows. Otherwise only the first gets them."""
        return False

    @property
    def wants_refit(self) -> bool:
        return False

    @property
    def waits_for_first_fit(self) -> bool:
        """Tells whether the other folds need the settings that the first one settles."""
        return any(value == "auto" for _, value in self)

    @property
    def may_use_gpu(self) -> bool:
        return False

    def takes_all_cores(self, data: DataSize) -> bool:
        """Tells whether one fit keeps all cores busy. Otherwise folds run side by side."""
        return False

    def load_libraries(self, takes_all_cores: bool) -> None:
        """Runs before a fit, so that it also holds those libraries to one thread."""
        import_module("sklearn")

    def for_data(self, data: DataSize) -> Self:
        """Settles what decides the encoding, and so cannot wait for the first fit."""
        return self

    def uses_backbone(self, dataset_has_one: bool) -> bool:
        return dataset_has_one

    def why_not_applicable(self, data: DataSize) -> str | None:
        return None


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from. Inputs are float32 rows of features or, of images alone, pixels."""

    inputs: Matrix
    targets: Array
    classes: int
    seed: int
    title: str
    # Rows of one group are related, so a model must not hold them out from each other.
    groups: Array
    validation: tuple[Matrix, Array] | None = None
    on_epoch: OnEpoch | None = None
    layout: Layout = field(default_factory=Layout)
    # This many last rows are made of the classes' names. They teach, but cannot judge a setting.
    name_rows: int = 0
    # How many such fits will be averaged.
    members: int = 1

    @property
    def category_columns(self) -> int:
        """Counts the leading columns that hold categories."""
        return sum(self.layout.categories)

    @property
    def has_images(self) -> bool:
        return bool(self.inputs.ndim == 4)


class Predictor(Protocol):
    def logits(self, inputs: Matrix) -> Array:
        """Returns a column for each class. A row's values must not depend on the other rows."""

    def save(self, folder: Path) -> None:
        """The same predictor must give the same bytes."""


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    # With nothing left `auto`, so that later folds and a refit repeat what this fit did.
    settings: ModelSettings
    curve: list[Epoch] = field(default_factory=list)
    layers: list[dict[str, Any]] = field(default_factory=list)
    advice: Advice = field(default_factory=Advice)
    # For a refit, if `settings` need validation rows to stop when this fit did.
    refit_settings: ModelSettings | None = None


OwnSettings = TypeVar("OwnSettings", bound=ModelSettings)


class ModelFile(Protocol[OwnSettings]):
    Settings: type[OwnSettings]

    def fit(self, settings: OwnSettings, lesson: Lesson) -> Fit: ...

    def load(self, folder: Path) -> Predictor: ...


def model_file(name: str) -> ModelFile[ModelSettings]:
    return cast(ModelFile[ModelSettings], import_module(f"{__package__}.{name}"))


Value = TypeVar("Value")


def settled(value: Value | Auto) -> Value:
    """Narrows the type of a setting that `fill_auto` has given its value."""
    assert value != "auto"
    return value
