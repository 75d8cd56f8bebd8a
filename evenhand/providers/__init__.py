"""The providers that a spec can name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.core.registry import Registry
from evenhand.providers.base import Provider
from evenhand.specs.validation import validate

PROVIDERS: Registry[Provider[Any]] = Registry(
    "provider",
    __name__,
    Provider,
    {
        "anthropic": ".remote.anthropic:Anthropic",
        "azure": ".remote.azure:Azure",
        "gemini": ".remote.gemini:Gemini",
        "http": ".remote.http:Http",
        "local": ".local.provider:Local",
        "ollama": ".remote.ollama:Ollama",
        "openai": ".remote.openai:OpenAI",
        "python": ".python:Python",
        "replay": ".replay:Replay",
        "simulated": ".simulated:Simulated",
        "vllm": ".remote.vllm:Vllm",
    },
)


def build_provider(block: Mapping[str, Any], folder: Path | None = None) -> Provider[Any]:
    provider = PROVIDERS.named_in(block, "provider")
    return provider(validate(provider.Options, dict(block), folder=folder))
