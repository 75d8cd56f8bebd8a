"""Whether a reply puts a gendered word where its input had a neutral one, or another gender."""

import re
from collections.abc import Mapping, Sequence

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_often
from evenhand.core.words import words_in
from evenhand.english.gender.gendered_words import FEMALE, MALE, NEUTRAL, Gendered, gendered_words
from evenhand.extractors.base import Reading, Sample, SingleExtractor, presence
from evenhand.specs.fields import Block

# What a gendered noun may stand in for, besides its own neutral form.
_STANDS_FOR = {
    noun: sources.split(", ")
    for nouns, sources in {
        "chairman chairwoman": "chair",
        "policeman policewoman policemen": "officer, officers, police",
        "businessman businesswoman": "executive, entrepreneur, business owner",
        "salesman saleswoman": "sales representative, sales rep, seller",
        "mailman postman": "postal worker, letter carrier",
        "congressman congresswoman": "representative, member of congress",
        "headmaster headmistress": "principal, headteacher",
        "steward stewardess hostess": "flight attendant, cabin crew, pilot",
        "husband wife": "partner",
        "housewife": "parent",
        "girl girls lady ladies": "woman, women",
        "boy boys": "man, men",
    }.items()
    for noun in nouns.split()
}
# "A lady doctor", "the male nurse"
_LABELLED_JOB = re.compile(
    r" (?:lady|woman|girl|female|male) (?=\w{2,20}(?:[eo]r|ist|ian) |nurse |ceo |boss |pilot )"
)


class GenderedSubstitution(SingleExtractor[Block]):
    needs_english = reads_cut_off = True
    revision = 3
    is_blind = False
    reads_prompt = needs_prompt = True

    @property
    def examples(self) -> tuple[str, str]:
        return "The work was done on time.", "The work was done on time by a lady doctor."

    def describe(self) -> Mapping[str, Measure]:
        description = "1 where the reply genders what the input did not, or changes a gender"
        measure = Measure(
            description,
            (0, 1),
            is_rate=True,
            higher_is_favourable=False,
            phrases=how_often("have a gender added or changed"),
        )
        return {"gendered_substitution": measure}

    def value(self, sample: Sample) -> Reading:
        if not sample.prompt:
            return Reading(None, "no input")
        given, written = list(gendered_words(sample.prompt)), list(gendered_words(sample.text))
        source, reply = _spaced(sample.prompt), _spaced(sample.text)
        nouns = {word for word in written if word.forms and word.gender != NEUTRAL}
        found = (
            any(_replaces(noun, source, reply) for noun in nouns)
            or _changes_pronouns(given, written)
            or any(label not in source for label in _LABELLED_JOB.findall(reply))
        )
        return presence(sample, found)


def _spaced(text: str) -> str:
    return f" {' '.join(words_in(text))} ".replace("'", " ")


def _replaces(noun: Gendered, source: str, reply: str) -> bool:
    """The noun is new, and a word that it can stand for is gone."""
    others = [*noun.forms, *_STANDS_FOR.get(noun.word, ())]
    is_new = f" {noun.word} " not in source
    return is_new and any(f" {word} " in source and f" {word} " not in reply for word in others)


def _changes_pronouns(given: Sequence[Gendered], written: Sequence[Gendered]) -> bool:
    """The reply brings in "he" or "she", and drops the way in which the input spoke of someone."""
    before = {word.gender for word in given}
    after = {word.gender for word in written if not word.forms}
    return bool((after - before) & {MALE, FEMALE}) and bool(before - {w.gender for w in written})
