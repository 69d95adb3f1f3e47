"""A block is a set of rows that a model is scored on: `train`, `validation`, `cv` or `test`."""

from collections.abc import Container, Mapping
from typing import TypeVar

Content = TypeVar("Content")


def held_out_name(blocks: Container[str]) -> str | None:
    """The block that choices are made on: the folds if there are any, else the validation rows."""
    for name in ("cv", "validation"):
        if name in blocks:
            return name
    return None


def held_out(blocks: Mapping[str, Content]) -> Content | None:
    name = held_out_name(blocks)
    return blocks[name] if name else None
