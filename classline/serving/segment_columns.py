"""The columns that `check --by` names: inputs of the model, or any others of the file."""

import pandas as pd

from classline.config.source import Reading
from classline.dataset.display import with_yes_and_no
from classline.dataset.names import match, matches
from classline.dataset.schema import InputSchema
from classline.ingest.assembly import merge_spellings
from classline.project.errors import UserError
from classline.reading.cells.conventions import with_file_conventions
from classline.reading.cells.text_columns import text_column
from classline.reading.other_columns import guessed_column, other_values
from classline.reading.raw_table import RawTable
from classline.serving.answers import Answered


class SegmentColumns:
    """Gathers the named columns of the answered rows, a chunk at a time."""

    def __init__(self, names: list[str], schema: InputSchema) -> None:
        self.names = names
        self.schema = schema
        images = schema.names_of("image")
        inputs = [name for name in schema.input_columns if name not in images]
        # The model's name for each of them that is an input.
        self.inputs = matches(names, inputs)
        self.others = tuple(name for name in names if name not in self.inputs)
        self.pieces: list[pd.DataFrame] = []
        self.origin = ""
        self.reading = Reading()

    def see(self, raw: RawTable, answered: Answered) -> None:
        if self.others and not raw.other_text:
            raise UserError(
                f"--by needs the column '{self.others[0]}', and these images come without columns. "
                "Give a table that lists them."
            )
        self.origin = raw.origin
        self.reading = raw.reading
        columns = {}
        for name in self.names:
            if name in self.inputs:
                columns[self.inputs[name]] = answered.inputs[self.inputs[name]].array
            elif name_in_file := match(name, raw.other_text):
                columns[name_in_file] = raw.other_text[name_in_file][answered.rows].series().array
        self.pieces.append(pd.DataFrame(columns, index=range(len(answered.rows))))

    def table(self) -> pd.DataFrame:
        """Returns all rows. A column's type shows only in all of its cells, so it is read now."""
        table = pd.concat(self.pieces, ignore_index=True)
        others = [name for name in table if name not in self.inputs.values()]
        for name in others:
            cells = text_column(table[name])
            known_as = match(name, self.schema.columns)
            column = self.schema.columns[known_as] if known_as else None
            if column is None or column.type == "constant":
                column = guessed_column(name, cells)
            written = with_file_conventions(
                {name: cells}, {name: column}, self.reading, self.origin, "train"
            )
            table[name] = other_values(cells, written[name])
        merge_spellings(table, [name for name in others if table[name].dtype == "str"])
        return with_yes_and_no(table, self.schema.columns)
