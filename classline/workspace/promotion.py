"""Making a trained model its dataset's champion."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from classline.config.dataset_file import Champion
from classline.evaluation.champion import AT_PROMOTION, Match
from classline.evaluation.scorecard import SCORECARD, Scorecard
from classline.models.saved.names import FROZEN, MANIFEST, SCORED_FIT
from classline.models.saved.row_hashes import find_row_hashes, get_row_hash_directory
from classline.models.saved.trained import Manifest
from classline.project.errors import UserError
from classline.project.files import read_json, write_json
from classline.project.output import say
from classline.reporting.wording import match_figures
from classline.workspace import layout, snapshots
from classline.workspace.chosen_model import scorecard_of, trained_model
from classline.workspace.dataset_files import dataset_path, write_champion
from classline.workspace.lock_file import first_causes, stale_causes
from classline.workspace.programs import git
from classline.workspace.system import remove_folder


@dataclass(frozen=True)
class Promotion:
    model: str
    dataset: str
    folder: Path
    # A sentence on how it did against the earlier champion, if there was one.
    verdict: str | None


def promote(model: str | None, force: bool) -> Promotion:
    """Makes the named or the best model the champion. `force` overrides `check_gates`."""
    source = trained_model(model)
    manifest = Manifest.read(source / MANIFEST)
    name = manifest.model
    causes = stale_causes(Path.cwd())
    if causes:
        raise UserError(f"The result is stale: {first_causes(causes)}. Run dvc repro first.")
    scorecard = scorecard_of(source)
    if not scorecard:
        raise UserError(f"The reports are not those of {name}. Run dvc repro first.")

    details = read_json(layout.DETAILS)
    verdict = check_gates(name, scorecard, details.get("champion"), force)
    match = None
    if "champion" in details:
        match = details["champion"]["matches"].get(name)
        if name == read_json(layout.METRICS)["best"]:
            match = details["champion"]["of_best"]  # which is no match with itself
    if "final" in details and not manifest.is_final:
        say(
            f"{name} has not learned from the test period. Without a name, promote takes the "
            "best model after it has."
        )
    folder = _install(source, manifest, scorecard, match)
    return Promotion(name, details["dataset"], folder, verdict)


def check_gates(
    name: str, scorecard: Scorecard, standing: dict[str, Any] | None, force: bool
) -> str | None:
    """Return the verdict against the champion, or None if `standing` is None (no champion).

    Unless `force` is set, raise one `UserError` that lists every failed gate, so that forcing past
    one failure does not hide another.
    """
    failures = [f"A finding blocks {name}: {finding}" for finding in scorecard.blocking_findings]
    verdict = None
    if standing:
        verdict, passes = _against_champion(name, standing)
        if not passes:
            failures.append(verdict)
    if failures and not force:
        raise UserError("\n".join([*failures, "To promote it all the same, add --force."]))
    return verdict


def _against_champion(name: str, standing: dict[str, Any]) -> tuple[str, bool]:
    """Returns a sentence, and whether the model may replace the champion. Unjudged, it may not."""
    if standing["obstacle"]:
        return f"{name} cannot be compared with the champion: {standing['obstacle']}.", False
    match = Match(**standing["matches"][name])
    if match.verdict == "worse":
        return f"{name} is worse than the champion: {match_figures(match)}.", False
    return f"Against the champion, {name} is {match.verdict}: {match_figures(match)}.", True


def _install(
    source: Path, manifest: Manifest, scorecard: Scorecard, match: dict[str, Any] | None
) -> Path:
    """Copies the model to champions/, and stages the files that point to it."""
    dataset = manifest.dataset
    folder = layout.CHAMPIONS / dataset
    if not find_row_hashes(source, manifest.row_hashes_sha256, [layout.ROW_HASHES]):
        raise UserError(
            f"{layout.ROW_HASHES.as_posix()} lacks the hashes of the training rows of "
            f"{manifest.model}. Run dvc pull or dvc repro first."
        )
    row_hash_directory = get_row_hash_directory(folder)
    remove_folder(row_hash_directory)
    shutil.copytree(layout.ROW_HASHES, row_hash_directory, copy_function=shutil.copyfile)
    remove_folder(folder)  # DVC's cache keeps the earlier champion
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    if manifest.is_final:
        shutil.copytree(
            source.with_name(manifest.model),
            folder / SCORED_FIT,
            ignore=shutil.ignore_patterns(*FROZEN),
            copy_function=shutil.copyfile,
        )
    write_json(folder / SCORECARD, scorecard)
    if match:
        write_json(folder / AT_PROMOTION, match)
    champion = Champion(
        model=manifest.model,
        snapshot=snapshots.take(folder),
        row_hashes=snapshots.take(row_hash_directory),
    )
    write_champion(dataset, champion)
    dvc_files = map(snapshots.pointer, (folder, row_hash_directory))
    git("add", "--", *dvc_files, dataset_path(dataset))
    return folder
