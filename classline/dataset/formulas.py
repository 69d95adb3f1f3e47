"""Computed columns, such as `owed / earned`.

Python's own parser reads a formula, and nothing runs it: this file walks its tree, and knows only
arithmetic. So a model's folder can come from anyone.
"""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classline.config.columns import Column
from classline.dataset.names import match
from classline.dataset.utc_offsets import Offsets, compute_offset_days, get_offsets
from classline.project.errors import UserError, did_you_mean, use_one_of

Numbers = NDArray[np.float64]

LONGEST = 1000
# Larger numbers are gaps, as they are in a file.
LARGEST = 1e100
DAY = np.timedelta64(86_400, "s")
MICROSECONDS_PER_DAY = 86_400e6
DAY_ZERO = np.datetime64("1970-01-01", "us")
# About 290 years either way, which is what pandas handles everywhere.
FARTHEST_DAY = 106_000
ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
COMPARISONS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
LOGIC: dict[type, Any] = {ast.And: np.logical_and, ast.Or: np.logical_or}
OF_A_NUMBER: dict[str, Any] = {
    "log": np.log,
    "log10": np.log10,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "round": np.round,
    "floor": np.floor,
}
# Each with its name in pandas. Monday is weekday 0.
OF_A_DATE = {
    "year": "year",
    "month": "month",
    "day": "day",
    "weekday": "day_of_week",
    "hour": "hour",
}
# Each with the comparison under which its first argument is the result.
OF_SEVERAL: dict[str, Any] = {"min": np.less_equal, "max": np.greater_equal}


class Value(NamedTuple):
    # For dates, the days since 1970. A gap is NaN.
    numbers: Numbers
    is_date: bool = False
    # For dates, the UTC offsets of those local times.
    offsets: Offsets | None = None


class Formula:
    """The formula of one of the columns.

    >>> number = Column(type="number")
    >>> load = Column(type="number", formula="owed / earned")
    >>> formula = Formula("load", {"owed": number, "earned": number, "load": load})
    >>> formula.compute({"owed": np.array([5.0, 5.0]), "earned": np.array([20.0, 0.0])})
    array([0.25,  nan])
    """

    def __init__(
        self, name: str, columns: Mapping[str, Column], allow_comments: bool = False
    ) -> None:
        self.name = name
        self._allow_comments = allow_comments
        self._columns = columns
        self._text = columns[name].formula or ""
        # Each name in the tree, with the column that it stands for.
        self._column_of: dict[str, str] = {}
        # Python cannot parse a name in backticks, so each has a plain one in the tree.
        quoted = dict.fromkeys(re.findall("`([^`]*)`", self._text[:LONGEST]))
        self._stand_ins = {f"quoted_{number}_": name for number, name in enumerate(quoted)}
        self._tree = self._parse()
        self.operands = list(dict.fromkeys(self._column_of.values()))

    def compute(self, table: Mapping[str, Any]) -> NDArray[Any]:
        """Takes the operands' typed values. What has no result, such as log(0), is a gap."""
        result = self._evaluate_tree(table)
        column = self._columns[self.name]
        if column.is_input and result.is_date != (column.type == "date"):
            right_type = "date" if result.is_date else "number"
            raise self._mistake(f"gives a {right_type}. Set the column's type to {right_type}")
        if result.is_date:
            return _as_dates(result.numbers)
        if column.type == "boolean":
            return _unless_gap(np.not_equal, result.numbers, np.zeros(1))
        return result.numbers

    def compute_offsets(self, table: Mapping[str, Any]) -> Offsets | None:
        """Return the UTC offsets of the result, if it is a date that has any."""
        if all(get_offsets(table, name) is None for name in self.operands):
            return None
        return self._evaluate_tree(table).offsets

    def _evaluate_tree(self, table: Mapping[str, Any]) -> Value:
        try:
            with np.errstate(all="ignore"):
                return self._evaluate(self._tree, table)
        except RecursionError:
            raise self._mistake("is nested too deeply") from None

    def _parse(self) -> ast.expr:
        if self._columns[self.name].type in ("category", "text", "image", "id"):
            raise self._mistake("needs the type number, boolean or date")
        if len(self._text) > LONGEST:
            raise self._mistake(f"is longer than {LONGEST:,} letters")
        stand_in_of = {name: stand_in for stand_in, name in self._stand_ins.items()}
        text = re.sub("`([^`]*)`", lambda quoted: f" {stand_in_of[quoted[1]]} ", self._text)
        if "#" in text and not self._allow_comments:  # Python would skip the rest as a comment
            raise self._mistake(
                "has a '#' outside backticks. Put a column name that contains it in `backticks`, "
                "and a comment under the column's `why`"
            )
        one_line = " ".join(text.split())
        try:
            with warnings.catch_warnings(action="ignore"):  # of odd Python, such as `1if`
                tree = ast.parse(one_line, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._mistake(
                f"cannot be read: {getattr(error, 'msg', error)}. Put the whole formula in quotes "
                "if it has a comma, and a column's name in `backticks` if it has spaces or symbols"
            ) from None
        functions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node not in functions:
                written = self._stand_ins.get(node.id, node.id)
                self._column_of[node.id] = self._find_column(written)
        if not self._column_of:
            raise self._mistake("uses no column")
        return tree

    def _find_column(self, written: str) -> str:
        names = list(self._columns)
        name = match(written, names)
        if name is None:
            hint = did_you_mean(written, names)
            raise self._mistake(f"uses '{written}', which is not among the dataset's columns{hint}")
        column = self._columns[name]
        if name == self.name:
            raise self._mistake("uses itself. Give the computed column a name of its own")
        if column.formula and names.index(name) > names.index(self.name):
            raise self._mistake(
                f"uses '{name}', which is not computed yet. Put that column above it"
            )
        if column.type in ("category", "text", "image"):
            raise self._mistake(
                f"uses '{name}', whose type is {column.type}. It needs numbers or dates"
            )
        return name

    def _evaluate(self, node: ast.expr, table: Mapping[str, Any]) -> Value:
        def inner(*nodes: ast.expr) -> list[Value]:
            return [self._evaluate(child, table) for child in nodes]

        match node:
            case ast.Name():
                name = self._column_of[node.id]
                value = _as_value(np.asarray(table[name]))
                return value._replace(offsets=get_offsets(table, name))
            case ast.Constant(value=int() | float() as number) if abs(number) < LARGEST:
                return Value(np.array([float(number)]))
            case ast.Constant(value=str() as text):
                return self._written_date(text)
            case ast.UnaryOp(op=ast.USub()):
                return self._of_numbers(np.negative, inner(node.operand))
            case ast.UnaryOp(op=ast.UAdd()):
                return self._of_numbers(np.positive, inner(node.operand))
            case ast.UnaryOp(op=ast.Not()):
                return self._of_numbers(np.logical_not, inner(node.operand))
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                return self._arithmetic(node.op, *inner(node.left, node.right))
            case ast.BoolOp():
                return self._in_turn(LOGIC[type(node.op)], inner(*node.values))
            case ast.Compare() if all(type(sign) in COMPARISONS for sign in node.ops):
                return self._comparison(node.ops, inner(node.left, *node.comparators))
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self._call(function, inner(*node.args))
        written = ast.unparse(node)
        for stand_in, name in self._stand_ins.items():
            written = written.replace(stand_in, name)
        raise self._mistake(
            f"has `{written[:60]}`, which is not allowed. Use numbers, columns, "
            "+ - * / ** // %, comparisons, and, or, not, and functions such as log"
        )

    def _written_date(self, text: str) -> Value:
        with suppress(ValueError):
            if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
                return _as_value(np.array([text], "datetime64[us]"))
        raise self._mistake(
            f"has the text '{text}'. Only a date such as '2024-01-31' may be in quotes"
        )

    def _arithmetic(self, sign: ast.operator, left: Value, right: Value) -> Value:
        """A difference of dates is in days, and so is a number that moves a date."""
        operation = ARITHMETIC[type(sign)]
        moves_date = isinstance(sign, ast.Add) and left.is_date != right.is_date
        if moves_date or (isinstance(sign, ast.Sub) and left.is_date):
            days = _unless_gap(operation, left.numbers, _convert_to_zone(right, left))
            if left.is_date and right.is_date:
                return Value(days)
            return Value(days, is_date=True, offsets=(left if left.is_date else right).offsets)
        return self._of_numbers(operation, [left, right])

    def _comparison(self, signs: list[ast.cmpop], sides: list[Value]) -> Value:
        self._check_alike(sides)
        results = []
        for sign, left, right in zip(signs, sides, sides[1:], strict=False):
            compare = COMPARISONS[type(sign)]
            results.append(Value(_unless_gap(compare, left.numbers, _convert_to_zone(right, left))))
        return self._in_turn(np.logical_and, results)

    def _call(self, function: str, arguments: list[Value]) -> Value:
        known = [*OF_A_NUMBER, *OF_A_DATE, *OF_SEVERAL]
        if function not in known:
            raise self._mistake(
                f"uses the function '{function}'. {use_one_of(function, known)[:-1]}"
            )
        if function in OF_SEVERAL and len(arguments) > 1:
            self._check_alike(arguments)
            return reduce(partial(_select_value, OF_SEVERAL[function]), arguments)
        if function in OF_SEVERAL or len(arguments) != 1:
            raise self._mistake(f"gives {function} the wrong number of values: {len(arguments)}")
        if function in OF_A_NUMBER:
            return self._of_numbers(OF_A_NUMBER[function], arguments)
        if not arguments[0].is_date:
            raise self._mistake(f"gives {function} a number, and it needs a date")
        import pandas as pd  # a schema imports this file, and must be quick to open

        dates = pd.DatetimeIndex(_as_dates(arguments[0].numbers))
        return Value(getattr(dates, OF_A_DATE[function]).to_numpy(float))

    def _in_turn(self, operation: Callable[..., Any], values: list[Value]) -> Value:
        result = values[0]
        for value in values[1:]:
            result = self._of_numbers(operation, [result, value])
        return result

    def _of_numbers(self, operation: Callable[..., Any], values: list[Value]) -> Value:
        if any(value.is_date for value in values):
            raise self._mistake(
                "uses a date as a number. Subtract one date from another to get days"
            )
        return Value(_unless_gap(operation, *(value.numbers for value in values)))

    def _check_alike(self, values: list[Value]) -> None:
        if len({value.is_date for value in values}) > 1:
            raise self._mistake("compares a date with a number. Write a date as '2024-01-31'")

    def _mistake(self, cause: str) -> UserError:
        return UserError(f"The formula of '{self.name}', {self._text[:80]}, {cause}.")


def _unless_gap(operation: Callable[..., Any], *operands: Numbers) -> Numbers:
    """The result is a gap where an operand is, and where it is no finite number."""
    result = np.asarray(operation(*operands), float)
    is_gap = ~(np.abs(result) < LARGEST)
    for operand in operands:
        is_gap = is_gap | np.isnan(operand)
    return np.where(is_gap, np.nan, result)


def _convert_to_zone(value: Value, reference: Value) -> Numbers:
    """Return the numbers of `value`, as local times at the UTC offsets of `reference`."""
    offset_days = compute_offset_days(reference.offsets, value.offsets)
    if not offset_days.any():
        return value.numbers
    # Rounding to microseconds makes equal instants compare equal.
    microseconds = np.round((value.numbers - offset_days) * MICROSECONDS_PER_DAY)
    return np.where(offset_days == 0, value.numbers, microseconds / MICROSECONDS_PER_DAY)


def _select_value(compare: Callable[..., Any], first: Value, second: Value) -> Value:
    """Return `first` where `compare` holds and `second` elsewhere, each with its own offset."""
    is_first = _unless_gap(compare, first.numbers, _convert_to_zone(second, first))
    conditions = [is_first == 1, is_first == 0]
    numbers = np.select(conditions, [first.numbers, second.numbers], np.nan)
    if first.offsets is None and second.offsets is None:
        return Value(numbers, first.is_date)
    offsets = [np.nan if value.offsets is None else value.offsets for value in (first, second)]
    return Value(numbers, first.is_date, np.select(conditions, offsets, np.nan))


def _as_value(values: NDArray[Any]) -> Value:
    if values.dtype.kind == "M":
        return Value((values - DAY_ZERO) / DAY, is_date=True)
    return Value(values.astype(float))


def _as_dates(days: Numbers) -> NDArray[np.datetime64]:
    seconds = np.where(np.abs(days) < FARTHEST_DAY, np.round(days * 86_400), np.nan)
    return DAY_ZERO + seconds.astype("timedelta64[s]")
