"""The libraries whose versions can change a result's bytes."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

LIBRARIES = (
    "keras",
    "numpy",
    "onnxruntime",
    "pandas",
    "pillow",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "skops",
    "tensorflow",
    "tensorflow-cpu",
    "tf2onnx",
    "tokenizers",
)


def versions(with_jax: bool) -> dict[str, str]:
    """Leaves out those that are not installed."""
    found = {}
    for library in ("jax", *LIBRARIES) if with_jax else LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
