"""Two clones that share an S3 remote and an MLflow server on PostgreSQL, all on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.project import Project, stages_run, wait_for
from tests.samples import customers
from tests.servers import answers, free_port

PASSWORD, TOKEN, S3_SECRET = "url-hunter2", "token-hunter2", "s3-hunter2"


@contextmanager
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs, port = Path(found).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=mlflow", "--no-sync")
        run("pg_ctl", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "-l", "log", "start")
        try:
            yield f"postgresql://mlflow@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def team(tmp_path_factory):
    first = Project.create(tmp_path_factory.mktemp("team") / "first")
    servers = Project(tmp_path_factory.mktemp("servers"))
    servers.environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # a dozen idle processes
    s3_port, port = free_port(), free_port()
    s3 = f"http://127.0.0.1:{s3_port}"
    first.environment |= {
        "MLFLOW_TRACKING_URI": f"http://me:{PASSWORD}@127.0.0.1:{port}",
        "MLFLOW_TRACKING_TOKEN": TOKEN,
        "AWS_ACCESS_KEY_ID": "me",
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with postgres() as database, servers.start("moto_server", "-H", "127.0.0.1", "-p", s3_port):

        @contextmanager
        def mlflow_server():
            command = "mlflow", "server", "--backend-store-uri", database, "--port", port
            with servers.start(*command, "--workers", 1) as process:
                wait_for(lambda: answers(f"http://127.0.0.1:{port}/health"))
                yield process

        wait_for(lambda: answers(s3))
        requests.put(f"{s3}/shared", timeout=10).raise_for_status()
        first.dvc("remote", "add", "--default", "team", "s3://shared/cache")
        first.dvc("remote", "modify", "team", "endpointurl", s3)
        customers().to_csv(first / "../shop.csv", index=False)
        first.classline("add", "../shop.csv")
        first.set({"models": ["sgd"]})
        yield first, mlflow_server, servers


def test_a_second_clone_pulls_retrains_nothing_and_adds_no_runs(team):
    first, mlflow_server, servers = team
    with mlflow_server():
        logs = [first.dvc("repro"), first.dvc("push")]
        assert "open http://127.0.0.1:" in logs[0].stdout
        first.commit()
        runs = first.runs()
        assert len(runs) == len({*stages_run(logs[0]), "pipeline"} - {"champion", "track"})

        first.git("clone", "--quiet", ".", "../second")
        second = Project(first.path.with_name("second"))
        second.environment = first.environment
        logs += [second.dvc("pull"), second.dvc("repro")]
        assert stages_run(logs[-1]) == {"track"}
        assert second.git("status", "--short") == ""
        assert {run.info.run_id for run in second.runs()} == {run.info.run_id for run in runs}
    assert len({clone.classline("predict", "../shop.csv").stdout for clone in (first, second)}) == 1

    files = [*first.path.glob("reports/**/*"), first / "dvc.lock", *servers.path.rglob("*")]
    texts = [path.read_bytes().decode(errors="replace") for path in files if path.is_file()]
    texts += [done.stdout + done.stderr for done in logs] + [str(run.data) for run in runs]
    assert not any("hunter2" in text for text in texts)
    (page,) = servers.path.rglob("index.html")
    assert page.read_bytes() == (first / "reports/without_rows.html").read_bytes()


def test_training_outlives_a_server_that_dies_and_the_history_is_filled_in(team):
    first, mlflow_server, _ = team
    first.set({"models": ["mlp"], "epochs": 300, "evaluate.cv_folds": 0})
    with mlflow_server() as server, first.start("dvc", "repro") as run:
        wait_for(lambda: [live for live in first.runs("train@mlp") if live.data.metrics])
        os.killpg(server.pid, signal.SIGKILL)
        assert run.wait(300) == 0
    assert "dvc repro -sf track" in run.log.read_text()
    assert "hunter2" not in run.log.read_text()

    with mlflow_server():
        assert first.runs("train@mlp")[0].info.status == "RUNNING"
        first.dvc("repro", "-sf", "track")
        (training,) = first.runs("train@mlp")
        assert training.info.status == "FINISHED"
        assert len(first.mlflow.get_metric_history(training.info.run_id, "val_loss")) == 300


def test_with_a_bare_database_the_files_of_a_temporary_experiment_stay_in_the_project(quick):
    shutil.rmtree(quick / "mlartifacts")
    with postgres() as quick.environment["MLFLOW_TRACKING_URI"]:
        quick.dvc("exp", "run", "--temp")
        (pipeline,) = quick.runs("pipeline")
    assert pipeline.info.artifact_uri.startswith((quick / "mlartifacts").as_uri())
    (page,) = quick.path.glob("mlartifacts/**/index.html")
    assert page.read_bytes() == (quick / "reports/index.html").read_bytes()
    assert not (quick / "mlruns").exists()
