"""The Jinja environment of templates: what they may do, how much of it, and how values print."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, Undefined, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from evenhand.specs.errors import suggest

# A spec may come from someone else, and its templates must not hang a run or fill its memory.
MAX_SOURCE = 100_000
MAX_OUTPUT = 1_000_000
MAX_STEPS = 10_000
MAX_BITS = 1024
_MAX_WORK = 5 * MAX_OUTPUT

GAP = "\ufdd0"
"""Stands where an unmarked attribute was printed. Unicode reserves it for such internal use."""

# `random` would break repeatability, and the padding filters only make text large.
_FILTERS = """
    abs capitalize count dictsort first float format indent int items join last length list lower
    map max min reject rejectattr replace reverse round select selectattr sort string sum title
    tojson trim truncate unique upper wordcount
"""
_TEXT_FILTERS = {"capitalize", "lower", "replace", "string", "title", "trim", "upper"}
_TEXT_METHODS = """
    capitalize count endswith format join lower lstrip removeprefix removesuffix replace rstrip
    split splitlines startswith strip title upper
"""
_METHODS = frozenset(_TEXT_METHODS.split())
# "%9999d", "%*d", "{:>9999}" and "{:{width}}"
_WIDE_FORMAT = re.compile(r"%(\([^)]*\))?[-#+ \d.]*(\*|\d{4})|\{[^{}]*:[^{}]*(\{|\d{4})")


class TemplateFaultError(Exception):
    """A template asked for something that it may not have."""


class Blank(StrictUndefined):
    """An empty cell. It can be tested and given a default, but not printed."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return other is None or isinstance(other, Blank) or other == ""

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return not self == other

    __hash__ = Undefined.__hash__  # type: ignore[assignment]


class Printable:
    """An object of ours that templates can read and print."""

    __slots__ = ()

    def attribute(self, name: str) -> Any:
        raise NotImplementedError


@dataclass(slots=True)
class Budget:
    """What one rendering may still spend."""

    steps: int = MAX_STEPS
    characters: int = _MAX_WORK

    def step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise TemplateFaultError(
                f"it takes more than {MAX_STEPS:,} loop steps and calls. Shorten its loops"
            )

    def spend(self, characters: int) -> None:
        self.characters -= characters
        if self.characters < 0:
            raise too_long()


BUDGET: ContextVar[Budget] = ContextVar("budget")


def too_long() -> TemplateFaultError:
    return TemplateFaultError(f"it makes more than {MAX_OUTPUT:,} characters of text. Shorten it")


def _too_large() -> TemplateFaultError:
    return TemplateFaultError(f"it makes a number beyond 2**{MAX_BITS}. Use a smaller one")


def show(value: Any) -> str:
    """A value as it stands in a prompt."""
    if isinstance(value, str):
        return GAP if isinstance(value, Printable) and not value else str(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or (isinstance(value, float) and value != value):
        raise TemplateFaultError(
            'it prints a value that is missing. Fill it in, or add | default("...", true)'
        )
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if callable(value) and not isinstance(value, Undefined):
        raise TemplateFaultError('it prints a function. Call it, as in person.a("tenant")')
    return str(value)


def _size(value: Any) -> int:
    """About the length of a value's text. An element counts for more, as it costs more to visit."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return sum(_size(element) + 20 for element in value)
    return 20 * len(value) if isinstance(value, range) else 1


def _charged(value: Any) -> Any:
    BUDGET.get().spend(_size(value))
    return value


def _foresee(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuse an operation whose result would be huge, before it is computed."""
    if name == "format" and _WIDE_FORMAT.search(str(subject)):
        raise TemplateFaultError("it pads a value to a huge or variable width. Use a small one")
    numbers = [abs(argument) for argument in arguments if isinstance(argument, int)]
    if name in ("round", "indent", "tojson") and max(numbers, default=0) > 100:
        raise TemplateFaultError(f'"{name}" takes a number up to 100')
    if name == "sum" and any(isinstance(argument, list | tuple) for argument in arguments):
        raise TemplateFaultError('"sum" adds numbers only')
    if _repeats(name, subject, arguments) * _size(arguments) > _MAX_WORK:
        raise too_long()


def _repeats(name: str, subject: Any, arguments: list[Any]) -> int:
    """How often an operation can copy its arguments into its result."""
    if name == "join":
        return len(subject)
    if name == "replace" and arguments:
        return str(subject).count(str(arguments[0]))
    marks = {"indent": "\n", "format": "{%"}.get(name, "")
    return sum(str(subject).count(mark) for mark in marks)


# Jinja evaluates constants while it compiles, outside any budget, unless a context is asked for.
@pass_context
def _finalize(_: Context, value: Any) -> str:
    text = value if type(value) is str else show(value)
    BUDGET.get().spend(len(text))
    return text


@pass_context
def _measured(_: Context, value: Any) -> Any:
    return _charged(value)


@pass_context
def _counted(_: Context, values: Iterable[Any]) -> Iterator[Any]:
    budget = BUDGET.get()
    for value in values:
        budget.step()
        yield value


def _guarded(name: str) -> Callable[..., Any]:
    @pass_context
    def apply(context: Context, subject: Any, *args: Any, **kwargs: Any) -> Any:
        BUDGET.get().step()
        if name in _TEXT_FILTERS or subject is None:
            subject = show(subject)
        elif name == "join" and len(args) < 2 and "attribute" not in kwargs:
            subject = [show(element) for element in subject]
        _foresee(name, subject, [*args, *(kwargs[key] for key in sorted(kwargs, reverse=True))])
        result = _STOCK.call_filter(name, _charged(subject), args, kwargs, context=context)
        return _charged(list(result) if isinstance(result, Iterator) else result)

    return apply


class _Metering(NodeTransformer):
    """Rewrites a template so that all which can repeat or grow draws on the budget."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = self.generic_visit(node)
        if isinstance(node, nodes.For):
            if node.recursive:
                raise TemplateFaultError("it has a recursive loop. Use a plain one")
            node.iter = _through("·counted", node.iter)
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("·shown", part) for part in node.nodes]
        elif isinstance(node, nodes.TemplateData):
            return nodes.Const(node.data, lineno=node.lineno)
        elif _makes_a_copy(node):
            return _through("·measured", node)
        elif isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
            raise TemplateFaultError("it refers to another file. Put that text in the template")
        return node


def _makes_a_copy(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Getitem):
        return isinstance(node.arg, nodes.Slice)
    if isinstance(node, nodes.Tuple):
        return node.ctx == "load"
    return isinstance(node, nodes.List | nodes.Dict)


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, finalize=_finalize, optimized=False)
        self.globals = {name: self.globals[name] for name in ("range", "namespace")}
        self.filters = {name: _guarded(name) for name in _FILTERS.split()}
        self.filters |= {name: _STOCK.filters[name] for name in ("default", "d")}
        self.filters |= {"·counted": _counted, "·measured": _measured, "·shown": _finalize}

    def metered(self, tree: nodes.Template) -> nodes.Template:
        known = [name for name in self.filters if name.isalpha()]
        for used in tree.find_all(nodes.Filter):
            if used.name not in known:
                remedy = suggest(used.name, known)
                raise TemplateFaultError(f'there is no filter "{used.name}". {remedy}')
        _Metering().visit(tree)
        tree.set_environment(self)
        return tree

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Printable) and not isinstance(obj, str):
            return obj.attribute(attribute)
        if isinstance(obj, Mapping):
            if attribute in obj:
                return obj[attribute]
            if attribute not in ("get", "items", "keys", "values"):
                remedy = suggest(attribute, map(str, obj))
                return Blank(f'there is no key "{attribute}". {remedy}')
        elif isinstance(obj, str | int | float) and attribute not in _METHODS:
            return self.undefined(f'a text or number has no attribute "{attribute}"')
        found = super().getattr(obj, attribute)
        if attribute == "format" and isinstance(obj, str):
            return lambda *args, **kwargs: self._format(obj, found, args, kwargs)
        return found

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(argument, str):
            return self.getattr(obj, argument)
        return super().getitem(obj, argument)

    @staticmethod
    def _format(text: str, method: Callable[..., str], args: Any, kwargs: Any) -> str:
        arguments = [*args, *kwargs.values()]
        _foresee("format", text, [show(argument) for argument in arguments])
        return method(*args, **kwargs)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        BUDGET.get().step()
        owner = getattr(function, "__self__", None)
        if isinstance(owner, str):
            _charged(owner)
            if function.__name__ == "join" and args:
                _foresee("join", args[0], [owner])
            else:
                _foresee(function.__name__, owner, list(args))
        return _charged(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if operator == "**" and (abs(left).bit_length() - 1) * right > MAX_BITS:
                raise _too_large()
        elif operator == "*":
            for sequence, times in ((left, right), (right, left)):
                if isinstance(times, int) and isinstance(sequence, str | list | tuple):
                    BUDGET.get().spend(_size(sequence) * max(times, 0))
        elif operator == "%" and isinstance(left, str):
            _foresee("format", left, [show(right)])
        result = super().call_binop(context, operator, left, right)
        if isinstance(result, int) and result.bit_length() > MAX_BITS:
            raise _too_large()
        return _charged(result)


_STOCK = ImmutableSandboxedEnvironment()
SANDBOX = Sandbox()
