"""Runs the pretrained networks on each photo and text, once for all models."""

from classline.config.pretrained import Backbone
from classline.config.source import Source
from classline.dataset.frozen_features import EncoderSetup
from classline.dataset.info import read_info
from classline.project.errors import exit_on_user_error
from classline.project.files import read_json, write_text
from classline.tracking.record import feature_cache, log_stage
from classline.workspace import layout


@exit_on_user_error()
def main() -> None:
    settings = read_json(layout.SETTINGS / "features.json")
    info = read_info(layout.RAW)
    texts = info.input_schema.names_of("text")
    parameters: dict[str, object] = {}
    if settings["backbone"] and info.input_schema.image_column:
        from classline.workspace.feature_files import write_photo_features  # slow to import

        backbone = Backbone(**settings["backbone"])
        write_photo_features(backbone, Source(**settings["source"]), info, feature_cache())
        parameters |= settings["backbone"]
    if settings["encoder"] and texts:
        from classline.workspace.feature_files import write_text_features

        setup = EncoderSetup(encoder=settings["encoder"], columns=texts)
        write_text_features(setup, info, feature_cache())
        parameters["encoder"] = settings["encoder"]
    if not parameters:
        write_text(layout.FEATURES / "none.txt", "No model uses a pretrained network.\n")
    log_stage("features", info.name, parameters=parameters or {"name": None})


if __name__ == "__main__":
    main()
