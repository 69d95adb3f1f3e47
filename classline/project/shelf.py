"""Room for more arrays than memory holds, where few are needed at one time."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO, Any

BYTES_IN_MEMORY = 2**28

# Gives back what was put on a shelf.
Fetch = Callable[[], Any]


class Shelf:
    """Holds the first arrays in memory, and the later ones in a temporary file that has no name.

    >>> import numpy as np
    >>> fetch = Shelf().put(np.arange(3))
    >>> fetch().tolist()
    [0, 1, 2]
    """

    def __init__(self) -> None:
        self._bytes = 0

    def put(self, array: Any) -> Fetch:
        """Takes an array of NumPy, pandas or Arrow."""
        self._bytes += array.nbytes
        if self._bytes <= BYTES_IN_MEMORY:
            return lambda: array
        offset = self._file.seek(0, os.SEEK_END)
        pickle.dump(array, self._file, pickle.HIGHEST_PROTOCOL)
        return partial(self._read, offset)

    def _read(self, offset: int) -> Any:
        self._file.seek(offset)
        return pickle.load(self._file)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115  it is closed with the shelf
        weakref.finalize(self, file.close)
        return file
