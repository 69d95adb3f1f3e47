"""The run that sums up one pipeline result: the row to compare in MLflow."""

import os
import textwrap
from pathlib import Path
from typing import Any

from classline.config.resolve import flatten
from classline.dataset.blocks import held_out
from classline.evaluation.scorecard import Scorecard
from classline.models.saved.names import FINAL
from classline.project.errors import UserError
from classline.project.files import content_hash, read_json
from classline.tracking.record import KEY_LENGTH, Record
from classline.workspace import layout
from classline.workspace.stages import list_stages, record_path

LONGEST_TITLE = 80
# As long as the digests that MLflow gives datasets itself.
DIGEST_LENGTH = 8
# What these stages write changes with the champion, although nothing was trained.
NOT_RESULTS = ("configure", "report")


def current_records() -> dict[str, Record]:
    """Reads the record of each stage that logs one, by the stage's name."""
    # Files of dropped models stay behind, so the settings say which are current.
    models = _read("configure").parameters["models"]
    stages = list_stages(Path(), models)
    return {stage.name: _read(stage.name) for stage in stages if stage.logs_record}


def _read(stage: str) -> Record:
    if not record_path(stage).exists():
        raise UserError(f"There is no result to publish: {stage} has not finished. Run dvc repro.")
    return Record.read(record_path(stage))


def pipeline_record(records: dict[str, Record], share_rows: bool) -> Record:
    """Sums up the stages' records in one, with the scores of every model."""
    scores = read_json(layout.METRICS)
    best = scores.pop("best")
    scores["best"] = {"held_out": held_out(scores[best]) or {}}

    parameters = _effective_parameters(records)
    parameters["best"] = best
    parameters["judged_by"] = records["report"].parameters["metric"]
    parameters["data_digest"] = records["download"].outputs[layout.RAW.as_posix()][:DIGEST_LENGTH]
    # By what came out, so that an edit which changes no result adds no row to compare.
    results = [record.outputs for stage, record in records.items() if stage not in NOT_RESULTS]
    page = layout.PAGE if share_rows else layout.PAGE_WITHOUT_ROWS
    return Record(
        stage="pipeline",
        dataset=records["report"].dataset,
        key=content_hash([parameters, results, scores])[:KEY_LENGTH],
        outputs={},
        parameters=parameters,
        metrics=flatten(scores) | records["report"].metrics,
        files={
            layout.METRICS.name: layout.METRICS.as_posix(),
            layout.SUMMARY.name: layout.SUMMARY.as_posix(),
            layout.PAGE.name: page.as_posix(),
        },
        private_files={layout.PAGE.name: layout.PAGE.as_posix()},
        title=_title(best),
        name=os.environ.get("DVC_EXP_NAME"),
        stages={stage: record.key for stage, record in records.items()},
        caption=_final_caption(),
    )


def _final_caption() -> str | None:
    final = read_json(layout.DETAILS).get(FINAL)
    return Scorecard(**final["scorecard"]).caption if final else None


def _title(best: str) -> str:
    overrides = read_json(layout.SETTINGS / "report.json")["overrides"]
    changes = [f"{key}={value}" for key, value in overrides.items() if key != "dataset"]
    title = f"{best} wins with {', '.join(changes) or 'default settings'}".replace("'", "")
    return textwrap.shorten(title, LONGEST_TITLE, placeholder=" ...")


def _effective_parameters(records: dict[str, Record]) -> dict[str, Any]:
    """Returns the settings, with each model's `auto` settings as `train` resolved them."""
    parameters = dict(records["configure"].parameters)
    for model in parameters["models"]:
        for name, value in records[f"train@{model}"].parameters.items():
            if parameters.get(f"{model}.{name}") == "auto":
                parameters[f"{model}.{name}"] = value
    return parameters
