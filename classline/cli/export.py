"""`classline export`: a model that runs without the project."""

from pathlib import Path

from classline.project.files import draft_of
from classline.serving.export import write_export
from classline.serving.package_name import default_name, package_name
from classline.workspace.chosen_model import chosen_classifier, scorecard_of
from classline.workspace.code import imported_files
from classline.workspace.paths import filling
from classline.workspace.startup import CODE_ROOT


def run(folder: Path, model: str | None, name: str | None = None) -> None:
    classifier = chosen_classifier(model)
    classifier.required_profile("export")
    loaders = [single.loader.replace(".", "/") for single in classifier.manifest.votes]
    entries = ["classline/serving/server.py", *(f"classline/models/{one}.py" for one in loaders)]
    code = {file: CODE_ROOT / file for file in imported_files(CODE_ROOT, entries)}
    package = default_name(classifier.manifest.dataset, folder.resolve().name)
    if name:
        package = package_name(name)
    with filling(folder), draft_of(folder.resolve()) as draft:
        write_export(classifier, scorecard_of(classifier.folder), code, draft, package)
    print(f"Exported to {folder}, as the package {package}. Its README.md says how to run it.")
