"""The body of an HTTP request, in the forms that MLflow's server takes."""

import itertools
import json
from typing import Any

import pandas as pd

from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.frames import as_objects
from classline.serving.requests import CsvText

JSON = "application/json"
CSV = "text/csv"
FORMS = ("dataframe_records", "dataframe_split", "instances", "inputs")
SPLIT_FIELDS = {"columns", "data", "index"}


def parse_body(body: bytes | str, media_type: str) -> Any:
    """Return what `respond` takes. Each value keeps the type that it has in the JSON.

    >>> parse_body(b'{"dataframe_split": {"columns": ["age"], "data": [[41], [null]]}}', JSON)
        age
    0    41
    1  None
    """
    try:
        if media_type == CSV:
            return CsvText(body.decode() if isinstance(body, bytes) else body)
        return _from_json(json.loads(body))
    except (ValueError, TypeError, RecursionError) as reason:
        raise UserError(f"The request cannot be read as {media_type}: {reason}.") from None


def _from_json(fields: Any) -> Any:
    forms = [form for form in FORMS if isinstance(fields, dict) and form in fields]
    if len(forms) != 1:
        raise UserError(f"Send a JSON object with exactly one of {', '.join(FORMS)}.")
    (form,) = forms
    content = fields[form]
    if form == "dataframe_records" and not isinstance(content, list):
        raise UserError("dataframe_records must be a list of rows.")
    if form == "dataframe_split":
        return _parse_split(content)
    return content


def _parse_split(content: Any) -> pd.DataFrame:
    if not isinstance(content, dict) or "data" not in content or set(content) - SPLIT_FIELDS:
        raise UserError("dataframe_split must have data, and may have columns and index.")
    rows = [row if isinstance(row, list) else [row] for row in content["data"]]
    names = content.get("columns") or range(len(rows[0]) if rows else 0)
    limits.check_table("dataframe_split", columns=len(names))
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):  # pandas would pad each row to the length of the longest
            raise UserError(
                f"dataframe_split has {len(names)} columns, and row {number} has {len(row)} values."
            )
    values = as_objects(itertools.chain.from_iterable(rows)).reshape(len(rows), len(names))
    return pd.DataFrame(values, columns=list(map(str, names)), dtype=object)
