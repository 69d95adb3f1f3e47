"""A frozen network's outputs for many inputs, each computed once."""

import hashlib
import itertools
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from classline.dataset.schema import Array
from classline.features.frozen import Extractor, Feed, Input
from classline.parallel.ordered_map import cluster_address, ordered_map
from classline.parallel.workload import Workload

CHECKSUM_BYTES = 16
BUSY_TIMEOUT_SECONDS = 60
# The queries are constant, so SQLITE_ERROR means that the file's header or schema has changed.
CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

Result = TypeVar("Result")


class Lookup(NamedTuple):
    """What the cache has of some inputs. Each input has a key."""

    keys: list[bytes]
    known: dict[bytes, bytes]
    missing: dict[bytes, Feed]


@dataclass
class CachedExtractor(Generic[Input]):
    """An extractor with a cache, keyed by the network and its input so it never goes stale."""

    extractor: Extractor[Input]
    database: Path
    computed: int = 0
    _has_warned: bool = field(default=False, init=False)

    def __call__(self, inputs: Sequence[Input] | Array) -> Array:
        (outputs,) = self.of_chunks([inputs])
        return outputs

    def of_chunks(self, chunks: Iterable[Sequence[Input] | Array]) -> Iterator[Array]:
        """Yields each chunk's outputs once they are stored, so an interrupted run loses few."""
        lookups, same_lookups = itertools.tee(map(self._look_up, chunks))
        missing = (list(lookup.missing.values()) for lookup in same_lookups)
        extractor = self.extractor
        if cluster_address():  # no node can open this machine's files
            extractor = replace(extractor, network=self._content)
        with ordered_map(extractor.run, Workload(takes_all_cores=True)) as run:
            for rows, lookup in zip(run(missing), lookups, strict=True):
                new = {key: row.tobytes() for key, row in zip(lookup.missing, rows, strict=True)}
                self._query_cache(partial(_write, new))
                self.computed += len(new)
                every = lookup.known | new
                yield np.array([np.frombuffer(every[key], np.float32) for key in lookup.keys])

    def _look_up(self, inputs: Sequence[Input] | Array) -> Lookup:
        feeds = [self.extractor.feed(one) for one in inputs]
        keys = list(map(self._key, feeds))
        known = self._query_cache(partial(_read_intact, keys)) or {}
        missing = {key: feed for key, feed in zip(keys, feeds, strict=True) if key not in known}
        return Lookup(keys, known, missing)

    def _key(self, feed: Feed) -> bytes:
        content = b"".join(values.tobytes() for values in feed.values())
        return hashlib.sha256(self._salt + content).digest()

    @cached_property
    def _salt(self) -> bytes:
        return (hashlib.sha256(self._content).hexdigest() + version("onnxruntime")).encode()

    @property
    def _content(self) -> bytes:
        network = self.extractor.network
        return network.read_bytes() if isinstance(network, Path) else network

    def _query_cache(self, query: Callable[[sqlite3.Connection], Result]) -> Result | None:
        """Run `query` in a transaction. Return None if the cache is unavailable.

        A corrupt database is replaced. Any other error, such as a full disk, leaves it intact.
        """
        self.database.parent.mkdir(parents=True, exist_ok=True)
        try:
            return _run_transaction(self.database, query)
        except (sqlite3.DatabaseError, UnicodeError) as error:
            if not _is_corruption(error):
                if not self._has_warned:
                    message = f"Warning: new embeddings are not cached in {self.database}: {error}."
                    print(message, file=sys.stderr)
                self._has_warned = True
                return None
        self.database.unlink(missing_ok=True)
        return _run_transaction(self.database, query)


def _run_transaction(database: Path, query: Callable[[sqlite3.Connection], Result]) -> Result:
    with closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_SECONDS)) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
        return query(connection)


def _is_corruption(error: Exception) -> bool:
    if isinstance(error, UnicodeError):  # SQLite's message quotes a corrupt schema
        return True
    extended_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK)
    return extended_code & 0xFF in CORRUPTION_CODES


def _write(features: dict[bytes, bytes], store: sqlite3.Connection) -> None:
    sealed = [(key, _checksum(key, values) + values) for key, values in features.items()]
    store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", sealed)


def _read_intact(keys: list[bytes], store: sqlite3.Connection) -> dict[bytes, bytes]:
    """Leaves out damaged features. SQLite itself does not notice a changed value."""
    query = "SELECT CAST(value AS BLOB) FROM features WHERE key = ? AND value IS NOT NULL"
    known = {}
    for key in keys:
        for (sealed,) in store.execute(query, [key]):
            features = sealed[CHECKSUM_BYTES:]
            if sealed[:CHECKSUM_BYTES] == _checksum(key, features):
                known[key] = features
    return known


def _checksum(key: bytes, features: bytes) -> bytes:
    return hashlib.blake2b(key + features, digest_size=CHECKSUM_BYTES).digest()
