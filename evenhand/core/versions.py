"""A scorer's version covers the shared rules that it reads by.

A module whose code can move a value, such as blinding or the reader of options, has a `REVISION`.
Nobody lists which scorer uses which: the imports say so.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from types import ModuleType

from evenhand.core.digest import digest
from evenhand.core.evidence import Measure


def with_rules(measures: Mapping[str, Measure], scorer: object) -> dict[str, Measure]:
    """The measures, with the revisions of the scorer's rules added to their versions."""
    rules = digest(sorted(revisions(type(scorer).__module__).items()))[:6]
    return {name: replace(one, version=f"{one.version}~{rules}") for name, one in measures.items()}


def revisions(module: str) -> dict[str, int]:
    """The `REVISION` of a module and of all that it imports from Evenhand, directly or not."""
    return {name: sys.modules[name].REVISION for name in _rules(module)}


@cache
def _rules(module: str) -> frozenset[str]:
    found, waiting = {module}, [module]
    while waiting:
        new = set(_imported(waiting.pop())) - found
        found |= new
        waiting += new
    return frozenset(name for name in found if hasattr(sys.modules.get(name), "REVISION"))


def _imported(module: str) -> Iterator[str]:
    for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        # A package gains its modules as they are loaded, and a version must not depend on that.
        if str(name).startswith("evenhand.") and not name.startswith(f"{module}."):
            yield name
