"""One table that many members encode. What they have in common is computed once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd

# With more rows, the kept results would take much memory, and each call's own cost matters little.
MOST_ROWS_SHARED = 1000

Result = TypeVar("Result")


@dataclass(frozen=True)
class SharedTable:
    """A table, and the results that were computed from it. Nobody may change those.

    >>> shared = SharedTable(pd.DataFrame({"age": [41]}))
    >>> shared.once("ages", pd.DataFrame.to_numpy) is shared.once("ages", pd.DataFrame.to_numpy)
    True
    """

    table: pd.DataFrame
    results: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[..., Result], *arguments: Any) -> Result:
        """Returns `compute(table, *arguments)`. Calls with equal keys must have equal results."""
        if key in self.results:
            return self.results[key]
        result = compute(self.table, *arguments)
        if len(self.table) <= MOST_ROWS_SHARED:
            self.results[key] = result
        return result
