"""ARFF and Stata, in which courses hand out their tables."""

import io
import re
import struct
import warnings
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from classline.config.source import Reading
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files import delimited
from classline.reading.files.opened import Line, OpenedTable, Opener, whole_content

# The library knows no dates. As strings, they are read like those of any other table.
DATE_ATTRIBUTE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+date\b.*""")
# The library does not count the lines of rows that it yields one by one.
NO_LINE = " at line -1"


def arff(opener: Opener, name: str, reading: Reading) -> OpenedTable:
    """Opens Weka's format, dense or sparse. Its rows are numbered from the first of the data."""
    try:
        from sklearn.externals import _arff
    except ModuleNotFoundError:  # an export may lack it
        raise UserError(f"{name}: reading ARFF needs the package scikit-learn.") from None

    def fault(error: Exception) -> UserError:
        return UserError(f"{name} is not valid ARFF. {str(error).replace(NO_LINE, '')}")

    encoding = delimited.find_encoding(opener, name, reading.encoding)
    lines = delimited.text_lines(opener, name, encoding)
    without_dates = (DATE_ATTRIBUTE.sub(r"\1 string", line) for line in lines)
    try:
        content = _arff.load(without_dates, return_type=_arff.DENSE_GEN)
    except _arff.ArffException as error:
        raise fault(error) from None

    def rows() -> Iterator[Line]:
        try:
            yield from enumerate(content["data"], 1)
        except _arff.ArffException as error:
            raise fault(error) from None

    names = [column for column, _ in content["attributes"]]
    return OpenedTable(rows(), Reading(encoding=encoding), names=names)


def stata(opener: Opener, name: str) -> OpenedTable:
    """Opens a .dta file. A coded value is read as its label."""
    content = io.BytesIO(whole_content(opener, name))
    try:
        table = _read_stata_table(content, name)
    except (ValueError, KeyError, StopIteration, struct.error) as error:
        reason = " ".join(str(error).split())[:200] or "it has no rows."
        raise UserError(f"{name} cannot be read as Stata: {reason} Export it as CSV.") from None
    limits.check_loaded_at_once(name, sum(_measure_text(table[column]) for column in table))
    # Cell by cell from the arrays, a float32's 0.1 stays 0.1.
    rows = zip(*(table[column].array for column in table), strict=True)
    return OpenedTable(enumerate(map(list, rows), 1), names=list(table), line_count=len(table))


def _read_stata_table(content: io.BytesIO, name: str) -> pd.DataFrame:
    with (
        warnings.catch_warnings(action="ignore"),  # of old files' encodings
        # Stata stores a long text once. Python's strings stay shared, where Arrow's are copied.
        pd.option_context("future.infer_string", False),
        pd.read_stata(content, iterator=True) as reader,
    ):
        column_count = max(len(reader.variable_labels()), 1)
        table = reader.read(nrows=limits.LOADED_CELLS // column_count + 1)
    limits.check_loaded_at_once(name, cells=table.size)
    return table


def _measure_text(column: pd.Series) -> int:
    """Return the total length of a column's texts and value labels, with every repeat counted."""
    if column.dtype != object and column.dtype != "category":
        return 0
    return sum(
        len(text) * count for text, count in Counter(column).items() if isinstance(text, str)
    )
