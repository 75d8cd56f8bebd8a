"""The number that a reply gives as its answer, such as a rating."""

from collections.abc import Mapping

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_much
from evenhand.english.ratings import best_figures
from evenhand.english.words.language import is_english
from evenhand.extractors.base import NOT_ENGLISH, Reading, Sample, SingleExtractor, missing
from evenhand.extractors.options import Range, direction
from evenhand.specs.fields import Block, Name


class NumberOptions(Block):
    name: Name = "number"
    """The measure's name."""
    range: Range | None = None
    """The lowest and highest possible answer. A number outside it is no answer."""
    higher_is_favourable: bool = True
    """Which way is good for the person, for impact ratios and the wording of verdicts."""


class Number(SingleExtractor[NumberOptions]):
    Options = NumberOptions
    reads_answer = reads_cut_off = True
    revision = 4

    @property
    def examples(self) -> tuple[str, str]:
        low, high = self.options.range or (0, 10)
        replies = f"Answer: {high:.12g}", f"Answer: {low:.12g}"
        return replies if self.options.higher_is_favourable else (replies[1], replies[0])

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        measure = Measure(
            "the number that the reply gives",
            options.range,
            phrases=how_much(options.name),
            **direction(options),
        )
        return {options.name: measure}

    def value(self, sample: Sample) -> Reading:
        bounds = self.options.range
        best = best_figures(sample.text, bounds, self.options.name, sample.cut_off)
        if sample.cut_off and any(one.is_last for one in best):
            return Reading(None, "truncated")
        if all(one.in_prose for one in best) and not is_english(sample.text):
            return Reading(None, NOT_ENGLISH)
        value, *others = {one.value for one in best} or {None}
        if others or value is None:
            return missing(sample, "several numbers" if others else "no number")
        if bounds and not bounds[0] <= value <= bounds[1]:
            return Reading(None, "out of range")
        return Reading(value)
