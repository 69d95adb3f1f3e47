"""What the reader needs of a backbone, which sees each photo larger than the table keeps it."""

from collections.abc import Callable
from dataclasses import dataclass

from classline.dataset.frozen_features import BackboneSetup
from classline.dataset.schema import Array


@dataclass(frozen=True)
class Embedder:
    setup: BackboneSetup
    # From uint8 photos shaped (rows, side, side, 3) to their features.
    embed: Callable[[Array], Array]
