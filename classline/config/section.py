"""The base of every group of settings, and the value types that they share."""

from typing import Annotated, Literal, Self

from pydantic import Field

from classline.project.frozen import Frozen

# How many different seeds NumPy and scikit-learn accept.
SEEDS = 2**32

Auto = Literal["auto"]
Backend = Literal["tensorflow", "jax"]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, le=SEEDS - 1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]


class Section(Frozen):
    def fill_auto(self, **values: object) -> Self:
        """Returns a copy in which each named setting that is `auto` takes the given value."""
        chosen = {key: value for key, value in values.items() if getattr(self, key) == "auto"}
        return self.model_copy(update=chosen)
