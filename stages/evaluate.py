"""Loads one model from disk as a user would, predicts the test rows, and measures it."""

import sys

from classline.dataset.info import read_info
from classline.evaluation.result import RESULT, Result, assess
from classline.models.saved.names import ENSEMBLE, MANIFEST
from classline.parallel.threads import on_one_thread
from classline.project.errors import exit_on_user_error
from classline.project.files import file_hash, write_json
from classline.tracking.record import log_stage
from classline.training.scored import NOTES, TrainingNotes, read_scored, write_scored
from classline.workspace import layout


@exit_on_user_error()
def main(name: str) -> None:
    notes = TrainingNotes.read(layout.training_folder(name) / NOTES)
    result = Result(name=name, training=notes) if notes.not_applicable else _measure(name, notes)
    write_json(layout.EVALUATION / name / RESULT, result)
    metrics = {
        f"{block}.{metric}": value
        for block, values in result.values().items()
        for metric, value in values.items()
    }
    dataset = read_info(layout.RAW).name
    stage = "evaluate_ensemble" if name == ENSEMBLE else f"evaluate@{name}"
    log_stage(stage, dataset, parameters={"model": name}, metrics=metrics)


@on_one_thread()
def _measure(name: str, notes: TrainingNotes) -> Result:
    # These are slow to import, and a model that does not apply needs none of them.
    from classline.evaluation.importance import importance, rows_needed, with_first_members
    from classline.models.classifier import load_classifier
    from classline.training.answering import answered_by
    from classline.workspace.encoded_files import examples_for, read_targets

    classifier = load_classifier(layout.MODELS / name)
    embedded = classifier.manifest.embedded_columns
    targets = read_targets()
    scored = read_scored(layout.training_folder(name))
    is_test = targets["part"] == "test"
    if is_test.any():
        test = examples_for(targets[is_test], embedded)
        scored["test"] = answered_by(classifier.model, test, classifier.scores(test.inputs))
        write_scored({"test": scored["test"]}, layout.EVALUATION / name)

    model_sha256 = file_hash(layout.MODELS / name / MANIFEST)
    result = assess(name, notes, scored).model_copy(update={"model_sha256": model_sha256})
    shuffled = targets[~is_test].sample(frac=1, random_state=0)
    sample = shuffled.head(rows_needed(classifier.manifest)).sort_index()
    if sample.empty:
        return result
    inputs = examples_for(sample, embedded).inputs
    found = importance(with_first_members(classifier.model), inputs)
    return result.model_copy(update={"importance": found})


if __name__ == "__main__":
    main(sys.argv[1])
