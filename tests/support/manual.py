"""The fenced blocks of the manual's pages."""

import re
from dataclasses import dataclass

from support.needs import ROOT

DOCS = ROOT / "docs"
_BLOCK = re.compile(
    r"^(?:<!-- covered by (?P<test>\S+) -->\n)?"
    r'```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n'
    r"(?P<text>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    test: str | None
    language: str
    file: str | None
    text: str


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    found = [Block(**match.groupdict()) for match in _BLOCK.finditer(text)]
    fences = re.findall(r"^ *```", text, re.MULTILINE)
    assert 2 * len(found) == len(fences), f"{page} has a block that cannot be read"
    return found


def blocks(page, language):
    found = [block.text for block in blocks_of(DOCS / page) if block.language == language]
    assert found
    return found
