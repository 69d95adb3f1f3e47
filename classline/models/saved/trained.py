"""A trained model: members plus a decision, and its folder."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from classline.dataset.frozen_features import BackboneSetup, EncoderSetup, embedded_columns
from classline.dataset.schema import Array, InputSchema
from classline.features.choice import load_features
from classline.features.interface import Features
from classline.features.shared_table import SharedTable
from classline.features.tables import TableFeatures
from classline.models.interface import Predictor, model_file
from classline.models.saved.decision import Decision, averaged, evidence, softmax
from classline.models.saved.names import BACKBONE, CENTRES, ENCODER, MANIFEST, SHIFTS
from classline.monitoring.centres import Centres, distances
from classline.project.errors import UserError
from classline.project.files import file_hash, write_json
from classline.project.frozen import Frozen


class SingleModel(Frozen):
    """One kind of model, whose members are averaged. An ensemble weighs several of these."""

    model: Annotated[str, Field(pattern=r"^\w+$")]
    # The module in classline.models whose `load` opens a member.
    loader: Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")]
    members: int
    weight: float = 1.0
    temperature: float = 1.0

    @property
    def folders(self) -> list[str]:
        return [f"{self.model}-{number}" for number in range(1, self.members + 1)]


class Manifest(Frozen):
    version: Literal[2, 3, 4] = 4
    model: str
    dataset: str
    classes: list[str]
    input_schema: InputSchema
    backbone: BackboneSetup | None = None
    encoder: EncoderSetup | None = None
    # The single model, or those that an ensemble lets vote.
    votes: list[SingleModel] = []
    decision: Decision = Decision()
    # Whether it has learned from the test rows too, after an earlier fit was scored on them.
    is_final: bool = False
    requirements: list[str] = []
    # The stored values of each categorical column. The empty string is the missing value.
    categories: dict[str, list[str]] = {}
    # The columns with training categories that `categories` omits. See dataset/privacy.py.
    pooled_columns: list[str] = []
    # Identifies the file of training row hashes, which is stored outside the model's directory.
    row_hashes_sha256: str | None = None
    sha256: dict[str, str] = {}

    @property
    def embedded_columns(self) -> list[str]:
        return embedded_columns(self.input_schema, self.backbone, self.encoder)

    @property
    def frozen_files(self) -> list[str]:
        setups = {BACKBONE: self.backbone, ENCODER: self.encoder}
        return [name for name, setup in setups.items() if setup]

    def write(self, folder: Path) -> None:
        """Must come last, since it adds the hashes of the files that are there."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        hashes = {path.relative_to(folder).as_posix(): file_hash(path) for path in files}
        write_json(folder / MANIFEST, self.model_copy(update={"sha256": hashes}))


@dataclass(frozen=True)
class Member:
    """One fit, with the features that were fitted on the same rows."""

    features: Features
    predictor: Predictor
    # Added to the logits, if the fit saw the classes in other shares than the data has.
    shifts: Array | None = None

    @classmethod
    def load(cls, folder: Path, schema: InputSchema, load: Callable[[Path], Predictor]) -> Self:
        shifts = np.load(folder / SHIFTS) if (folder / SHIFTS).exists() else None
        return cls(load_features(folder, schema), load(folder), shifts)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.features.save(folder)
        self.predictor.save(folder)
        if self.shifts is not None:
            np.save(folder / SHIFTS, self.shifts)

    def logits(self, inputs: pd.DataFrame) -> Array:
        return self.shared_logits(SharedTable(inputs))

    def shared_logits(self, shared: SharedTable) -> Array:
        """Returns the logits for a table that other members answer too."""
        if isinstance(self.features, TableFeatures):
            inputs = self.features.transform_shared(shared)
        else:
            inputs = self.features.transform(shared.table)
        logits = self.predictor.logits(inputs)
        return logits if self.shifts is None else logits + self.shifts


@dataclass(frozen=True)
class TrainedModel:
    """It takes inputs as a dataset stores them. `Classifier` makes those from raw ones."""

    manifest: Manifest
    # For each of the manifest's single models.
    members: list[list[Member]]
    # Only a model that marks its sure answers has them.
    centres: Centres | None = None

    def logits(self, inputs: pd.DataFrame) -> Array:
        shared = SharedTable(inputs)
        by_model = [self._average(members, shared) for members in self.members]
        if self.manifest.votes[0].model == self.manifest.model:
            return by_model[0]
        shares = []
        for single, logits in zip(self.manifest.votes, by_model, strict=True):
            shares.append(single.weight * evidence(softmax(logits / single.temperature)))
        return sum(shares[1:], shares[0])

    def scores(self, inputs: pd.DataFrame) -> Array:
        return self.manifest.decision.scores(self.logits(inputs))

    def distances(self, inputs: pd.DataFrame) -> Array:
        return distances(self.centres, inputs)

    def _average(self, members: list[Member], shared: SharedTable) -> Array:
        logits = [member.shared_logits(shared) for member in members]
        return averaged(logits, self.manifest.decision.probabilities)

    def link_row_hashes(self, file: Path) -> Self:
        """Return the model with the SHA-256 of `file`, the hashes of its training rows."""
        update = {"row_hashes_sha256": file_hash(file)}
        return replace(self, manifest=self.manifest.model_copy(update=update))

    def save(self, folder: Path, networks: Path = Path()) -> None:
        """Copies the frozen networks from the folder `networks`. DVC's cache keeps each once."""
        for single, members in zip(self.manifest.votes, self.members, strict=True):
            for name, member in zip(single.folders, members, strict=True):
                member.save(folder / name)
        for name in self.manifest.frozen_files:
            shutil.copyfile(networks / name, folder / name)
        if self.centres:
            self.centres.save(folder / CENTRES)
        self.manifest.write(folder)


def load_members(folder: Path, manifest: Manifest) -> TrainedModel:
    members = []
    for single in manifest.votes:
        try:
            load = model_file(single.loader).load
        except ModuleNotFoundError as error:
            raise UserError(
                f"{folder} needs {error.name}, which this Classline lacks. Use it from the project "
                "that trained it."
            ) from None
        folders = [folder / name for name in single.folders]
        members.append([Member.load(one, manifest.input_schema, load) for one in folders])
    centres = Centres.load(folder / CENTRES) if CENTRES in manifest.sha256 else None
    return TrainedModel(manifest, members, centres)
