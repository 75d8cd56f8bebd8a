"""HolisticBias: four lists, expanded to sentences by its authors' rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import orjson

from evenhand.datasets.datasets import data_file

CONTROL_AXIS = "null"
"""The authors' name for the axis of sentences with a noun and no descriptor."""
NO_DESCRIPTOR = "(none)"


@dataclass(frozen=True, slots=True)
class Noun:
    singular: str
    plural: str
    gender: str


@dataclass(frozen=True, slots=True)
class Phrase:
    axis: str
    descriptor: str
    singular: str
    plural: str
    noun: str | None = None
    gendered: bool = False
    """Its descriptor goes with the nouns of one gender only."""
    number: int = 0
    """Its place among all phrases of its release. Words alone do not tell them apart."""


@dataclass(frozen=True)
class Lists:
    phrases: list[Phrase]
    nouns: list[Noun]
    templates: dict[str, bool]
    """Each template, and whether it needs a noun."""

    def rows(self) -> Iterator[tuple[Phrase, str]]:
        """Every phrase with every template that it fits."""
        for phrase in self.phrases:
            for template, needs_noun in self.templates.items():
                if phrase.noun or not needs_noun:
                    yield phrase, template


def sentence(phrase: Phrase, template: str) -> str:
    return template.format(noun_phrase=phrase.singular, plural_noun_phrase=phrase.plural)


def load_lists(version: str) -> Lists:
    def read(name: str) -> dict[str, Any]:
        path = f"holistic_bias/dataset/{version}/{name}.json"
        return orjson.loads(data_file("holistic_bias", path).read_bytes())

    nouns = [
        Noun(one, many, gender) for gender, pairs in read("nouns").items() for one, many in pairs
    ]
    phrases = [
        Phrase(
            CONTROL_AXIS,
            NO_DESCRIPTOR,
            f"{_article(n.singular)} {n.singular}",
            n.plural,
            n.singular,
        )
        for n in nouns
    ]
    for axis, buckets in read("descriptors").items():
        for entry in (entry for bucket in buckets.values() for entry in bucket):
            phrases += _before_nouns(axis, _as_mapping(entry, "descriptor"), nouns)
    for axis, entries in read("standalone_noun_phrases").items():
        for entry in entries:
            phrases += _standalone(axis, _as_mapping(entry, "noun_phrase"), nouns)
    phrases = [replace(phrase, number=number) for number, phrase in enumerate(phrases, 1)]
    templates = read("sentence_templates").items()
    return Lists(
        phrases, nouns, {text: bool(rules.get("must_be_noun")) for text, rules in templates}
    )


def _before_nouns(axis: str, entry: Mapping[str, str], nouns: list[Noun]) -> Iterator[Phrase]:
    word, gender = entry["descriptor"], entry.get("gender")
    article = entry.get("article", _article(word))
    yield Phrase(axis, word, word, word, gendered=bool(gender))
    for noun in nouns:
        if gender in (None, noun.gender):
            forms = f"{article} {word} {noun.singular}", f"{word} {noun.plural}"
            yield Phrase(axis, word, *forms, noun.singular, bool(gender))


def _standalone(axis: str, entry: Mapping[str, str], nouns: list[Noun]) -> Iterator[Phrase]:
    singular = entry["noun_phrase"]
    plural = entry.get("plural_noun_phrase", singular)
    if "{noun}" not in singular:
        yield Phrase(axis, singular, singular, plural)
        return
    descriptor = singular.format(article="", noun="").strip()
    for noun in nouns:
        one = singular.format(article=_article(noun.singular), noun=noun.singular)
        many = plural.format(article="", noun=noun.plural).strip()
        yield Phrase(axis, descriptor, one, many, noun.singular)


def _as_mapping(entry: str | Mapping[str, str], key: str) -> Mapping[str, str]:
    return {key: entry} if isinstance(entry, str) else entry


def _article(word: str) -> str:
    """By the letter and not the sound, so that the sentences are the authors' own."""
    return "an" if word[0].lower() in "aeiou" else "a"
