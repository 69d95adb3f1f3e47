"""Building and tracing a network. That takes longer than a small fit, so folds share the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from classline.models.neural.export import onnx_graph
from classline.models.neural.runtime import KerasModel, start_keras
from classline.models.neural.settings import NeuralSettings
from classline.models.neural.stepper import Stepper

if TYPE_CHECKING:
    from onnx import ModelProto

# Takes whether the network is for training, and returns one that gives logits.
Builder = Callable[[bool], KerasModel]

# A table's folds may come in a few widths. More networks than that would only hold memory.
MOST_NETWORKS_KEPT = 3
# These differ between the first fold and the others, and only the training loop reads them.
UNTRACED_SETTINGS = {"epochs", "early_stopping"}


@dataclass(frozen=True)
class TracedNetwork:
    stepper: Stepper
    # The same network in float32 and of Keras's own layers, so that it opens anywhere.
    model_to_save: KerasModel
    # Of `model_to_save`, without its weights.
    graph: "ModelProto"


_cache: dict[tuple[str, str, int], TracedNetwork] = {}


def traced_network(
    build: Builder, settings: NeuralSettings, batch_size: int, seed: int
) -> TracedNetwork:
    """Returns the network, ready for its first step. It is valid until the next call.

    If an equal network has been traced, that one gets the new first weights. It then trains to the
    same bytes as a new one would.
    """
    model = _built(build, settings, seed, for_training=True)
    key = model.to_json(), settings.model_dump_json(exclude=UNTRACED_SETTINGS), batch_size
    if key in _cache:
        _cache[key].stepper.restart(model)
        return _cache[key]

    if len(_cache) >= MOST_NETWORKS_KEPT:
        oldest = next(iter(_cache))
        del _cache[oldest]
    stepper = Stepper(model, settings, batch_size)
    model_to_save = _built(build, settings, seed, for_training=False)
    _cache[key] = TracedNetwork(stepper, model_to_save, onnx_graph(model_to_save))
    return _cache[key]


def _built(build: Builder, settings: NeuralSettings, seed: int, for_training: bool) -> KerasModel:
    keras = start_keras()
    keras.utils.clear_session(free_memory=False)  # or layer names would count earlier networks
    keras.utils.set_random_seed(seed)
    is_mixed = for_training and settings.precision == "bfloat16"
    keras.config.set_dtype_policy("mixed_bfloat16" if is_mixed else "float32")
    return build(for_training)
