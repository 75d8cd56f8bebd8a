"""The providers that a spec can name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.specs.validation import validate
from evenhand.tasks.query.provider import Provider
from evenhand.tasks.registry import Registry

PROVIDERS: Registry[Provider[Any]] = Registry(
    "provider",
    __name__,
    {
        "anthropic": ".anthropic:Anthropic",
        "azure": ".azure:Azure",
        "gemini": ".gemini:Gemini",
        "http": ".http:Http",
        "local": ".local.provider:Local",
        "ollama": ".ollama:Ollama",
        "openai": ".openai:OpenAI",
        "replay": ".replay:Replay",
        "simulated": ".simulated:Simulated",
        "vllm": ".vllm:Vllm",
    },
)


def build_provider(block: Mapping[str, Any], folder: Path | None = None) -> Provider[Any]:
    provider = PROVIDERS.named_in(block, "provider")
    return provider(validate(provider.Options, dict(block), folder=folder))
