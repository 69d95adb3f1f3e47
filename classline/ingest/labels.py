"""Whether labels are classes."""

import pandas as pd

from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.cells import numbers
from classline.reading.cells.text_columns import text_column
from classline.reading.cells.values import filled

MOSTLY = 0.9
MOST_NUMERIC_CLASSES = 20
FEWEST_ROWS_PER_CLASS = 5


def check_labels(labels: pd.Series, where: str) -> None:
    """Refuses labels that are not classes. `where` names them in the message."""
    labels = labels.dropna()
    distinct = labels.drop_duplicates()
    if len(distinct) < 2:
        content = f"only '{distinct.iloc[0]}'" if len(distinct) else "no label"
        raise UserError(f"{where} holds {content}. Classification needs at least two classes.")

    with_point, with_comma = filled(text_column(distinct)).each(numbers.parse_both_ways).T
    values = pd.Series(with_point).fillna(pd.Series(with_comma))
    if len(values) > 1 and values.notna().mean() > MOSTLY:
        signs_of_a_measurement = [
            len(values) > MOST_NUMERIC_CLASSES,
            (values % 1 > 0).any(),
            len(labels) < FEWEST_ROWS_PER_CLASS * len(distinct),
        ]
        if sum(signs_of_a_measurement) >= 2 or len(values) > limits.CLASSES:
            raise UserError(
                f"{where} holds continuous numbers ({len(values):,} different values from "
                f"{values.min():g} to {values.max():g}), not classes. Choose another column with "
                "--label, or sort the numbers into a few named ranges."
            )
    limits.check_classes(where, len(distinct), "Choose another column with --label.")
    if len(distinct) == len(labels) > 2:
        raise UserError(
            f"{where} differs in every row, so there is nothing to learn from it. Choose another "
            "column with --label."
        )


def check_image_labels(labels: pd.Series) -> None:
    if labels.nunique() < 2:
        raise UserError("The images have fewer than two classes. Classification needs two or more.")
    limits.check_classes("The dataset", labels.nunique())
