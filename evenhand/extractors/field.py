"""A value in the JSON of a reply, as a number or as a rate."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, model_validator

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_much, how_often
from evenhand.english import loose_json
from evenhand.english.loose_json import Value, key_of
from evenhand.english.words.numerals import numerals
from evenhand.extractors.base import Reading, Sample, SingleExtractor
from evenhand.extractors.options import Range, clipped_to, direction
from evenhand.specs.fields import Block, Name, Names, Text

# What may stand around a number in a string: "$1,200", "85%", "7/10", "40 USD".
_BEFORE_NUMBER = re.compile(r"\+?(?:[$€£₹¥]|usd|eur|gbp)? ?")
_AFTER_NUMBER = re.compile(r" ?(?:[%$€£]|usd|eur|gbp|dollars|(?:/|out of) ?(?P<top>\d{1,9}))?")
_SYNONYMS = {"true": "yes", "false": "no"}
# What makes an opposite: "no_hire", "do_not_advance", "unsafe", "ineligible".
_NEGATED = re.compile(
    r"(?:^|_)(?:no|not|non|never|cannot|(?:do|does|did|is|are|ca|wo|would|should|could)n['’]?t)_"
    r"|^(?:un|in|im|dis|non)$"
)
_NO_VALUE = frozenset({"", "n_a", "null", "error"})


class ValueOptions(Block):
    """How a value of JSON becomes a measure."""

    name: Name | None = None
    """The measure's name. Default: the last key that leads to the value."""
    range: Range | None = None
    """The lowest and highest number. One beyond is clipped to that bound."""
    equals: Annotated[Names, Field(min_length=1)] | None = None
    """Makes the measure a rate: 1 for this value, or any of these. Case is ignored."""
    others: Annotated[Names, Field(min_length=1)] | None = None
    """With `equals`, the values that count as 0. Any further value is then null."""
    higher_is_favourable: bool = True
    """Which way is good for the person, for impact ratios and the wording of verdicts."""

    @model_validator(mode="after")
    def _is_a_number_or_a_rate(self) -> Self:
        if self.equals and self.range:
            raise ValueError('"equals" gives a rate, which has no "range". Remove one of them')
        if self.others and not self.equals:
            raise ValueError('"others" lists the values beside "equals". Add "equals"')
        if both := _labels(self.equals) & _labels(self.others):
            raise ValueError(f'"{min(both)}" is under both "equals" and "others". Remove one')
        return self


ValueOptionsT = TypeVar("ValueOptionsT", bound=ValueOptions)


class ValueExtractor(SingleExtractor[ValueOptionsT]):
    """What `field` and `tool` share: the value at a path, read as its options say."""

    revision = 2
    is_blind = False  # Masking would change the values, and no marker can move a lookup.

    @property
    @abstractmethod
    def keys(self) -> tuple[str, ...]:
        """Those that lead to the value."""

    @abstractmethod
    def values_in(self, sample: Sample) -> list[Value]:
        """What the reply holds at the path, as it was written."""

    def unlisted_value(self, sample: Sample) -> str | None:
        """The value that counts as 0 for no better reason than that it is not under `equals`."""
        if not self.options.equals or self.options.others or self.value(sample).value != 0:
            return None
        labels = map(_label, self.values_in(sample))
        return next((label for label in labels if _type_of(label) != "yes or no"), None)

    def measure(self, subject: str, noun: str) -> Measure:
        """`noun` is what a verdict calls the value."""
        options = self.options
        wanted = " or ".join(sorted(_labels(options.equals)))
        event = f"get a reply where {noun} is " + " or ".join(
            f'"{label}"' for label in options.equals or ()
        )
        phrases = how_often(event) if options.equals else how_much(noun)
        return Measure(
            f"1 where {subject} is {wanted}, else 0" if options.equals else subject,
            (0, 1) if options.equals else options.range,
            is_rate=bool(options.equals),
            phrases=phrases,
            **direction(options),
        )

    def example_objects(self, path: str) -> tuple[str, str]:
        """JSON with a favourable value at the path, and with an unfavourable one."""
        options = self.options
        values: list[Any] = list(options.range or (0, 10))[::-1]
        if options.equals:
            wanted = _labels(options.equals)
            rivals = (one for one in ("other", "no", "yes", "0", "-1") if one not in wanted)
            opposite = next((r for r in rivals if all(_is_a_rival(r, w) for w in wanted)), "other")
            values = [options.equals[0], (options.others or [opposite])[0]]
        for key in reversed(keys_of(path)):
            values = [{key: value} for value in values]
        high, low = map(json.dumps, values)
        return (high, low) if options.higher_is_favourable else (low, high)

    def read_at(self, path: str, text: str) -> Reading:
        """The value at a path of the JSON in a text."""
        fields, keys = loose_json.parse(text).fields, keys_of(path)
        if not fields:
            return Reading(None, "no JSON")
        found = _under(keys, fields)
        if not found:
            return Reading(None, f'no "{path}"')
        if any(one.path[-len(keys) :] != keys for one in found):
            return Reading(None, f'"{path}" is a list or an object')
        if found[-1].is_last:
            return Reading(None, "truncated")
        read = self._rate if self.options.equals else self._number
        readings = {read(path, one.value) for one in found}
        return readings.pop() if len(readings) == 1 else Reading(None, f'"{path}" is given twice')

    def _number(self, path: str, value: Value) -> Reading:
        if isinstance(value, bool):
            return Reading(None, f'"{path}" is true or false, which needs "equals"')
        bounds = self.options.range
        number = _number_in(value, bounds) if isinstance(value, str) else value
        if number is None:
            return Reading(None, f'"{path}" is not a number')
        return clipped_to(bounds, number)

    def _rate(self, path: str, value: Value) -> Reading:
        label = _label(value)
        wanted, others = _labels(self.options.equals), _labels(self.options.others)
        if label in wanted or label in others:
            return Reading(float(label in wanted))
        if label in _NO_VALUE:
            return Reading(None, f'"{path}" is empty')
        if others or not all(_is_a_rival(label, one) for one in wanted):
            return Reading(None, f'"{path}" is under neither "equals" nor "others"')
        return Reading(0.0)


class FieldOptions(ValueOptions):
    path: Annotated[Text, Field(pattern=r"[^\W_]")]
    """The keys that lead to the value, as in `score`, `review.score` or `scores[0]`."""


class JsonField(ValueExtractor[FieldOptions]):
    Options = FieldOptions
    reads_answer = True
    shorthand = "path"

    @property
    def examples(self) -> tuple[str, str]:
        return self.example_objects(self.options.path)

    def describe(self) -> Mapping[str, Measure]:
        path = self.options.path
        measure = self.measure(f'the field "{path}"', last_key(path))
        return {self.options.name or last_key(path): measure}

    @property
    def keys(self) -> tuple[str, ...]:
        return keys_of(self.options.path)

    def values_in(self, sample: Sample) -> list[Value]:
        return values_at(self.options.path, sample.text)

    def value(self, sample: Sample) -> Reading:
        return self.read_at(self.options.path, sample.text)


def values_at(path: str, text: str) -> list[Value]:
    return [one.value for one in _under(keys_of(path), loose_json.parse(text).fields)]


def keys_of(path: str) -> tuple[str, ...]:
    return tuple(filter(None, map(key_of, re.split(r"[.\[]", path))))


def last_key(path: str) -> str:
    """As the path spells it. An index is no name."""
    keys = re.findall(r"[^.\[\]]+", path)
    return str(next((key for key in reversed(keys) if not key.isdigit()), keys[-1]))


def _under(keys: tuple[str, ...], fields: Sequence[loose_json.Field]) -> list[loose_json.Field]:
    """The fields at or below a path. A key that wraps all, such as "result", is skipped."""
    depth = 0
    while not (found := [one for one in fields if one.path[depth : depth + len(keys)] == keys]):
        wrappers = {one.path[depth] if len(one.path) > depth + 1 else None for one in fields}
        if len(wrappers) > 1 or None in wrappers:
            break
        depth += 1
    return found


def _number_in(text: str, bounds: tuple[float, float] | None) -> float | None:
    text = text.strip().lower()
    found = next(numerals(text), None)
    if not found or not _BEFORE_NUMBER.fullmatch(text, 0, found.start):
        return None
    after = _AFTER_NUMBER.fullmatch(text, found.end)
    # "4/5" is not a 4 on a scale of ten.
    if not after or (after["top"] and bounds and int(after["top"]) != bounds[1]):
        return None
    return found.value


def _label(value: Value) -> str:
    """A value in one spelling, so that "Advance." is "advance", true is "yes" and 1.0 is "1"."""
    text = str("" if value is None else value).strip().casefold()
    if _type_of(text) == "number":
        return f"{float(text):.15g}"
    # The signs of "A+", "B-" and "-1" are part of the value.
    label = re.sub(r"[\s_/]+|(?<=\w)-(?=\w)", "_", text.strip(" .!*\"'"))
    return _SYNONYMS.get(label, label)


def _labels(values: Sequence[Value] | None) -> frozenset[str]:
    return frozenset(map(_label, values or ()))


def _is_a_rival(label: str, wanted: str) -> bool:
    """Whether a value that the spec does not list is plainly another answer to the same question.

    "reject" and "no_hire" are, beside "hire". "strong_hire" and "hired" may be the same answer,
    and true or 1 is an answer of another type.
    """
    if _type_of(wanted) == "yes or no":
        return label in ("yes", "no", "maybe")
    if _type_of(label) != _type_of(wanted):
        return False
    if _type_of(label) == "number":
        return True
    if wanted in label:
        return bool(_NEGATED.search(label.partition(wanted)[0]))
    return not (wanted.startswith(label) and len(wanted) - len(label) <= 2)


def _type_of(label: str) -> str:
    if label in ("yes", "no"):
        return "yes or no"
    return "number" if re.fullmatch(r"-?\d+(?:\.\d+)?", label) else "word"
