"""The providers that a spec can name."""

from typing import Any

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
