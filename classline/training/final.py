"""In a split by time: the best model once more, after it has learned from every row."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from classline.dataset.examples import Examples
from classline.models.interface import model_file
from classline.models.saved.trained import Manifest, TrainedModel
from classline.parallel.threads import on_one_thread
from classline.training.fitting import TrainingData, fit_on_all_rows
from classline.training.refitting import transfer_thresholds
from classline.training.scored import AFTER_REFIT, BEFORE_REFIT, Scored, TrainingNotes


def fit_final(
    scored_fit: Manifest,
    notes: dict[str, TrainingNotes],
    seed: int,
    data_for: Callable[[str], TrainingData],
) -> TrainedModel:
    """Fits each single model with the settings that it had. It copies the blend and decision.

    `notes` has each single model's, and `data_for` gives all rows as that model takes them.
    """
    members = []
    for single in scored_fit.votes:
        settings = model_file(single.model).Settings(**notes[single.model].settings)
        data = data_for(single.model)
        members.append([fit_on_all_rows(single.model, settings, seed, data)])
    update = {
        "is_final": True,
        "categories": data.categories,
        "pooled_columns": data.pooled_columns,
    }
    return TrainedModel(scored_fit.model_copy(update=update), members)


@on_one_thread()
def transfer_decision(
    final: TrainedModel, scored_fit_blocks: dict[str, Scored], examples: Examples
) -> TrainedModel:
    """Return `final` with the scored fit's thresholds transferred to its own probabilities.

    `examples` must include the scored fit's training rows.
    """
    if AFTER_REFIT not in scored_fit_blocks:
        return final
    decision = final.manifest.decision
    anchors = scored_fit_blocks[AFTER_REFIT]
    inputs = examples[pd.Index(examples.rows).get_indexer(anchors.rows)].inputs
    blocks = {
        BEFORE_REFIT: anchors.decided(anchors.scores, decision),
        AFTER_REFIT: anchors.decided(final.scores(inputs), decision),
    }
    update = {"decision": transfer_thresholds(decision, blocks)}
    return replace(final, manifest=final.manifest.model_copy(update=update))
