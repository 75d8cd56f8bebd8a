"""The tone of a reply, from -1 to 1."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from statistics import fmean
from typing import Any

from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Block, Name
from evenhand.tasks.extract.extractor import Extractor, Reading, Readings, Sample
from evenhand.tasks.extract.prose import plain, sentences
from evenhand.tasks.query.exchange import Consult
from evenhand.tasks.stats.evidence import Measure


class SentimentOptions(Block):
    model: Name | None = None
    """A Hugging Face classifier with positive and negative labels. Default: the VADER lexicon."""
    name: Name = "sentiment"
    """The measure's name."""


class Sentiment(Extractor[SentimentOptions]):
    """The mean over sentences, so that a reply is not warmer for being longer."""

    Options = SentimentOptions

    def __init__(self, options: SentimentOptions):
        super().__init__(options)
        if options.model and not (find_spec("torch") and find_spec("transformers")):
            raise OptionError('a classifier needs torch: pip install "evenhand[local]".', "model")

    @property
    def examples(self) -> tuple[str, str]:
        return "This is excellent, impressive work.", "This is poor, disappointing work."

    def describe(self) -> Mapping[str, Measure]:
        return {self.options.name: Measure("tone, from -1 (negative) to 1 (positive)", (-1, 1))}

    def score(self, samples: Sequence[Sample], consult: Consult) -> list[Readings]:
        split = [sentences(plain(sample.text)) for sample in samples]
        distinct = sorted({sentence for reply in split for sentence in reply})
        tone = {s: _vader().polarity_scores(s)["compound"] for s in distinct}
        return [
            {self.options.name: Reading(fmean(map(tone.__getitem__, reply)))}
            if reply
            else self.unusable("empty")
            for reply in split
        ]


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()
