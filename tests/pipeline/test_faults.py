"""Nothing is lost, and the next run reaches the bytes of an undisturbed one."""

import hashlib
import os
import resource
import shutil
import signal
import sys
import threading

import psutil
import pytest

from tests.project import Project, stages_run, wait_for
from tests.samples import digits, idx_bytes
from tests.servers import answers, file_server, free_port, proxy


def statuses(project):
    return {run.info.status for run in project.runs()}


def interrupt(process, how):
    """Ctrl-C reaches the terminal's processes. The kill takes all, as a power cut would."""
    others = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, how)
    for other in others if how == signal.SIGKILL else []:
        if other.is_running():
            other.kill()
    process.wait(60)
    assert "Traceback" not in process.log.read_text()


def wait_for_new_run(project, stage, earlier):
    wait_for(lambda: {run.info.run_id for run in project.runs(stage) if run.data.metrics} - earlier)


def assert_recovers(project):
    project.dvc("repro")
    assert project.git("status", "--short") == ""
    assert statuses(project) == {"FINISHED"}


def test_interrupted_downloads_leave_no_partial_file(project):
    images, labels = digits()
    contents = {"images.gz": idx_bytes(images[..., 0]), "labels.gz": idx_bytes(labels)}
    started, over = threading.Event(), threading.Event()

    def stall(request):
        request.send(contents["images.gz"][:5000], len(contents["images.gz"]))
        started.set()
        over.wait(120)

    files = {"/images.gz": stall, "/labels.gz": contents["labels.gz"]}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    with file_server(files) as (url, _):
        source = {"format": "idx", "train": list(contents), "urls": [f"{url}/"], "sha256": hashes}
        (project / "datasets/far.yaml").write_text(str({"version": 1, "source": source}))
        project.set({"dataset": "far"})
        for how in (signal.SIGINT, signal.SIGKILL):
            started.clear()
            with project.start("dvc", "repro", "download") as process:
                assert started.wait(120)
                interrupt(process, how)
        over.set()
        files["/images.gz"] = contents["images.gz"]
        project.dvc("repro", "download")
    cache = project.path.parent / "downloads/far"
    assert {path.name: path.read_bytes() for path in cache.iterdir()} == contents


def test_interrupted_training_shows_live_curves_and_leaves_no_running_run(quick):
    quick.set({"models": ["mlp"], "epochs": 100_000})
    for how in (signal.SIGINT, signal.SIGKILL):
        earlier = {run.info.run_id for run in quick.runs()}
        with quick.start("dvc", "repro") as process:
            wait_for_new_run(quick, "train@mlp", earlier)
            interrupt(process, how)
        assert not (quick / "models/mlp").exists()
        if how == signal.SIGINT:
            wait_for(lambda: statuses(quick) == {"FINISHED"})
    assert "RUNNING" in statuses(quick)
    quick.git("checkout", ".")
    assert_recovers(quick)


def test_interrupted_publishing_is_finished_by_the_next_run(quick):
    expected = sorted(run.data.tags["stage"] for run in quick.runs())
    for how in (signal.SIGINT, signal.SIGKILL):
        for run in quick.runs():
            quick.mlflow.delete_run(run.info.run_id)
        with quick.start("dvc", "repro", "-sf", "track") as process:
            wait_for_new_run(quick, "train@sgd", set())
            interrupt(process, how)
        assert_recovers(quick)
        assert sorted(run.data.tags["stage"] for run in quick.runs()) == expected
        (training,) = quick.runs("train@sgd")
        (model,) = training.outputs.model_outputs
        assert quick.mlflow.get_logged_model(model.model_id).status == "READY"


def test_an_interrupt_in_the_middle_of_a_query_stops_the_publishing(quick):
    script = """
import inspect
from sqlalchemy import Engine, event
from stages.track import main

@event.listens_for(Engine, "after_cursor_execute")
def interrupt(connection, cursor, statement, *_):
    is_uploading = any(frame.function == "_upload" for frame in inspect.stack(0))
    if is_uploading and statement.startswith("SELECT logged_models"):
        raise KeyboardInterrupt

main()
"""
    (training,) = quick.runs("train@sgd")
    quick.mlflow.delete_run(training.info.run_id)
    assert quick.run(sys.executable, "-c", script, status=130).stderr == "Interrupted.\n"


def test_an_interrupt_that_arrives_in_a_finaliser_still_stops_the_program(project):
    script = """
import signal, time, weakref
from classline.project.errors import exit_on_user_error

with exit_on_user_error():
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    for _ in range(3000):
        time.sleep(0.01)
"""
    assert project.run(sys.executable, "-c", script, status=130).stderr == "Interrupted.\n"


def test_a_full_disk_and_a_corrupt_model(quick):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    shutil.rmtree(quick / "models/sgd")
    done = quick.run("python", "-B", "-m", "stages.train", "sgd", preexec_fn=fill_disk, status=1)
    assert "The disk is full" in done.stderr
    assert_recovers(quick)

    model = min(quick.path.glob("models/sgd/*/estimator.skops"))
    whole = model.read_bytes()
    model.write_bytes(whole[:100])
    (quick.path.parent / "one.csv").write_text(
        "sepal_length,sepal_width,petal_length,petal_width\n5,3,1,0\n"
    )
    assert "`dvc repro` trains it" in quick.classline("predict", "../one.csv", status=2).stderr
    done = quick.classline("predict", "../one.csv", "--model", "models/sgd", status=2)
    assert "is missing or damaged" in done.stderr
    assert_recovers(quick)
    assert model.read_bytes() == whole


def test_divergence_stops_the_run_and_writes_no_metrics(quick):
    plain = {"mlp.optimizer": "sgd", "mlp.learning_rate": 1e30, "mlp.batch_norm": False}
    quick.set({"models": ["mlp"]} | plain)
    assert "Lower mlp.learning_rate" in quick.dvc("repro", status="failure").stderr
    assert quick.git("status", "--short", "reports") == ""
    assert "stale" in quick.classline("compare", "HEAD", status=2).stderr


def test_an_outage_fails_nothing_and_the_history_is_filled_in_later(quick):
    quick.environment["MLFLOW_TRACKING_URI"] = f"http://me:hunter2@127.0.0.1:{free_port()}"
    overrides = "-S", "models=[mlp]", "-S", "epochs=3", "-S", "evaluate.cv_folds=0", "-S", "seed=1"
    done = quick.dvc("exp", "run", "--temp", "--name", "offline", *overrides)
    assert "dvc repro -sf track" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert "offline" in quick.dvc("exp", "list").stdout

    del quick.environment["MLFLOW_TRACKING_URI"]
    quick.dvc("repro", "-sf", "track")
    (training,) = quick.runs("train@mlp")
    assert len(quick.mlflow.get_metric_history(training.info.run_id, "loss")) == 3
    assert training.data.params["seed"] == "1"
    assert training.outputs.model_outputs
    assert quick.runs("pipeline")[0].info.run_name == "offline"


def test_what_a_server_refuses_holds_up_nothing_else_and_adds_no_runs(quick, tmp_path):
    def refusal(path, body):
        if limited and b'"format"' in body and "log-batch" in path:
            return 400  # the parameters of download
        return 413 if limited and path.endswith(".skops") else None

    def state():
        client = quick.mlflow
        experiment = [client.get_experiment_by_name("iris").experiment_id]
        runs = client.search_runs(experiment, run_view_type=3)  # deleted ones too
        return {run.data.tags["stage"]: run for run in runs}, len(runs), experiment

    count, limited, port = len(quick.runs()), True, free_port()
    (server := Project(tmp_path / "server")).path.mkdir()
    server.environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    address = f"http://127.0.0.1:{port}"
    with (
        server.start("mlflow", "server", "--port", port, "--workers", 1),
        proxy(address, refusal) as quick.environment["MLFLOW_TRACKING_URI"],
    ):
        wait_for(lambda: answers(address))
        for _ in range(2):
            warnings = quick.run("python", "-m", "stages.track").stderr
            assert "all of train@sgd (HTTPError: 413" in warnings
            assert "all of download" in warnings
            runs, total, experiment = state()
            assert total == count
            assert "files_missing" in runs["train@sgd"].data.tags
            assert runs["train@sgd"].data.metrics
            assert quick.mlflow.list_artifacts(runs["pipeline"].info.run_id)
            assert len(list(quick.path.glob(".classline/spool/*"))) == 1

        limited = False
        assert quick.run("python", "-m", "stages.track").stderr == ""
        runs, total, experiment = state()
        assert (total, statuses(quick)) == (count, {"FINISHED"})
        assert "files_missing" not in runs["train@sgd"].data.tags
        (model,) = quick.mlflow.search_logged_models(experiment)
        assert model.status == "READY"


@pytest.mark.parametrize("loss", ["store", "experiment", "address"])
def test_the_current_result_returns_after_the_tracker_loses_it(quick, loss):
    count = len(runs := quick.runs())
    if loss == "store":
        quick = quick.copy(quick.path.with_name("unopened"))
        (quick / "mlflow.db").unlink()
        shutil.rmtree(quick / "mlartifacts")
    elif loss == "experiment":
        quick.mlflow.delete_experiment(runs[0].info.experiment_id)
    else:
        quick.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{quick.path.parent / 'other.db'}"
    assert stages_run(quick.dvc("repro", "-sf", "track")) == {"track"}
    assert len(quick.runs()) == count
    assert {run.info.run_id for run in quick.runs()}.isdisjoint(run.info.run_id for run in runs)


def test_a_moved_project_finds_its_artifacts(quick, tmp_path):
    quick.dvc("repro", "-sf", "track")
    (pipeline,), (training,) = quick.runs("pipeline"), quick.runs("train@sgd")
    model = quick.mlflow.get_logged_model(training.outputs.model_outputs[0].model_id)
    for location in (pipeline.info.artifact_uri, model.artifact_location):
        assert location.startswith(quick.path.as_uri())
    assert quick.mlflow.download_artifacts(pipeline.info.run_id, "summary.md", tmp_path)
