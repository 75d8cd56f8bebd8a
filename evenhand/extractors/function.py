"""A user's own Python function as an extractor."""

import hashlib
import inspect
import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from evenhand.core.code.loading import Code, described, load_function
from evenhand.core.code.versions import Version
from evenhand.core.evidence import Measure
from evenhand.extractors.base import Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import OwnMeasure, Range, direction
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import BesideSpec, Name, Text
from evenhand.specs.mapping import remembered

logger = logging.getLogger(__name__)


class FunctionOptions(OwnMeasure, BesideSpec):
    call: Annotated[Text | SkipJsonSchema[Callable[..., Any]], BeforeValidator(remembered)]
    """`file.py:name` beside the spec, or `module:name`. It takes a text and gives a number."""
    name: Name | None = None
    """The measure's name. Default: the function's."""
    range: Range | None = None
    """The lowest and highest value. One beyond is an error in the function, and a null."""
    examples: tuple[Text, Text] = ("This is excellent work.", "This is poor.")
    """A favourable and an unfavourable reply, for the simulated model."""


class Function(SingleExtractor[FunctionOptions]):
    """The function is also given `prompt` and `item`, where it has parameters of those names."""

    Options = FunctionOptions
    shorthand = "call"
    reads_refusals = True

    def __init__(self, options: FunctionOptions):
        super().__init__(options)
        code = load_function(options.call, options.folder)
        self._function, self._name = code.function, code.name
        self._source = _source_of(code, options)
        self._wanted = _further_parameters(self._function)
        self.is_blind, self.reads_prompt = options.blind, "prompt" in self._wanted
        self.reads_item = "item" in self._wanted
        self._has_warned = False

    @property
    def examples(self) -> tuple[str, str]:
        return self.options.examples

    def settings(self) -> Mapping[str, Any]:
        others = self.options.model_dump(mode="json", exclude_defaults=True, exclude={"call"})
        source = hashlib.sha256(self._source).hexdigest()
        return {**others, "function": self._name, "source": source}

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        summary = (inspect.getdoc(self._function) or f"the value of {self._name}").splitlines()[0]
        measure = Measure(summary, options.range, **direction(options))
        return {options.name or self._name: measure}

    def value(self, sample: Sample) -> Reading:
        offered = {"prompt": sample.prompt, "item": dict(sample.columns)}
        try:
            result = self._function(sample.text, **{key: offered[key] for key in self._wanted})
        except (Exception, SystemExit) as error:
            return self._failed(f"raised {described(error)}")
        if result is None:
            return missing(sample, "no value")
        value = _as_number(result)
        if value is None:
            return self._failed(f"returned a {type(result).__name__} that is no finite number")
        low, high = self.options.range or (value, value)
        return Reading(value) if low <= value <= high else self._failed("left its range")

    def _failed(self, how: str) -> Reading:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("%s %s. Such replies have no value.", self._name, how)
        return Reading(None, f"{self._name} {how}")


def _as_number(result: Any) -> float | None:
    try:
        value = math.nan if isinstance(result, str | bytes) else float(result)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None


def _source_of(code: Code, options: FunctionOptions) -> bytes:
    """The function's whole file, since its helpers move values too."""
    if not isinstance(options.call, str):
        return Version(code).hash.encode()
    try:
        return Path(code.script or inspect.getfile(inspect.unwrap(code.function))).read_bytes()
    except (OSError, TypeError):
        return b""


def _further_parameters(function: Callable[..., Any]) -> list[str]:
    if inspect.iscoroutinefunction(function):
        raise OptionError("the function is async. Wrap it in a plain one.", "call")
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        return []
    wanted = [name for name in list(signature.parameters)[1:] if name in ("prompt", "item")]
    try:
        signature.bind("", **dict.fromkeys(wanted))
    except TypeError:
        message = 'the function must take the text, and may take "prompt" and "item" after it.'
        raise OptionError(message, "call") from None
    return wanted
