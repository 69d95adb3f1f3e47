"""What the user has said about a table, now or when its earlier version was added."""

from dataclasses import dataclass, field

from classline.config.columns import Column
from classline.config.source import AppendedAs, Reading
from classline.reading.files.table_file import OpenFiles


@dataclass(frozen=True)
class Choices:
    label: str | None = None
    group: str | None = None
    no_group: bool = False
    time: str | None = None
    drop: list[str] = field(default_factory=list)
    # The columns of a list of images that are inputs beside the image.
    use: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    appended_as: AppendedAs | None = None
    new_classes: bool = False
    image_column: str | None = None
    key: list[str] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)
    # The tables that were opened with these choices.
    files: OpenFiles = field(default_factory=OpenFiles)

    @property
    def named_columns(self) -> list[str]:
        named = [self.label, self.group, self.time, *self.drop, *self.use]
        return [name for name in named if name]
