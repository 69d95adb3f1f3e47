"""Each comment in params.yaml ends with the setting's default in brackets, and the code agrees."""

import re

import pytest
from ruamel.yaml import YAML

from classline.config.resolve import Params, flatten
from classline.models import cnn, random_forest
from classline.models.catalogue import settings_classes
from tests.project import ROOT

TEXT = (ROOT / "params.yaml").read_text("utf-8")
LINE = re.compile(r"(?P<indent> *)(?P<key>\w+):(?P<rest>.*)")
LAST_BRACKETS = re.compile(r"#.*\[([^][]*)\]$")
# These have their values written out, so their comments name no default.
WRITTEN_OUT = {"dataset", "models"}
WORDS_FOR_NO_VALUE = {
    "none",
    "all",
    "no limit",
    "never",
    "the rarer of two; else every class",
    "the one that serves `metric`",
}


def defaults_in_code():
    sections = {}
    for name, settings in settings_classes().items():
        sections[name] = settings().model_dump(exclude={"backend"})  # set at the top level
    return flatten(Params().model_dump() | sections)


def defaults_in_comments():
    brackets = {}
    section = ""
    for line in filter(None, map(LINE.fullmatch, TEXT.splitlines())):
        if not line["indent"]:
            section = line["key"]
        name = f"{section}.{line['key']}" if line["indent"] else section
        match = LAST_BRACKETS.search(line["rest"])
        if match:
            brackets[name] = match[1]
    return brackets


IN_CODE = defaults_in_code()
IN_COMMENTS = defaults_in_comments()


def test_every_setting_is_listed_with_a_default():
    assert set(IN_COMMENTS) == set(IN_CODE) - WRITTEN_OUT


@pytest.mark.parametrize("name", IN_COMMENTS)
def test_the_default_in_brackets_is_the_codes(name):
    words = IN_COMMENTS[name]
    default = IN_CODE[name]
    if words.startswith("auto: "):
        assert default == "auto"
    elif words == "the top-level epochs":
        assert default == IN_CODE["epochs"]
    elif default is None:
        assert words in WORDS_FOR_NO_VALUE
    else:
        assert YAML(typ="safe").load(words) == default


def test_the_numbers_that_auto_stands_for_are_the_codes():
    trees = f"auto: {random_forest.TREES}, or {random_forest.TREES_IN_A_FOLD} in each fold"
    assert IN_COMMENTS["random_forest.n_estimators"] == trees
    assert IN_COMMENTS["cnn.skip_easy_rows"] == f"auto: from {cnn.ROWS_TO_SKIP_FROM:,} rows"
