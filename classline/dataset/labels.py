"""One mapping from labels to class numbers, for all splits."""

import re

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.project.errors import UserError, use_one_of


def encode(
    labels: pd.Series, is_train: Array, class_names: dict[str, str], positive_class: str | None
) -> tuple[Array, list[str]]:
    """Returns each row's class number, and the class names.

    Of two classes the positive one is second. Unless it is named, it is the rarer one.

    >>> labels = pd.Series(["late", "paid", "paid"])
    >>> targets, classes = encode(labels, np.ones(3, bool), class_names={}, positive_class=None)
    >>> targets.tolist(), classes
    ([1, 0, 0], ['paid', 'late'])
    """
    distinct_labels = sorted(labels.unique(), key=_natural_order)
    name_of_label = {label: class_names.get(label, label) for label in distinct_labels}
    classes = list(dict.fromkeys(name_of_label.values()))
    names = labels.map(name_of_label)
    training_names = names[is_train]
    if training_names.nunique() < 2:
        raise UserError(
            f"Every training row has the class '{training_names.iloc[0]}'. "
            "Classification needs at least two classes."
        )

    if positive_class is not None:
        positive = find_class(positive_class, name_of_label, "encode.positive_class is")
    elif len(classes) == 2:
        counts = training_names.value_counts()
        # Reversed, so that the second class wins a tie.
        positive = min(reversed(classes), key=counts.get)
    else:
        number_of_class = {name: number for number, name in enumerate(classes)}
        return names.map(number_of_class).to_numpy(np.int32), classes

    if not (training_names == positive).any():
        raise UserError(f"params.yaml: encode.positive_class '{positive}' has no training rows.")
    negatives = [name for name in classes if name != positive]
    negative = negatives[0] if len(negatives) == 1 else f"not {positive}"
    return (names == positive).to_numpy(np.int32), [negative, positive]


def _natural_order(label: str) -> tuple[list[str | int], str]:
    """Returns a sort key under which 2 comes before 10."""
    pieces: list[str | int] = []
    # The split gives text and digits by turns.
    for position, piece in enumerate(re.split(r"([0-9]{1,18})", label)):
        is_number = position % 2 == 1
        pieces.append(int(piece) if is_number else piece.casefold())
    return pieces, label


def find_class(wanted: str, name_of_label: dict[str, str], setting: str) -> str:
    """Finds a class by its name or by its label. `setting` begins the message if there is none."""
    spellings = name_of_label | {name: name for name in name_of_label.values()}
    if wanted in spellings:
        return spellings[wanted]
    alike = {name for text, name in spellings.items() if _as_yaml(text) == _as_yaml(wanted)}
    if len(alike) == 1:
        return alike.pop()
    options = dict.fromkeys(name_of_label.values())
    raise UserError(f"params.yaml: {setting} '{wanted}'. {use_one_of(wanted, options)}")


def _as_yaml(text: str) -> str | float:
    """Returns what survives `dvc exp run -S`, which rewrites TRUE as true and 01 as 1."""
    if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?", text):
        return float(text)
    return text.casefold()
