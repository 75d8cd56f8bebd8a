"""Keeps the import paths that the first release's page on extending showed.

An old path gives the new module itself, so there is still one registry and one base class.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_PATHS = {
    "evenhand.tasks.extract.extractor": "evenhand.extractors.base",
    "evenhand.tasks.extract.extractors": "evenhand.extractors",
    "evenhand.tasks.probes": "evenhand.probes",
    "evenhand.tasks.probes.probe": "evenhand.probes.base",
    "evenhand.tasks.probes.templated": "evenhand.probes.templated.probe",
    "evenhand.tasks.query.exchange": "evenhand.core.exchange",
    "evenhand.tasks.query.provider": "evenhand.providers.base",
    "evenhand.tasks.query.providers": "evenhand.providers",
    "evenhand.tasks.query.remote": "evenhand.providers.remote.base",
    "evenhand.tasks.stats.evidence": "evenhand.core.evidence",
}


class MovedModules:
    """An import finder, which is its own loader."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_PATHS else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual empty module will do, since it is replaced at once."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NEW_PATHS[module.__name__])
