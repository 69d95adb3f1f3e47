"""What an appended file means, and when the user must be asked."""

import pandas as pd

from classline.config.source import AppendedAs, Source
from classline.dataset.chance import is_beyond_chance
from classline.dataset.names import listed
from classline.dataset.storage import Dataset
from classline.detection.changes import Changes
from classline.ingest.appending import are_repeated
from classline.project.errors import UserError

# Shares of the dataset. An append may change the first unasked, and the second beyond recognition.
MOST_CHANGED = 0.25
MOST_REWRITTEN = 0.05
# So few changes are no reason to ask, however small the dataset is.
HANDFUL = 4


def likely_meaning(source: Source, old: pd.Series, new: pd.Series) -> AppendedAs:
    """`old` and `new` are identities. Without ids, rows that match by chance are new rows."""
    if source.format != "table" or source.id_column or are_repeated(old, new).all():
        return "corrections"
    chance = old.duplicated(keep=False).mean()
    return "corrections" if is_beyond_chance(new.isin(old).to_numpy(), chance) else "new rows"


def check_little_is_overwritten(changes: Changes, new_rows: int, source: Source, file: str) -> None:
    """Ids that start again in each export would otherwise replace rows that they do not mean."""
    old_rows = changes.changed + changes.removed + changes.same
    known_rows = new_rows - changes.added
    if not (
        changes.rewritten > known_rows / 2
        or changes.rewritten > max(MOST_REWRITTEN * old_rows, HANDFUL)
        or changes.changed > max(MOST_CHANGED * old_rows, HANDFUL)
    ):
        return
    how = "the same inputs and other labels"
    if source.id_column:
        how = f"the same '{source.id_column}' and other values"
    raise UserError(
        f"{file} would overwrite {changes.changed:,} of the dataset's {old_rows:,} rows with "
        f"rows that have {how}. Say which you mean:\n"
        "  --new-rows     they are other rows, so keep both\n"
        "  --corrections  they replace the old rows"
    )


def check_ids_name_one_row(changes: Changes, earlier: Source) -> None:
    has_new_rows = any(reading.appended_as == "new rows" for reading in earlier.files.values())
    if earlier.id_column and has_new_rows and changes.rewritten:
        raise UserError(
            f"Since an append with --new-rows, one '{earlier.id_column}' may name several rows, "
            "so it does not show which to correct. Bring all rows in with --replace."
        )


def new_category_notes(before: Dataset, after: Dataset) -> list[str]:
    notes = []
    for name in after.info.input_schema.names_of("category"):
        new = set(after.inputs[name].dropna()) - set(before.inputs[name].dropna())
        if new:
            notes.append(f"New categories in '{name}': {listed(sorted(new))}.")
    return notes
