"""Keeps a stratified part of each split's rows: as asked, and as memory allows."""

import pandas as pd

from classline.config.preparation import SubsampleSettings
from classline.dataset.info import DatasetInfo, read_info
from classline.dataset.storage import read_columns, read_index
from classline.dataset.thinning import MORE_MEMORY, thinning_note
from classline.project.errors import exit_on_user_error
from classline.project.files import read_json
from classline.splitting.subsample import subsample
from classline.tracking.record import log_stage
from classline.training.memory import within_memory
from classline.training.memory_estimate import TableShape, find_max_rows
from classline.workspace import layout


@exit_on_user_error()
def main() -> None:
    stage_settings = read_json(layout.SETTINGS / "subsample.json")
    settings = SubsampleSettings(**stage_settings["subsample"])
    rows = pd.read_parquet(layout.SPLIT / "rows.parquet")
    info = read_info(layout.RAW)
    index = read_index(layout.RAW)
    seed = stage_settings["seed"]

    wanted = subsample(rows, index["label"], settings, seed)
    has_encoder = stage_settings["has_encoder"]
    max_rows = _find_max_training_rows(wanted, index, info, settings.memory_gb, has_encoder)
    kept = within_memory(wanted, index["label"], max_rows, seed)
    kept.to_parquet(layout.SUBSAMPLE)
    if note := thinning_note(kept):
        print(note, MORE_MEMORY)

    sizes = kept["part"].value_counts().add_suffix("_rows").to_dict()
    log_stage("subsample", info.name, parameters=settings.model_dump(), metrics=sizes)


def _find_max_training_rows(
    rows: pd.DataFrame, index: pd.DataFrame, info: DatasetInfo, memory_gb: float, has_encoder: bool
) -> int:
    schema = info.input_schema
    texts = read_columns(layout.RAW, schema.names_of("text"), rows["row"].to_numpy())
    characters_per_row = sum(texts[name].str.len().sum() for name in texts) / len(rows)
    class_count = index["label"].nunique()
    shape = TableShape.assume_worst_case(schema, class_count, characters_per_row, has_encoder)
    if find_max_rows(memory_gb, shape) < len(rows):
        training = rows[rows["part"] != "test"]
        positions = training["row"].to_numpy()
        names = schema.names_of("category", "number")
        columns = (read_columns(layout.RAW, [name], positions)[name] for name in names)
        targets, _ = pd.factorize(index["label"][positions])
        shape = shape.measure_columns(columns, targets, training["group"].to_numpy())
    max_rows = find_max_rows(memory_gb, shape)
    if info.time:  # the refit model also trains on the test rows
        max_rows -= min((rows["part"] == "test").sum(), max_rows // 2)
    return max_rows


if __name__ == "__main__":
    main()
