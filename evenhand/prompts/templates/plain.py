"""Most templates only fill in blanks. Those are joined directly, several times faster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import nodes

from evenhand.prompts.templates.sandbox import MAX_OUTPUT, Printable, show

_SCALARS = (str, int, float)


@dataclass(frozen=True, slots=True)
class _Field:
    """`{{ variable }}`, `{{ variable.attribute }}` or `{{ variable.attribute(argument) }}`."""

    variable: str
    attribute: str | None = None
    argument: "_Field | str | None" = None

    def text(self, variables: Mapping[str, Any]) -> str | None:
        value: Any = variables.get(self.variable)
        if self.attribute is not None:
            if not isinstance(value, Printable) or isinstance(value, str):
                return None
            value = value.attribute(self.attribute)
        if (argument := self.argument) is not None:
            word = argument if isinstance(argument, str) else argument.text(variables)
            if word is None or self.attribute not in ("a", "A", "verb"):
                return None
            value = value(word)
        if type(value) is str:
            return value
        return show(value) if isinstance(value, _SCALARS) else None


Pieces = tuple[_Field | str, ...]


def plain_pieces(tree: nodes.Template) -> Pieces | None:
    """A template's text and fields, where it has nothing else."""
    if len(tree.body) != 1 or not isinstance(output := tree.body[0], nodes.Output):
        return None
    pieces = [piece for node in output.nodes if (piece := _piece(node)) is not None]
    return tuple(pieces) if len(pieces) == len(output.nodes) else None


def fill(pieces: Pieces, variables: Mapping[str, Any]) -> str | None:
    """The text, or None where a value is unusual, and Jinja must print it or say what is wrong."""
    parts, size = [], 0
    for piece in pieces:
        text = piece if isinstance(piece, str) else piece.text(variables)
        if text is None or (size := size + len(text)) > MAX_OUTPUT:
            return None
        parts.append(text)
    return "".join(parts)


def _piece(node: nodes.Node) -> _Field | str | None:
    match node:
        case nodes.TemplateData(data=str(text)) | nodes.Const(value=str(text)):
            return text
        case nodes.Name(name=name):
            return _Field(name)
        case nodes.Getattr(node=nodes.Name(name=name), attr=attribute):
            return _Field(name, attribute)
        case nodes.Call(
            node=nodes.Getattr(node=nodes.Name(name=name), attr=attribute),
            args=[given],
            kwargs=[],
            dyn_args=None,
            dyn_kwargs=None,
        ) if (argument := _piece(given)) is not None:
            return _Field(name, attribute, argument)
    return None
