"""Writing a trained model's folder in models/."""

from classline.dataset.storage import read_index
from classline.monitoring.profile import PROFILE
from classline.project.files import write_json
from classline.training.fitting import Trained, TrainingData
from classline.training.profiling import training_profile, with_answers
from classline.training.scored import write_training
from classline.workspace import layout


def write_model(name: str, trained: Trained, data: TrainingData) -> None:
    folder = layout.MODELS / name
    labels = read_index(layout.RAW)["label"][data.examples.rows]
    write_json(folder / PROFILE, with_answers(training_profile(data, labels), trained.scored))
    trained.model.link_row_hashes(layout.TRAINING_ROW_HASHES).save(folder, layout.FEATURES)
    write_training(trained.notes, trained.scored, layout.TRAINING / name)
