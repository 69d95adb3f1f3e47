"""What is known of a dataset without reading any of its rows."""

from pathlib import Path

from classline.dataset.schema import InputSchema
from classline.project.frozen import Frozen

INFO = "info.json"


class DatasetInfo(Frozen):
    name: str = ""
    input_schema: InputSchema
    notes: list[str] = []
    # The label's column and the columns that tell rows apart, if the source has columns.
    label: str | None = None
    key: list[str] = []
    # The columns that name the groups and give the time, if there are any.
    group: str | None = None
    time: str | None = None
    # Other spellings of labels, each with the one that counts.
    spellings: dict[str, str] = {}

    @property
    def has_ids(self) -> bool:
        """Whether the key is one column that is no input, now or initially."""
        schemas = (self.input_schema, self.input_schema.get_initial_schema())
        return len(self.key) == 1 and any(self.key[0] not in s.input_columns for s in schemas)


def read_info(folder: Path) -> DatasetInfo:
    return DatasetInfo.read(folder / INFO)
