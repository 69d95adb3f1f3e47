"""What the `ensemble` stage reads of the models, and writes."""

import shutil

from classline.models.saved.names import CENTRES, ENSEMBLE, FROZEN, MANIFEST
from classline.models.saved.trained import Manifest
from classline.monitoring.profile import PROFILE, Profile
from classline.project.files import write_json
from classline.training.blending import Blend, Candidate
from classline.training.profiling import with_answers
from classline.training.scored import read_scored, write_training
from classline.workspace import layout


def read_candidates(names: list[str]) -> list[Candidate]:
    """Reads the models that an ensemble may weigh: those that apply, and give probabilities."""
    candidates = []
    for name in names:
        file = layout.MODELS / name / MANIFEST
        manifest = Manifest.read(file) if file.exists() else None
        if manifest and manifest.decision.probabilities:
            candidates.append(Candidate(manifest, read_scored(layout.TRAINING / name)))
    return candidates


def write_ensemble(blended: Blend) -> None:
    """Copies the members' files, which DVC's cache keeps once."""
    folder = layout.MODELS / ENSEMBLE
    for single in blended.manifest.votes:
        for member in single.folders:
            shutil.copytree(layout.MODELS / single.model / member, folder / member)
    base = layout.MODELS / blended.base
    for name in (CENTRES, *FROZEN):
        if (base / name).exists():
            shutil.copyfile(base / name, folder / name)
    write_json(folder / PROFILE, with_answers(Profile.read(base / PROFILE), blended.scored))
    blended.manifest.write(folder)
    write_training(blended.notes, blended.scored, layout.BLEND)
