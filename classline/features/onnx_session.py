"""ONNX Runtime, with its telemetry off and on the cores that this process may use."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from joblib import cpu_count

from classline.dataset.schema import Array

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

ERRORS_ONLY = 3


@dataclass(frozen=True)
class Session:
    """A graph, as bytes or a file's path. It is opened on first use, and pickles unopened."""

    model: bytes | Path
    threads: int | None = None

    def run(self, outputs: list[str] | None, inputs: dict[str, Array]) -> list[Array]:
        return self.opened.run(outputs, inputs)

    @cached_property
    def opened(self) -> "InferenceSession":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = ERRORS_ONLY
        options.intra_op_num_threads = self.threads or cpu_count()
        # Or each idle member of an ensemble would keep a core busy.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])

    def __reduce__(self) -> tuple[type, tuple[bytes | Path, int | None]]:
        return Session, (self.model, self.threads)
