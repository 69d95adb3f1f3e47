"""A checkout moves the alias in a shared registry only if it replaces that registry's champion."""

import os
import shutil
from pathlib import Path

import pytest

from classline.cli import promote as promote_command
from classline.config.dataset_file import Champion
from classline.project.files import file_hash, read_json, write_json
from classline.tracking import registration
from classline.tracking.publish import spooled, try_to_publish
from classline.tracking.record import Record, spool
from classline.tracking.registry import (
    ChampionConflictError,
    build_champion_record,
    compute_champion_key,
    find_champion_version,
    is_superseded,
    read_champion_key,
)
from classline.tracking.store import Store, is_registry_shared
from classline.workspace import snapshots
from classline.workspace.dataset_files import write_champion
from classline.workspace.promotion import Promotion
from classline.workspace.system import remove_folder
from tests import samples
from tests.servers import free_port

CHAMPION = Path("champions/iris")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The directories of three models, named `a`, `b` and `c`."""
    root = tmp_path_factory.mktemp("models")
    for seed, name in enumerate("abc"):
        samples.saved("sgd", samples.customer_data(rows=60, seed=seed), root / name)
    return root


@pytest.fixture
def checkout(project, models, empty_store, tmp_path, monkeypatch, isolated_environment):
    """The current project, with a shared registry. It can promote `models` without training."""

    def install_champion(name, force):
        remove_folder(CHAMPION)
        shutil.copytree(models / name, CHAMPION)
        write_champion("iris", Champion(model="sgd", snapshot=snapshots.take(CHAMPION)))
        project.commit()
        return Promotion("sgd", "iris", CHAMPION, None)

    def finalize_without_upload(store, model_id, *_):
        store.client.finalize_logged_model(model_id, "READY")

    monkeypatch.setattr(promote_command, "trained_model", models.joinpath)
    monkeypatch.setattr(promote_command, "promote", install_champion)
    monkeypatch.setattr(registration, "upload_model", finalize_without_upload)
    monkeypatch.chdir(project.path)
    os.environ["DVC_SITE_CACHE_DIR"] = project.environment["DVC_SITE_CACHE_DIR"]
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{shutil.copy(empty_store, tmp_path)}"
    project.set({"dataset": "iris"})
    project.commit()
    return project


def promote(*names, force=False):
    for name in names:
        promote_command.run(name, force)


def promote_during_outage(*names):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        promote(*names)


def get_served_model(models):
    store = Store()
    if find_champion_version(store, "iris") is None:
        return None
    key = read_champion_key(store, store.client.get_model_version_by_alias("iris", "champion"))
    return {compute_champion_key(directory): directory.name for directory in models.iterdir()}[key]


@pytest.mark.parametrize(
    ("served", "history", "registered", "expected"),
    [
        pytest.param("x", "ba", "abx", False, id="another project or a newer clone"),
        pytest.param("c", "abcba", "abc", True, id="two reverts"),
        pytest.param("a", "baba", "ab", True, id="a reverted revert"),
        pytest.param("a", "cba", "a", True, id="promotions that the registry missed"),
        pytest.param("a", "cba", "ab", False, id="a rollback that the checkout lacks"),
    ],
)
def test_which_champions_a_history_supersedes(served, history, registered, expected):
    assert is_superseded(served, list(history), set(registered)) is expected


@pytest.mark.parametrize(
    ("variable", "uri", "expected"),
    [
        ("TRACKING", "", False),
        ("TRACKING", "sqlite:///stores/runs.db?timeout=9", False),
        ("TRACKING", "./runs", False),
        ("TRACKING", "sqlite:///../team.db", True),
        ("TRACKING", "../project 2/runs", True),
        ("TRACKING", "postgresql://127.0.0.1/mlflow", True),
        ("REGISTRY", "http://127.0.0.1:5000", True),
    ],
)
def test_a_registry_outside_the_project_is_shared(variable, uri, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "project"))
    monkeypatch.setenv(f"MLFLOW_{variable}_URI", uri)
    assert is_registry_shared() is expected


def test_a_stale_checkout_cannot_displace_a_newer_champion(checkout, models):
    promote("a", "b")
    for stale_commit in (checkout.git("rev-parse", "HEAD~"), checkout.git("rev-parse", "HEAD~2")):
        checkout.git("reset", "--hard", stale_commit)  # with champion `a`, then with none
        for name, force in (("c", True), ("champion", False)):
            with pytest.raises(ChampionConflictError, match="version 2"):
                promote(name, force=force)
        spool(build_champion_record("iris", None))  # as `track` does
        assert try_to_publish() is None
        assert get_served_model(models) == "b"

    promote("champion", force=True)
    assert get_served_model(models) is None


def test_a_revert_rolls_back_and_a_checkout_without_it_cannot_undo_that(checkout, models):
    promote("a", "b")
    first, second = checkout.git("rev-parse", "HEAD~", "HEAD").split()
    checkout.git("revert", "--no-edit", second)
    promote("champion")
    assert get_served_model(models) == "a"

    checkout.git("checkout", "--detach", second)
    for name in ("champion", "c"):
        with pytest.raises(ChampionConflictError, match="version 1"):
            promote(name)

    checkout.git("checkout", "main")
    checkout.git("revert", "--no-edit", first)
    promote("champion")
    assert get_served_model(models) is None


def test_spooled_promotions_apply_in_order_and_are_checked_then(checkout, models):
    promote("a")
    promote_during_outage("b", "a", "c")
    assert len(spooled()) == 3
    assert try_to_publish() is None
    assert get_served_model(models) == "c"

    checkout.git("reset", "--hard", "HEAD~3")
    promote_during_outage("b")
    assert "classline promote champion --force" in try_to_publish()
    assert (get_served_model(models), spooled()) == ("c", [])


def test_a_promotion_during_the_upload_is_not_displaced(checkout, monkeypatch, capsys):
    def register_and_lose_race(store, *arguments, register=registration.register):
        version = register(store, *arguments)
        other = store.client.create_model_version("iris", "s3://team/model")
        store.client.set_registered_model_alias("iris", "champion", other.version)
        return version

    monkeypatch.setattr(registration, "register", register_and_lose_race)
    promote("a")
    assert "was not changed" in capsys.readouterr().err
    assert find_champion_version(Store(), "iris") == "2"


def test_a_record_that_an_earlier_version_spooled_is_checked_against_head(checkout, models):
    promote("a")
    promote_during_outage("b")
    ((_, entry),) = spooled()
    content = read_json(entry / "record.json")
    del content["commit"], content["replaces"]
    write_json(entry / "record.json", content)
    assert try_to_publish() is None
    assert get_served_model(models) == "b"

    checkout.git("reset", "--hard", "HEAD~")
    spool(Record(stage="champion", dataset="iris", key="k", outputs={}, alias="everywhere"))
    assert "was not changed" in try_to_publish()


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["version_2", "version_3"])
def test_champions_that_earlier_versions_registered_are_identified(
    fixture, request, tmp_path, isolated_environment
):
    trained = request.getfixturevalue(fixture) / "trained"
    shutil.copy(trained / "mlflow.db", tmp_path)
    os.environ["DVC_ROOT"] = str(tmp_path)
    store = Store()
    key = read_champion_key(store, store.client.get_model_version_by_alias("shop", "champion"))
    assert key == file_hash(trained / "champions/shop/model.json")[:32]


def test_promote_stops_before_it_changes_a_project_with_the_same_dataset_name(
    quick, empty_store, tmp_path
):
    quick.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{shutil.copy(empty_store, tmp_path)}"
    client = quick.mlflow
    client.create_registered_model("iris")
    client.create_model_version("iris", "s3://team/model")
    client.set_registered_model_alias("iris", "champion", "1")

    assert "--name" in quick.classline("promote", "--force", status=2).stderr
    assert quick.git("status", "--short") == ""
    assert not (quick / CHAMPION).exists()
    assert len(client.search_model_versions("name = 'iris'")) == 1
