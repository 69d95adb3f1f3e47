"""The packages that a model needs once it has left the project."""

import sys
from collections.abc import Iterable
from importlib.metadata import metadata, version

from packaging.specifiers import SpecifierSet

from classline.dataset.schema import InputSchema

# Every model reads DataFrames, and files: CSV in any encoding and dialect, Parquet and workbooks.
# joblib counts the cores that it may use.
ALWAYS = (
    "chardet",
    "clevercsv",
    "joblib",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "python-calamine",
)
# Only HEIC photos need it, and its wheels are under the GPL.
HEIC = "pillow-heif"
FOR_IMAGES = ("pillow", HEIC, "tqdm")
# The code needs Python 3.11.
MIN_PYTHON_MINOR = 11


def pinned_requirements(declared: Iterable[str], schema: InputSchema) -> list[str]:
    """Pins what the model declares, and what reading its types of columns needs."""
    needed = {*ALWAYS, *declared}
    if schema.image_column:
        needed.update(FOR_IMAGES)
    if schema.names_of("text"):
        needed.add("scikit-learn")
    if schema.characters or "scikit-learn" in needed:
        needed.add("scipy")
    return [f"{name}=={version(name)}" for name in sorted(needed)]


def find_min_python(pins: Iterable[str]) -> str:
    """Return the oldest Python, such as "3.12", that the installed release of every pin accepts."""
    specifiers = SpecifierSet()
    for pin in pins:
        for specifier in metadata(pin.partition("==")[0]).get_all("Requires-Python", []):
            specifiers &= specifier
    older_versions = (f"3.{minor}" for minor in range(MIN_PYTHON_MINOR, sys.version_info.minor))
    return next(iter(specifiers.filter(older_versions)), f"3.{sys.version_info.minor}")
