import sys

import classline.models
from classline.models import catalogue
from tests.project import ROOT, Project

MODEL = """
from classline.models.interface import ModelSettings
class Settings(ModelSettings):
    neighbours: int = 15
"""
LIST_HEAVY_IMPORTS = """
import sys
from classline.models.catalogue import settings_classes
settings_classes()
print(*{"keras", "tensorflow", "sklearn", "skops", "onnx", "onnxruntime"} & set(sys.modules))
"""


def test_a_new_file_is_a_model_only_if_it_defines_settings(tmp_path, monkeypatch):
    (tmp_path / "nearest.py").write_text(MODEL)
    (tmp_path / "borrowing.py").write_text("from classline.models.sgd import Settings")
    (tmp_path / "distances.py").write_text("")
    (tmp_path / "._nearest.py").write_bytes(b"\0\5\26\7")  # as macOS leaves on other disks
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    monkeypatch.setattr(classline.models, "__path__", [*classline.models.__path__, str(tmp_path)])
    classes = catalogue.settings_classes()
    assert list(classes) == ["nearest"]
    assert classes["nearest"]().neighbours == 15


def test_finding_the_models_imports_no_heavy_library(tmp_path):
    result = Project(tmp_path).run(sys.executable, "-c", LIST_HEAVY_IMPORTS, cwd=ROOT)
    assert result.stdout.split() == []
