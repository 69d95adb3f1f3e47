"""Turning spooled records into MLflow runs, each once."""

import os
import shutil
import tempfile
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from classline.project.errors import without_credentials
from classline.tracking.record import RECORD, Record, state_folder
from classline.tracking.registry import ChampionConflictError, move_alias
from classline.tracking.result_view import PARENT, present_result
from classline.tracking.store import Store, is_finished

if TYPE_CHECKING:
    from mlflow.entities import Run

# For the process that follows a training run to finish it.
WAIT_SECONDS = 45
# The output of `track`. Git ignores it, so that the stage runs in a fresh clone too.
MARKER = Path("mlartifacts/.tracked")
SECRETS = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "AWS_SECRET_ACCESS_KEY")
# The tag of a run that has its numbers, and not yet its report or model.
FILES_MISSING = "files_missing"
# The tag of a result that points to the run of its report.
REPORT_LINK = "run.report"
# An error may quote a server's whole page.
LONGEST_REASON = 240


def key_lock(key: str, timeout: float) -> FileLock:
    """Returns the lock that a process holds while it writes the run with this key."""
    return FileLock(state_folder() / "locks" / key, timeout=timeout)


def started_note(key: str) -> Path:
    """Returns the file that names the dataset while a live run may be open."""
    return state_folder() / "started" / key


def spooled(key: str = "") -> list[tuple[Record, Path]]:
    """Lists the waiting records with their folders: all of them, or those of one key.

    The oldest come first, but runs that link to others come after them, and champions last.
    """
    pattern = f"{key}*" if key else "[!.]*"
    entries = []
    order = {}
    for folder in (state_folder() / "spool").glob(pattern):
        with suppress(FileNotFoundError):  # another worker has just published it
            record = Record.read(folder / RECORD)
            links_to_others = bool(record.stages or record.parent)
            order[folder] = (bool(record.alias), links_to_others, folder.stat().st_mtime)
            entries.append((record, folder))
    return sorted(entries, key=lambda entry: order[entry[1]])


def try_to_publish(key: str = "") -> str | None:
    """Publish the spooled records whose key starts with `key`. Return a warning if that failed.

    It never raises, since DVC would then discard the experiment.
    """
    conflicts: list[ChampionConflictError] = []
    try:
        refused = _publish_all(Store(), key, conflicts)
    except Exception as error:
        lacking = [f"this run yet ({_reason(error)})"]
    else:
        lacking = [f"all of {record.stage} ({_reason(error)})" for record, error in refused]
    lines = [f"Warning: MLflow does not have {what}." for what in dict.fromkeys(lacking)]
    if lines:
        lines.append("The results are saved. To catch up, run: dvc repro -sf track")
    lines += dict.fromkeys(f"Warning: {conflict}" for conflict in conflicts)
    return "\n".join(lines) or None


def _reason(error: Exception) -> str:
    text = without_credentials(f"{type(error).__name__}: {error}")
    for name in SECRETS:
        secret = os.environ.get(name)
        if secret:
            text = text.replace(secret, "***")
    return text.splitlines()[0][:LONGEST_REASON]


def _publish_all(
    store: Store, key: str, conflicts: list[ChampionConflictError]
) -> list[tuple[Record, Exception]]:
    """Return the records that the store refused, which hold up no other. An outage raises.

    Each promotion that is discarded for a conflict is appended to `conflicts`.
    """
    refused = []
    store.check_supported()
    for record, folder in spooled(key):
        try:
            with suppress(Timeout), key_lock(record.key, WAIT_SECONDS):
                publish(store, record, folder)
        except ChampionConflictError as conflict:
            # Kept, it could take the alias much later. `promote champion` spools it again.
            conflicts.append(conflict)
            _unspool(folder)
        except Exception as error:
            store.check_alive()
            refused.append((record, error))
            # Waiting will not shrink it. `track` spools it again while it is the current result,
            # but never spools a promotion.
            if _is_upload_too_large(error) and record.alias != "everywhere":
                _unspool(folder)
    _close_abandoned_runs(store)
    return refused


def _is_upload_too_large(error: Exception) -> bool:
    from requests import HTTPError  # slow to import

    response = error.response if isinstance(error, HTTPError) else None
    return response is not None and response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def _close_abandoned_runs(store: Store) -> None:
    """Discards the live runs whose process was killed."""
    for note in started_note("").glob("*"):
        with suppress(Timeout, FileNotFoundError), key_lock(note.name, timeout=0):
            store.discard_unfinished(store.experiment(note.read_text("utf-8")), note.name)
            note.unlink()


def publish(store: Store, record: Record, folder: Path, live_run: str | None = None) -> None:
    """Publishes one record. Call it with the key's lock held. A `live_run` has the curve already.

    It goes on where an earlier try stopped, so trying again adds no run.
    """
    if not folder.exists():
        return
    if record.alias:
        move_alias(store, record, folder)
        if record.alias == "everywhere":
            _discard_earlier_promotions(record.dataset, folder)
    else:
        _publish_run(store, record, folder, live_run)
    _unspool(folder)


def _discard_earlier_promotions(dataset: str, entry: Path) -> None:
    """Remove the promotions that the store refused before it accepted the one in `entry`."""
    for record, earlier_entry in spooled():
        if earlier_entry == entry:
            return
        if record.alias and record.dataset == dataset:
            _unspool(earlier_entry)


def _publish_run(store: Store, record: Record, folder: Path, live_run: str | None) -> None:
    experiment = store.experiment(record.dataset)
    runs = store.runs(experiment, record.key)
    described = [run for run in runs if run.data.tags.get("fingerprint") == record.fingerprint]
    if described:
        run = described[0].info.run_id
        tags = _relink(store, described[0], record)
    else:
        run = live_run or _empty_failed_run(runs)
        if not run:
            run = store.start_run(experiment, record.stage, record.key, record.title)
        curve = [] if live_run else record.curve
        tags = _describe(store, experiment, run, record, curve)
    if record.stages:
        present_result(store, experiment, run, record, tags)
    if FILES_MISSING in tags:
        try:
            _upload(store, experiment, run, record, folder)
        # Not on Ctrl-C: the query that it cut short would keep SQLite locked against this write.
        except Exception:
            store.client.set_terminated(run)
            raise
        store.client.set_terminated(run)
        store.client.delete_tag(run, FILES_MISSING)
    if not all(is_finished(earlier) for earlier in runs):
        store.discard_unfinished(experiment, record.key)


def _empty_failed_run(runs: list["Run"]) -> str | None:
    """Finds a run that an earlier try started and could not fill."""
    for run in runs:
        if run.info.status == "FAILED" and not run.data.metrics:
            return run.info.run_id
    return None


def _unspool(folder: Path) -> None:
    """Removes an entry in one step, so that a kill leaves it whole or gone."""
    with suppress(FileNotFoundError):  # another worker was first
        hidden = Path(tempfile.mkdtemp(prefix=".done-", dir=folder.parent))
        folder.rename(hidden / folder.name)
        shutil.rmtree(hidden)


def _describe(
    store: Store, experiment: str, run: str, record: Record, curve: list[dict[str, float]]
) -> dict[str, str]:
    """Logs all but the files, and returns the tags. The fingerprint comes last, as a seal."""
    from mlflow.entities import LoggedModelOutput, Param, RunTag

    tags = {"fingerprint": record.fingerprint, FILES_MISSING: "true"}
    tags |= _links(store, experiment, record)
    try:
        parameters = [Param(name, str(value)) for name, value in record.parameters.items()]
        store.client.log_batch(run, params=parameters)
        store.log_metrics(run, [*curve, record.metrics])
        if record.model and not store.logged_models(experiment, run):
            settings = {parameter.key: parameter.value for parameter in parameters}
            name = Path(record.model).name
            model = store.client.create_logged_model(experiment, name, run, params=settings)
            store.client.log_outputs(run, [LoggedModelOutput(model.model_id, 0)])
        store.client.log_batch(run, tags=[RunTag(name, value) for name, value in tags.items()])
    except Exception:
        store.client.set_terminated(run, "FAILED")
        raise
    return tags


def _relink(store: Store, run: "Run", record: Record) -> dict[str, str]:
    """Returns a run's tags. A result whose report was drawn again gets the new one."""
    tags = run.data.tags
    links = _links(store, run.info.experiment_id, record)
    if REPORT_LINK not in links or links[REPORT_LINK] == tags.get(REPORT_LINK):
        return tags
    changes = {FILES_MISSING: "true"} | links
    for name, value in changes.items():
        store.client.set_tag(run.info.run_id, name, value)
    return tags | changes


def _links(store: Store, experiment: str, record: Record) -> dict[str, str]:
    """Returns the tags that point to a trial's search, or to a result's stages."""
    if record.parent:
        keys = {PARENT: record.parent}
    else:
        keys = {f"run.{stage.replace('@', '.')}": key for stage, key in record.stages.items()}
    links = {}
    for tag, key in keys.items():
        runs = store.runs(experiment, key)
        if runs:
            links[tag] = runs[0].info.run_id
    return links


def _upload(store: Store, experiment: str, run: str, record: Record, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as staging:
        files = record.files | (record.private_files if store.is_local else {})
        for name, file in files.items():
            renamed = shutil.copyfile(folder / file, Path(staging) / name)
            store.client.log_artifact(run, renamed)
    if record.model:
        from classline.tracking.logged_model import upload_model

        for model in store.logged_models(experiment, run):
            upload_model(store, model.model_id, folder / record.model, folder / "classline")
