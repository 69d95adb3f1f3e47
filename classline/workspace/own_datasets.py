"""The datasets that `classline add` keeps in the project: their names, versions and copies."""

import re
import unicodedata
from pathlib import Path

from classline.config.source import Source
from classline.config.validation import read_yaml, without_blanks
from classline.dataset.names import spelling
from classline.dataset.storage import Dataset
from classline.detection.addition import Addition, appended, replaced, stored_source
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.ingest.pretrained_files import is_hub_offline, pretrained_files
from classline.project.errors import UserError, did_you_mean
from classline.project.output import say
from classline.workspace import layout, params_file, snapshots
from classline.workspace.data_copy import copy_files
from classline.workspace.dataset_files import dataset_path, read_dataset_file, write_source
from classline.workspace.programs import git
from classline.workspace.system import remove_folder

LONGEST_NAME = 80
NAME = re.compile(rf"[^\W_][\w-]{{0,{LONGEST_NAME - 1}}}")


def name_from(path: Path) -> str:
    stem = path.name.lstrip(".").partition(".")[0]
    without_accents = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", without_accents.lower())
    return "_".join(words)[:LONGEST_NAME] or "data"


def earlier_source(name: str, replace: bool, append: bool, dry_run: bool) -> Source | None:
    if not NAME.fullmatch(name):
        raise UserError(f"--name is '{name}'. Use letters, digits, - and _.")
    if not replace and not append:
        if not dry_run and (dataset_path(name).exists() or (layout.INPUT / name).exists()):
            raise UserError(
                f"There is already a dataset '{name}'. Choose another --name, overwrite its rows "
                "with --replace, or add to them with --append."
            )
        return None
    earlier = read_dataset_file(name).source if dataset_path(name).exists() else None
    if earlier and not earlier.is_public:
        return earlier
    if append:
        own = [pointer.stem for pointer in layout.INPUT.glob("*.dvc")]
        raise UserError(
            f"There is no dataset '{name}' of your own{did_you_mean(name, own)}. Give the one to "
            "append to with --name."
        )
    return None


def revised(
    name: str, earlier: Source, append: bool, path: Path, test: Path | None, choices: Choices
) -> Addition:
    folder = layout.INPUT / name
    before: Dataset | None = None
    try:
        # 0.1.0 let users edit the copy, so such a copy is read as it is.
        if earlier.snapshot or not snapshots.edited_hash(folder):
            snapshots.locate(name, snapshots.with_snapshot(name, earlier))
        before = read_source(earlier, folder, choices.files)
    except UserError:
        # Replacing is also the way out when the old copy is changed, damaged or far away.
        if append or (earlier.test and not test and not folder.exists()):
            raise
        choices.files.forget()
    source = stored_source(earlier, folder, choices.files)
    if append and before:
        return appended(source, before, path, test, choices)
    return replaced(source, before, path, test, choices)


def store(name: str, addition: Addition, earlier: Source | None) -> None:
    folder = layout.INPUT / name
    set_aside = None
    if edits := snapshots.edited_hash(folder):
        set_aside = folder.with_name(f"{name}.edited-{edits[:8]}")
        remove_folder(set_aside)  # one of that name has the same content
    source = _fetch_new_networks(addition.source, earlier)
    source = copy_files(source, addition.files, folder, set_aside)
    if set_aside:
        say(f"\nThe old copy had been edited. It is now {set_aside.as_posix()}/.")
    source = source.model_copy(update={"snapshot": snapshots.take(folder)})
    write_source(name, source, keep_the_rest=earlier is not None)
    _select(name, addition)
    git("add", "--", snapshots.pointer(folder), dataset_path(name), layout.PARAMS)
    say(
        f"\nA read-only copy is in {folder.as_posix()}/. Keep your own data, and bring changes in "
        f"with --replace or --append.\nIts description is {dataset_path(name).as_posix()}, and "
        "params.yaml now selects it. Next: dvc repro"
    )


def _fetch_new_networks(source: Source, earlier: Source | None) -> Source:
    """Fetch the networks that `source` has and `earlier` lacks, so later runs can be offline."""
    if source.backbone and not earlier:
        fallback = "from scratch, from small copies of the photos"
        setting = f"backbone: {{side: {source.backbone.side}}}"
        if not _fetch_or_defer(source.backbone.name, fallback, setting):
            source = source.model_copy(update={"backbone": None})
    if source.encoder and not (earlier and earlier.encoder):
        setting = f"encoder: {source.encoder}"
        if not _fetch_or_defer(source.encoder, "from the text's words alone", setting):
            source = source.model_copy(update={"encoder": None})
    return source


def _fetch_or_defer(network: str, fallback: str, setting: str) -> bool:
    """Return whether the dataset keeps `network`, which it does unless downloads are disabled."""
    try:
        pretrained_files(network)
    except UserError as error:
        if is_hub_offline():
            say(
                f"\nHF_HUB_OFFLINE is set, and {network} is not in the cache. So the models will "
                f"learn {fallback}, which is far less accurate. Once you are online, put this "
                f"under `source` in the dataset's file: {setting}"
            )
            return False
        say(f"\n{error}\nThe dataset keeps {network}, and `dvc repro` retries the download.")
    return True


def _select(name: str, addition: Addition) -> None:
    """Selects the dataset in params.yaml, and clears the names of another's classes and columns."""
    params = without_blanks(read_yaml(layout.PARAMS))
    is_another = params.get("dataset") != name
    changes: dict[str, str | None] = {"dataset": name}
    if positive := params.get("encode", {}).get("positive_class"):
        classes = [*addition.dataset.index["label"].dropna().unique()]
        classes += read_yaml(dataset_path(name)).get("class_names", {}).values()
        if is_another or spelling(positive) not in map(spelling, classes):
            changes["encode.positive_class"] = None
    for setting in ("costs", "by"):
        if is_another and params.get("evaluate", {}).get(setting):
            changes[f"evaluate.{setting}"] = None
            say(f"\nevaluate.{setting} was set for another dataset, and is now blank.")
    params_file.update(layout.PARAMS, changes)
