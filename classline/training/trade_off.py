"""What each cut-off on a score would flag, and how much of that would be right."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from classline.dataset.schema import Array

# One lucky row has a precision of 1, so a precision counts as reached only on this many.
FEWEST_FLAGGED = 10


@dataclass(frozen=True)
class TradeOff:
    """Counts for each cut-off, from the highest down, along the arrays' last axis.

    A cut-off flags the rows that reach it. A hit is a flagged row of the positive class or, for a
    cut-off on confidence, one that is answered right.

    >>> _, curve = TradeOff.of(np.array([0.9, 0.8, 0.3, 0.1]), is_hit=np.array([1, 0, 1, 0]))
    >>> curve.recall.tolist(), float(curve.precision_at_share(0.5))
    ([0.5, 0.5, 1.0, 1.0], 0.5)
    """

    flagged: Array
    hits: Array

    @classmethod
    def of(cls, scores: Array, is_hit: Array) -> tuple[Array, Self]:
        """Returns each distinct score from the highest down, and their counts."""
        negated_scores, ranks = np.unique(-scores, return_inverse=True)
        return -negated_scores, cls.of_ranks(np.bincount(ranks), np.bincount(ranks, is_hit))

    @classmethod
    def of_ranks(cls, rows: Array, hits: Array) -> Self:
        """Takes the rows and the hits that have each score, from the highest down."""
        return cls(flagged=rows.cumsum(axis=-1), hits=hits.cumsum(axis=-1))

    @property
    def share(self) -> Array:
        return self.flagged / self.flagged[..., -1:]

    @property
    def precision(self) -> Array:
        return self.hits / self.flagged.clip(1)

    @property
    def recall(self) -> Array:
        return self.hits / self.hits[..., -1:].clip(1)

    @property
    def credible_precision(self) -> Array:
        """Returns the precision, or 0 where too few rows are flagged to show it."""
        is_credible = self.flagged >= np.minimum(FEWEST_FLAGGED, self.hits[..., -1:])
        return self.precision * is_credible

    def average_precision(self) -> Array:
        gains = np.diff(self.recall, axis=-1, prepend=0)
        return (gains * self.precision).sum(axis=-1)

    def precision_at_share(self, share: float) -> Array:
        """Returns the precision of the top rows. Rows that tie at the edge each count in part."""
        wanted = share * self.flagged[..., -1:]
        rows = np.diff(self.flagged, axis=-1, prepend=0)
        hits = np.diff(self.hits, axis=-1, prepend=0)
        taken = np.clip(wanted - (self.flagged - rows), 0, rows)
        return (hits * taken / rows.clip(1) / wanted).sum(axis=-1)

    def precision_at_recall(self, recall: float) -> Array:
        return (self.precision * (self.recall >= recall)).max(axis=-1)

    def recall_at_precision(self, precision: float) -> Array:
        return (self.recall * (self.credible_precision >= precision)).max(axis=-1)

    def share_at_precision(self, precision: float) -> Array:
        return (self.share * (self.credible_precision >= precision)).max(axis=-1)
