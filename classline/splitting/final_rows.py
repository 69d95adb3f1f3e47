"""The rows that a final model learns from."""

import pandas as pd


def final_rows(
    in_use: pd.DataFrame, split_rows: int, keyed: pd.DataFrame, index: pd.DataFrame
) -> pd.DataFrame | None:
    """Returns the rows in use and those that the split left out, or None if no final fit is due.

    `in_use` has each row's `row`, `part`, `key`, `group` and `target`, and `keyed` the `key` and
    `group` of all labelled rows. `split_rows` counts the rows before they were subsampled.
    """
    if "time" not in index or not (in_use["part"] == "test").any():
        return None
    if len(in_use) < split_rows:  # the user asked for fewer rows
        return in_use
    left_out = keyed.drop(in_use["row"])
    labels = index["label"]
    target_of_label = dict(zip(labels[in_use["row"]], in_use["target"], strict=True))
    targets = labels[left_out.index].map(target_of_label)
    left_out = left_out.assign(row=left_out.index, part="train", target=targets).dropna()
    rows = pd.concat([in_use, left_out.astype(in_use.dtypes)])
    return rows.sort_values("row", ignore_index=True)
