"""Markdown in which users' text stays text."""

import re
from collections.abc import Mapping, Sequence

SPECIAL = re.compile(
    r"[\\`*\[\]<>|#~&$@]"
    # An underscore inside a word is no emphasis, so names like f1_macro stay readable.
    r"|(?<![^\W_])_|_(?![^\W_])"
    # These would turn an address into a link.
    r"|(?<=:)/|(?<=www)\."
)
# Some renderers want three dashes under each heading.
NARROWEST_COLUMN = 3


def escape(text: object) -> str:
    """Returns the text on one line, with a backslash before whatever Markdown would act on."""
    on_one_line = " ".join(str(text).split())
    return SPECIAL.sub(r"\\\g<0>", on_one_line)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Returns a table whose columns also line up as plain text.

    >>> print(table(["class", "rows"], [["*new*", "12"]]))
    | class   | rows |
    | ------- | ---- |
    | \\*new\\* | 12   |
    """
    return plain_table(list(map(escape, header)), [list(map(escape, row)) for row in rows])


def scores_table(scores: Mapping[str, tuple[float, float, float]]) -> str:
    """Takes each metric's score, and the ends of its interval."""
    rows = []
    for metric, (value, low, high) in scores.items():
        rows.append([metric, f"{value:.3f}", f"{low:.3f} to {high:.3f}"])
    return table(["metric", "score", "95% interval"], rows)


def plain_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Returns a table for a terminal, whose cells stay as they are."""
    widths = []
    for column in zip(header, *rows, strict=True):
        longest = max(len(cell) for cell in column)
        widths.append(max(longest, NARROWEST_COLUMN))

    rule = ["-" * width for width in widths]
    return "\n".join(_line(row, widths) for row in (header, rule, *rows))


def _line(cells: Sequence[str], widths: list[int]) -> str:
    padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
    return "| " + " | ".join(padded) + " |"
