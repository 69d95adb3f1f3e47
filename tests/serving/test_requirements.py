"""An export claims only the Python versions on which its pins install."""

import sys
from types import SimpleNamespace

import pytest

from classline.models.saved import requirements
from classline.project.files import write_text


@pytest.mark.parametrize(
    ("specifiers", "expected"),
    [([">=3.9", ""], "3.11"), ([">=3.9", ">=3.12"], "3.12"), ([">=3.13,<4", ">=3.12"], "3.13")],
)
def test_the_minimum_python_suits_every_pin(tmp_path, monkeypatch, specifiers, expected):
    for index, specifier in enumerate(specifiers):
        header = f"Requires-Python: {specifier}\n" if specifier else ""
        content = f"Name: sample{index}\nVersion: 1\n{header}"
        write_text(tmp_path / f"sample{index}-1.dist-info/METADATA", content)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    python_3_13 = SimpleNamespace(version_info=SimpleNamespace(minor=13))
    monkeypatch.setattr(requirements, "sys", python_3_13)
    assert requirements.find_min_python(["sample0==1", "sample1==1"]) == expected
