"""Raw rows from the body of a request. Each record of the body is one row."""

import base64
import io
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np

from classline.config.source import Reading
from classline.dataset.schema import InputSchema
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files.delimited import match_separator, parse_rows
from classline.reading.frames import as_objects, from_columns, from_python
from classline.reading.raw_table import RawTable, assign_positional_names, has_positional_names

ORIGIN = "The request"


@dataclass(frozen=True, repr=False)
class CsvText:
    text: str

    @classmethod
    def read(cls, csv_input: TextIO | str) -> Self:
        """Takes a request's body, or the path that `mlflow models predict` gives."""
        if isinstance(csv_input, str):
            return cls(Path(csv_input).read_text("utf-8"))
        return cls(csv_input.read())


def from_request(body: Any, schema: InputSchema, max_rows: float) -> RawTable:
    if isinstance(body, CsvText):
        raw = _from_csv(body.text, schema, max_rows)
    else:
        _check_row_count(len(body) if isinstance(body, list) else 0, max_rows)
        raw = _rows(body, schema)
    _check_row_count(len(raw), max_rows)
    column = schema.image_column
    if column is None or raw.typed[column].dtype != object:
        return raw
    files = (_decoded(image, number) for number, image in enumerate(raw.typed[column], 1))
    return replace(raw, typed=raw.typed | {column: as_objects(files)})


def _check_row_count(row_count: int, max_rows: float) -> None:
    if row_count > max_rows:
        raise UserError(
            f"{ORIGIN} has more than {max_rows:,} rows, which is the limit. Split it, or raise "
            "the server's --max-megabytes."
        )


def _from_csv(text: str, schema: InputSchema, max_rows: float) -> RawTable:
    """Parse a header and one row for each further record. No title, unit or total is skipped."""
    lines = io.StringIO(text.lstrip("\ufeff\r\n"), newline="")
    first_line = lines.readline()
    header_separator = match_separator([first_line], schema.raw_columns)
    has_header = header_separator is not None or not has_positional_names(schema)
    separator = header_separator or _choose_separator(first_line, schema)
    records = parse_rows(
        itertools.chain([first_line], lines), ORIGIN, separator, max_field_length=len(text)
    )
    _, first_row = next(records, (1, []))
    width = len(first_row)
    rows = [] if has_header else [first_row]
    for line, values in records:
        if "".join(values[width:]).strip():
            raise UserError(
                f"{ORIGIN}, line {line}: {len(values)} values, where the first line has {width}. "
                "Put quotes around a value that holds the separator."
            )
        if width == 1 or len(values) > 1 or any(values):  # an empty line is a row of one column
            rows.append(values)
            _check_row_count(len(rows), max_rows)
    if not rows:
        raise UserError(f"{ORIGIN} has a header and no rows.")
    used_width = min(width, len(schema.columns))
    limits.check_omitted_values(ORIGIN, len(rows) * used_width - sum(map(len, rows)))

    def get_column(index: int) -> list[str]:
        return [values[index] if index < len(values) else "" for values in rows]

    names = first_row if has_header else assign_positional_names(schema, width)
    names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    # Only a semicolon says something about the decimal mark: a comma is the media type's default.
    reading = Reading(separator=";" if separator == ";" else None)
    return from_columns(names, get_column, schema, reading)


def _choose_separator(line: str, schema: InputSchema) -> str:
    """Choose it for a first line that does not name the model's columns."""
    unquoted = re.sub('".*?"', "", line)
    # The comma comes last, since it may also be a decimal mark.
    separators = [separator for separator in ";\t|," if separator in unquoted]
    if separators:
        return separators[0]
    return " " if has_positional_names(schema) and len(schema.raw_columns) > 1 else ","


def _rows(body: Any, schema: InputSchema) -> RawTable:
    if schema.is_all_images and isinstance(body, dict) and len(body) == 1:
        (body,) = body.values()
    if isinstance(body, dict):
        body = {name: _flatten_column(values) for name, values in body.items()}
    else:
        body = _flatten_column(body)
    if schema.is_all_images and isinstance(body, list) and body and isinstance(body[0], list):
        with suppress(ValueError):  # images of several sizes stay apart
            body = np.array(body)
    return from_python(body, schema)


def _flatten_column(values: Any) -> Any:
    """Convert a tensor shaped (rows, 1), such as `[["a"], ["b"]]`, to a list of its values."""
    if isinstance(values, np.ndarray) and (values.ndim == 0 or values.dtype.kind in "OUS"):
        values = values.tolist()
    if not isinstance(values, list):
        return values
    return [value[0] if _is_wrapped_scalar(value) else value for value in values]


def _is_wrapped_scalar(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list)


def _decoded(image: Any, number: int) -> Any:
    """Text is a file's content in base64. It is never a path, which would be the server's."""
    if not isinstance(image, str | Path):
        return image
    try:
        return base64.b64decode(str(image).rpartition("base64,")[2])
    except ValueError as reason:
        raise UserError(f"Image {number} is not an image file in base64: {reason}.") from None
