"""The part of a dataset's file that says where its rows come from."""

from typing import Literal

from classline.config.columns import Column, ColumnSet
from classline.config.pretrained import Backbone, Encoder
from classline.config.section import Count, Positive, Section, Whole

AppendedAs = Literal["corrections", "new rows"]


class Archive(Section):
    """The one download that holds a dataset's files."""

    name: str
    sha256: str
    folder: str


class Downloads(Section):
    """Addresses in order of preference, and the hash of each file."""

    urls: list[str] = []
    sha256: dict[str, str] = {}
    archive: Archive | None = None


class Reading(Section):
    """How one file is read. What is left out is worked out from the file."""

    encoding: str | None = None
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    # A sheet of a workbook or a member of a zip file, by name or by number.
    sheet: str | None = None
    # The line that names the columns, or 0 if none does.
    header: Whole | None = None
    # For cells that can be read in two ways, such as 1,500 and 01/02/2024.
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    # Columns of 0 and 1 that are named after the classes. They make one more column, `label`.
    one_hot: list[str] = []
    # The folder that holds the images which a table lists, relative to the table.
    images: str = "."
    # Which append brought the file.
    appended: Count | None = None
    # What its rows are where an earlier file has a row with the same key.
    appended_as: AppendedAs | None = None


class Source(Downloads):
    format: Literal["sklearn", "idx", "pixel_csv", "cifar", "table", "folders", "image_list"]
    train: list[str]
    test: list[str] = []

    # Without `urls`, files are read from data/input/<dataset>/, which has this hash in DVC.
    snapshot: str | None = None
    files: dict[str, Reading] = {}
    # Other spellings of labels, each with the one that counts.
    spellings: dict[str, str] = {}

    # Tables.
    label: str | None = None
    group: str | None = None
    # Whether `add --replace` may choose a group. It is false once there has been one, or
    # `--no-group`, so a group that is deleted from the dataset's file does not come back.
    choose_group: bool = True
    time: str | None = None
    # Whether `Oslo` and `OSLO` are one category.
    merge_categories: bool = False
    # The columns that tell rows apart. If there are none, they are chosen at each reading.
    key: list[str] = []
    columns: dict[str, Column] = {}
    # The columns as they were added. Row keys and duplicates follow these, whatever is edited in
    # `columns`. If there are none, they follow `columns`.
    initial_columns: list[ColumnSet] = []
    # Of the columns of text. Without one, the models learn from their words alone.
    encoder: Encoder | None = None

    # Images.
    image_column: str | None = None
    image_size: Count | None = None
    # The value of white in images of more than 8 bits.
    white: Positive | None = None
    characters: bool = False
    # Without one, the models learn from the small images alone.
    backbone: Backbone | None = None

    @property
    def is_public(self) -> bool:
        return self.format == "sklearn" or bool(self.urls)

    @property
    def has_image_files(self) -> bool:
        return self.format in ("folders", "image_list")

    @property
    def id_column(self) -> str | None:
        """The key, if it is an id."""
        if len(self.key) != 1:
            return None
        versions = [self.columns.get(self.key[0]), self.get_initial_columns().get(self.key[0])]
        return self.key[0] if any(column and not column.is_input for column in versions) else None

    def get_stored_columns(self) -> dict[str, Column]:
        """Return the columns that are not computed, without their notes."""
        return {
            name: column.drop_note() for name, column in self.columns.items() if not column.formula
        }

    def get_initial_columns(self) -> dict[str, Column]:
        initial: dict[str, Column] = {}
        for column_set in self.initial_columns:
            column = Column(**column_set.model_dump(exclude={"names", "why"}))
            initial |= dict.fromkeys(column_set.names, column)
        return initial or self.get_stored_columns()

    def record_initial_columns(self, columns: dict[str, Column]) -> "Source":
        """Return a copy whose `initial_columns` are `columns`, grouped by type and format."""
        names_by_column: dict[Column, list[str]] = {}
        for name, column in columns.items():
            names_by_column.setdefault(column, []).append(name)
        column_sets = [
            ColumnSet(**column.model_dump(), names=names)
            for column, names in names_by_column.items()
        ]
        return self.model_copy(update={"initial_columns": column_sets})

    def reading(self, file: str) -> Reading:
        """A file that is not listed is read as version 1 of the dataset's file had it read."""
        first_member = "1" if file.lower().endswith(".zip") else None
        return self.files.get(file, Reading(encoding="cp1252", sheet=first_member))
