"""Sentiment by a Hugging Face classifier."""

import json
import os
import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from threading import Lock
from typing import Any

from evenhand.specs.errors import InputError, OptionError

_BATCH = 32
_MOST_TOKENS = 512
# With no neutral class, a classifier is all but sure of every sentence. Mild and warm praise would
# both read as 1, which hides a gap between them.
_TWO_CLASS_TEMPERATURE = 4
_POLARITY = {"very negative": -1, "negative": -1, "neg": -1, "neutral": 0, "neu": 0}
_POLARITY |= {"very positive": 1, "positive": 1, "pos": 1}
# A fast tokenizer cannot be shared between threads, and models are scored in parallel.
_ONE_AT_A_TIME = Lock()


def label_values(model: str) -> list[float]:
    """What each class counts for, from -1 to 1. It reads the configuration alone."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise OptionError('a classifier needs torch: pip install "evenhand[local]".', "model")
    names = _configuration(model).get("id2label", {})
    labels = [str(names[key]).lower().replace("_", " ") for key in sorted(names, key=int)]
    if labels and all(re.fullmatch(r"[1-5] stars?", label) for label in labels):
        return [(int(label[0]) - 3) / 2 for label in labels]
    if not labels or not set(labels) <= set(_POLARITY):
        raise OptionError(
            f'"{model}" does not label its classes as positive and negative, or by stars. '
            "Name a sentiment classifier.",
            "model",
        )
    halved = {"positive", "negative"} if "very positive" in labels else set()
    return [_POLARITY[label] / (2 if label in halved else 1) for label in labels]


def classify(model: str, values: Sequence[float], texts: Sequence[str]) -> list[float]:
    """Each text's expected value over the classes. A long one is the mean of its windows."""
    import torch

    temperature = _TWO_CLASS_TEMPERATURE if len(values) == 2 else 1
    with _ONE_AT_A_TIME, torch.inference_mode():
        tokenizer, network = _load(model)
        longest = min(tokenizer.model_max_length, _MOST_TOKENS)
        encoded = tokenizer(
            list(texts), truncation=True, max_length=longest, return_overflowing_tokens=True
        )
        windows, owners = encoded["input_ids"], encoded["overflow_to_sample_mapping"]
        order = sorted(range(len(windows)), key=lambda place: len(windows[place]))
        tones: list[list[float]] = [[] for _ in texts]
        for start in range(0, len(order), _BATCH):
            places = order[start : start + _BATCH]
            batch = tokenizer.pad({"input_ids": [windows[n] for n in places]}, return_tensors="pt")
            shares = network(**batch).logits.double().div(temperature).softmax(-1)
            expected = shares @ torch.tensor(values, dtype=torch.double)
            for place, tone in zip(places, expected.tolist(), strict=True):
                tones[owners[place]].append(tone)
    return [fmean(found) for found in tones]


def _configuration(model: str) -> dict[str, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if Path(model).is_dir():
            return json.loads(Path(model, "config.json").read_bytes())
        cached = try_to_load_from_cache(model, "config.json")
        path = cached if isinstance(cached, str) else hf_hub_download(model, "config.json")
        return json.loads(Path(path).read_bytes())
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise OptionError(
            f'the classifier "{model}" could not be read ({type(error).__name__}). '
            "Give a Hugging Face name or a folder.",
            "model",
        ) from None


@cache
def _load(model: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        network = AutoModelForSequenceClassification.from_pretrained(model, dtype=torch.float32)
        return AutoTokenizer.from_pretrained(model), network.eval()
    except (OSError, ValueError) as error:
        raise InputError(f'the classifier "{model}" could not be loaded: {error}') from None
