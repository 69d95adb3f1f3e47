"""Checks params.yaml, and writes each stage's settings and code hashes: what makes it rerun."""

from pathlib import Path

from classline.project.errors import exit_on_user_error
from classline.project.files import write_json
from classline.tracking.record import input_key, log_stage
from classline.tracking.store import check_server
from classline.workspace import layout
from classline.workspace.code import check_code_is_tracked, code_files
from classline.workspace.settings import project_settings
from classline.workspace.stage_settings import stage_settings


@exit_on_user_error()
def main() -> None:
    resolved = project_settings()
    check_server()
    files = stage_settings(resolved)
    for name, settings in files.items():
        write_json(layout.SETTINGS / f"{name}.json", settings)
    code_hashes = code_files(Path(), resolved.params.models)
    check_code_is_tracked(Path(), resolved.params.models, code_hashes)
    for path, hashes in code_hashes.items():
        write_json(path, hashes)
    key = input_key("configure", files)
    log_stage("configure", resolved.params.dataset, key, parameters=resolved.effective())


if __name__ == "__main__":
    main()
