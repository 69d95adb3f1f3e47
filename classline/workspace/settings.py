"""The settings of the project in the current folder."""

from classline.config.resolve import Resolved, resolve
from classline.config.validation import read_yaml
from classline.models.catalogue import settings_classes
from classline.workspace import layout
from classline.workspace.dataset_files import read_dataset_file


def project_settings() -> Resolved:
    """Reads and checks params.yaml and the selected dataset's file."""
    return resolve(read_yaml(layout.PARAMS), settings_classes(), read_dataset_file)
