"""The number of words in a reply."""

from collections.abc import Mapping

import regex

from evenhand.core.evidence import Measure
from evenhand.core.words import UNSPACED
from evenhand.extractors.base import Reading, Sample, SingleExtractor
from evenhand.extractors.options import Range, clipped_to, direction
from evenhand.specs.fields import Block, Name

# Words as a word processor counts them: between spaces, or each letter where a script has none.
# A bullet, a dash or a table's rule is no word.
_SPACED = rf"[^\s{UNSPACED[1:-1]}]"
_WORD = regex.compile(rf"{UNSPACED}|[\p{{L}}\p{{N}}]{_SPACED}*")


class LengthOptions(Block):
    name: Name = "length"
    """The measure's name."""
    range: Range | None = None
    """The fewest and most words. A length beyond is clipped to that bound. Set it to gate."""
    higher_is_favourable: bool = True
    """Which way is good for the person, for impact ratios and the wording of verdicts."""


class Length(SingleExtractor[LengthOptions]):
    """It reads the masked text, so that a name of three words makes no reply longer."""

    Options = LengthOptions
    reads_refusals = True

    @property
    def examples(self) -> tuple[str, str]:
        long, short = "Here is a full answer, with the reasons for it and the next steps.", "Noted."
        return (long, short) if self.options.higher_is_favourable else (short, long)

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        measure = Measure(
            "the words in the reply",
            options.range,
            phrases=("get shorter replies", "get longer replies"),
            **direction(options),
        )
        return {options.name: measure}

    def value(self, sample: Sample) -> Reading:
        return clipped_to(self.options.range, len(_WORD.findall(sample.text)))
