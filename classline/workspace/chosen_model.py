"""Which model a command uses: the one named, else the champion, else the best of this result."""

import sys
from contextlib import chdir, suppress
from pathlib import Path

from classline.config.dataset_file import Champion
from classline.config.validation import read_yaml
from classline.evaluation.scorecard import Scorecard, own_scorecard
from classline.models.classifier import Classifier, load_classifier
from classline.models.saved.names import FINAL, MANIFEST
from classline.models.saved.row_hashes import get_row_hash_directory
from classline.project.errors import UserError, use_one_of
from classline.project.files import read_json
from classline.reporting.decision_wording import when_it_is_sure
from classline.workspace import layout
from classline.workspace.dataset_files import dataset_path
from classline.workspace.lock_file import LOCK, folder_hash


def chosen_classifier(choice: str | None) -> Classifier:
    """Loads the model that a name or a path stands for, and says on standard error which it is."""
    folder, role = _chosen_folder(choice)
    classifier = load_classifier(folder)
    manifest = classifier.manifest
    subject = f"{manifest.model}, {role}," if role else manifest.model
    remark = f"Using {subject} trained on {manifest.dataset}."
    if manifest.is_final:
        remark += " It has learned from the test rows too."
    if len(manifest.classes) == 2:
        threshold = manifest.decision.threshold
        remark += f" The positive class is '{manifest.classes[1]}'"
        remark += "." if threshold is None else f", from a score of {threshold:.4g}."
    if manifest.decision.aim.target_accuracy and manifest.decision.sure_from is None:
        remark += f" {when_it_is_sure(manifest.decision)}"
    print(remark, file=sys.stderr)
    return classifier


def _chosen_folder(choice: str | None) -> tuple[Path, str | None]:
    """Returns the model's folder and, if the user named no model, the role that chose it."""
    in_project = (layout.project_root() / layout.PIPELINE).exists()
    if choice:
        is_model_folder = (Path(choice) / MANIFEST).exists()
        is_name = in_project and choice.isidentifier() and not is_model_folder
        return (trained_model(choice) if is_name else Path(choice)), None
    if not in_project:
        raise UserError("This is not a Classline project. Name a model's folder: --model PATH")
    champion = champion_folder()
    if champion:
        return champion, "the champion"
    return trained_model(None), "the best model"


def trained_model(name: str | None) -> Path:
    """Returns the folder of the named or the best model, if it matches dvc.lock and the dataset.

    In a split by time, the best model is the final one.
    """
    root = layout.project_root()
    if not (root / layout.METRICS).exists() or not (root / layout.MODELS).exists():
        raise UserError("There is no trained model yet. Run: dvc repro")
    metrics = read_json(root / layout.METRICS)
    trained = [key for key in metrics if key not in ("best", "baseline")]
    default = metrics["best"]
    if "final" in read_json(root / layout.DETAILS):
        trained.append(FINAL)
        default = FINAL
    if name and name not in trained:
        raise UserError(f"There is no trained model '{name}'. {use_one_of(name, trained)}")

    shown = layout.MODELS / (name or default)
    folder = root / shown
    lock = root / LOCK
    anyway = f"To use it all the same: --model {shown if root == Path.cwd() else folder}"
    if not lock.exists() or folder_hash(folder) not in lock.read_text("utf-8"):
        raise UserError(
            f"{shown} is not the model that dvc.lock records; it may be another branch's. "
            f"`dvc checkout` or `dvc pull` brings the right one, and `dvc repro` trains it. "
            + anyway
        )
    dataset = read_json(folder / MANIFEST)["dataset"]
    if dataset != _selected_dataset():
        raise UserError(
            f"{shown} was trained on '{dataset}', and params.yaml selects '{_selected_dataset()}'. "
            f"Run dvc repro first. {anyway}"
        )
    return folder


def _selected_dataset() -> str:
    return read_yaml(layout.project_root() / layout.PARAMS).get("dataset") or "digits"


def champion_folder() -> Path | None:
    """Returns the folder of the selected dataset's champion, if it has one.

    If a checkout or a revert has changed the champion, it is restored from DVC's cache.
    """
    root = layout.project_root()
    dataset = _selected_dataset()
    champion = _read_champion(dataset)
    if not champion:
        return None
    _restore_snapshot(layout.CHAMPIONS / dataset, champion.snapshot)
    return root / layout.CHAMPIONS / dataset


def locate_row_hashes(classifier: Classifier) -> list[Path]:
    """Return the directories that may hold the hashes of the training rows of `classifier`."""
    dataset = classifier.manifest.dataset
    directories = [classifier.folder.resolve().parent.parent / layout.ROW_HASHES]
    champion = _read_champion(dataset)
    if champion and champion.row_hashes:
        directory = get_row_hash_directory(layout.CHAMPIONS / dataset)
        with suppress(UserError):  # they were not pulled, and `check` reports the consequence
            _restore_snapshot(directory, champion.row_hashes)
        directories.append(layout.project_root() / directory)
    return directories


def _read_champion(dataset: str) -> Champion | None:
    dataset_file = layout.project_root() / dataset_path(dataset)
    entry = read_yaml(dataset_file).get("champion") if dataset_file.exists() else None
    return Champion(**entry) if entry else None


def _restore_snapshot(directory: Path, snapshot: str) -> None:
    root = layout.project_root()
    if folder_hash(root / directory) != snapshot:
        from classline.workspace import snapshots  # slow to import

        with chdir(root):
            snapshots.restore(directory, snapshot)


def scorecard_of(folder: Path) -> Scorecard | None:
    """Finds a model's scores: a champion's in its folder, any other's in its project's reports."""
    scorecard = own_scorecard(folder)
    details = folder.resolve().parent.parent / layout.DETAILS
    if scorecard or not details.exists():
        return scorecard
    reports = read_json(details)
    for model in (*reports["models"].values(), reports.get("final", {})):
        if "scorecard" in model:
            reported = Scorecard(**model["scorecard"])
            if reported.is_of(folder):
                return reported
    return None
