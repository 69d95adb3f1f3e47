"""Which spellings of labels mean the same class, and whether a later file's labels fit."""

from collections.abc import Collection

import pandas as pd

from classline.dataset.names import listed, spelling
from classline.project.errors import UserError
from classline.reading.cells.categories import plain_form
from classline.reading.cells.values import BOOLEANS

# A shorter label may be a code, such as `a` beside `A`. It is a slip only if it is far rarer.
LONGEST_CODE = 2
FAR_RARER = 10
# So few rows of one unknown class may well be that class's first.
FEW_ROWS = 5


def other_spellings(index: pd.DataFrame, known: Collection[str]) -> dict[str, str]:
    """Maps each variant of a label, such as `Low` or `1.0`, to its commonest spelling.

    Classes that are `known` from earlier data keep their names.
    """
    counts = index["label"][~index["official_test"]].value_counts()
    labels = sorted(
        {*index["label"].dropna().unique(), *known},
        key=lambda label: (label not in known, -counts.get(label, 0), len(label), label),
    )
    are_booleans = all(label.lower() in BOOLEANS for label in labels)
    usual: dict[str, str] = {}
    found = {}
    for label in labels:
        first = usual.setdefault(spelling(label), label)
        # `a` and `A`, or `Aa` and `AA`, are different classes if both are common.
        is_code = len(label) <= LONGEST_CODE and label.isalpha() and not are_booleans
        both_common = 0 < counts.get(first, 0) <= FAR_RARER * counts.get(label, 0)
        if label != first and label not in known and not (is_code and both_common):
            found[label] = first
    return found


def check_test_labels(index: pd.DataFrame) -> list[str]:
    """Stops where the test set names the classes differently. Returns notes."""
    if not (is_test := index["official_test"]).any():
        return []
    test = index["label"][is_test].dropna()
    trained = index["label"][~is_test].dropna().unique()
    if test.empty:
        raise UserError("The test set has no labels. Leave it out, and give it to predict later.")
    unseen = sorted(set(test.unique()) - set(trained))
    if test.isin(unseen).mean() > 0.5 or _resemble(unseen, trained):
        raise UserError(
            f"The test set has classes that do not occur in training: {_quoted(unseen)}. "
            f"Training has {_quoted(sorted(trained))}. Spell the labels the same way in both."
        )
    if unseen:
        return [f"Only the test set has {_quoted(unseen)}, so no model can predict that."]
    return []


def check_appended_labels(
    labels: pd.Series, known: Collection[str], file: str, are_images: bool
) -> list[str]:
    """Stops where an appended file seems to name the classes differently. Returns notes."""
    unseen = sorted(set(labels.unique()) - set(known))
    # A folder of photos often holds one new class, and a few rows show too little.
    may_be_one_class = len(unseen) == 1 and (are_images or len(labels) < FEW_ROWS)
    mostly_unseen = labels.isin(unseen).mean() > 0.5 and not may_be_one_class
    if mostly_unseen or _resemble(unseen, known):
        raise UserError(
            f"{file} has classes that the dataset lacks: {_quoted(unseen)}. The dataset has "
            f"{_quoted(sorted(known))}. Spell the labels the same way in both. If these are "
            "other classes, add --new-classes."
        )
    return [f"New classes: {_quoted(unseen)}. Check their spelling."] if unseen else []


def _resemble(unseen: list[str], known: Collection[str]) -> bool:
    """Whether a label is a known one in another form, as `True` is `1` and `7` is `07`."""

    def form(label: str) -> str:
        return plain_form(str(BOOLEANS.get(label.lower(), label)))

    known_forms = set(map(form, known)) - {""}
    return any(form(label) in known_forms for label in unseen)


def _quoted(labels: list[str]) -> str:
    return listed(f"'{label}'" for label in labels)
