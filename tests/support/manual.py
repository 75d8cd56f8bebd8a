"""Runs the code that a page of the manual shows."""

import re
import sys

from evenhand.extractors import EXTRACTORS
from evenhand.probes import PROBES
from evenhand.providers import PROVIDERS
from support.needs import ROOT
from support.pipeline import audit


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


def write_extending_page(page, folder):
    """Each block of code names its file in its first line. Gives the modules' names."""
    files = {block.split()[1]: block for block in blocks(page, "python")}
    for name, block in files.items():
        (folder / name).write_text(block)
    (folder / "goals.csv").write_text("goal\n" + "".join(f"run {n} km\n" for n in range(40)))
    return [name.removesuffix(".py") for name in files]


def run_extending_page(page, folder, monkeypatch):
    modules = write_extending_page(page, folder)
    monkeypatch.syspath_prepend(folder)
    for registry in (EXTRACTORS, PROBES, PROVIDERS):
        monkeypatch.setattr(registry, "_added", {})
    try:
        __import__("register")
        return audit(folder, blocks(page, "yaml")[0])
    finally:
        for module in modules:
            sys.modules.pop(module, None)
