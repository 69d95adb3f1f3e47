"""The examples in the library's docstrings give the results that they show."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROMPT = re.compile(r"^\s*>>> ", re.MULTILINE)


def modules_with_examples():
    names = []
    for file in sorted((ROOT / "classline").rglob("*.py")):
        if PROMPT.search(file.read_text(encoding="utf-8")):
            parts = file.relative_to(ROOT).with_suffix("").parts
            names.append(".".join(parts).removesuffix(".__init__"))
    return names


def test_the_library_has_examples():
    assert modules_with_examples()


@pytest.mark.parametrize("name", modules_with_examples())
def test_the_examples_of_a_module_give_what_they_show(name, tmp_path, monkeypatch):
    module = importlib.import_module(name)
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(module, verbose=False)
    assert results.attempted > 0
    assert results.failed == 0
