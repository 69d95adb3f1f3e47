"""Writing models/final/."""

from dataclasses import replace

from classline.dataset.storage import read_index
from classline.models.saved.names import MANIFEST
from classline.models.saved.trained import Manifest
from classline.monitoring.profile import PROFILE
from classline.project.files import write_json
from classline.training.final import fit_final, transfer_decision
from classline.training.fitting import centres_for
from classline.training.profiling import training_profile, with_answers
from classline.training.scored import NOTES, TrainingNotes, read_scored
from classline.workspace import layout
from classline.workspace.encoded_files import read_all_targets
from classline.workspace.training_files import data_for
from classline.workspace.training_settings import read_train_settings, uses_backbone


def write_final(best: str) -> None:
    """Fits the best model on every row, and saves it beside the fit that was scored."""
    scored_fit = Manifest.read(layout.MODELS / best / MANIFEST)
    names = [single.model for single in scored_fit.votes]
    notes = {name: TrainingNotes.read(layout.TRAINING / name / NOTES) for name in names}
    targets = read_all_targets()
    _, settings = read_train_settings(best)
    model = fit_final(scored_fit, notes, settings.seed, lambda name: data_for(name, targets))

    folder = layout.FINAL_MODEL
    base = next((name for name in names if uses_backbone(name)), names[0])
    labels = read_index(layout.RAW)["label"][targets["row"]]
    data = data_for(base, targets)
    blocks = read_scored(layout.training_folder(best))
    model = transfer_decision(model, blocks, data.examples)
    profile = training_profile(data, labels)
    write_json(folder / PROFILE, with_answers(profile, blocks))
    model = model.link_row_hashes(layout.FINAL_ROW_HASHES)
    centres, _ = centres_for(data, settings)
    replace(model, centres=centres).save(folder, layout.FEATURES)
