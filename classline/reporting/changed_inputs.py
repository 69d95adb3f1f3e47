"""What went into two results differently: parameters, columns and data."""

from collections.abc import Collection

from classline.reporting.committed import CommittedResult
from classline.reporting.markdown import escape, table
from classline.splitting.fingerprint import Fingerprint


def changed_params(base: CommittedResult, head: CommittedResult) -> str:
    """Returns a Markdown table of the parameters that differ."""
    rows = []
    for key in base.params | head.params:
        before = _shown(base.params.get(key))
        after = _shown(head.params.get(key))
        if before != after:
            rows.append([key, before, after])
    return table(["parameter", "before", "after"], rows) if rows else "No parameter changed."


def changed_dataset(base: CommittedResult, head: CommittedResult) -> list[str]:
    """Returns Markdown paragraphs on how one dataset differs between two results."""
    sentences = _changed_formulas(base, head) + _changed_types(base, head)
    if base.has_keys and head.has_keys:
        # With the same files, the new definitions are all that can have changed the inputs.
        same_files = base.source_files is not None and base.source_files == head.source_files
        changes = _changed_rows(base, head, inputs_are_explained=bool(sentences) and same_files)
        changes += _changed_names("columns", _read_columns(base), _read_columns(head))
        changes += _changed_names("classes", base.details["classes"], head.details["classes"])
        if changes:
            sentences.append(f"The data changed: {'; '.join(changes)}.")
        elif not sentences:
            sentences.append("The data did not change.")
    return [escape(sentence) for sentence in sentences]


def _shown(value: str | list[str] | dict[str, str] | None) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {item}" for key, item in value.items()]
    if isinstance(value, list):
        return ", ".join(value)
    return value or "(default)"


def _formulas(result: CommittedResult) -> dict[str, str]:
    return {name: column.formula for name, column in result.columns.items() if column.formula}


def _changed_formulas(base: CommittedResult, head: CommittedResult) -> list[str]:
    before = _formulas(base)
    after = _formulas(head)
    sentences = []
    for name in after | before:
        if name not in before:
            sentences.append(f"New computed column: {name} = {after[name]}.")
        elif name not in after:
            sentences.append(f"Dropped computed column: {name} = {before[name]}.")
        elif before[name] != after[name]:
            sentences.append(f"The formula of {name} changed from {before[name]} to {after[name]}.")
    return sentences


def _changed_types(base: CommittedResult, head: CommittedResult) -> list[str]:
    sentences = []
    for name, after in head.columns.items():
        before = base.columns.get(name)
        if before and before.type != after.type:
            sentences.append(f"The type of {name} changed from {before.type} to {after.type}.")
    return sentences


def _changed_rows(
    base: CommittedResult, head: CommittedResult, inputs_are_explained: bool
) -> list[str]:
    old = Fingerprint(**base.details["data"])
    new = Fingerprint(**head.details["data"])
    if old.rows != new.rows:
        return [f"{old.rows:,} rows became {new.rows:,} ({new.rows - old.rows:+,})"]
    if old.keys != new.keys:
        return [f"some of the {new.rows:,} rows were replaced"]
    changes = []
    if old.labels != new.labels:
        changes.append("some labels differ")
    if old.inputs != new.inputs and old.columns == new.columns and not inputs_are_explained:
        changes.append("some inputs differ")
    return changes


def _read_columns(result: CommittedResult) -> set[str]:
    """Returns the columns that come from the files, and not from a formula."""
    return set(result.details["data"]["columns"]) - _formulas(result).keys()


def _changed_names(kind: str, before: Collection[str], after: Collection[str]) -> list[str]:
    added = sorted(set(after) - set(before))
    dropped = sorted(set(before) - set(after))
    changes = []
    if added:
        changes.append(f"new {kind}: {', '.join(added)}")
    if dropped:
        changes.append(f"dropped {kind}: {', '.join(dropped)}")
    return changes
