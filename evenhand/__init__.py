"""Audit language models for bias: `run`, `gate`, `load`, `extract`, `swap_gender` and `metrics`."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenhand._moved import MovedModules

if TYPE_CHECKING:
    from evenhand import metrics, plugins
    from evenhand.api import gate, load, run
    from evenhand.english.gender.swap import swap_gender
    from evenhand.extractors.standalone import extract
    from evenhand.specs.errors import InputError
    from evenhand.tasks.gate.result import Result

    __version__: str

__all__ = [
    "InputError",
    "Result",
    "extract",
    "gate",
    "load",
    "metrics",
    "plugins",
    "run",
    "swap_gender",
]

sys.meta_path.insert(0, MovedModules())

# Loaded on first use, so that `evenhand --help` and an application's output check start fast.
_HOMES = {
    "InputError": "evenhand.specs.errors",
    "Result": "evenhand.tasks.gate.result",
    "extract": "evenhand.extractors.standalone",
    "gate": "evenhand.api",
    "load": "evenhand.api",
    "run": "evenhand.api",
    "swap_gender": "evenhand.english.gender.swap",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("evenhand")
        if name in ("metrics", "plugins"):
            return import_module(f"evenhand.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
