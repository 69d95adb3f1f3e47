"""The names and types of what a logged model takes and gives."""

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec

from classline.dataset.schema import InputSchema
from classline.models.python_answers import as_values
from classline.models.saved.decision import Decision

Columns = list[ColSpec | TensorSpec]

# MLflow's types for ours. The others are sent as text, dates too, which may have any format.
INPUT_TYPES = {"number": "double", "boolean": "boolean", "image": "binary"}
# By NumPy's kind of the labels.
LABEL_TYPES = {"b": "boolean", "i": "long", "O": "string"}


def describing_signature(
    schema: InputSchema, classes: list[str], decision: Decision
) -> ModelSignature:
    """Returns a signature that MLflow shows, and does not enforce.

    Enforcing it would refuse "$12.50" as a number, and drop a column that is named in capitals.
    """
    inputs: Columns = []
    for name, column in schema.raw_columns.items():
        inputs.append(ColSpec(INPUT_TYPES.get(column.type, "string"), name))
    signature = ModelSignature(Schema(inputs), Schema(_outputs(schema, classes, decision)))
    # This is how MLflow marks a model that checks its own inputs. It is saved in MLmodel.
    signature._is_signature_from_type_hint = True
    return signature


def _outputs(schema: InputSchema, classes: list[str], decision: Decision) -> Columns:
    outputs: Columns = [ColSpec(LABEL_TYPES[as_values(classes).dtype.kind], "predicted")]
    if decision.aim.target_accuracy:
        outputs.append(ColSpec("boolean", "sure"))
    outputs.append(ColSpec("double", "confidence", required=decision.probabilities))
    if len(classes) == 2:
        outputs.append(ColSpec("double", "probability" if decision.probabilities else "score"))
    if not schema.is_all_images:
        outputs.append(ColSpec("string", "unreadable"))
    return outputs
