"""Reading a YAML file into settings, with messages that say what is allowed."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import BaseConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode

from classline.project.errors import UserError, did_you_mean, use_one_of

Checked = TypeVar("Checked", bound=BaseModel)
# A part of the JSON Schema that pydantic writes for a class.
Schema = dict[str, Any]

NULL_LITERALS = ("null", "~")
# The values of these mappings are labels, so `null` is a label there even without quotes.
LABEL_MAPPINGS = ("spellings", "class_names")
TYPE_NAMES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "string": "text",
    "object": "a group of settings",
}
BOUND_NAMES = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


class UnquotedNull(str):
    """`null` or `~` without quotes: a blank as a setting's value, and text anywhere else."""


class _TextConstructor(BaseConstructor):
    def construct_scalar(self, node: ScalarNode) -> str:
        text: str = super().construct_scalar(node)
        return UnquotedNull(text) if text in NULL_LITERALS and not node.style else text


def read_yaml(path: Path) -> dict[str, Any]:
    """Reads every value as text, so that a class named `01` or `no` stays what it is."""
    yaml = YAML(typ="base")
    yaml.Constructor = _TextConstructor
    try:
        content = yaml.load(path.read_bytes()) or {}
    except YAMLError as error:
        raise UserError(f"{path.as_posix()} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path.as_posix()} must hold `key: value` lines.")
    return content


def without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    """Drops the keys that were left blank, at every depth, so that their defaults apply."""
    filled = {}
    for key, value in values.items():
        if isinstance(value, dict) and key in LABEL_MAPPINGS:
            filled[key] = {label: text for label, text in value.items() if text != ""}
        elif isinstance(value, dict):
            filled[key] = without_blanks(value)
        elif value != "" and not isinstance(value, UnquotedNull):
            filled[key] = value
    return filled


def validate(kind: type[Checked], values: dict[str, Any], file: Path) -> Checked:
    """Builds `kind` from the values of `file`, or raises a line for each mistake in them."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        schema = kind.model_json_schema()
        messages = (_explain(problem["loc"], values, schema) for problem in error.errors())
        lines = (f"{file.as_posix()}: {message}" for message in dict.fromkeys(messages))
        raise UserError("\n".join(lines)) from None


def _explain(location: tuple[int | str, ...], value: Any, root: Schema) -> str:
    """Follows an error's location through the values and the schema, and says what is wrong."""
    schema = root
    keys: list[str] = []
    for step in map(str, location):
        groups = [form for form in _forms(schema, root) if form.get("type") == "object"]
        if not groups or not isinstance(value, dict):
            break
        keys.append(step)
        known = groups[0].get("properties", {})
        inner = known.get(step) or groups[0].get("additionalProperties")
        if not isinstance(inner, dict):
            return f"{'.'.join(keys)} is not a setting. {use_one_of(step, known)}"
        if step not in value:
            return f"{'.'.join(keys)} is missing. Use {_allowed(inner, root)}."
        schema = inner
        value = value[step]

    words = []
    for form in _forms(schema, root):
        words += _words(form)
    shown = f"[{', '.join(map(str, value))}]" if isinstance(value, list) else f"'{value}'"
    return f"{'.'.join(keys)} is {shown}. Use {_allowed(schema, root)}{did_you_mean(value, words)}."


def _forms(schema: Schema, root: Schema) -> list[Schema]:
    """Lists the alternatives that a schema allows, with references followed and without null."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return [root["$defs"][name]]
    if "anyOf" in schema:
        forms = []
        for option in schema["anyOf"]:
            forms += _forms(option, root)
        return forms
    return [] if schema.get("type") == "null" else [schema]


def _words(form: Schema) -> list[str]:
    """Lists the fixed values that a form allows, such as `auto`."""
    values = [form["const"]] if "const" in form else form.get("enum", [])
    return [str(value) for value in values]


def _allowed(schema: Schema, root: Schema) -> str:
    return ", or ".join(_describe(form, root) for form in _forms(schema, root))


def _describe(form: Schema, root: Schema) -> str:
    words = _words(form)
    if len(words) == 1:
        return words[0]
    if words:
        return f"one of {', '.join(words)}"
    if form["type"] == "array":
        size = "a list that is not empty" if form.get("minItems") else "a list"
        return f"{size}, each item {_allowed(form['items'], root)}"
    if isinstance(form.get("additionalProperties"), dict):
        return f"{{NAME: VALUE}}, each value {_allowed(form['additionalProperties'], root)}"
    if "minimum" in form and form["minimum"] == form.get("maximum"):
        return str(form["minimum"])
    type_name = TYPE_NAMES[form["type"]]
    bounds = [f"{name} {form[key]}" for key, name in BOUND_NAMES.items() if key in form]
    return f"{type_name} that is {' and '.join(bounds)}" if bounds else type_name
