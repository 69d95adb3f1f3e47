"""Making a champion a version in MLflow's registry, with a page that says what it is."""

import json
from pathlib import Path

from mlflow.entities import LoggedModel, LoggedModelStatus, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from classline.evaluation.scorecard import Scorecard, own_scorecard
from classline.models.saved.names import FINAL, MANIFEST
from classline.project.files import read_json
from classline.reporting.markdown import escape
from classline.tracking.logged_model import add_networks, build_model_tags, upload_model
from classline.tracking.result_view import PARENT, result_label
from classline.tracking.store import Store


def register(store: Store, dataset: str, folder: Path, code: Path) -> str:
    """Returns the number of the model's version of `dataset`, and makes it if there is none.

    It goes on where an earlier try stopped.
    """
    client = store.client
    if not client.search_registered_models(f"name = '{dataset}'"):
        client.create_registered_model(dataset)
    versions = {one.source: one for one in client.search_model_versions(f"name = '{dataset}'")}
    scorecard = own_scorecard(folder)
    kind = read_json(folder / MANIFEST)["model"]
    name = FINAL if scorecard and scorecard.of_earlier_fit else kind

    model = _logged_model(store, dataset, name, folder, registered=set(versions))
    if not _is_ready(model):
        upload_model(store, model.model_id, folder, code)
    add_networks(store, model, folder)
    version = versions.get(model.model_uri)
    if version is None:
        version = client.create_model_version(dataset, model.model_uri, model_id=model.model_id)
    _mark_as_registered(store, model, version)
    _describe(store, version, kind, _result_of(store, model), scorecard)
    return version.version


def _logged_model(
    store: Store, dataset: str, name: str, folder: Path, registered: set[str]
) -> LoggedModel:
    """Finds the model that training logged. One that was trained elsewhere gets an empty one."""
    experiment = store.experiment(dataset)
    tags = build_model_tags(folder)
    query = " AND ".join(f"tags.{key} = '{value}'" for key, value in tags.items())
    models = store.client.search_logged_models([experiment], query)
    if not models:
        return store.client.create_logged_model(experiment, name, tags=tags)
    # Training again may have given the same bytes.
    return max(models, key=lambda model: (model.model_uri in registered, _is_ready(model)))


def _is_ready(model: LoggedModel) -> bool:
    return model.status == LoggedModelStatus.READY


def _mark_as_registered(store: Store, model: LoggedModel, version: ModelVersion) -> None:
    """Sets the tag that the model's page reads. `mlflow.register_model` does too, but prints."""
    listed = json.loads(model.tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
    entry = {"name": version.name, "version": version.version}
    if entry not in listed:
        tags = {MLFLOW_MODEL_VERSIONS: json.dumps([*listed, entry])}
        store.client.set_logged_model_tags(model.model_id, tags)


def _result_of(store: Store, model: LoggedModel) -> Run | None:
    """Returns the result that first had the model, if this store has it."""
    stage = _run(store, model.experiment_id, model.source_run_id)
    return _run(store, model.experiment_id, stage.data.tags.get(PARENT)) if stage else None


def _run(store: Store, experiment: str, run_id: str | None) -> Run | None:
    """Finds a run, unless a user has deleted it."""
    if not run_id:
        return None
    runs = store.client.search_runs([experiment], f"attributes.run_id = '{run_id}'")
    return runs[0] if runs else None


def _describe(
    store: Store, version: ModelVersion, kind: str, result: Run | None, scorecard: Scorecard | None
) -> None:
    """Writes the version's page once, so that a user's edits stay. The tags come last."""
    tags = {"model": kind}
    if result:
        tags["result"] = result_label(result)
    if tags.keys() <= version.tags.keys():
        return
    paragraphs = [_origin(kind, result)]
    if scorecard:
        paragraphs += _scores(scorecard)
    store.client.update_model_version(version.name, version.version, "\n\n".join(paragraphs))
    for name, value in tags.items():
        store.client.set_model_version_tag(version.name, version.version, name, value)


def _origin(kind: str, result: Run | None) -> str:
    if result is None:
        return f"The model is **{kind}**. This store has no record of the result that it came from."
    page = f"#/experiments/{result.info.experiment_id}/runs/{result.info.run_id}"
    return f"The model is **{kind}**, from result [{escape(result_label(result))}]({page})."


def _scores(scorecard: Scorecard) -> list[str]:
    """Returns paragraphs of Markdown."""
    paragraphs = [f"**Warning:** {escape(warning)}" for warning in scorecard.warnings]
    lines = []
    for metric, (value, low, high) in scorecard.test.items():
        lines.append(f"- `{metric}`: **{value:.3f}** (95% interval {low:.3f} to {high:.3f})")
    if lines:
        paragraphs += [scorecard.caption, "\n".join(lines)]
    return paragraphs
