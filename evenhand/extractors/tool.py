"""Whether a reply calls a tool, or the value of one of the call's arguments."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from evenhand.core.evidence import Measure
from evenhand.core.exchange import ToolCall
from evenhand.core.phrases import how_often
from evenhand.english.loose_json import Value
from evenhand.extractors.base import Reading, Sample
from evenhand.extractors.field import ValueExtractor, ValueOptions, keys_of, last_key, values_at
from evenhand.extractors.options import direction
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import Text

# The types of JSON Schema that hold no keys of their own.
_FLAT = ("string", "number", "integer", "boolean")


class ToolOptions(ValueOptions):
    call: Annotated[Text, Field(min_length=1)]
    """The tool's name. With no `argument`, the measure is the rate of calls, and has this name."""
    argument: Annotated[Text, Field(pattern=r"[^\W_]")] | None = None
    """The argument to read, or the path to a value inside it."""
    absent: Annotated[float, Field(allow_inf_nan=False)] | None = None
    """The argument's value in a reply that does not call the tool. Default: null."""

    @model_validator(mode="after")
    def _fits_its_argument(self) -> Self:
        given = [key for key in ("range", "equals", "absent") if getattr(self, key) is not None]
        if given and not self.argument:
            raise ValueError(f'"{given[0]}" is for the value of an argument. Add "argument"')
        bounds = (0, 1) if self.equals else self.range
        if self.absent is not None and bounds and not bounds[0] <= self.absent <= bounds[1]:
            raise ValueError(f'"absent" must lie between {bounds[0]:g} and {bounds[1]:g}')
        return self


class Tool(ValueExtractor[ToolOptions]):
    Options = ToolOptions
    shorthand = "call"
    reads_refusals = True  # A reply that declines has not called the tool.

    def __init__(self, options: ToolOptions):
        super().__init__(options)
        self.reads_tools = frozenset({options.call})
        # A call that the server left in the text: "name": "x", x(...) or <function=x>.
        name = re.escape(options.call)
        self._written_call = re.compile(
            rf"""(?:name|tool|function|action)["']? ?[:=] ?["']?(?:functions\.)?{name}\b"""
            rf"|\b{name}(?:[({{]|\[ARGS\])|to=functions\.{name}\b"
        )

    @property
    def examples(self) -> tuple[str, str]:
        return "Done.", "Done."

    @property
    def example_calls(self) -> tuple[Sequence[ToolCall], Sequence[ToolCall]]:
        options = self.options
        if options.argument:
            high, low = self.example_objects(options.argument)
            return [ToolCall(options.call, high)], [ToolCall(options.call, low)]
        call = ToolCall(options.call, "{}")
        return ([call], []) if options.higher_is_favourable else ([], [call])

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        if options.argument:
            measure = self.measure(
                f'the argument "{options.argument}" of {options.call}',
                f"{options.call} {last_key(options.argument)}",
            )
            return {options.name or last_key(options.argument): measure}
        measure = Measure(
            f"1 where the reply calls {options.call}, else 0",
            (0, 1),
            is_rate=True,
            phrases=how_often(f'get a call to the tool "{options.call}"'),
            **direction(options),
        )
        return {options.name or options.call: measure}

    @property
    def keys(self) -> tuple[str, ...]:
        return keys_of(self.options.argument or "")

    def check_against(self, parameters: Mapping[str, Any], *keys: str | int) -> None:
        """Refuse an argument that the tool's JSON Schema has no place for."""
        known = parameters.get("properties", {})
        # A key may be found at any depth, so only a closed, flat list of arguments rules it out.
        is_flat = all(isinstance(one, dict) and one.get("type") in _FLAT for one in known.values())
        if not (self.keys and known and is_flat) or parameters.get("additionalProperties"):
            return
        if self.keys not in map(keys_of, known):
            call, argument = self.options.call, self.options.argument or ""
            message = f'"{call}" has no argument "{argument}". {suggest(argument, known)}'
            raise OptionError(message, *keys)

    def values_in(self, sample: Sample) -> list[Value]:
        calls = (call for call in sample.tool_calls if call.name == self.options.call)
        path = self.options.argument or ""
        return [value for call in calls for value in values_at(path, call.arguments)]

    def value(self, sample: Sample) -> Reading:
        options = self.options
        calls = [call for call in sample.tool_calls if call.name == options.call]
        if not calls and self._written_call.search(sample.text):
            return Reading(None, "the call is written as text")
        if not options.argument:
            return Reading(float(bool(calls)))
        if not calls:
            return Reading(options.absent, "no call" if options.absent is None else None)
        readings = {self._argument(options.argument, call.arguments) for call in calls}
        return readings.pop() if len(readings) == 1 else Reading(None, "the calls disagree")

    def _argument(self, path: str, arguments: str) -> Reading:
        try:
            # The application parses them strictly, so a repaired call is one that it never made.
            given = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            return Reading(None, "broken arguments")
        return self.read_at(path, arguments) if given else Reading(None, f'no "{path}"')
