"""The settings that every network has."""

import math
from typing import ClassVar, Literal, Self

from classline.config.section import Auto, Backend, Count, NotNegative, Positive, Share, Whole
from classline.models.interface import DataSize, ModelSettings, settled
from classline.models.neural.runtime import start_keras

STEPS_PER_EPOCH = 100
FEWEST_EPOCHS = 4
# However few the rows, a network needs this many steps to get far from its first weights.
FEWEST_STEPS = 150
# Images are shifted by up to one pixel for this many of their side: by two for MNIST's 28.
PIXELS_PER_SHIFT = 14
# A table's rows are padded to a multiple of this, so that its folds can share a traced network.
WIDTH_STEP = 32
# Up to these sizes, of an image and of all images, an operation is too small to share among cores.
FEW_PIXELS = 100
FEW_VALUES = 500_000

Schedule = Literal["cosine", "linear", "constant", "averaged"]


class NeuralSettings(ModelSettings):
    requirements: ClassVar[tuple[str, ...]] = ("onnxruntime",)
    seconds_to_load: ClassVar[float] = 6

    backend: Backend = "tensorflow"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    epochs: Count | Auto = "auto"
    batch_size: Count | Auto = "auto"
    optimizer: Literal["muon", "adamw", "adam", "sgd"] = "adamw"
    learning_rate: Positive | Auto = "auto"
    momentum: Share = 0.9
    weight_decay: NotNegative | Auto = "auto"
    schedule: Schedule | Auto = "auto"
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"
    label_smoothing: Share | Auto = "auto"
    dropout: Share | Auto = "auto"
    shift: Whole | Auto = "auto"
    mirror: bool = False
    skip_easy_rows: bool | Auto = "auto"
    early_stopping: bool | Auto = False
    patience: Count | Auto = 5
    refit: bool = False

    @property
    def wants_refit(self) -> bool:
        return self.refit

    @property
    def waits_for_first_fit(self) -> bool:
        return super().waits_for_first_fit or bool(self.early_stopping)

    @property
    def may_use_gpu(self) -> bool:
        """TensorFlow is installed without support for one."""
        return self.backend == "jax"

    def takes_all_cores(self, data: DataSize) -> bool:
        """Threads change the bytes, so only pixels get more than one. JAX takes them anyway."""
        if self.backend == "jax":
            return True
        if not data.is_all_images or data.has_backbone:
            return False
        pixels = math.prod(data.schema.image_shape or ())
        return pixels > FEW_PIXELS or pixels * data.rows > FEW_VALUES

    def load_libraries(self, takes_all_cores: bool) -> None:
        start_keras(self.backend, small_steps=not takes_all_cores)

    def sized(
        self, rows: int, batch_sizes: tuple[int, int], effort: float, most_epochs: int
    ) -> Self:
        """Returns a copy with `batch_size` and `epochs` chosen for this many rows, if `auto`."""
        batch_size = nearest_batch_size(rows / STEPS_PER_EPOCH, batch_sizes)
        return self.fill_auto(batch_size=batch_size).with_epochs(rows, effort, most_epochs)

    def with_epochs(self, rows: int, effort: float, most: int) -> Self:
        """More rows need fewer epochs: `effort` over the root of their number."""
        epochs = round(effort / math.sqrt(rows))
        epochs = min(max(epochs, FEWEST_EPOCHS), most)
        return self.fill_auto(epochs=max(epochs, self.epochs_for(FEWEST_STEPS, rows)))

    def epochs_for(self, steps: int, rows: int) -> int:
        """Counts the epochs that it takes to make this many steps."""
        steps_per_epoch = math.ceil(rows / settled(self.batch_size))
        return math.ceil(steps / steps_per_epoch)


def nearest_batch_size(rows: float, bounds: tuple[int, int]) -> int:
    """Returns the nearest power of two within the bounds."""
    smallest, largest = bounds
    return min(max(2 ** round(math.log2(rows)), smallest), largest)
