"""Assigns each labelled row to train, validation or test, keeping related rows together."""

from classline.config.preparation import SplitSettings
from classline.dataset.info import read_info
from classline.dataset.storage import read_index, read_inputs
from classline.project.errors import exit_on_user_error
from classline.project.files import write_json
from classline.splitting.duplicates import find_duplicates
from classline.splitting.fingerprint import fingerprint
from classline.splitting.groups import keys_and_groups
from classline.splitting.overlap import measure_overlap
from classline.splitting.split import split
from classline.tracking.record import log_stage
from classline.workspace import layout


@exit_on_user_error()
def main() -> None:
    settings = SplitSettings.read(layout.SETTINGS / "split.json")
    info = read_info(layout.RAW)
    index = read_index(layout.RAW).dropna(subset="label")
    inputs = read_inputs(layout.RAW, index.index.to_numpy())
    copies = find_duplicates(inputs, index, info) if settings.near_duplicates else None
    keyed = keys_and_groups(index, copies)
    rows = split(index, keyed, settings)
    overlap = measure_overlap(rows, inputs, index, copies, info.input_schema)

    write_json(layout.SPLIT / "overlap.json", overlap)
    write_json(layout.FINGERPRINT, fingerprint(inputs, index, info.input_schema))
    keyed.to_parquet(layout.KEYS)
    rows.to_parquet(layout.SPLIT / "rows.parquet")
    sizes = rows["part"].value_counts().add_suffix("_rows").to_dict()
    metrics = overlap.model_dump(exclude={"checked", "closest_pairs"}) | sizes
    log_stage("split", info.name, parameters=settings.model_dump(), metrics=metrics)


if __name__ == "__main__":
    main()
