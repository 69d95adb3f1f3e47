"""Running a frozen network on photos or texts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from joblib import cpu_count

from classline.dataset.schema import Array
from classline.features import bert, dinov2
from classline.features.onnx_session import Session

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

Input = TypeVar("Input")
# What the graph takes for one input.
Feed = dict[str, Array]


@dataclass(frozen=True)
class Extractor(ABC, Generic[Input]):
    """Runs each input alone and on one thread, so neither other inputs nor cores change a bit."""

    # The network's file or, on a cluster, its content.
    network: Path | bytes

    @abstractmethod
    def feed(self, one: Input) -> Feed: ...

    def __reduce__(self) -> tuple[type, tuple[Path | bytes]]:
        return type(self), (self.network,)

    @cached_property
    def _session(self) -> Session:
        return Session(self.network, threads=1)

    def __call__(self, inputs: Sequence[Input] | Array) -> Array:
        """Returns a row for each input, with the graph's outputs side by side."""
        return self.run([self.feed(one) for one in inputs])

    def run(self, feeds: list[Feed]) -> Array:
        if not feeds:  # opening the network takes a moment
            return np.empty((0, 0), np.float32)
        session = self._session.opened

        def outputs(feed: Feed) -> Array:
            return np.concatenate(session.run(None, feed), axis=None)

        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.array(list(pool.map(outputs, feeds)))


class PhotoExtractor(Extractor[Array]):
    """Gives a photo's features, and then the attention of each patch."""

    def feed(self, one: Array) -> Feed:
        return {"photo": one}

    def features(self, photos: Array) -> Array:
        return self(photos)[:, : dinov2.FEATURES]


class TextExtractor(Extractor[str]):
    """Gives the embedding of a text's first `bert.MOST_TOKENS` tokens."""

    def feed(self, one: str) -> Feed:
        # A text that spells out a marker such as [SEP] is still only text.
        tokens = self._tokenizer.encode(
            self._metadata[bert.PREFIX] + one, encode_special_tokens=True
        )
        return {"tokens": np.array(tokens.ids, np.int64)}

    @cached_property
    def _metadata(self) -> dict[str, str]:
        return self._session.opened.get_modelmeta().custom_metadata_map

    @cached_property
    def _tokenizer(self) -> "CompiledTokenizer":
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_str(self._metadata[bert.TOKENIZER])
        tokenizer.truncation = Truncation(bert.MOST_TOKENS)
        tokenizer.padding = None
        return tokenizer.compile()
