"""Reading and writing the files in datasets/."""

import io
import json
import re
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.resolver import VersionedResolver

from classline.config.dataset_file import Champion, DatasetFile
from classline.config.source import Source
from classline.config.validation import read_yaml, validate, without_blanks
from classline.project.errors import UserError, use_one_of
from classline.project.files import write_text
from classline.workspace import layout

VERSION = 4
COMMENT = """\
Edit freely: `dvc repro` follows. The data's read-only copy is in data/input/{name}/.
A column's type is number, category, boolean, date, text, id (copied to predictions) or ignored.
To compute a column, add one such as `load: {{type: number, formula: owed / earned}}`.
`settings` takes any key of params.yaml, as this dataset's own default."""

PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)$)[^\W\d]([\w./ -]*\w)?")


class _TextResolver(VersionedResolver):
    """Resolve each scalar as text, so that a class named `True` or `NULL` is written back as is."""

    @property
    def versioned_resolver(self) -> dict[str, Any]:
        return {"": [("tag:yaml.org,2002:null", re.compile(""))]}


def _create_editor() -> YAML:
    yaml = YAML()
    yaml.Resolver = _TextResolver
    yaml.preserve_quotes = True
    yaml.width = sys.maxsize
    return yaml


def dataset_path(name: str) -> Path:
    return layout.DATASETS / f"{name}.yaml"


def read_dataset_file(name: str) -> DatasetFile:
    names = sorted(path.stem for path in layout.DATASETS.glob("*.yaml"))
    path = dataset_path(name)
    if name not in names and not path.exists() and (layout.project_root() / path).exists():
        # `dvc exp run` in the workspace unstages what `classline add` staged.
        raise UserError(
            f"A temporary or queued experiment sees only what Git tracks, and {path.as_posix()} "
            "is not tracked. Run: git add datasets data/input && git commit"
        )
    if name not in names:
        raise UserError(f"{layout.PARAMS}: dataset is '{name}'. {use_one_of(name, names)}")
    return validate(DatasetFile, without_blanks(read_yaml(path)), path)


def write_source(name: str, source: Source, keep_the_rest: bool) -> None:
    yaml = _create_editor()
    path = dataset_path(name)
    content = yaml.load(path) if keep_the_rest else CommentedMap(version="", source="", settings={})
    if not keep_the_rest:
        content.yaml_set_start_comment(COMMENT.format(name=name))
    content.fa.set_block_style()
    content["version"] = str(VERSION)
    content["source"] = "SOURCE"
    text = io.StringIO()
    yaml.dump(content, text)
    # ruamel would take seconds for the thousands of lines of a wide table.
    written = source.model_dump(mode="json", exclude_defaults=True)
    lines = []
    if source.backbone:  # in full, so that later defaults cannot change it
        written["backbone"] = source.backbone.model_dump(mode="json")
    for key, value in written.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_flow(one)}: {_flow(value[one])}" for one in value)]
        else:
            lines.append(f"{key}: {_flow(value)}")
    write_text(path, text.getvalue().replace("source: SOURCE", "\n  ".join(["source:", *lines])))


def write_champion(name: str, champion: Champion) -> None:
    yaml = _create_editor()
    path = dataset_path(name)
    content = yaml.load(path)
    content["champion"] = champion.model_dump()
    yaml.dump(content, path)


def _flow(value: Any) -> str:
    """Writes the value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if not value.isprintable():
        return '"' + value.encode("unicode_escape").decode().replace('"', '\\"') + '"'
    return value if PLAIN.fullmatch(value) else "'" + value.replace("'", "''") + "'"
