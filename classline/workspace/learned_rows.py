"""What a model keeps of the project's rows that it learns from."""

from dataclasses import replace

import pandas as pd

from classline.dataset.info import read_info
from classline.dataset.storage import read_index
from classline.splitting.learned import Learned, Rows
from classline.workspace import layout
from classline.workspace.encoded_files import examples_of


def learned_from(targets: pd.DataFrame) -> Learned:
    """Returns what a model keeps of these rows, to know them again."""
    examples = examples_of(targets)
    rows = Rows.of(read_index(layout.RAW).loc[targets["row"]], targets)
    rows = replace(rows, targets=examples.targets, inputs=examples.inputs)
    return Learned.of(rows, read_info(layout.RAW))
