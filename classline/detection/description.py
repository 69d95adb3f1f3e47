"""What `classline add` understood, for the user to check."""

from collections import Counter
from pathlib import Path

import pandas as pd

from classline.config.columns import Column
from classline.config.source import Reading, Source
from classline.dataset.counts import commonest_first
from classline.dataset.names import listed, loose
from classline.detection.addition import Addition
from classline.detection.changes import Changes
from classline.reading.cells import dates
from classline.reading.files.delimited import UNICODE

MOST_LINES = 60
FEW_ROWS = 5
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
ORDERS = {"dmy": "day first", "mdy": "month first"}


def describe(name: str, addition: Addition) -> str:
    source = addition.source
    dataset = addition.dataset
    index = dataset.index.dropna(subset="label")
    counts = commonest_first(index["label"])
    size = f"{len(index):,} rows"
    if shape := dataset.info.input_schema.image_shape:
        kind = "grey" if shape[2] == 1 else "colour"
        size = f"{len(index):,} {kind} images, read at {shape[1]} x {shape[0]}"
    if tested := index["official_test"].sum():
        size += f", {tested:,} of them the test set"

    blocks = [f"{name}: {size}."]
    if addition.changes:
        blocks[0] += "\n" + _changes(addition.changes, "Images" if shape else "Rows")
    files = {Path(file).name: _reading(reading) for file, reading in source.files.items()}
    blocks.append(_listing("Read as", {file: how for file, how in files.items() if how}))
    if source.columns:
        schema = dataset.info.input_schema
        shown = list(schema.input_columns)[:MOST_LINES]
        rows = dataset.inputs.loc[index.index, shown]
        used = {name: _column(schema.columns[name], rows[name]) for name in shown}
        left = {name: c.why or c.type for name, c in source.columns.items() if not c.is_input}
        blocks += [_listing("Columns", used, len(schema.input_columns)), _listing("Left out", left)]
    title = f"{len(counts):,} classes" + (f" of '{source.label}'" if source.label else "")
    blocks.append(_listing(title, {label: f"{count:,}" for label, count in counts.items()}))
    remarks = [*dataset.info.notes, *_encodings(addition), *_decisions(source)]
    remarks += [*_warnings(counts), *addition.hints]
    return "\n\n".join(filter(None, [*blocks, "\n".join(remarks)]))


def _changes(changes: Changes, things: str) -> str:
    return (
        f"{things}: {changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} "
        f"removed, {changes.same:,} the same."
    )


def _reading(reading: Reading) -> str:
    facts = [reading.sheet and f"'{reading.sheet}'", reading.encoding]
    facts.append(SEPARATORS.get(reading.separator or ""))
    if reading.header is not None:
        facts.append(f"header on line {reading.header}" if reading.header else "no header")
    return ", ".join(filter(None, facts))


def _encodings(addition: Addition) -> list[str]:
    """Only the user can tell whether a file that is not Unicode has been read rightly."""
    lines = []
    for file in addition.files.opened():
        if file.accented_cell and file.reading.encoding not in (None, *UNICODE):
            lines.append(
                f"In {file.reading.encoding}, a cell of {file.path.name} reads "
                f"{file.accented_cell[:60]!r}. If that is wrong, name its --encoding, such as "
                "cp1250 for Central Europe."
            )
    return lines


def _column(column: Column, values: pd.Series) -> str:
    facts: list[str | None] = [column.type]
    if column.type == "category":
        facts.append(f"{values.nunique():,} values")
    elif column.type == "number" and values.notna().any():
        facts.append(f"{values.min():g} to {values.max():g} {column.unit or ''}".strip())
        facts.append("decimal comma" if column.decimal == "," and (values % 1).any() else None)
    elif column.date_format == dates.TIME_OF_DAY:
        facts = ["time of day"]
    elif column.type == "date" and values.notna().any():
        facts.append(f"{values.min().date()} to {values.max().date()}")
        facts.append(ORDERS.get(dates.order_of(column.date_format) or ""))
    if column.formula:
        facts.append(f"from {column.formula}")
    if values.hasnans:
        facts.append(f"{values.isna().sum():,} empty")
    return ", ".join(filter(None, facts))


def _decisions(source: Source) -> list[str]:
    lines = []
    has_other_inputs = any(column.is_input for column in source.columns.values())
    if source.image_column and not has_other_inputs:
        lines.append(
            f"'{source.image_column}' names the images, and they are the only input. To learn from "
            "another column as well: --use COLUMN. To learn from the other columns alone: "
            f"--drop '{source.image_column}'."
        )
    if one_hot := source.reading(source.train[0]).one_hot:
        lines.append(f"The class is whichever of {listed(one_hot)} holds 1.")
    if source.id_column:
        lines.append(f"Each row is known by its '{source.id_column}'.")
    if source.white:
        lines.append(f"In images of more than 8 bits, {source.white:g} is taken to be white.")
    if source.spellings:
        pairs = (f"'{other}' as '{usual}'" for other, usual in source.spellings.items())
        lines.append(f"Labels in another spelling count as one class: {listed(pairs)}.")
    return lines


def _warnings(counts: pd.Series) -> list[str]:
    lines = []
    if rare := (counts < FEW_ROWS).sum():
        lines.append(f"Classes with fewer than {FEW_ROWS} rows, too few to learn and test: {rare}.")
    forms = {label: loose(label).removesuffix(".") for label in counts.index}
    sharing = Counter(forms.values())
    if alike := [f"'{label}'" for label, form in forms.items() if sharing[form] > 1]:
        lines.append(
            f"These count as different classes, though they look alike: {listed(alike, 20)}."
        )
    return lines


def _listing(title: str, entries: dict[str, str], count: int = 0) -> str:
    if not entries:
        return ""
    shown = list(entries.items())[:MOST_LINES]
    width = max(len(key) for key, _ in shown)
    lines = [f"  {key:<{width}}  {text}" for key, text in shown]
    if more := max(count, len(entries)) - len(shown):
        lines.append(f"  and {more:,} more")
    return "\n".join([f"{title}:", *lines])
