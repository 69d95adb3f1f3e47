"""A classifier as an MLflow model that carries its own code."""

import shutil
import tempfile
import warnings
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModel

from classline.dataset.schema import InputSchema
from classline.models.saved.decision import Decision
from classline.models.saved.names import ADDRESS_OF, MANIFEST
from classline.models.saved.requirements import pinned_requirements
from classline.models.saved.row_hashes import EMBEDDED_ROW_HASHES
from classline.project.files import file_hash, read_json, write_text
from classline.tracking import model_code
from classline.tracking.record import spooled_networks
from classline.tracking.signature import describing_signature
from classline.tracking.store import Store, is_finished
from classline.workspace.startup import CODE_ROOT

# The MLflow experiment that holds the frozen networks.
BACKBONES = "classline backbones"
# Manifests of 0.1.0 name no requirements.
FIRST_REQUIREMENTS = ["scikit-learn", "skops"]
# The code of 0.1.0 may import these, whatever the model is.
EARLIER_REQUIREMENTS = ["pillow", "pillow-heif", "scipy", "tqdm"]
# The tag by which a champion finds the logged model that it is a copy of.
MODEL_HASH = "model_sha256"
# Models logged by 0.2.0 and 0.3.0 lack this tag, and contain the hashes of their training rows.
WITHOUT_ROW_HASHES = "without_row_hashes"


def build_model_tags(directory: Path) -> dict[str, str]:
    """Return the tags that identify the logged copy of the model in `directory`."""
    return {MODEL_HASH: file_hash(directory / MANIFEST), WITHOUT_ROW_HASHES: "true"}


def upload_model(store: Store, model_id: str, folder: Path, code: Path) -> None:
    """Gives its files to a logged model that exists already.

    `folder` and `code` are the spool's copies. A model that 0.1.0 left there gets no signature,
    since its code cannot keep MLflow's server from enforcing one.
    """
    manifest = read_json(folder / MANIFEST)
    for name in manifest["sha256"].keys() & set(EMBEDDED_ROW_HASHES):
        (folder / name).unlink(missing_ok=True)
        code = CODE_ROOT / "classline"  # the code of its own version requires that file
    for network, sha256 in spooled_networks(folder).items():
        write_text(folder / ADDRESS_OF[network.name], _address(store, network, sha256))
    schema = InputSchema(**manifest.get("input_schema") or manifest["form"])  # as 0.1.0 named it
    requirements = manifest.get("requirements", FIRST_REQUIREMENTS)
    signature = None
    if model_code.is_of_earlier_version(code):
        requirements = [*requirements, *EARLIER_REQUIREMENTS]
    else:
        decision = Decision(**manifest["decision"])
        signature = describing_signature(schema, manifest["classes"], decision)
        store.client.set_logged_model_tags(model_id, build_model_tags(folder))
    # MLflow warns that there is no input example, which would be a row of the user's data.
    no_warnings = warnings.catch_warnings(action="ignore", category=UserWarning)
    with no_warnings, tempfile.TemporaryDirectory() as staging:
        loader, package = model_code.loader_and_package(code, Path(staging))
        mlflow.pyfunc.log_model(
            model_id=model_id,
            loader_module=loader,
            data_path=str(folder),
            code_paths=[str(package)],
            signature=signature,
            metadata={"inputs": _inputs(schema), "classes": manifest["classes"]},
            pip_requirements=pinned_requirements(requirements, schema),
        )


def add_networks(store: Store, model: LoggedModel, folder: Path) -> None:
    """Gives a logged model its own copy of each frozen network, so that it needs no store."""
    for network in spooled_networks(folder):
        data = mlflow.models.Model.load(model.model_uri).flavors[mlflow.pyfunc.FLAVOR_NAME]["data"]
        files = store.client.list_logged_model_artifacts(model.model_id, data)
        sizes = {file.path: file.file_size for file in files}
        if sizes.get(f"{data}/{network.name}") == network.stat().st_size:  # a kill may cut it short
            continue
        with tempfile.TemporaryDirectory() as staging:
            (Path(staging) / data).mkdir(parents=True)
            shutil.copyfile(network, Path(staging) / data / network.name)
            store.client.log_model_artifacts(model.model_id, staging)


def _inputs(schema: InputSchema) -> dict[str, str] | str:
    """Returns the type of each column that a caller sends, or "images" if that is all."""
    if schema.is_all_images:
        return "images"
    return {name: column.type for name, column in schema.raw_columns.items()}


def _address(store: Store, network: Path, sha256: str) -> str:
    """Returns where MLflow keeps a network. It is uploaded once, for all datasets and models."""
    experiment = store.experiment(BACKBONES)
    for run in store.runs(experiment, sha256):
        if is_finished(run):
            return f"runs:/{run.info.run_id}/{network.name}"
    store.discard_unfinished(experiment, sha256)
    run_id = store.start_run(experiment, network.stem, sha256)
    store.client.log_artifact(run_id, network)
    store.client.set_terminated(run_id)
    return f"runs:/{run_id}/{network.name}"
