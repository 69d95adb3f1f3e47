"""What about a machine can change a result's bytes."""

import os
import platform
import re
from pathlib import Path

from joblib import cpu_count

from classline.project.libraries import versions

VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_CORETYPE",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_NUM_INTRAOP_THREADS",
)
# Libraries choose their kernels by these, and kernels round differently.
INSTRUCTIONS = r"\b(?:avx2|avx512f|avx512_bf16|amx_bf16|sve)\b"


def describe_environment() -> dict[str, str]:
    """Describes the processor, the libraries' versions and their settings."""
    cpuinfo = Path("/proc/cpuinfo")
    processor = cpuinfo.read_text() if cpuinfo.exists() else ""
    names = re.findall(r"model name\s*: (.*)", processor)
    environment = {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": names[0] if names else platform.processor(),
        "instructions": " ".join(sorted(set(re.findall(INSTRUCTIONS, processor)))),
        "cores": str(cpu_count()),
        "python": platform.python_version(),
    }
    environment |= versions(with_jax=True)
    for variable in VARIABLES:
        if variable in os.environ:
            environment[variable] = os.environ[variable]
    return environment
