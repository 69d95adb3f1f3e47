"""What the inputs of a dataset look like. They are always one table of typed columns."""

from typing import TYPE_CHECKING, Any, Final, Literal

from numpy.typing import NDArray
from pydantic import model_validator

from classline.config.columns import Column
from classline.dataset.formulas import Formula
from classline.dataset.utc_offsets import drop_offsets
from classline.project.frozen import Frozen

if TYPE_CHECKING:  # a stage with nothing to do ends before it imports pandas
    import pandas as pd

Array = NDArray[Any]
# The name of the column of images where the data gives it none, as a folder does not.
IMAGES = "images"
READER_VERSION: Final = 2


class InputSchema(Frozen):
    """What one row looks like, and so what a model trained on such rows accepts."""

    columns: dict[str, Column] = {}
    # The columns as the dataset was added, if they have been edited since. Row keys follow these.
    initial_columns: dict[str, Column] | None = None
    # A stored model parses its inputs as it did in training. Version 1, up to Classline 0.3.0,
    # ignores UTC offsets in intervals, accepts `99:00` as a time, and `#` as a formula's comment.
    reader_version: Literal[1, 2] = 1
    # The rest describes the column of images, if there is one. This is height, width and channels.
    image_shape: tuple[int, int, int] | None = None
    # The value of white in image files of more than 8 bits, which is one for the whole dataset.
    white: float | None = None
    # Light characters centred on black, as in MNIST: photos of handwriting are made to match.
    characters: bool = False

    @model_validator(mode="before")
    @classmethod
    def _name_the_images(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Images that come without a table get a column."""
        if values.get("image_shape") and not values.get("columns"):
            return values | {"columns": {IMAGES: Column(type="image")}}
        return values

    @property
    def input_columns(self) -> dict[str, Column]:
        """The columns that a model sees, the computed ones too."""
        return {name: column for name, column in self.columns.items() if column.is_input}

    @property
    def raw_columns(self) -> dict[str, Column]:
        """The columns that a file must have: the inputs, and what their formulas are made of."""
        needed = {name: column for name, column in self.input_columns.items() if not column.formula}
        for formula in self.formulas():
            for name in formula.operands:
                column = self.columns[name]
                if not column.is_input and not column.formula:
                    needed[name] = column.with_type("date" if column.date_format else "number")
        return needed

    @property
    def image_column(self) -> str | None:
        return next(iter(self.names_of("image")), None)

    @property
    def is_all_images(self) -> bool:
        return list(self.input_columns) == [self.image_column]

    @property
    def rows_are_called(self) -> str:
        return "images" if self.is_all_images else "rows"

    def get_initial_schema(self) -> "InputSchema":
        if self.initial_columns is None:
            return self
        return self.model_copy(update={"columns": self.initial_columns, "initial_columns": None})

    def formulas(self) -> list[Formula]:
        """Returns those that the inputs need, each after those that it uses."""
        needed = set(self.input_columns)
        formulas = []
        for name in reversed(self.columns):
            if self.columns[name].formula and name in needed:
                formulas.append(Formula(name, self.columns, self.reader_version == 1))
                needed.update(formulas[-1].operands)
        return formulas[::-1]

    def without_formulas(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """Keeps the inputs that the files hold, if any. A new formula must not change a split."""
        table = drop_offsets(table)
        stored = [name for name in table if not self.columns[name].formula]
        return table[stored] if 0 < len(stored) < len(table.columns) else table

    def names_of(self, *types: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.type in types]


def take(table: "pd.DataFrame", rows: Array | slice) -> "pd.DataFrame":
    return table.iloc[rows].reset_index(drop=True)
