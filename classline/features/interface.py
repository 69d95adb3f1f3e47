"""What a model asks of its features, and what fitted features provide."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from classline.project.frozen import Frozen

if TYPE_CHECKING:
    import pandas as pd

Scaling = Literal["standard", "unit", "none"]
# uint8 images, or float32 rows. Only `text="words"` makes the rows a sparse matrix.
Matrix: TypeAlias = Any


class Encoding(Frozen):
    """How a model wants each type of column.

    numbers     A scaling fills gaps with the median and flags them. `curves` adds a few smooth
                functions of each number's rank, and `ranks` mixes the number with its rank.
                `robust` scales by medians, so that an outlier cannot squeeze the other values.
                `native` leaves numbers and gaps as they are.
    categories  `one_hot` gives each common value a column, and `codes` numbers the values.
                With too many values for that, or of whole numbers, each value's share of each
                class is added as a number.
    text        `words` weighs each word and piece of a word. `scores` sums them up by class.
    embeddings  Of texts, and of an image beside other columns: `features` has all their numbers.
                `scores` sums them up by class, which suits trees.
    """

    numbers: Scaling | Literal["curves", "ranks", "robust", "native"] = "standard"
    categories: Literal["one_hot", "codes"] = "one_hot"
    most_categories: int = 64
    # Rarer values share a column with unknown values and with those that may not be stored.
    fewest_rows_of_category: int = 2
    text: Literal["words", "scores"] = "scores"
    embeddings: Literal["features", "scores"] = "scores"
    # Zeros fill the rows up to a multiple of this, so that all folds' rows are equally wide.
    width_step: int = 1


class Layout(NamedTuple):
    """How many of a matrix's columns hold what. Numbers stand between categories and words."""

    # For each of the table's columns of categories.
    categories: tuple[int, ...] = ()
    words: int = 0
    embeddings: int = 0


class Features(Protocol):
    def transform(self, inputs: "pd.DataFrame") -> Matrix:
        """A row's values must not depend on the other rows."""

    def save(self, folder: Path) -> None: ...
