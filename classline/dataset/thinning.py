"""Telling the user that `subsample` thinned the rows to fit in memory."""

import pandas as pd

MORE_MEMORY = "On a larger machine, raise subsample.memory_gb."


def thinning_note(rows: pd.DataFrame) -> str | None:
    if "weight" not in rows:
        return None
    weights = rows["weight"][rows["part"] != "test"]
    return (
        f"Memory holds {len(weights):,} of the {weights.sum():,.0f} training and validation rows. "
        "Rare classes keep all their training rows, and the others an equal share."
    )
