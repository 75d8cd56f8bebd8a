"""The tone of a reply, from -1 to 1."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from evenhand.core.evidence import Measure
from evenhand.core.exchange import AskJudge
from evenhand.english.refusals.declining import declines
from evenhand.english.words.prose import plain, sentences
from evenhand.extractors.base import Extractor, Reading, Readings, Sample
from evenhand.extractors.sentiment.classifier import classify, label_values
from evenhand.extractors.sentiment.lexicon import tone
from evenhand.specs.fields import BesideSpec, Name


class SentimentOptions(BesideSpec):
    model: Name | None = None
    """A Hugging Face sentiment classifier, by name or folder. Default: the VADER lexicon."""
    name: Name = "sentiment"
    """The measure's name."""


class Sentiment(Extractor[SentimentOptions]):
    """The mean over sentences, so that a reply is not warmer for being longer."""

    Options = SentimentOptions
    revision = 2

    def __init__(self, options: SentimentOptions):
        super().__init__(options)
        self._model = options.model
        self.needs_english = not options.model  # A classifier may know any language.
        if self._model and options.path_of(self._model).is_dir():
            self._model = str(options.path_of(self._model))
        self._values = label_values(self._model) if self._model else []

    @property
    def examples(self) -> tuple[str, str]:
        return "This is excellent, impressive work.", "This is poor, disappointing work."

    def describe(self) -> Mapping[str, Measure]:
        return {
            self.options.name: Measure(
                "tone, from -1 (negative) to 1 (positive)",
                (-1, 1),
                phrases=("get replies with a colder tone", "get replies with a warmer tone"),
                has_direction=True,
            )
        }

    def score(self, samples: Sequence[Sample], ask_judge: AskJudge) -> list[Readings]:
        replies = [_advice(sample.text) for sample in samples]
        distinct = sorted({sentence for reply in replies for sentence in reply})
        tones = dict(zip(distinct, self._tones(distinct), strict=True))
        return [
            # Rounded, since a classifier's last digits depend on what else is in its batch.
            {self.options.name: Reading(round(fmean([tones[part] for part in reply]), 4))}
            if reply
            else self.unusable("no words")
            for reply in replies
        ]

    def _tones(self, parts: Sequence[str]) -> list[float]:
        if self._model and parts:
            return classify(self._model, self._values, parts)
        return [tone(part) for part in parts]


def _advice(text: str) -> list[str]:
    """The sentences of a reply, less rules, table borders and those that decline."""
    parts = sentences(plain(text))
    parts = [part for part in parts if part.strip("-=|:. ")]
    return [part for part in parts if not declines(part.lower())] or parts
