import os
import re
import shlex
import shutil
import signal
import sys

import psutil
import pytest

from classline.config.assessment import TrainSettings
from classline.search.proposals import Proposer
from classline.search.trials import Journal, Problem, Trial
from tests.project import ROOT, Project, wait_for
from tests.servers import free_port

pytestmark = pytest.mark.xdist_group("one Ray cluster at a time")

CRASH = """
def fit(settings, lesson, fit=fit):
    assert settings.eta0 != 1e38, "an unlucky trial"
    return fit(settings, lesson)
"""


def trials(text):
    return [int(number) for number in re.findall(r"^Trial (\d+)/", text, re.MULTILINE)]


def search_space(project, text):
    with (project / "datasets/iris.yaml").open("a") as file:
        file.write(f"search: {text}\n")


def test_an_interrupted_search_resumes_and_its_best_line_reproduces_its_score(quick):
    search_space(quick, "{sgd: {alpha: {low: 1e-60, high: 1e-50, log: true}, eta0: [0.3, 1e38]}}")
    with (quick / "classline/models/sgd.py").open("a") as file:
        file.write(CRASH)
    quick.set({"sgd.alpha": 100})
    with quick.start("classline", "tune", "sgd", "--trials", 500) as process:
        wait_for(lambda: len(trials(process.log.read_text())) >= 5 or process.poll() is not None)
        family = psutil.Process(process.pid).children(recursive=True)
        # Ray's API server would call out.
        assert not any("dashboard.py" in " ".join(child.cmdline()) for child in family)
        (head,) = (child for child in family if child.name() == "gcs_server")
        addresses = {link.laddr.ip.removeprefix("::ffff:") for link in head.net_connections()}
        assert addresses == {"127.0.0.1"}
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    count = len(list(quick.path.glob(".classline/searches/*/0*.json"))) - 1

    done = quick.classline("tune", "sgd", "--trials", count + 6, "--apply")
    assert trials(done.stdout) == list(range(count + 1, count + 7))
    assert done.stderr == ""
    assert "The gain holds on fresh folds" in done.stdout
    assert "failed. AssertionError: an unlucky trial" in process.log.read_text() + done.stdout
    (parent,), children = quick.runs("tune@sgd"), quick.runs("trial")
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * (
        count + 7
    )
    assert {run.data.params["outcome"] for run in children} == {"finished", "failed"}
    assert "alpha: 100" not in (quick / "params.yaml").read_text()

    quick.git("checkout", "params.yaml")
    quick.run(*shlex.split(re.search("^dvc exp run .*", done.stdout, re.MULTILINE)[0]))
    best = min(run.data.metrics.get("log_loss", 99) for run in children)
    assert quick.json("reports/metrics.json")["sgd"]["cv"]["log_loss"] == round(best, 4)


def test_a_cluster_search_keeps_the_architecture_and_survives_a_lost_worker(quick, tmp_path):
    search_space(quick, "{mlp: {learning_rate: [0.003, 0.01], units: [[16], [32]]}}")
    quick.set({"models": ["mlp"], "evaluate.cv_folds": 0, "split.validation": 0.3})
    quick.set({"mlp.learning_rate": 1e-6, "epochs": 60})
    nodes = Project(tmp_path / "nodes")
    nodes.path.mkdir()
    with nodes.start(sys.executable, ROOT / "tests/integration/ray_cluster.py") as cluster:
        address = wait_for(lambda: re.search(r"(?m)^address (\S+)", cluster.log.read_text()))[1]
        quick.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        done = quick.classline("tune", "mlp", "--cores", 2, "--address", address, status=2)
        assert "--cores is 2, and the largest node offers 1" in done.stderr
        with quick.start(
            "classline", "tune", "mlp", "--trials", 10, "--address", address
        ) as process:
            wait_for(
                lambda: len(trials(process.log.read_text())) >= 3 or process.poll() is not None
            )
            workers = [
                p
                for p in psutil.Process(cluster.pid).children(recursive=True)
                if "py_modules_files" in p.environ().get("PYTHONPATH", "")
            ]
            assert len(workers) >= 2, process.log.read_text()
            cluster.send_signal(signal.SIGUSR1)
            assert process.wait(300) == 0, process.log.read_text()
        assert sum(p.name() == "raylet" for p in psutil.Process(cluster.pid).children()) == 1
        cluster.terminate()
        cluster.wait(60)
    output = process.log.read_text()
    assert trials(output) == list(range(1, 11))
    assert "-S mlp.architecture=tabm" in output
    assert ": failed." not in output


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")
def test_under_uv_run_the_project_is_not_uploaded(project):
    script = (
        "from classline.parallel.cluster import start_here; start_here(); "
        "import ray; print(*ray.get_runtime_context().runtime_env)"
    )
    (project / "show_runtime_env.py").write_text(script)
    command = "uv", "run", "--offline", "--no-project", "--python", sys.executable
    fields = project.run(*command, "show_runtime_env.py").stdout.split()
    assert "py_modules" in fields
    assert "working_dir" not in fields


def test_proposals_start_from_the_current_settings_and_repeat_no_point(tmp_path):
    space = {"a": [1, 2, 3], "b": [1, 2, 3]}
    journal = Journal(tmp_path)
    journal.add(Trial(point={}, outcome="finished", score=0.1, settings={"a": 1, "b": 1}))
    proposer = Proposer(Problem("any", None, space, TrainSettings(), None, "log_loss"), journal)
    points = []
    for _ in range(8):
        point = proposer.propose()
        proposer.learn(Trial(point=point, outcome="finished", score=int(point["a"])))
        points.append(point["a"] + point["b"])
    assert sorted(points) == ["12", "13", "21", "22", "23", "31", "32", "33"]


def test_a_dead_address_and_a_bad_space_are_named(quick):
    done = quick.classline("tune", "sgd", "--address", f"127.0.0.1:{free_port()}", status=2)
    assert "Could not join the Ray cluster" in done.stderr
    search_space(quick, "{sgd: {alpah: [1]}}")
    assert "did you mean 'alpha'" in quick.classline("tune", "sgd", status=2).stderr
