"""Writing data/champion/: the champion's answers to the test rows that may score it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from classline.config.dataset_file import Champion
from classline.config.source import Source
from classline.dataset.info import read_info
from classline.dataset.storage import read_index
from classline.evaluation.champion import AT_PROMOTION, NOTES, ChampionNotes, Match, why_no_match
from classline.evaluation.champion_answers import TodaysData, champion_answers, fits_to_compare
from classline.features.cache import CachedExtractor
from classline.features.frozen import TextExtractor
from classline.models.classifier import Classifier, load_classifier
from classline.models.saved.names import MANIFEST, SCORED_FIT
from classline.parallel.threads import on_one_thread
from classline.project.errors import UserError
from classline.project.files import file_hash, write_json
from classline.training.scored import write_scored
from classline.workspace import layout, snapshots
from classline.workspace.champion_rows import champion_rows
from classline.workspace.encoded_files import read_classes, read_targets


@on_one_thread()
def write_champion_answers(champion: Champion, source: Source, cache: Path) -> None:
    data = TodaysData(
        info=read_info(layout.RAW),
        index=read_index(layout.RAW),
        keyed=pd.read_parquet(layout.KEYS),
        in_use=read_targets(),
        classes=read_classes(),
    )
    folder = layout.CHAMPIONS / data.info.name
    for directory, snapshot in snapshots.list_champion_snapshots(data.info.name, champion).items():
        snapshots.restore(directory, snapshot)
    for classifier in fits_to_compare(load_classifier(folder), data):
        obstacle = _write_answers(classifier, data, source, cache)
        if obstacle is None:
            break
    earlier_match = folder / AT_PROMOTION
    notes = ChampionNotes(
        model=champion.model,
        probabilities=classifier.manifest.decision.probabilities,
        aim=classifier.manifest.decision.aim,
        obstacle=obstacle,
        of_scored_fit=classifier.folder.name == SCORED_FIT,
        model_sha256=file_hash(folder / MANIFEST),
        at_promotion=Match.read(earlier_match) if earlier_match.exists() else None,
    )
    write_json(layout.CHAMPION_SCORES / NOTES, notes)


def _write_answers(
    classifier: Classifier, data: TodaysData, source: Source, cache: Path
) -> str | None:
    """Returns why they cannot judge a model, or None if they can."""
    assert isinstance(classifier.encoder, TextExtractor)
    cached = CachedExtractor(classifier.encoder, cache)
    raw_rows = partial(champion_rows, classifier.manifest, source)
    try:
        scored = champion_answers(replace(classifier, encoder=cached), data, raw_rows)
    except UserError as error:
        return str(error)
    write_scored({"test": scored}, layout.CHAMPION_SCORES)
    return why_no_match(scored)
