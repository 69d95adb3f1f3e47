"""Weighs the trained models by their held-out scores, and saves them as one."""

from classline.dataset.info import read_info
from classline.models.saved.names import ENSEMBLE
from classline.project.errors import exit_on_user_error
from classline.project.files import tree_hash
from classline.tracking.record import input_key, log_stage, record_path
from classline.training.blending import blend, why_no_blend
from classline.training.scored import accuracies, write_not_applicable
from classline.training.stopwatch import timed
from classline.workspace import layout
from classline.workspace.ensemble_files import read_candidates, write_ensemble
from classline.workspace.training_settings import read_train_settings


@exit_on_user_error()
def main() -> None:
    given, settings = read_train_settings(ENSEMBLE)
    dataset = read_info(layout.RAW).name
    folder = layout.MODELS / ENSEMBLE
    key = input_key(ENSEMBLE, [tree_hash(record_path(f"train@{name}")) for name in given["models"]])
    candidates = read_candidates(given["models"])
    if reason := why_no_blend(candidates) if given["wanted"] else "params.yaml turns it off":
        print(write_not_applicable(ENSEMBLE, reason, folder, layout.BLEND))
        log_stage(ENSEMBLE, dataset, key, parameters={"not_applicable": reason})
        return

    with timed(ENSEMBLE):
        blended = blend(candidates, settings)
    write_ensemble(blended)
    weights = {f"weight.{name}": weight for name, weight in blended.notes.weights.items()}
    log_stage(
        ENSEMBLE,
        dataset,
        key,
        parameters=weights,
        metrics=accuracies(blended.scored),
        model=folder.as_posix(),
    )


if __name__ == "__main__":
    main()
