"""Where a model's files are, and which version they make."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.providers.base import StopError

_SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""By preference. Only the first format that a model has is fetched."""


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    version: str


def from_folder(folder: Path) -> ModelFiles:
    """The version is a hash of the weights, config and tokenizer, wherever the folder stands."""
    if not (folder / "config.json").is_file():
        raise StopError(f'"{folder}" has no config.json. Name a folder made by save_pretrained')
    digest = hashlib.sha256()
    patterns = (*_SETTINGS, "*.safetensors", *_WEIGHTS, "additional_chat_templates/*")
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return ModelFiles(folder, f"sha256:{digest.hexdigest()}")


def from_hub(name: str, revision: str | None) -> ModelFiles:
    """Fetch what is missing. Without a network, the revision that was fetched last is used."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class SlowDownloadBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any):
            super().__init__(*args, **kwargs | {"delay": 3, "leave": False})

        def refresh(self, *args: Any, **kwargs: Any) -> None:
            if not self.disable and self.format_dict["elapsed"] >= self.delay:
                super().refresh(*args, **kwargs)

    try:
        for weights in _WEIGHTS:
            patterns = [*_SETTINGS, weights]
            found = snapshot_download(
                name,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns=["*/*"],
                tqdm_class=SlowDownloadBar,
            )
            folder = Path(found)
            if any(folder.glob(weights)):
                return ModelFiles(folder, f"{name}@{folder.name}")
    except (OSError, ValueError) as error:
        at = f' at revision "{revision}"' if revision else ""
        raise StopError(
            f'there is no folder "{name}", and no model of that name{at} could be fetched from '
            f"the Hugging Face hub ({type(error).__name__}). Check the name and the network. "
            "A private or gated model needs HF_TOKEN"
        ) from error
    raise StopError(f'"{name}" has no weights that transformers reads. Serve GGUF with Ollama')
