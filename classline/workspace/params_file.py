"""Editing params.yaml without losing its comments."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.nodes import ScalarNode

from classline.config.resolve import Params, flatten
from classline.config.validation import NULL_LITERALS, read_yaml

COMMENT = re.compile(r"(?:^|\s)(#.*\S)")
# The names that lead to a setting, such as ("mlp", "dropout").
Key = tuple[str, ...]


class _AsTyped(RoundTripConstructor):
    """A class named `True` must not be written back as `true`."""


def _boolean_if_lower_case(_: _AsTyped, node: ScalarNode) -> bool | str:
    return {"true": True, "false": False}.get(node.value, node.value)


def _construct_null(_: _AsTyped, node: ScalarNode) -> str | None:
    """`NULL` and `Null` are text to `read_yaml`, and must not be written back as blanks."""
    return None if node.value in ("", *NULL_LITERALS) else node.value


_AsTyped.add_constructor("tag:yaml.org,2002:bool", _boolean_if_lower_case)
_AsTyped.add_constructor("tag:yaml.org,2002:null", _construct_null)


def _editor(path: Path) -> YAML:
    read_yaml(path)  # for its message about a broken file
    yaml = YAML()
    yaml.Constructor = _AsTyped
    return yaml


def update(path: Path, values: Mapping[str, Any]) -> None:
    """Sets values in the file. Keys are dotted, and None makes a value blank."""
    yaml = _editor(path)
    content = yaml.load(path)
    for key, value in values.items():
        *sections, name = key.split(".")
        section = content
        for step in sections:
            section[step] = section.get(step) or {}
            section = section[step]
        section[name] = value
    yaml.dump(content, path)


def back_to_defaults(path: Path) -> dict[str, Any]:
    """Returns the changes that would make the file as it was shipped."""
    shipped = Params().model_dump(include={"dataset", "models"})
    current = flatten(read_yaml(path))
    return {
        key: shipped.get(key) for key, value in current.items() if value != shipped.get(key, "")
    }


def upgraded(path: Path, old: bytes | None, new: bytes) -> str:
    """Returns the `new` file, with the values and comments in which `path` differs from `old`."""
    yaml = _editor(path)
    users = yaml.load(path)
    merged = yaml.load(new)
    _carry_values(users, yaml.load(old or b"{}"), merged)
    stream = io.StringIO()
    yaml.dump(merged, stream)
    merged_text = stream.getvalue()

    shipped_comments = set(COMMENT.findall(merged_text))
    shipped_comments.update(COMMENT.findall((old or b"").decode()))
    comments = _comments_by_key(path.read_text("utf-8-sig"), users, shipped_comments)

    # Each comment goes above its key, or at the end if the key is gone.
    lines = [*merged_text.splitlines(keepends=True), ""]
    line_numbers = {key: number for number, key in _key_lines(yaml.load(merged_text))}
    for key, comment in reversed(comments):
        number = line_numbers.get(key, len(lines) - 1)
        indent = "  " * (len(key) - 1)
        lines[number] = f"{indent}{comment}\n{lines[number]}"
    return "".join(lines)


def _carry_values(users: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    """Copies into `new` each value that the user has changed or added."""
    for key, value in users.items():
        if isinstance(value, dict) and isinstance(new.get(key), dict):
            _carry_values(value, old.get(key) or {}, new[key])
            continue
        was_changed = key not in old or value != old[key]
        would_blank_a_shipped_key = value is None and key in new
        if was_changed and not would_blank_a_shipped_key:
            new[key] = value


def _comments_by_key(text: str, content: CommentedMap, shipped: set[str]) -> list[tuple[Key, str]]:
    """Lists the user's comments, each with the key that it stands beside or above."""
    key_lines = list(_key_lines(content))
    comments = []
    for number, line in enumerate(text.splitlines()):
        for comment in COMMENT.findall(line):
            if comment not in shipped:
                later_keys = (key for key_number, key in key_lines if key_number >= number)
                comments.append((next(later_keys, ()), comment))
    return comments


def _key_lines(section: CommentedMap, outer: Key = ()) -> Iterator[tuple[int, Key]]:
    """Yields each key with the number of its line, from the top of the file."""
    for name, position in (section.lc.data or {}).items():
        key = (*outer, name)
        yield position[0], key
        if isinstance(section[name], dict):
            yield from _key_lines(section[name], key)


def override(key: str, value: object) -> str:
    """Writes a setting as `dvc exp run -S` takes it.

    >>> override("mlp.layers", [64, 32])
    'mlp.layers=[64,32]'
    >>> override("since", YAML(typ="safe").load("2024-01-31"))
    'since=2024-01-31'
    """
    return f"{key}={_as_override(value)}"


def _as_override(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_override, value))}]"
    if isinstance(value, dict):
        pairs = [f"{key}:{_as_override(item)}" for key, item in value.items()]
        return f"{{{','.join(pairs)}}}"
    text = json.dumps(value) if isinstance(value, int | float | None) else str(value)
    is_plain = re.fullmatch(r"[\w.+-]+", text, re.ASCII)
    return text if is_plain else json.dumps(text, ensure_ascii=False)
