"""A folder that holds a model, the code that runs it, and the files for pip and Docker."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import jinja2

from classline.evaluation.scorecard import SCORECARD, Scorecard
from classline.models.classifier import Classifier
from classline.models.saved.names import BACKBONE, MANIFEST, SCORED_FIT
from classline.models.saved.requirements import HEIC, find_min_python, pinned_requirements
from classline.models.saved.row_hashes import EMBEDDED_ROW_HASHES
from classline.models.saved.trained import Manifest
from classline.project.files import file_hash, write_json, write_text
from classline.reporting.decision_wording import how_it_answers, when_it_is_sure
from classline.reporting.markdown import escape, scores_table, table
from classline.serving.renaming import PACKAGE, copy_renamed
from classline.serving.server import MOST_MEGABYTES, PORT
from classline.serving.single_onnx import input_shape, single_onnx

TEMPLATES = Path(__file__).with_name("exported")
# Each file of an export that has a template.
TEMPLATE_OF = {
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml.jinja",
    "Dockerfile": "Dockerfile.jinja",
    ".dockerignore": "dockerignore.jinja",
    f"{PACKAGE}/__init__.py": "__init__.py.jinja",
    f"{PACKAGE}/__main__.py": "__main__.py.jinja",
}
SERVER_REQUIREMENTS = ("starlette", "uvicorn")
# Of the model's hash, in the package's version.
HASH_DIGITS = 12
# A cell of each type, for the README's example.
EXAMPLES = {
    "number": 1.5,
    "boolean": True,
    "date": "2024-01-31",
    "text": "A few words",
}
EXAMPLE_PHOTO = "photo.jpg"
PHOTO_IN_BASE64 = f"$(base64 < {EXAMPLE_PHOTO} | tr -d '[:space:]')"
MOST_VALUES_SHOWN = 10


def write_export(
    classifier: Classifier,
    scorecard: Scorecard | None,
    code: dict[str, Path],
    folder: Path,
    package: str,
) -> None:
    """`code` has the source files that the model needs, by their paths in the project."""
    manifest = classifier.manifest
    shutil.copytree(
        classifier.folder,
        folder / "model",
        ignore=shutil.ignore_patterns(SCORED_FIT, *EMBEDDED_ROW_HASHES),
        copy_function=shutil.copyfile,
    )
    if scorecard:
        write_json(folder / "model" / SCORECARD, scorecard)
    copy_renamed(code, folder / PACKAGE)
    declared = [*manifest.requirements, *SERVER_REQUIREMENTS]
    pins = pinned_requirements(declared, manifest.input_schema)
    write_text(folder / "requirements.txt", "".join(f"{pin}\n" for pin in pins))
    shape = input_shape(classifier.model)
    if shape:
        network = single_onnx(classifier.model, classifier.folder / BACKBONE)
        (folder / "model.onnx").write_bytes(network)

    facts = {
        "package": package,
        "version": f"1+{file_hash(classifier.folder / MANIFEST)[:HASH_DIGITS]}",
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "min_python": find_min_python(pins),
        "pins": pins,
        "heic_pin": next((pin for pin in pins if pin.startswith(f"{HEIC}==")), None),
        "other_code": sorted({Path(name).parts[0] for name in code} - {PACKAGE}),
        "port": PORT,
        "most_megabytes": MOST_MEGABYTES,
        "onnx_shape": shape,
    }
    facts |= _for_readme(manifest, scorecard)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), trim_blocks=True, keep_trailing_newline=True
    )
    for name, template in TEMPLATE_OF.items():
        write_text(folder / name, templates.get_template(template).render(facts))


def _for_readme(manifest: Manifest, scorecard: Scorecard | None) -> dict[str, Any]:
    return {
        "manifest": manifest,
        "escape": escape,
        "how_it_answers": how_it_answers(manifest.decision, manifest.classes),
        "when_it_is_sure": when_it_is_sure(manifest.decision),
        "inputs": _inputs_table(manifest),
        "example": _python_example(manifest),
        "request": _request_example(manifest),
        "scores": scores_table(scorecard.test) if scorecard and scorecard.test else None,
        "caption": scorecard.caption if scorecard else None,
        "warnings": scorecard.warnings if scorecard else [],
    }


def _categories(manifest: Manifest, column: str) -> list[str]:
    return [value for value in manifest.categories.get(column, []) if value]


def _inputs_table(manifest: Manifest) -> str:
    rows = []
    for name, column in manifest.input_schema.raw_columns.items():
        values = _categories(manifest, name)
        if len(values) > MOST_VALUES_SHOWN:
            values = [*values[:MOST_VALUES_SHOWN], "..."]
        rows.append([name, column.type, ", ".join(values)])
    return table(["column", "type", "values"], rows)


def _example(manifest: Manifest, image: str) -> list[Any]:
    """Makes up an input of one row."""
    schema = manifest.input_schema
    cells = EXAMPLES | {"image": image}
    row = {}
    for name, column in schema.raw_columns.items():
        row[name] = next(iter(_categories(manifest, name)), cells.get(column.type))
    return [image if schema.is_all_images else row]


def _python_example(manifest: Manifest) -> str:
    """Writes an input as Python code, which must not end the README's block of code."""
    return repr(_example(manifest, EXAMPLE_PHOTO)).replace("`", "\\x60")


def _request_example(manifest: Manifest) -> str:
    """Writes a request as a shell command, which must not end the README's block either."""
    body = json.dumps({"inputs": _example(manifest, PHOTO_IN_BASE64)}).replace("`", "\\u0060")
    curl = f"curl localhost:{PORT}/invocations --json"
    if not manifest.input_schema.image_column:
        return f"{curl} {shlex.quote(body)}"
    before, _, after = body.rpartition(PHOTO_IN_BASE64)
    # Through a pipe, since a photo is too long for a program's argument.
    return f'printf %s {shlex.quote(before)}"{PHOTO_IN_BASE64}"{shlex.quote(after)} | {curl} @-'
