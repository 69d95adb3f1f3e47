"""The small files that go into Git: metrics, details, predictions and curves."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.blocks import held_out
from classline.dataset.key_secret import get_secret_id, protect_keys, read_key_secret
from classline.evaluation.metrics import Metrics, confusion
from classline.evaluation.result import Result
from classline.reporting.committed import VERSION
from classline.reporting.run import Run
from classline.reporting.segment_tables import as_totals
from classline.reporting.spreadsheet import to_csv
from classline.reporting.wording import against_champion
from classline.training.scored import Scored

PREDICTION_COLUMNS = ["row", "actual", "predicted"]
CURVE_COLUMNS = ["epoch", "loss", "accuracy", "val_loss", "val_accuracy"]
# These files go into Git, where further digits would be noise in every diff.
DECIMALS = 6
DECIMALS_OF_CURVES = 4


def test_keys(run: Run) -> pd.DataFrame:
    rows = run.targets.loc[run.targets["part"] == "test", ["row", "key"]]
    secret = read_key_secret(run.dataset_folder)
    return rows.assign(key=protect_keys(rows["key"].to_numpy(), secret))


def test_groups(run: Run) -> pd.DataFrame:
    """Lists the test rows that have relatives, each with the first row of its group."""
    rows = run.targets.loc[run.targets["part"] == "test", ["row", "group"]]
    rows["group"] = rows.groupby("group")["row"].transform("min")
    return rows[rows.duplicated("group", keep=False)]


def test_confidence(run: Run) -> pd.DataFrame:
    """Lists each model's confidence, by which a later target accuracy can judge this result."""
    table = run.targets.loc[run.targets["part"] == "test", ["row"]]
    for name, blocks in run.scored.items():
        if "test" in blocks:
            table[name] = blocks["test"].confidence.round(DECIMALS)
    return table


def learning_curve(result: Result) -> pd.DataFrame:
    curve = pd.DataFrame(result.training.curve, columns=CURVE_COLUMNS)
    return curve.astype({"epoch": int}).round(DECIMALS_OF_CURVES)


def metrics(run: Run) -> dict[str, Any]:
    board = run.board
    trained = [result for result in board.results if not result.training.not_applicable]
    by_model = {result.name: result.values() for result in [*trained, board.baseline]}
    return {"best": board.best.name} | by_model


def predictions(test: Scored, classes: list[str]) -> pd.DataFrame:
    names = np.array(classes, object)
    table = pd.DataFrame(
        {"row": test.rows, "actual": names[test.targets], "predicted": names[test.predicted]}
    )
    if len(classes) == 2:
        table["score"] = test.scores[:, 1].round(DECIMALS)
    return table


def details(run: Run, fingerprint: dict[str, Any]) -> dict[str, Any]:
    models = {}
    for result in run.board.results:
        if result.name in run.scored:
            models[result.name] = _model_details(result, run.scored[result.name])
            models[result.name]["scorecard"] = run.build_scorecard(result)
    content = {
        "version": VERSION,
        "dataset": run.info.name,
        "metric": run.board.metric,
        "aim": run.aim.model_dump(exclude_none=True, exclude={"serves"}),
        "serves": run.aim.serves,
        "classes": run.classes,
        "data": fingerprint,
        "test_rows_sha256": _test_rows_hash(run),
        "key_secret_id": get_secret_id(read_key_secret(run.dataset_folder)),
        "models": models,
    }
    if run.periods:
        content["time"] = {"column": run.info.time, "periods": run.periods}
    if run.final_sha256:
        of_final = {"model_sha256": run.final_sha256, "of_earlier_fit": True}
        scorecard = run.build_scorecard(run.board.best).model_copy(update=of_final)
        content["final"] = {"model": run.board.best.name, "scorecard": scorecard}
    if run.champion:
        of_best = run.matches.get(run.board.best.name)
        content["champion"] = {
            "summary": against_champion(run),
            "obstacle": run.champion.obstacle,
            "matches": run.matches,
            # A match of the best model with itself would pass any gate.
            "of_best": run.champion.at_promotion if run.best_is_champion else of_best,
        }
    if run.breakdowns:
        content["by"] = {
            "model": run.board.best.name,
            "rows": run.fullest_block(run.board.best),
            "columns": as_totals(run.public_breakdowns, run.classes),
        }
    return content


def _test_rows_hash(run: Run) -> str | None:
    """Hashes the test rows' content and labels."""
    test = run.targets[run.targets["part"] == "test"]
    if test.empty:
        return None
    labels = pd.DataFrame({"": np.array(run.classes)[test["target"]]})
    digest = hashlib.sha256(to_csv(labels).encode())
    schema = run.info.input_schema
    inputs = schema.without_formulas(run.inputs(test["row"].to_numpy()))
    if schema.image_column:
        digest.update(inputs.pop(schema.image_column).array.pixels.tobytes())
    if len(inputs.columns):
        digest.update(to_csv(inputs).encode())
    return digest.hexdigest()


def _model_details(result: Result, scored: dict[str, Scored]) -> dict[str, Any]:
    seen = scored["train"]
    counts = {"rows": len(seen.rows), "hits": int((seen.predicted == seen.targets).sum())}
    found: dict[str, Any] = {"train": counts | result.on_training_rows}
    if result.by_fold:
        found["folds"] = {
            metric: [fold[metric] for fold in result.by_fold] for metric in ("accuracy", "f1_macro")
        }
    decision = result.training.decision
    found |= decision.model_dump(include={"weights", "sure_from"}, exclude_none=True)
    if result.training.threshold:
        held = held_out(scored)
        assert held
        plain = replace(held, predicted=held.scores.argmax(1))
        found["threshold"] = result.training.threshold.model_dump()
        plain_metrics = Metrics(plain, probabilities=False)()
        plain_confusion = confusion(plain).ravel().tolist()
        found["without_threshold"] = plain_metrics | {"confusion": plain_confusion}
        if result.by_fold:
            right = pd.Series(plain.predicted == plain.targets)
            found["folds_without_threshold"] = right.groupby(plain.folds).mean().tolist()
    return _rounded(found)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, DECIMALS) if isinstance(value, float) else value
