"""The one map that runs fits and frozen features, wherever that is quickest."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TypeVar

from classline.parallel.workload import Workload

# Names a Ray cluster's head, as HOST:PORT.
CLUSTER = "CLASSLINE_CLUSTER"

Item = TypeVar("Item")
Result = TypeVar("Result")


def cluster_address() -> str | None:
    return os.environ.get(CLUSTER, "").strip() or None


@contextmanager
def ordered_map(
    function: Callable[[Item], Result], workload: Workload
) -> Iterator[Callable[[Iterable[Item]], Iterator[Result]]]:
    """Gives a function that applies `function` to items, and yields the results in their order.

    `function` must be pure, since an item may run anywhere, and again if its worker dies. Without
    a cluster, the first item always runs in this process. Workers end with the block.

    >>> with ordered_map(abs, Workload(items=3)) as run:
    ...     list(run([-3, 1, -2]))
    [3, 1, 2]
    """
    address = cluster_address()
    if address:
        from classline.parallel.cluster import join
        from classline.parallel.remote import RemoteFunction, cores_of_largest_node

        join(address)
        cores = cores_of_largest_node() if workload.takes_all_cores else 1
        yield RemoteFunction(function, cores, workload.may_use_gpu).map
    elif workload.takes_all_cores or workload.items < 2:
        yield partial(map, function)
    else:
        from classline.parallel.workers import Workers

        with closing(Workers(function, workload)) as workers:
            yield workers.map
