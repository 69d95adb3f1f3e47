"""How a result looks in MLflow: one named row, with its stages folded beneath it."""

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from classline.models.saved.names import FINAL, SCORED_FIT
from classline.project.errors import without_credentials
from classline.tracking.record import Record
from classline.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

PARENT = "mlflow.parentRunId"
# The tag that counts a dataset's results from 1.
NUMBER = "number"
DESCRIPTION = "mlflow.note.content"
# MLflow's page keeps a shared choice of columns in a tag of the experiment.
VIEW = "results"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
# As DVC makes them up, such as bushy-pigs.
RANDOM_NAME = re.compile(r"[a-z]{5}-[a-z]{4}")
LOCAL_PAGE = "http://127.0.0.1:5000"
# MLflow's default of 1,000 would take older results for deleted ones.
MOST_RESULTS = 10_000


def present_result(
    store: Store, experiment: str, run: str, record: Record, tags: dict[str, str]
) -> None:
    """Names and numbers a result's run, and folds its stages beneath it.

    Calling it again changes nothing, but for stages that reran to the same result.
    """
    _name(store, run, record, tags.get("dvc_experiments", "").split())
    with store.lock:  # or two queued experiments could take the same number
        results = _all_results(store, experiment)
        if NUMBER not in tags:
            highest = max(int(result.data.tags.get(NUMBER, 0)) for result in results)
            store.client.set_tag(run, NUMBER, highest + 1)
    undeleted = {one.info.run_id for one in results if one.info.lifecycle_stage == "active"}
    label = result_label(store.client.get_run(run))
    for key in record.stages.values():
        for stage in store.runs(experiment, key):
            parent = stage.data.tags.get(PARENT)
            # A stage that several results share stays beneath the first.
            if parent not in undeleted:
                _score_models(store, stage, record)
                store.client.set_tag(stage.info.run_id, PARENT, run)
                parent = run
            if parent == run:
                _name_after_result(store, stage, label)
    _name_data(store, run, record)
    store.client.set_experiment_tag(experiment, VIEW_TAG, _view(record))


def result_label(result: "Run") -> str:
    """Returns a result's number and name. Two results may have one name, or names cut short."""
    number = result.data.tags.get(NUMBER)
    return f"#{number} {result.info.run_name}" if number else result.info.run_name


def where_to_look(result: Record) -> str | None:
    """Tells where the results and the best model are. Returns None if MLflow cannot say now."""
    with suppress(Exception):  # DVC would discard the experiment
        store = Store()
        best = result.parameters["best"]
        experiment = store.client.get_experiment_by_name(result.dataset)
        final = _address(store, experiment, result.stages.get(FINAL))
        key = result.stages.get(f"train@{best}") or result.stages[best]
        address = final or _address(store, experiment, key)
        if not address:
            return None
        subject = f"{best}, trained again on every row" if final else best
        page = without_credentials(store.address).rstrip("/") if store.is_server else LOCAL_PAGE
        start = "" if store.is_server else "run `classline ui`, then "
        return (
            f"To compare results, {start}open {link(page, experiment)}\n"
            f"The best model, {subject}, is in MLflow as {address}"
        )
    return None


def _address(store: Store, experiment: "Experiment", key: str | None) -> str | None:
    """Returns the address of the model that a stage logged, if it logged one."""
    runs = store.runs(experiment.experiment_id, key) if key else []
    for run in runs:
        for model in store.logged_models(experiment.experiment_id, run.info.run_id):
            return model.model_uri
    return None


def link(page: str, experiment: "Experiment | None") -> str:
    """Returns the address of an experiment's runs, or of the list of experiments."""
    path = f"/{experiment.experiment_id}/runs" if experiment else ""
    # Without the workflow's type, a new browser gets MLflow's page for language models.
    query = "workflowType=machine_learning"
    if experiment and VIEW_TAG in experiment.tags:
        query += f"&viewStateShareKey={VIEW}"
    return f"{page}/#/experiments{path}?{query}"


def _all_results(store: Store, experiment: str) -> list["Run"]:
    """Lists the deleted ones too, whose models still bear their numbers."""
    from mlflow.entities import ViewType

    return store.client.search_runs(
        [experiment], "tags.stage = 'pipeline'", ViewType.ALL, max_results=MOST_RESULTS
    )


def _name(store: Store, run: str, record: Record, earlier: list[str]) -> None:
    """Names a result after the first DVC experiment that gave it, and tags it with all of them."""
    if not record.name or record.name in earlier:
        return
    store.client.set_tag(run, "dvc_experiments", " ".join([*earlier, record.name]))
    if not earlier:
        name = record.name
        if record.title and RANDOM_NAME.fullmatch(name):
            name += f": {record.title}"
        store.client.update_run(run, name=name)


def _name_after_result(store: Store, stage: "Run", result: str) -> None:
    """Names a run that has a model after its result, since the Models tab shows that name."""
    name = f"{stage.data.tags['stage']} of {result}"
    if stage.outputs and stage.outputs.model_outputs and stage.info.run_name != name:
        store.client.update_run(stage.info.run_id, name=name)


def _score_models(store: Store, stage: "Run", result: Record) -> None:
    """Puts the test scores on the stage's logged models. A final model has its scored fit's."""
    for model in store.logged_models(stage.info.experiment_id, stage.info.run_id):
        scored = model.name
        label = "test"
        if model.name == FINAL:
            scored = result.parameters["best"]
            label = f"{SCORED_FIT}.test"
            note = f"This is {scored}, trained again. {result.caption}"
            store.client.set_logged_model_tags(model.model_id, {DESCRIPTION: note})
        prefix = f"{scored}.test."
        scores = {
            f"{label}.{key.removeprefix(prefix)}": value
            for key, value in result.metrics.items()
            if key.startswith(prefix)
        }
        store.log_metrics(stage.info.run_id, [scores], model.model_id)


def _name_data(store: Store, run: str, record: Record) -> None:
    from mlflow.entities import Dataset, DatasetInput

    digest = record.parameters.get("data_digest")
    if digest:
        source = json.dumps({"uri": f"datasets/{record.dataset}.yaml"})
        dataset = Dataset(record.dataset, digest, "local", source)
        store.client.log_inputs(run, [DatasetInput(dataset)])


def _view(record: Record) -> str:
    """Chooses the page's columns, with their widths in pixels.

    It sets no order of rows: the page folds stages only while they are sorted by time.
    """
    metric = record.parameters.get("judged_by") or record.parameters["evaluate.metric"]
    scores = (f"best.held_out.{metric}", f"best.test.{metric}", "best.test.accuracy")
    widths = {
        "attributes.`Run Name`": 300,
        f"tags.`{NUMBER}`": 90,
        "params.`best`": 110,
        **{f"metrics.`{key}`": 170 for key in scores},
        "attributes.`Dataset`": 200,
    }
    return json.dumps(
        {"selectedColumns": [*widths], "columnOrder": [*widths], "columnWidths": widths}
    )
