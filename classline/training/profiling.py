"""The profile that a model keeps of its training data."""

import numpy as np
import pandas as pd

from classline.dataset.blocks import held_out
from classline.monitoring.profile import Labelling, Profile
from classline.parallel.threads import on_one_thread
from classline.training.fitting import TrainingData
from classline.training.scored import Scored


@on_one_thread()
def training_profile(data: TrainingData, labels: pd.Series) -> Profile:
    """`labels` are the rows' own, before they became classes."""
    examples = data.examples
    info = data.info
    classes = pd.Series(np.take(data.classes, examples.targets), labels.to_numpy())
    class_of = classes[~classes.index.duplicated()].sort_index().to_dict()
    for other, usual in info.spellings.items():
        if usual in class_of:
            class_of[other] = class_of[usual]
    labelling = Labelling(column=info.label, key=info.key, classes=class_of)
    return Profile.of(examples, info.input_schema, labelling)


def with_answers(profile: Profile, scored: dict[str, Scored]) -> Profile:
    held = held_out(scored)
    answers = np.bincount(held.predicted, minlength=held.scores.shape[1]).tolist() if held else []
    accuracy = round(float((held.predicted == held.targets).mean()), 4) if held else None
    return profile.model_copy(update={"answers": answers, "held_out_accuracy": accuracy})
