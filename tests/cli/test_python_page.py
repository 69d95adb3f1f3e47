"""The examples of docs/python.md run, and print what the page shows."""

import doctest
import re

import pytest

from tests.project import ROOT

PAGE = (ROOT / "docs/python.md").read_text()
DECIMAL = re.compile(r"\d+\.\d+")


class RoundingAllowed(doctest.OutputChecker):
    """Another processor trains slightly different weights."""

    def check_output(self, want, got, optionflags):
        shown, printed = ([float(n) for n in DECIMAL.findall(text)] for text in (want, got))
        same_words = DECIMAL.sub("#", want).split() == DECIMAL.sub("#", got).split()
        return same_words and printed == pytest.approx(shown, abs=0.02)


def run_examples(heading):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    examples = "".join(re.findall(r"```pycon\n(.*?)```", section, re.S))
    test = doctest.DocTestParser().get_doctest(examples, {}, heading, "docs/python.md", 0)
    results = doctest.DocTestRunner(RoundingAllowed(), verbose=False).run(test)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("heading", ["A table", "In other tools"])
def test_the_examples_on_iris(heading, quick, monkeypatch):
    monkeypatch.chdir(quick.path)
    run_examples(heading)


def test_the_examples_for_images(quick, monkeypatch):
    quick.dvc("exp", "run", "-S", "dataset=digits")
    monkeypatch.chdir(quick.path)
    run_examples("Images")
