"""The reference pages that `make docs` writes are current, and leave nothing undescribed."""

from importlib import import_module
from typing import Annotated, Literal

import pytest
from pydantic import Field

from evenhand.specs.fields import Block, InputFile
from support.needs import ROOT

REFERENCE = ROOT / "docs" / "reference"


@pytest.fixture
def generator(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    return import_module("generator")


def test_the_generated_pages_are_current(generator):
    stale = [
        name
        for name, page in generator.PAGES.items()
        if (REFERENCE / name).read_text(encoding="utf-8") != page()
    ]
    assert not stale, "Run `make docs`."


def test_a_key_with_no_description_is_refused(generator):
    class Inner(Block):
        depth: int = 1

    class Outer(Block):
        inner: Inner | None = None
        """A block within a block."""

    with pytest.raises(generator.markdown.UndescribedError, match="key depth of Inner"):
        list(generator.spec_keys.KeyTables().of(Outer))


def test_a_row_gives_the_type_the_default_and_the_meaning(generator):
    class Options(Block):
        source: InputFile
        """Where the rows are."""
        draws: Annotated[int, Field(ge=1, le=9)] = 2
        """How many."""
        modes: tuple[Literal["fast", "slow"], ...] = ("fast",)
        """A <tag> or a | stays."""

    (table,) = generator.spec_keys.KeyTables().of(Options)
    assert table.splitlines()[2:] == [
        "| `source` | file | required | Where the rows are. |",
        "| `draws` | whole number from 1 to 9 | `2` | How many. |",
        r"| `modes` | list of `fast` or `slow` | `[fast]` | A &lt;tag> or a \| stays. |",
    ]
