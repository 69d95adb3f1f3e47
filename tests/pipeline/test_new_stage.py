"""Adding a stage takes a file in stages/ and an entry in dvc.yaml, and nothing else."""

import pytest
from ruamel.yaml import YAML

from classline.project.files import write_text
from classline.workspace.code import code_files
from classline.workspace.lock_file import stale_causes
from classline.workspace.stages import list_stages
from tests.project import stages_run

COUNT = """
from classline.dataset.info import read_info
from classline.dataset.storage import read_index
from classline.tracking.record import log_stage
from classline.workspace import layout

log_stage("count", read_info(layout.RAW).name, metrics={"rows": len(read_index(layout.RAW))})
"""
NEW_STAGES = {
    "count": {
        "cmd": "python -m stages.count",
        "deps": ["data/code/count.json", "data/raw"],
        "outs": ["data/records/count.json"],
    },
    "greet": {"cmd": "echo hello > greeting.txt", "outs": [{"greeting.txt": {"cache": False}}]},
}


def test_a_new_stage_reruns_on_its_code_and_is_published(quick):
    (quick / "stages/count.py").write_text(COUNT)
    (quick / "stages/unfinished.py").write_text("def")
    quick.dvc("repro", "configure")  # so that listing the stage is all that changes next
    yaml = YAML()
    pipeline = yaml.load(quick / "dvc.yaml")
    pipeline["stages"].update(NEW_STAGES)
    yaml.dump(pipeline, quick / "dvc.yaml")

    assert stages_run(quick.dvc("repro")) == {"count", "greet", "track"}
    (run,) = quick.runs("count")
    assert run.data.metrics == {"rows": 150}
    assert run.info.run_id in [result.data.tags.get("run.count") for result in quick.runs()]
    assert stale_causes(quick.path) == []

    quick.edit("stages/count.py")
    assert stale_causes(quick.path) == ["the code of count has changed"]
    assert stages_run(quick.dvc("repro", "count")) == {"configure", "count"}


@pytest.mark.parametrize(
    ("definition", "names"),
    [
        ("{cmd: [make, make test]}", ["mine"]),
        ("{foreach: '${models}', do: {cmd: make}}", ["mine@sgd", "mine@mlp"]),
        ("{foreach: [a, 2], do: {cmd: make}}", ["mine@a", "mine@2"]),
        ("{foreach: '${sizes}', do: {cmd: make}}", []),
        ("{matrix: {size: [1, 2]}, cmd: make}", []),
    ],
)
def test_a_stage_needs_neither_code_hashes_nor_a_record(tmp_path, definition, names):
    write_text(tmp_path / "dvc.yaml", f"stages:\n  mine: {definition}\n")
    stages = list_stages(tmp_path, ["sgd", "mlp"])
    assert [stage.name for stage in stages] == names
    assert not any(stage.logs_record for stage in stages)
    assert code_files(tmp_path, ["sgd", "mlp"]) == {}
