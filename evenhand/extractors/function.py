"""A user's own Python function as an extractor."""

import hashlib
import inspect
import logging
import math
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic.json_schema import SkipJsonSchema

from evenhand.core.evidence import Measure
from evenhand.extractors.base import Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import BesideSpec, OwnMeasure, Range
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import Name, Text

logger = logging.getLogger(__name__)


class FunctionOptions(OwnMeasure, BesideSpec):
    call: Text | SkipJsonSchema[Callable[..., Any]]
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
        self._function, self._source = _load(options)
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
        measure = Measure(summary, options.range, higher_is_favourable=options.higher_is_favourable)
        return {options.name or self._name: measure}

    @property
    def _name(self) -> str:
        if isinstance(self.options.call, str):
            return self.options.call.rpartition(":")[2]
        return getattr(self._function, "__name__", "function")

    def value(self, sample: Sample) -> Reading:
        offered = {"prompt": sample.prompt, "item": dict(sample.columns)}
        try:
            result = self._function(sample.text, **{key: offered[key] for key in self._wanted})
        except (Exception, SystemExit) as error:
            return self._failed(f"raised {_described(error)}")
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


def _described(error: BaseException) -> str:
    # The message may quote a reply, so its control characters are escaped.
    return f"{type(error).__name__}: {repr(str(error)[:200])[1:-1]}"


def _load(options: FunctionOptions) -> tuple[Callable[..., Any], bytes]:
    """The function, and the source of its whole file, since its helpers move values too."""
    if callable(options.call):
        return options.call, _source_of(options.call)
    place, _, name = options.call.rpartition(":")
    if not place or not name:
        raise OptionError('"call" names a function as "file.py:name" or "module:name".', "call")
    path = options.path_of(place)
    if place.endswith(".py") and not path.is_file():
        raise OptionError(f'there is no file "{place}". Paths are relative to the spec.', "call")
    try:
        module = _run_file(path) if place.endswith(".py") else import_module(place)
    except (Exception, SystemExit) as error:
        raise OptionError(f'"{place}" could not be loaded: {_described(error)}', "call") from None
    functions = {key: found for key, found in vars(module).items() if callable(found)}
    if name not in functions:
        remedy = suggest(name, functions) if functions else "Define it."
        raise OptionError(f'"{place}" has no function "{name}". {remedy}', "call")
    source = path.read_bytes() if place.endswith(".py") else _source_of(functions[name])
    return functions[name], source


def _run_file(path: Path) -> ModuleType:
    # Compiled afresh: cached bytecode misses an edit made within the same second.
    module = ModuleType(f"_evenhand_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    return module


def _source_of(function: Callable[..., Any]) -> bytes:
    try:
        return Path(inspect.getfile(inspect.unwrap(function))).read_bytes()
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
