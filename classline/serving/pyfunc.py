"""What MLflow calls to load a logged model."""

import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import mlflow
import pandas as pd
import pyarrow as pa
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.protos.databricks_pb2 import BAD_REQUEST

from classline.models.classifier import Classifier, load_classifier
from classline.models.saved.names import ADDRESS_OF
from classline.project.errors import UserError
from classline.serving.bodies import JSON, parse_body
from classline.serving.requests import CsvText
from classline.serving.responses import respond

# This module's name in any logged model, whose package is named after its code.
LOADER = "." + __name__.partition(".")[2]


@dataclass(frozen=True)
class Served:
    classifier: Classifier

    def predict(self, request: Any, params: Any = None) -> pd.DataFrame:
        if isinstance(request, io.StringIO):
            request = CsvText.read(request)
        try:
            return respond(self.classifier, request)
        except UserError as error:  # which the server answers with a 400
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> Served:
    server = sys.modules.get("mlflow.pyfunc.scoring_server")
    if server:
        _leave_reading_to_the_model(vars(server))
    folder = Path(path)
    in_store = {}
    for name, address in ADDRESS_OF.items():
        if (folder / address).exists() and not (folder / name).exists():
            uri = (folder / address).read_text()
            in_store[name] = Path(mlflow.artifacts.download_artifacts(uri))
    return Served(load_classifier(folder, in_store))


def _leave_reading_to_the_model(server: dict[str, Any]) -> None:
    """Replace the parsers of MLflow's server, which infer each column's dtype from all rows."""
    server["parse_csv_input"] = _unparsed_csv
    server["parse_parquet_input"] = _parse_parquet
    parse_json = server["_parse_json_data"]
    if not isinstance(parse_json, partial):  # else another model has replaced it
        server["_parse_json_data"] = partial(_parse_json, parse_json, server["ParsedJsonInput"])


def _unparsed_csv(csv_input: TextIO | str, schema: object = None) -> io.StringIO:
    """Keeps the text, where `pandas.read_csv` would make the category `None` a gap."""
    return io.StringIO(CsvText.read(csv_input).text)


def _parse_parquet(parquet_input: BinaryIO) -> pd.DataFrame:
    """Keep integers exact in a column that has nulls."""
    import pyarrow.parquet as pq

    try:
        return pq.read_table(parquet_input).to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        message = f"The request cannot be read as Parquet: {error}"
        raise MlflowException(message, BAD_REQUEST) from None


def _parse_json(
    default_parser: Callable[..., Any],
    result_type: Callable[..., Any],
    data: bytes | str,
    metadata: Model,
    input_schema: object,
) -> Any:
    """Parse a Classline model's request as an export's server does."""
    loader = metadata.flavors.get(mlflow.pyfunc.FLAVOR_NAME, {}).get("loader_module", "")
    if not loader.endswith(LOADER):
        return default_parser(data, metadata, input_schema)
    try:
        return result_type(data=parse_body(data, JSON), params=None, is_unified_llm_input=False)
    except UserError as error:
        raise MlflowException(str(error), BAD_REQUEST) from None
