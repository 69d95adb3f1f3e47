"""What a dataset's file in datasets/ holds."""

from typing import Any, Literal

from pydantic import ValidationInfo, field_validator

from classline.config.section import Section
from classline.config.source import Source
from classline.config.space import Space

# Before version 3, these notes under `why` had a meaning.
CONSTANT_NOTES = ("is empty", "has one value")
GROUP_NOTES = ("names the groups", "is an id, and names no groups")


class Champion(Section):
    """The model in use. Its folder is champions/<dataset>/, and has this hash in DVC."""

    model: str
    snapshot: str
    # DVC's hash of champions/<dataset>.rows/, which holds the hashes of its training rows.
    row_hashes: str | None = None


class DatasetFile(Section):
    version: Literal["1", "2", "3", "4"]
    credit: str = ""
    source: Source
    class_names: dict[str, str] = {}
    settings: dict[str, Any] = {}
    search: dict[str, Space] = {}
    champion: Champion | None = None

    @field_validator("source")
    @classmethod
    def _in_version_3(cls, source: Source, checked: ValidationInfo) -> Source:
        """Gives an older file's source the meaning that it had, in the terms of version 3."""
        if checked.data.get("version") in ("3", "4"):  # version 4 only adds keys
            return source
        columns = dict(source.columns)
        for name, column in source.columns.items():
            if column.type == "ignored" and column.why in CONSTANT_NOTES:
                columns[name] = column.with_type("constant", column.why)
            elif source.format == "image_list" and column.is_input and not column.formula:
                # Such a column only gave the time, and the image was the only input.
                columns[name] = column.with_type("ignored")
        update: dict[str, Any] = {"columns": columns}
        if source.group or any(column.why in GROUP_NOTES for column in columns.values()):
            update["choose_group"] = False
        return source.model_copy(update=update)
