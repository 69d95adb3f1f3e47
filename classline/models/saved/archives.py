"""skops and .keras files with the same bytes every time. The standard loaders still read them."""

import hashlib
import io
import pydoc
import re
import zipfile
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from classline.project.errors import UserError

# Beyond the estimators and arrays that skops trusts, scikit-learn's classifiers hold these.
INNER_PARTS = re.compile(
    r"sklearn\.(_loss|calibration|ensemble|gaussian_process|metrics|model_selection|multiclass"
    r"|neighbors|neural_network|tree|utils\._bunch|utils\._metadata_requests)\.[\w.]+|_loss\.Cy\w+"
)
PLAIN_PARTS = {"functools.partial", "numpy.dtype", "sklearn.utils.validation.check_array"}
# A classifier that tunes itself holds the function that it scores by.
METRIC = re.compile(r"sklearn\.metrics\._(classification|ranking)\.[a-z]\w*_(score|loss)")
# Both formats name things after the memory addresses of Python objects.
ADDRESS = re.compile(rb'(?:(?<="__id__": )|(?<="shared_object_id": ))\d+')
# skops's number or string, up to its address. Whether equal ones are one object varies by process.
PLAIN_VALUE = re.compile(rb'("content": (.*),\s*"is_json": true,\s*"__id__": )\d+')
MEMBER = re.compile(rb'(?<="file": ")[^"]+')
SAVE_DATE = re.compile(rb'(?<="date_saved": ")[^"]*')
THIS_PACKAGE = __name__.partition(".")[0]
# How a skops file names the module of a class, or of a function, from a user's model file.
PROJECT_MODULE = re.compile(rb'(?:(?<="__module__": ")|(?<="module_path": "))classline(?=\.)')


def save_estimator(estimator: object, path: Path) -> None:
    import skops.io  # slow to import, and `configure` reads the models' files

    path.write_bytes(reproducible_zip(skops.io.dumps(estimator)))


def load_estimator(path: Path, trusted: Collection[str] = ()) -> Any:
    """Refuses a file that holds any type but scikit-learn's own and the `trusted` ones."""
    import skops.io

    held_types = skops.io.get_untrusted_types(file=path)
    allowed = set(map(_in_this_package, trusted))
    unknown = [name for name in held_types if _in_this_package(name) not in allowed]
    refused = [name for name in unknown if not _is_harmless(name)]
    if refused:
        raise UserError(
            f"{path} holds {', '.join(refused)}, which could run code. If that is as it should be, "
            f"give the model's file a `load` that calls estimator.load(folder, trusted={refused})."
        )
    own_names = list(map(_in_this_package, held_types))
    if own_names == held_types:
        return skops.io.load(path, trusted=held_types)
    return skops.io.loads(_with_own_modules(path), trusted=own_names)


def _in_this_package(name: str) -> str:
    """Names a user's class as this copy of the code does: an export's package has its own name."""
    return re.sub(r"^classline\.", f"{THIS_PACKAGE}.", name)


def _with_own_modules(path: Path) -> bytes:
    """Returns a skops file in which the user's classes are those of this copy of the code."""
    result = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith(".json"):
                content = PROJECT_MODULE.sub(THIS_PACKAGE.encode(), content)
            target.writestr(name, content)
    return result.getvalue()


def _is_harmless(name: str) -> bool:
    return name in PLAIN_PARTS or METRIC.fullmatch(name) is not None or _is_inner_class(name)


def _is_inner_class(name: str) -> bool:
    """Tells whether one of scikit-learn's modules defines this class, and has not imported it."""
    if not INNER_PARTS.fullmatch(name) or ".tests." in name:
        return False
    import sklearn._loss  # noqa: F401  its compiled classes say that they live in `_loss`

    located = pydoc.locate(name)
    return isinstance(located, type) and f"{located.__module__}.{located.__name__}" == name


def reproducible_zip(archive: bytes) -> bytes:
    """Returns the zip file with its addresses and array files renumbered, and with no dates."""
    new_addresses: dict[bytes, bytes] = {}
    new_member_names: dict[bytes, bytes] = {}
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(result, "w") as target:
        # The JSON files come first, since they give the other members their new names.
        json_names = [name for name in source.namelist() if name.endswith(".json")]
        other_names = [name for name in source.namelist() if not name.endswith(".json")]
        for name in json_names:
            text = source.read(name)
            text = PLAIN_VALUE.sub(_with_address_by_value, text)
            text = ADDRESS.sub(partial(_renumbered, new_addresses), text)
            text = MEMBER.sub(partial(_renumbered, new_member_names), text)
            text = SAVE_DATE.sub(b"", text)
            _write_undated(target, name, text)
        for name in other_names:
            new_name = new_member_names.get(name.encode(), name.encode())
            _write_undated(target, new_name.decode(), source.read(name))
    return result.getvalue()


def _with_address_by_value(match: re.Match[bytes]) -> bytes:
    return match[1] + str(int.from_bytes(hashlib.sha256(match[2]).digest())).encode()


def _renumbered(new_names: dict[bytes, bytes], match: re.Match[bytes]) -> bytes:
    """Returns the match's name in `new_names`. A new match gets the next number and its suffix."""
    old_name = match[0]
    if old_name not in new_names:
        _, dot, suffix = old_name.partition(b".")
        new_names[old_name] = str(len(new_names) + 1).encode() + dot + suffix
    return new_names[old_name]


def _write_undated(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
