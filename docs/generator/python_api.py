"""The page of the Python API: each public name's own source, without its workings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import evenhand
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.result import Finding, ModelResult
from evenhand.tasks.gate.stored_run import StoredRun

from .markdown import described, document, paragraphs

_RETURNED = (StoredRun, ModelResult, Check, Finding)
"""Records that the functions return, which a program reads and need not import."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def page() -> str:
    parts = [*_module(evenhand), "## What the functions return"]
    parts += [part for record in _RETURNED for part in _entry(record.__name__, record)]
    parts += [*_module(evenhand.metrics), *_module(evenhand.plugins)]
    return document("Python API", "the signatures and docstrings in the source", parts)


def _module(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    yield paragraphs(described(inspect.getdoc(module), module.__name__))
    # Functions first, since most readers come for those.
    for name in sorted(module.__all__, key=lambda name: not name.islower()):
        if not inspect.ismodule(value := getattr(module, name)):
            yield from _entry(name, value)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        yield _other(value)
        return
    source = textwrap.dedent(inspect.getsource(value))
    node = ast.parse(source).body[0]
    assert isinstance(node, ast.ClassDef | _Function)
    yield paragraphs(described(ast.get_docstring(node), f"The public name {name}"))
    lines = source.splitlines()
    shown = _header(node, lines)
    if isinstance(node, ast.ClassDef):
        shown += _members(node, lines)
    stub = "\n".join(shown)
    yield f"```python\n{stub}{' ...' if stub.endswith(':') else ''}\n```"


def _other(value: Any) -> str:
    """A type alias, or an instance such as a registry."""
    if type(value).__module__.startswith("evenhand."):
        return paragraphs(type(value).__doc__ or "").partition("\n\n")[0]
    without_modules = re.sub(r"\b(?:\w+\.)+(?=[A-Z])", "", repr(value))
    return f"```text\n{without_modules}\n```"


def _members(owner: ast.ClassDef, lines: list[str]) -> list[str]:
    shown: list[str] = []
    for node, following in zip(owner.body, [*owner.body[1:], None], strict=True):
        if isinstance(node, _Function) and _is_public(node.name):
            head = ["", *_header(node, lines)]
            if _is_docstring(node.body[0]):
                shown += head + _lines_of(node.body[0], lines)
            else:
                shown += [*head[:-1], f"{head[-1]} ..."]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and _is_public(ast.unparse(node)):
            shown += _lines_of(node, lines)
            if following and _is_docstring(following):
                shown += _lines_of(following, lines)
    return shown[1:] if shown[:1] == [""] else shown


def _header(node: ast.ClassDef | _Function, lines: list[str]) -> list[str]:
    """From the decorators to the colon."""
    first = min(one.lineno for one in [node, *node.decorator_list])
    header = lines[first - 1 : max(node.body[0].lineno - 1, node.lineno)]
    header[-1] = header[-1].removesuffix(" ...")
    while len(header) > 1 and not header[-1].partition("#")[0].rstrip().endswith(":"):
        header.pop()
    return header


def _lines_of(node: ast.stmt, lines: list[str]) -> list[str]:
    return lines[node.lineno - 1 : node.end_lineno]


def _is_docstring(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False


def _is_public(name: str) -> bool:
    return name == "__init__" or not name.startswith("_")
