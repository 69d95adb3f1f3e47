"""How one column of a table is read."""

from typing import Literal

from classline.config.section import Count, Section

# Models see the columns of these types.
InputType = Literal["number", "category", "boolean", "date", "text", "image"]
# An id is copied to predictions. A constant column is empty or has one value, and so gets a new
# type once `add --replace` brings it others.
OtherType = Literal["id", "ignored", "constant"]


class Column(Section):
    type: Literal[InputType, OtherType]
    decimal: Literal[".", ","] | None = None
    unit: str | None = None
    date_format: str | None = None
    # Years of two digits fall in the century that starts here.
    first_year: Count | None = None
    # The words for a missing value, in place of the usual ones. An empty cell is always a gap.
    gaps: tuple[str, ...] | None = None
    # Computes the column from the others, such as `owed / earned`.
    formula: str | None = None
    # A note for people. No code acts on it.
    why: str | None = None

    @property
    def is_input(self) -> bool:
        return self.type not in ("id", "ignored", "constant")

    def with_type(self, new_type: str, why: str | None = None) -> "Column":
        """Returns a copy that is still written the same way."""
        return self.model_copy(update={"type": new_type, "why": why})

    def drop_note(self) -> "Column":
        """Return a copy without `why`, for comparing how two columns are parsed."""
        return self.with_type(self.type) if self.why else self


class ColumnSet(Column):
    """Columns of one type and format."""

    names: list[str]
