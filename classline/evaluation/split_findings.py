"""What is worth knowing about a split: rows that its sides share, lost rows and lost classes."""

from collections.abc import Iterator

import numpy as np

from classline.dataset.names import listed
from classline.dataset.schema import Array
from classline.evaluation.findings import Finding
from classline.evaluation.leaderboard import BLOCK_NAMES
from classline.splitting.overlap import Overlap

# A smaller share of the test rows cannot move an accuracy by a whole point.
NOTABLE_OVERLAP = 0.01
# A split by time with groups nearly always loses some rows, so only a larger share is news.
NOTABLE_LOSS = 0.1


def overlap_findings(overlap: Overlap, images: bool) -> Iterator[Finding]:
    """Reports the groups, copies and equal rows that the test rows share with the others."""

    def share(count: int) -> str:
        return f"{count:,} of {overlap.test_rows:,} test rows ({count / overlap.test_rows:.1%})"

    if overlap.test_rows_of_known_groups:
        yield Finding(
            "The test file shares groups with the training file",
            f"{share(overlap.test_rows_of_known_groups)} belong to a group that also has other "
            "rows.",
            "Test scores may be too high for new groups. Add the data as one file, so that the "
            "split can keep each group on one side.",
        )
    notable = NOTABLE_OVERLAP * overlap.test_rows
    with_copies = overlap.test_rows_with_copies_outside
    if with_copies > notable:
        yield Finding(
            "The official test set overlaps the other rows",
            f"{share(with_copies)} have a copy among the training or validation rows.",
            "The official set is kept as it is, so test scores may be too high for new "
            f"{'pictures' if images else 'rows'}. The validation scores are not affected.",
        )
    with_equal_rows = overlap.test_rows_with_equal_rows_outside
    if not overlap.checked and with_equal_rows > notable:
        yield Finding(
            "Some test rows are identical to other rows",
            f"{share(with_equal_rows)} have the same inputs as a training or validation row.",
            "That is natural in a table of few categories. If they are one record entered twice, "
            "test scores are too high. The split can check that, and keep copies on one side.",
            "split.near_duplicates=true",
        )


def lost_row_findings(overlap: Overlap) -> Iterator[Finding]:
    """Reports a split by time that leaves many rows out."""
    if overlap.rows_lost_to_time > NOTABLE_LOSS * overlap.labelled_rows:
        yield Finding(
            "The split by time leaves many rows out",
            f"{overlap.rows_lost_to_time:,} of {overlap.labelled_rows:,} rows are not used, "
            "because their group or their file lies on the other side of a cut in time.",
            "The scores hold for new groups at a later time. If the model will only meet groups "
            "that it knows, add the data as one file with --no-group.",
        )


def find_untrained_classes(
    class_counts: dict[str, Array], classes: list[str], by_time: bool
) -> Iterator[Finding]:
    """Report the classes without training rows.

    `class_counts` has the row count of each class, by split. The training split comes first.
    """
    (_, training_counts), *other_splits = class_counts.items()
    untrained = np.flatnonzero(training_counts == 0)
    if not untrained.size:
        return
    names = listed(f"'{classes[target]}'" for target in untrained)
    row_counts = " and ".join(
        f"{counts[untrained].sum():,} of the {counts.sum():,} {BLOCK_NAMES[split]} rows"
        for split, counts in other_splits
        if counts[untrained].any()
    )
    noun, pronoun = ("class", "It") if len(untrained) == 1 else ("classes", "They")
    verb = "has" if len(untrained) == 1 else "have"
    yield Finding(
        f"The training rows lack the {noun} {names}",
        f"{pronoun} {verb} {row_counts}. A model cannot predict a class that it never saw.",
        "The split is by time, so such a class is learned only once later rows are added. The "
        "refit model trains on all rows, but no score measures that."
        if by_time
        else "Add training rows of each class, or correct the labels if they are misspelled.",
    )
