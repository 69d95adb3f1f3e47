"""Fetching the files of a pretrained network from Hugging Face, pinned and hashed."""

import os
from dataclasses import dataclass
from pathlib import Path

from classline.config.source import Downloads
from classline.ingest.fetch import cached

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str
    sha256: dict[str, str]
    # What an encoder was trained to find before each text.
    prefix: str = ""

    @property
    def path_on_hub(self) -> str:
        return f"{self.repository}/resolve/{self.revision}/"


NETWORKS = {
    # Oquab et al. 2023, Apache 2.0.
    "dinov2-small": Pretrained(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        {WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
    ),
    # Wang et al. 2022, MIT.
    "e5-small-v2": Pretrained(
        "intfloat/e5-small-v2",
        "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        {
            WEIGHTS: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
            TOKENIZER: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
        prefix="query: ",
    ),
    # Reimers and Gurevych 2020, Apache 2.0.
    "multilingual-minilm": Pretrained(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            WEIGHTS: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            TOKENIZER: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
    ),
}


def is_hub_offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true")


def pretrained_files(name: str) -> Path:
    """Returns the network's folder in the cache, and downloads what is not there."""
    network = NETWORKS[name]
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    urls = [] if is_hub_offline() else [f"{hub}/{network.path_on_hub}"]
    remedy = (
        "Check the connection and HF_HUB_OFFLINE, or set HF_ENDPOINT to a mirror of Hugging Face. "
        "With a token in HF_TOKEN, the hub allows more requests.\n"
        f"To train without {name}, which is far less accurate, remove `encoder` or `backbone` "
        "from `source` in the dataset's file."
    )
    token = os.environ.get("HF_TOKEN", "").strip()
    return cached(name, Downloads(urls=urls, sha256=network.sha256), remedy, token)
