"""The values that a search may try for a setting."""

from typing import Annotated, Any

from pydantic import Field

from classline.config.section import Section


class Range(Section):
    low: float
    high: float
    log: bool = False


# By setting: a range of numbers, or a list of choices.
Space = dict[str, Range | Annotated[list[Any], Field(min_length=1)]]
