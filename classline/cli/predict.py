"""`classline predict`: CSV on standard output, remarks on standard error."""

import sys
from pathlib import Path
from typing import Any

from classline.config.source import Reading
from classline.project.errors import UserError
from classline.reporting.drift_report import gross_drift
from classline.serving.answers import Answerer, Wanted, answer_files
from classline.serving.prediction_file import write_predictions
from classline.workspace.chosen_model import chosen_classifier
from classline.workspace.output_check import check_output
from classline.workspace.paths import check_exist


def run(
    inputs: list[Path],
    model: str | None,
    output: Path | None,
    split_characters: bool,
    explain: bool,
    probabilities: bool,
    **reading_options: Any,
) -> None:
    check_exist(*inputs)
    classifier = chosen_classifier(model)
    schema = classifier.schema
    if output:
        check_output(output, inputs, schema.raw_columns)
    if split_characters and not (schema.characters and schema.is_all_images):
        raise UserError("--split-characters needs a model of handwriting, such as digits or mnist.")
    if explain:
        classifier.check_can_explain()
    if probabilities and split_characters:
        raise UserError("Several characters have no one class, so leave out --probabilities.")
    if probabilities:
        classifier.check_has_probabilities()
    answerer = Answerer(classifier)
    wanted = Wanted(probabilities, explain, split_characters)
    chunks = answer_files(answerer, inputs, Reading(**reading_options), wanted)
    write_predictions(chunks, output)

    remarks = answerer.remarks.sentences()
    if answerer.remarks.unreadable_images:
        remarks.append("The error column says why.")
    drifts = answerer.drift.drifts() if answerer.drift and answerer.drift.rows else []
    if warnings := gross_drift(drifts, schema):
        remarks += [*warnings, "The answers may be wrong. For more, run classline check."]
    for remark in remarks:
        print(remark, file=sys.stderr)
