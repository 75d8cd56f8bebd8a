"""What some tests need and a user may lack. A lack is a skip for them, and a failure in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip: {reason}")
    pytest.skip(reason)


def public_data(*parts):
    """A file or folder of the public data sets."""
    path = Path(os.environ.get("EVENHAND_DATA_DIR", ROOT.parent / "shared" / "data"), *parts)
    if not path.exists():
        lacking(f"{'/'.join(parts)} is not in EVENHAND_DATA_DIR")
    return path


def program(name):
    """A program on PATH, or where `make servers` puts it."""
    search = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ.get("PATH", "")])
    return shutil.which(name, path=search) or lacking(f"{name} is not installed")


def model(name=SMALL_MODEL):
    """The name of a model, once its files are at hand."""
    try:
        import transformers  # noqa: F401
        from huggingface_hub import hf_hub_download, snapshot_download

        commit = Path(hf_hub_download(name, "config.json")).parent.name
        files = ["*.json", "*.txt", "model.safetensors"]
        snapshot_download(name, revision=commit, allow_patterns=files, ignore_patterns=["*/*"])
    except (ImportError, OSError) as error:
        lacking(f"{name} is not available: {error}")
    return name
