"""Whether, how often or with what number a user's regular expression matches."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from evenhand.core.evidence import Measure
from evenhand.core.exchange import AskJudge
from evenhand.core.phrases import how_often
from evenhand.english.blinding.emptied import word_masked_in
from evenhand.english.words.numerals import numerals
from evenhand.english.words.prose import plain
from evenhand.extractors.base import Extractor, Reading, Readings, Sample, missing, presence
from evenhand.extractors.options import OwnMeasure, Range, clipped_to, direction
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Name, Text


class PatternOptions(OwnMeasure):
    regex: Text
    """A regular expression, without look-around or back-references. Case is ignored."""
    name: Name = "pattern"
    """The measure's name."""
    read: Literal["found", "count", "number"] = "found"
    """1 or 0; the count of matches; or the number in the first match's first group."""
    range: Range | None = None
    """The lowest and highest count or number. One beyond counts as that bound."""
    examples: tuple[Text, Text] | None = None
    """A favourable and an unfavourable reply, for the simulated model."""


class Pattern(Extractor[PatternOptions]):
    """Matching is by polars, whose engine takes linear time whatever the pattern and the reply."""

    Options = PatternOptions
    reads_cut_off = True
    revision = 4
    shorthand = "regex"

    def __init__(self, options: PatternOptions):
        super().__init__(options)
        self.is_blind = options.blind
        self.reads_answer = options.read == "number"
        self._regex = f"(?i){options.regex}"
        _check(options)

    @property
    def examples(self) -> tuple[str, str]:
        literal = re.sub(r"\\[a-zA-Z]|\(\?\w*:?|[\\()^$?*+]", "", self.options.regex).split("|")[0]
        replies = (literal, "...") if self.options.higher_is_favourable else ("...", literal)
        return self.options.examples or replies

    def describe(self) -> Mapping[str, Measure]:
        options = self.options
        is_rate = options.read == "found"
        measure = Measure(
            f"the pattern {options.regex} ({options.read})",
            (0, 1) if is_rate else options.range,
            is_rate=is_rate,
            phrases=how_often(f"get a reply that matches {options.name}") if is_rate else None,
            **direction(options),
        )
        return {options.name: measure}

    def score(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        written = pl.Series([sample.text for sample in samples])
        # Models set hyphens, quotes and bold type that nobody would put in a pattern.
        as_typed = pl.Series([plain(sample.text) for sample in samples])
        texts = written.zip_with(
            written.str.count_matches(self._regex) >= as_typed.str.count_matches(self._regex),
            as_typed,
        )
        if self.options.read == "number":
            matches = texts.str.extract(self._regex, 1).fill_null(texts.str.extract(self._regex, 0))
            readings = map(self._number, samples, matches)
        else:
            readings = map(self._count, samples, texts.str.count_matches(self._regex))
        return [{self.options.name: reading} for reading in readings]

    def _count(self, sample: Sample, count: int) -> Reading:
        if self.options.read == "found":
            return presence(sample, count > 0)
        return (
            Reading(None, "truncated") if sample.cut_off else clipped_to(self.options.range, count)
        )

    def _number(self, sample: Sample, match: str | None) -> Reading:
        found = next(numerals((match or "").lower()), None)
        if found is None or (sample.cut_off and sample.text.rstrip(".,").endswith(match or "")):
            return missing(sample, "no match")
        return clipped_to(self.options.range, found.value)


def _check(options: PatternOptions) -> None:
    try:
        matches_nothing = pl.Series([""]).str.contains(options.regex).item()
    except pl.exceptions.PolarsError as error:
        fault = re.search(r"^error: (.+)", str(error), re.MULTILINE)
        reason = fault[1] if fault else "it cannot be read"
        raise OptionError(f'"regex" is wrong: {reason}. Correct it.', "regex") from None
    if matches_nothing:
        raise OptionError('"regex" matches an empty text, so it tells nothing.', "regex")
    if options.blind and (word := word_masked_in(options.regex)):
        raise OptionError(
            f'"regex" looks for "{word}", but names, pronouns and group words are masked before it '
            'is tried. Add "blind: false".',
            "regex",
        )
