import subprocess
import sys

import pytest

from tests.project import ROOT


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (
            "stages.train, stages.evaluate, stages.features, stages.champion, stages.final",
            {"pandas"},
        ),
        ("stages.configure; stages.configure.project_settings()", {"pandas"}),
        ("stages.report", {"matplotlib", "sklearn"}),
        ("stages.evaluate, classline.cli.predict, classline.reading.images", {"scipy"}),
    ],
)
def test_slow_libraries_are_not_imported_before_they_are_needed(modules, unwanted):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert not unwanted & set(loaded.split())
