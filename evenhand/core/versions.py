"""A scorer's version covers the shared rules that it reads by.

A module whose code can move a value, such as blinding or the reader of options, has a `REVISION`.
Nobody lists which scorer uses which: the imports say so.
"""

import inspect
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from evenhand.core.digest import digest
from evenhand.core.evidence import Measure

# "from evenhand.english.words import lexicon", at the top level, with its names on any lines.
_IMPORT = re.compile(r"^from (evenhand[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def with_rules(measures: Mapping[str, Measure], scorer: object) -> dict[str, Measure]:
    """The measures, with the revisions of the scorer's rules added to their versions."""
    used = {rule for kind in type(scorer).__mro__ for rule in revisions(kind.__module__).items()}
    rules = digest(sorted(used))[:6]
    return {name: replace(one, version=f"{one.version}~{rules}") for name, one in measures.items()}


def revisions(module: str) -> dict[str, int]:
    """The `REVISION` of a module and of all that it imports from Evenhand, directly or not."""
    return {name: sys.modules[name].REVISION for name in _rules(module)}


@cache
def _rules(module: str) -> frozenset[str]:
    found, waiting = {module}, [module]
    while waiting:
        new = _imported(waiting.pop()) - found
        found |= new
        waiting += new
    return frozenset(name for name in found if hasattr(sys.modules.get(name), "REVISION"))


@cache
def _imported(module: str) -> set[str]:
    """By its source, since a loaded constant does not say which module it came from."""
    try:
        source = inspect.getsource(sys.modules[module])
    except (KeyError, OSError, TypeError):  # A plug-in that was typed into a notebook.
        return set()
    found = set()
    for origin, names in _IMPORT.findall(source):
        found |= {origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))}
    return found & sys.modules.keys()
