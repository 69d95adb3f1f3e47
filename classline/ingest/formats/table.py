"""A user's table, read by the column types in its dataset's file."""

from pathlib import Path

from classline.config.source import Source
from classline.dataset.info import DatasetInfo
from classline.dataset.names import listed, matches
from classline.dataset.schema import InputSchema
from classline.dataset.storage import Dataset
from classline.ingest.assembly import assemble, build_schema
from classline.ingest.keys import choose_key
from classline.ingest.labels import check_labels
from classline.project.errors import UserError
from classline.reading.cells.text_columns import rows_of
from classline.reading.cells.values import as_labels
from classline.reading.files.table_file import OpenFiles
from classline.reading.files.totals import footer
from classline.reading.raw_table import RawTable
from classline.reading.reader import rows_in_use


def read(source: Source, folder: Path, files: OpenFiles | None = None) -> Dataset:
    schema = build_schema(source)
    if not schema.input_columns:
        raise UserError("No column is left to learn from: all are ids, empty or dropped.")
    if schema.image_column:
        raise UserError(
            f"'{schema.image_column}' has the type image. To learn from the images that a table "
            "lists, add the table again, and name its other inputs with --use."
        )
    files = files or OpenFiles()
    tables = [raw_table(source, folder, name, files) for name in (*source.train, *source.test)]
    info = DatasetInfo(
        input_schema=schema,
        key=source.key or key_of(tables, source),
        group=source.group,
        time=source.time,
    )
    dataset = assemble(source, tables, info)
    check_labels(dataset.index["label"], f"The label column '{source.label}'")
    return dataset


def raw_table(source: Source, folder: Path, name: str, files: OpenFiles) -> RawTable:
    """Opens one of the source's files, and leaves out its footer."""
    label = source.label or ""
    roles = [label, source.image_column, source.group, source.time]
    needed = [*InputSchema(columns=source.columns).raw_columns, *filter(None, roles)]
    reading = source.reading(name)
    file = files.open(folder / name, needed, reading)
    stored = source.get_stored_columns() | source.get_initial_columns()
    found = matches([*needed, *stored], file.names)
    found |= {wanted: file.find(wanted) for wanted in needed if wanted not in found}
    text = {wanted: file.cells[name_in_file] for wanted, name_in_file in found.items()}

    notes = list(file.notes)
    for line, why in footer(text, label).items():
        notes.append(f"Left out of {file.path.name}: line {line}, which {why}.")
        text = rows_of(text, text[label].lines != line)
    listed_names = {*needed, *source.columns}
    accounted_for = {*(found[name] for name in found.keys() & listed_names), *file.unnamed}
    unknown = [name for name in file.names if name not in accounted_for]
    if unknown and not source.image_column:
        notes.append(f"Left out of {file.path.name}, since no type is listed: {listed(unknown)}.")
    # 0.1.0 listed no files. Using the detected separator could make its numbers ambiguous.
    if name in source.files:
        reading = reading.model_copy(update={"separator": file.reading.separator})
    labels = as_labels(text.pop(label))
    return RawTable(file.path.name, text=text, reading=reading, labels=labels, notes=notes)


def key_of(tables: list[RawTable], source: Source) -> list[str]:
    return choose_key(
        [rows_of(raw.text, rows_in_use(raw)) for raw in tables], source.get_initial_columns()
    )
