"""Fetches or reads the dataset's source and stores it as Parquet."""

from dataclasses import replace

from classline.config.source import Source
from classline.dataset.key_secret import KEY_SECRET, resolve_key_secret
from classline.dataset.storage import write_dataset
from classline.ingest.formats.load import read_source
from classline.project.errors import exit_on_user_error
from classline.project.files import read_json, tree_hash, write_text
from classline.tracking.record import input_key, log_stage
from classline.workspace import layout
from classline.workspace.project_lock import lock_project
from classline.workspace.snapshots import locate


@exit_on_user_error()
def main() -> None:
    settings = read_json(layout.SETTINGS / "download.json")
    name = settings["name"]
    source = Source(**settings["source"])
    with lock_project():  # `classline add` may replace the files
        directory = locate(name, source)
        dataset = read_source(source, directory)
        secret = None if source.is_public else resolve_key_secret(directory)
    info = dataset.info.model_copy(update={"name": name, "spellings": source.spellings})
    write_dataset(replace(dataset, info=info), layout.RAW)
    if secret:
        write_text(layout.RAW / KEY_SECRET, secret)
    for note in dataset.info.notes:
        print(note)
    labels = dataset.index["label"]
    log_stage(
        "download",
        name,
        input_key("download", tree_hash(layout.RAW)),
        parameters={"dataset": name, "format": source.format},
        metrics={"rows": labels.count(), "labels": labels.nunique()},
    )


if __name__ == "__main__":
    main()
