import re

from ruamel.yaml import YAML

from classline.config.columns import Column
from classline.config.dataset_file import DatasetFile
from classline.config.source import Reading, Source
from tests.project import ROOT

PAGE = (ROOT / "docs/dataset-file.md").read_text("utf-8")


def test_the_page_lists_every_key_and_no_other():
    sections = PAGE.split("\n## ")[1:]
    for section, record in zip(sections, (DatasetFile, Source, Reading, Column), strict=True):
        first_cells = " ".join(re.findall(r"(?m)^\| (`[^|]*)", section))
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(record.model_fields)


def test_its_example_is_valid():
    example = YAML(typ="base").load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    assert DatasetFile(**example).source.id_column == "biopsy_id"
