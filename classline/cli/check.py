"""`classline check`: how new data differs from a model's training data, and how the model does."""

import sys
from pathlib import Path
from typing import Any

from classline.config.source import Reading
from classline.project.output import say_markdown
from classline.serving.check_report import check_report
from classline.serving.checking import check_file
from classline.workspace.chosen_model import chosen_classifier, locate_row_hashes, scorecard_of
from classline.workspace.paths import check_exist


def run(
    path: Path, model: str | None, by: list[str], fail_on_drift: bool, **reading_options: Any
) -> None:
    check_exist(path)
    classifier = chosen_classifier(model)
    reading = Reading(**reading_options)
    scorecard = scorecard_of(classifier.folder)
    check = check_file(classifier, path, reading, by, locate_row_hashes(classifier), scorecard)
    say_markdown(check_report(check, path.name, classifier.schema))
    if fail_on_drift and not check.passes:
        sys.exit(1)
