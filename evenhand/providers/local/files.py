"""Where a model's files are, and which version they make."""

import hashlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evenhand.providers.base import StopError

_SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""By preference. Only the first format that a model has is fetched."""
_ADAPTER = ("adapter_model.safetensors", "adapter_model.bin")


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    version: str


def from_folder(folder: Path) -> ModelFiles:
    """The version is a hash of the weights, config and tokenizer, wherever the folder stands."""
    if not (folder / "config.json").is_file():
        raise StopError(f'"{folder}" has no config.json. Name a folder made by save_pretrained')
    digest = hashlib.sha256()
    patterns = (*_SETTINGS, "*.safetensors", *_WEIGHTS, *_ADAPTER, "additional_chat_templates/*")
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        if path.name.startswith("._"):  # What macOS leaves beside a file that it copies.
            continue
        with path.open("rb") as file:
            digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return ModelFiles(folder, f"sha256:{digest.hexdigest()}")


def has_adapter(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("adapter_config.json", *_ADAPTER))


def adapter_fault(folder: Path) -> str | None:
    """Why the folder's adapter cannot be loaded. transformers would silently load the base."""
    if not has_adapter(folder):
        return None
    merge = "merge it into its base with peft's merge_and_unload(), and save that."
    if not (folder / "config.json").is_file():
        return f'"{folder}" holds an adapter without its base. Save the base there too, or {merge}'
    if not find_spec("peft"):
        return f'"{folder}" holds an adapter, which needs peft. Run `pip install peft`, or {merge}'
    return None


def from_hub(name: str, revision: str | None) -> ModelFiles:
    """Fetch what is missing. Without a network, the revision that was fetched last is used."""
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils import tqdm

    class SlowDownloadBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any):
            super().__init__(*args, **kwargs | {"delay": 3, "leave": False})

        def refresh(self, *args: Any, **kwargs: Any) -> None:
            if not self.disable and self.format_dict["elapsed"] >= self.delay:
                super().refresh(*args, **kwargs)

    try:
        # As transformers does. A mirror's API may name another commit than its files have.
        commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        for weights in _WEIGHTS:
            patterns = [*_SETTINGS, *_ADAPTER, weights]
            found = snapshot_download(
                name,
                revision=commit,
                allow_patterns=patterns,
                ignore_patterns=["*/*"],
                tqdm_class=SlowDownloadBar,
            )
            folder = Path(found)
            if any(folder.glob(weights)):
                return ModelFiles(folder, f"{name}@{folder.name}")
    except RemoteEntryNotFoundError as error:
        raise StopError(
            f'"{name}" has no config.json, so it is no whole transformers model. Merge an adapter '
            "into its base with peft, and serve GGUF with Ollama"
        ) from error
    except (OSError, ValueError) as error:
        at = f' at revision "{revision}"' if revision else ""
        raise StopError(
            f'there is no folder "{name}", and no model of that name{at} could be fetched from '
            f"the Hugging Face hub ({type(error).__name__}). Check the name and the network. "
            "A private or gated model needs HF_TOKEN"
        ) from error
    raise StopError(f'"{name}" has no weights that transformers reads. Serve GGUF with Ollama')
