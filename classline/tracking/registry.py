"""The champion's alias in MLflow's model registry.

A champion is identified by its key: the start of the SHA-256 of its model.json.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from classline.models.saved.names import MANIFEST
from classline.project.errors import UserError
from classline.project.files import content_hash, file_hash
from classline.tracking.record import KEY_LENGTH, Record
from classline.tracking.store import Store, is_registry_shared
from classline.workspace import layout
from classline.workspace.champion_history import iterate_champion_hashes

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

ALIAS = "champion"


class ChampionConflictError(UserError):
    """The champion in a shared registry is not the one that this checkout replaces."""

    def __init__(self, dataset: str, version: str) -> None:
        super().__init__(
            f"models:/{dataset}@{ALIAS} was not changed. It is version {version} in the shared "
            "MLflow registry, which is not the champion that this checkout replaces.\n"
            "If a teammate promoted it or rolled back to it: git pull, dvc pull, and promote "
            "again.\n"
            f"If another project also has a dataset '{dataset}', rename yours: "
            "classline add FILE --name NEW_NAME\n"
            f"To overwrite it with this checkout's champion: classline promote {ALIAS} --force"
        )


def compute_champion_key(directory: Path) -> str:
    return file_hash(directory / MANIFEST)[:KEY_LENGTH]


def build_champion_record(
    dataset: str, directory: Path | None, commit: str | None = None, replaces: str | None = None
) -> Record:
    """Return the record that makes the model in `directory` the champion, or removes the alias.

    Only `promote` passes `commit`. Without it the record leaves a shared registry alone, or a run
    on an old branch would change what is served.
    """
    key = compute_champion_key(directory) if directory else content_hash([ALIAS, dataset])
    return Record(
        stage=ALIAS,
        dataset=dataset,
        key=key[:KEY_LENGTH],
        outputs={},
        model=(layout.CHAMPIONS / dataset).as_posix() if directory else None,
        alias="everywhere" if commit else "locally",
        commit=commit,
        replaces=replaces,
    )


def move_alias(store: Store, record: Record, entry: Path) -> None:
    """Give the alias to the champion in the spool's `entry`, or remove it. This adds no run."""
    if record.alias == "locally" and is_registry_shared():
        return
    replaced = check_alias_is_replaceable(store, record)
    if record.model is None:
        if replaced:
            store.client.delete_registered_model_alias(record.dataset, ALIAS)
        return
    from classline.tracking.registration import register  # slow

    version = register(store, record.dataset, entry / record.model, entry / "classline")
    # The upload may have taken minutes, and MLflow has no compare-and-set.
    if find_champion_version(store, record.dataset) != replaced:
        check_alias_is_replaceable(store, record)
    store.client.set_registered_model_alias(record.dataset, ALIAS, version)


def check_alias_is_replaceable(store: Store, record: Record) -> str | None:
    """Return the number of the version that `record` displaces, if the alias exists.

    Raise `ChampionConflictError` if the registry is shared and that is another's champion.
    """
    version = find_champion_version(store, record.dataset)
    if version is None or not is_registry_shared():
        return version
    current_key = read_champion_key(store, store.client.get_model_version(record.dataset, version))
    if current_key in (record.key, record.replaces):
        return version
    # A record that 0.2.0 or 0.3.0 spooled has no commit.
    hashes = iterate_champion_hashes(record.dataset, record.commit or "HEAD")
    history = [record.replaces, *(sha256[:KEY_LENGTH] for sha256 in hashes)]
    all_versions = store.client.search_model_versions(f"name = '{record.dataset}'")
    registered_keys = {read_champion_key(store, registered) for registered in all_versions}
    if not is_superseded(current_key, history, registered_keys):
        raise ChampionConflictError(record.dataset, version)
    return version


def is_superseded(key: str, history: Sequence[str | None], registered_keys: set[str]) -> bool:
    """Return whether a checkout with this `history`, newest first, has replaced the champion `key`.

    It has if its later champions are reverts, or never reached the registry. One that reached it
    and lost the alias to `key` was rolled back there, and the checkout lacks that rollback.

    >>> is_superseded("b", ["a", "b", "a"], registered_keys={"a", "b"})
    True
    >>> is_superseded("a", ["b", "a"], registered_keys={"a"})
    True
    >>> is_superseded("a", ["b", "a"], registered_keys={"a", "b"})
    False
    """
    if key not in history:
        return False
    index = history.index(key)
    introduced_later = set(history[:index]) - set(history[index:])
    return registered_keys.isdisjoint(introduced_later)


def find_champion_version(store: Store, dataset: str) -> str | None:
    """Return the number of the version of `dataset` that has the alias."""
    for registered in store.client.search_registered_models(f"name = '{dataset}'"):
        if ALIAS in registered.aliases:
            return str(registered.aliases[ALIAS])
    return None


def read_champion_key(store: Store, version: "ModelVersion") -> str:
    """Return the key of a registered champion, or the source URI of any other `version`."""
    from mlflow.exceptions import MlflowException

    from classline.tracking.logged_model import MODEL_HASH  # slow

    source = str(version.source)
    if not source.startswith("models:/m-"):
        return source
    try:
        model = store.client.get_logged_model(source.removeprefix("models:/"))
        if MODEL_HASH in model.tags:
            return model.tags[MODEL_HASH][:KEY_LENGTH]
        # 0.2.0 logged each champion in a run with its key.
        tags = store.client.get_run(model.source_run_id).data.tags if model.source_run_id else {}
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return source
    return tags.get("key", source)
