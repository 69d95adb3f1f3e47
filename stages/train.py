"""Fits one model and scores it on held-out rows."""

import sys
from contextlib import nullcontext

from classline.config.assessment import TrainSettings
from classline.dataset.info import read_info
from classline.models.interface import ModelSettings, model_file
from classline.project.errors import exit_on_user_error
from classline.project.files import write_json
from classline.tracking.record import input_key, log_stage
from classline.training.scored import accuracies, write_not_applicable
from classline.training.stopwatch import timed
from classline.workspace import layout
from classline.workspace.training_settings import read_data_size, read_train_settings


@exit_on_user_error()
def main(name: str) -> None:
    given, settings = read_train_settings(name)
    own = model_file(name).Settings(**given)
    dataset = read_info(layout.RAW).name
    if reason := own.why_not_applicable(read_data_size(name)):
        print(write_not_applicable(name, reason, layout.MODELS / name, layout.TRAINING / name))
        log_stage(f"train@{name}", dataset, parameters={"not_applicable": reason})
    else:
        _train(name, own, settings, dataset)


def _train(name: str, own: ModelSettings, settings: TrainSettings, dataset: str) -> None:
    # These are slow to import, and a model that does not apply needs none of them.
    from classline.tracking.environment import describe_environment
    from classline.tracking.live import live_curve
    from classline.training.fitting import train
    from classline.workspace.model_files import write_model
    from classline.workspace.training_files import read_training_data

    stage = f"train@{name}"
    key = input_key(stage)
    write_json(layout.ENVIRONMENT, describe_environment())  # no DVC output: it varies by machine
    with live_curve(stage, dataset, key) if hasattr(own, "epochs") else nullcontext() as send:
        data = read_training_data(name)
        with timed(name):
            trained = train(name, own, settings, data, send)
        write_model(name, trained, data)
        shared = settings.hold_out.model_dump() | settings.aim.model_dump()
        log_stage(
            stage,
            dataset,
            key,
            parameters=trained.notes.settings | {"seed": settings.seed} | shared,
            metrics=accuracies(trained.scored),
            curve=trained.notes.curve,
            model=(layout.MODELS / name).as_posix(),
        )


if __name__ == "__main__":
    main(sys.argv[1])
