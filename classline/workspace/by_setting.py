"""Finding the columns that `evaluate.by` names, before anything is trained."""

from pathlib import Path

from classline.config.source import Source
from classline.dataset.names import match
from classline.project.errors import UserError, use_one_of


def columns_named(by: list[str] | str | None, source: Source) -> list[str]:
    """Returns the dataset's own name for each column, once."""
    if not by:
        return []
    options = _columns(source)
    found = []
    for name in [by] if isinstance(by, str) else by:
        column = match(name, options)
        if column is None:
            advice = _advice(name, options, source.label)
            raise UserError(f"params.yaml: evaluate.by holds '{name}'. {advice}")
        found.append(column)
    return list(dict.fromkeys(found))


def _columns(source: Source) -> list[str]:
    columns = source.columns
    if source.format == "sklearn":  # its file lists no columns, and its rows are few
        from classline.ingest.formats.load import read_source  # which every run would wait for

        columns = read_source(source, Path()).info.input_schema.columns
    names = []
    for name, column in columns.items():
        is_never_computed = column.formula and not column.is_input
        if column.type != "image" and not is_never_computed:
            names.append(name)
    return names


def _advice(name: str, options: list[str], label: str | None) -> str:
    if not options:
        return "This dataset has no columns beside its images, so leave it blank."
    if label and match(name, [label]):
        return "That is the label, and the report has the scores by class already. Take it out."
    if "," in name:
        return f"Write several columns as a list: [{name}]."
    return use_one_of(name, options)
