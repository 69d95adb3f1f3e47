"""Which MLflow servers Classline can publish to."""

import os
from urllib.parse import urlsplit

from classline.project.errors import UserError

# Each unsupported platform, with the start of its URIs and the domains of its hosts.
UNSUPPORTED_PLATFORMS = {
    "Databricks, which needs absolute experiment paths": (
        "databricks",
        (".databricks.com", ".azuredatabricks.net"),
    ),
    "Azure ML, which has no logged models": ("azureml:", (".azureml.ms",)),
}


class UnsupportedServerError(UserError):
    def __init__(self, description: str, variable: str = "MLFLOW_TRACKING_URI") -> None:
        super().__init__(
            f"{variable} names {description}. Classline needs an open-source MLflow 3 server. "
            f"Name one, or unset {variable} to use the project's mlflow.db."
        )


def check_platform() -> None:
    """Raise `UnsupportedServerError` if a URI names an unsupported platform. Sends no request."""
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        uri = os.environ.get(variable, "")
        host = urlsplit(uri).hostname or ""
        for description, (prefix, domains) in UNSUPPORTED_PLATFORMS.items():
            if uri.startswith(prefix) or host.endswith(domains):
                raise UnsupportedServerError(description, variable)
