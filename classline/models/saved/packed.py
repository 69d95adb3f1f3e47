"""A predictor as its saved files, for the way back from a worker.

A predictor that has been pickled would not save the same bytes.
"""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from classline.dataset.schema import Array
from classline.features.interface import Matrix
from classline.models.interface import Predictor, model_file


@dataclass(frozen=True)
class PackedPredictor:
    model: str
    # By their paths in the member's folder.
    files: dict[str, bytes]

    @classmethod
    def of(cls, model: str, predictor: Predictor) -> Self:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            predictor.save(folder)
            paths = [path for path in folder.rglob("*") if path.is_file()]
            return cls(model, {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths})

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def logits(self, inputs: Matrix) -> Array:
        return self._opened.logits(inputs)

    @cached_property
    def _opened(self) -> Predictor:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder))
            return model_file(self.model).load(Path(folder))
