"""Starting Keras: quiet, deterministic, and on the cores that this process may use."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from joblib import cpu_count

from classline.project.errors import UserError

# Keras is imported late, and its tensors' types depend on the backend.
KerasModel: TypeAlias = Any
Tensor: TypeAlias = Any

BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}
# Keras imports these if it can, for sound, plots and wrappers. That is a quarter of its start-up.
UNUSED_EXTRAS = ("scipy.signal", "matplotlib", "sklearn")
DETERMINISTIC = "--xla_gpu_deterministic_ops=true"


def start_keras(backend: str = "tensorflow", small_steps: bool = False) -> ModuleType:
    """Returns the `keras` module. A process keeps the backend and threads of its first call."""
    if "keras" in sys.modules:
        return sys.modules["keras"]
    if find_spec(backend) is None:
        raise UserError(
            f"params.yaml: backend is '{backend}', which is not installed. Run "
            'pip install -e ".[gpu]" for an NVIDIA GPU, or pip install -e ".[jax]".'
        )
    _set_environment(backend, small_steps)
    with _native_messages_hidden(), _keras_json_hidden(), _extras_hidden():
        keras = import_module("keras")
        # Under JAX, Keras would import it later, with its notices.
        tensorflow = import_module("tensorflow")
    # It warns of retracing whenever one process builds several networks, as folds do.
    tensorflow.get_logger().setLevel("ERROR")
    return keras


def _set_environment(backend: str, small_steps: bool) -> None:
    """Sets the variables that the backends read when they are imported."""
    os.environ["KERAS_BACKEND"] = backend
    os.environ["TF_DETERMINISTIC_OPS"] = "1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Cores share a large operation. A small one is done before a second core has woken up, so
    # there each core takes whole operations.
    threads_per_operation = 1 if small_steps else cpu_count()
    operations_at_once = min(cpu_count(), 2) if small_steps else 1
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_per_operation))
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(operations_at_once))
    if "avx2" in _processor_flags():  # TensorFlow keeps its best kernels for newer processors
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Of a flag that is given twice the last counts, so the user can still turn this one off.
    users_flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = f"{DETERMINISTIC} {users_flags}".strip()


def processor_has_bfloat16() -> bool:
    return not BFLOAT16_FLAGS.isdisjoint(_processor_flags())


def _processor_flags() -> list[str]:
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.read_text().split() if cpuinfo.exists() else []


@contextmanager
def _keras_json_hidden() -> Iterator[None]:
    """Hides a user's keras.json, which would change every network's axes and precision."""
    users_home = os.environ.get("KERAS_HOME")
    with tempfile.TemporaryDirectory() as empty:
        os.environ["KERAS_HOME"] = empty
        try:
            yield
        finally:
            del os.environ["KERAS_HOME"]
            if users_home:
                os.environ["KERAS_HOME"] = users_home


@contextmanager
def _extras_hidden() -> Iterator[None]:
    hidden = [name for name in UNUSED_EXTRAS if name not in sys.modules]
    # Python refuses to import a module that is listed as None.
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def _native_messages_hidden() -> Iterator[None]:
    """Silences stderr, where TensorFlow's C++ prints notices before it reads its log level."""
    original = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
