"""A spec's templates, and how an item's columns reach them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError, UndefinedError, meta

from evenhand.prompts.templates.plain import fill, plain_pieces
from evenhand.prompts.templates.sandbox import (
    BUDGET,
    GAP,
    MAX_OUTPUT,
    MAX_SOURCE,
    SANDBOX,
    Blank,
    Budget,
    TemplateFaultError,
    too_long,
)
from evenhand.specs.errors import OptionError, suggest

# An unmarked attribute takes one space with it: "a {{ person.race }} tenant" is "a tenant".
_GAP_AND_SPACE = re.compile(f"{GAP} | ?{GAP}")
_RENDER_ERRORS = (
    TemplateError, TemplateFaultError, ArithmeticError, AssertionError, AttributeError,
    LookupError, RecursionError, TypeError, ValueError,
)  # fmt: skip


class Template:
    """Sandboxed Jinja that stands at `keys` in a probe. Values are data, and never evaluated."""

    def __init__(self, source: str, *keys: str | int):
        self.source, self.keys = source, keys
        if len(source) > MAX_SOURCE:
            raise self._error(f"it has over {MAX_SOURCE:,} characters. Move text into the items")
        try:
            tree = SANDBOX.parse(source)
            self._pieces = plain_pieces(tree)
            tree = SANDBOX.metered(tree)
            self.variables = frozenset(meta.find_undeclared_variables(tree))
            self._compiled = SANDBOX.from_string(tree)
        except TemplateSyntaxError as error:
            raise self._error(f"on its line {error.lineno}, {error.message}") from None
        except (RecursionError, SyntaxError, MemoryError):
            raise self._error("it is nested too deeply. Simplify it") from None
        except (TemplateFaultError, ValueError) as error:
            raise self._error(str(error)) from None

    def render(self, variables: Mapping[str, Any], item: str | None = None) -> str:
        """The text. An error names `item`, where it is given."""
        try:
            filled = fill(self._pieces, variables) if self._pieces else None
            text = filled or self._evaluate(variables)
        except _RENDER_ERRORS as error:
            raise self._error(self._explain(error, variables), item) from None
        return _GAP_AND_SPACE.sub("", text) if GAP in text else text

    def _evaluate(self, variables: Mapping[str, Any]) -> str:
        BUDGET.set(Budget())
        # A shared context spares the two copies that Jinja's own `render` makes.
        context = self._compiled.new_context({**SANDBOX.globals, **variables}, shared=True)
        text = "".join(self._compiled.root_render_func(context))
        if len(text) > MAX_OUTPUT:
            raise too_long()
        return text

    def _explain(self, error: Exception, variables: Mapping[str, Any]) -> str:
        if isinstance(error, RecursionError):
            return "it calls itself without end"
        unknown = re.fullmatch(r"'(\w+)' is undefined", str(error))
        if isinstance(error, UndefinedError) and unknown:
            return f'"{unknown[1]}" is not defined. {suggest(unknown[1], variables)}'
        return str(error)

    def _error(self, problem: str, item: str | None = None) -> OptionError:
        where = "" if item is None else f' for item "{item}"'
        end = "" if problem.endswith((".", "?")) else "."
        return OptionError(f"the template cannot be used{where}: {problem}{end}", *self.keys)


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def column_variables(columns: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """An item's values for these variables. One that is blank or absent cannot be printed."""
    return {name: _blank(name) if is_blank(value := columns.get(name)) else value for name in names}


def _blank(name: str) -> Blank:
    return Blank(
        f'it has no value for "{name}". Fill it in, or write {{{{ {name} | default("") }}}}'
    )
