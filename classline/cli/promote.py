"""`classline promote`: make a model the dataset's champion."""

import sys
from pathlib import Path

from classline.project.output import say
from classline.tracking.publish import MARKER, try_to_publish
from classline.tracking.record import Record, spool
from classline.tracking.registry import (
    ALIAS,
    build_champion_record,
    check_alias_is_replaceable,
    compute_champion_key,
    find_champion_version,
    read_champion_key,
)
from classline.tracking.store import is_registry_shared, open_if_reachable
from classline.workspace.chosen_model import champion_folder, trained_model
from classline.workspace.programs import git
from classline.workspace.promotion import promote
from classline.workspace.settings import project_settings


def run(model: str | None, force: bool) -> None:
    dataset = project_settings().params.dataset
    if model == ALIAS:
        # This gives a team's MLflow server the champion that a revert restored, or none.
        _publish_champion(_prepare_record(dataset, champion_folder(), overwrite=force))
        return

    # Here `force` overrides the gates only, so that using it cannot displace another's champion.
    record = _prepare_record(dataset, trained_model(model), overwrite=False)
    promotion = promote(model, force)
    if promotion.verdict:
        say(promotion.verdict)
    directory = promotion.folder.as_posix()
    say(f"{promotion.model} is now the champion of {promotion.dataset}, in {directory}/.")
    # Should this be reverted before any run, the next one must still reach `track`.
    MARKER.unlink(missing_ok=True)
    _publish_champion(record)
    say("To keep and share it: dvc repro, git commit -a, dvc push")


def _prepare_record(dataset: str, directory: Path | None, overwrite: bool) -> Record:
    """Return the record that promotes the model in `directory`, and leave the checkout unchanged.

    Raise `ChampionConflictError` if a shared registry is reachable and would reject the record.
    With `overwrite`, the record replaces whichever champion that registry has now.
    """
    previous = champion_folder()
    replaces = compute_champion_key(previous) if previous else None
    record = build_champion_record(dataset, directory, git("rev-parse", "HEAD"), replaces)
    store = open_if_reachable() if is_registry_shared() else None
    if store is None:
        return record
    warning = try_to_publish()  # an earlier promotion may be in the spool
    if warning:
        print(warning, file=sys.stderr)
    version = find_champion_version(store, dataset) if overwrite else None
    if version:
        current = store.client.get_model_version(dataset, version)
        return record.model_copy(update={"replaces": read_champion_key(store, current)})
    check_alias_is_replaceable(store, record)
    return record


def _publish_champion(record: Record) -> None:
    spool(record)
    warning = try_to_publish()
    uri = f"models:/{record.dataset}@{ALIAS}"
    if warning:
        print(warning, file=sys.stderr)
    elif record.model:
        say(f"In MLflow it is {uri}.")
    else:
        say(f"{record.dataset} has no champion, so MLflow now has no {uri}.")
