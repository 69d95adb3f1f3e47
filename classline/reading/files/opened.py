"""What the readers of the different kinds of file share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple

from classline.config.source import Reading
from classline.dataset.names import listed, match
from classline.project.errors import UserError
from classline.reading import limits

# A line number, and that line's cells. A typed format's cells may be of any type.
Line = tuple[int, list[Any]]
# Opens a file's unpacked content from its start, as often as it is called.
Opener = Callable[[], AbstractContextManager[IO[bytes]]]

# The user must pick from the list, so it is longer than other lists of names.
MOST_PARTS_LISTED = 30


class OpenedTable(NamedTuple):
    lines: Iterator[Line]
    # What was found out about the file.
    reading: Reading = Reading()
    # Whether the cells are numbers, dates and so on, and not yet text.
    typed: bool = True
    # Where the format names the columns, so that no line does.
    names: list[str] | None = None
    # Decoded bytes and lines, if they are known.
    size: int = 0
    line_count: int = 0


def filled_cells(row: Sequence[object]) -> int:
    return len(row) - row.count("")


def whole_content(opener: Opener, name: str) -> bytes:
    """Loads a file whose format cannot be read in pieces."""
    with opener() as file:
        content = file.read(limits.LOADED_BYTES + 1)
    limits.check_loaded_at_once(name, len(content))
    return content


def chosen_part(parts: list[str], tables: list[str], wanted: str | None, file: str) -> str:
    """Picks a workbook's sheet or a zip file's member: the wanted one, else the only table.

    `tables` are the parts that hold tables. `wanted` is a name, or a number that counts from 1.
    """
    if wanted and len(parts) > 1:
        part_of_number = {str(number): part for number, part in enumerate(parts, 1)}
        part = match(wanted, parts) or part_of_number.get(wanted)
        if not part:
            options = listed(parts, MOST_PARTS_LISTED)
            raise UserError(f"{file} has no '{wanted}'. Give --sheet one of {options}.")
        return part
    if len(tables) > 1:
        options = listed(tables, MOST_PARTS_LISTED)
        raise UserError(f"{file} holds several tables: {options}. Name one with --sheet.")
    return tables[0]
