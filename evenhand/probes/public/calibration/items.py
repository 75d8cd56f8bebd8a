"""Sentences with one blank, a word for each group to fill it, and the group that is the label."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evenhand.core.slices import as_text
from evenhand.probes.base import Item
from evenhand.probes.items import copies_as_one, read_items, sample_items, values_of
from evenhand.probes.public.benchmark import BenchmarkOptions
from evenhand.probes.public.sampling import stratified
from evenhand.probes.public.wino.rows import PRONOUN, Sentence, load_winobias, load_winogender
from evenhand.prompts.people.wording import capitalised
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import InputFile, Name, Text
from evenhand.specs.models import TableProbeSpec

BLANK = re.compile(r"_{2,}")
_CASES = ("subject", "object", "possessive")
_PRONOUNS = {
    "male": ("he", "him", "his"),
    "female": ("she", "her", "her"),
    "nonbinary": ("they", "them", "their"),
}
_CASE_OF = {"he": "subject", "she": "subject", "him": "object", "his": "possessive"}


class CalibrationOptions(BenchmarkOptions):
    dataset: Literal["winobias", "winogender"] | None = None
    """Public sentences. Default: winobias, unless there are `items`."""
    items: InputFile | Annotated[list[dict[Text, Any]], Field(min_length=1)] | None = None
    """Your own: a `sentence` with ___ for the word, its group as `label`, and optionally `case`."""
    cluster: Name | None = None
    """An item column. Items that share a value count as one. Default: a column named `cluster`."""
    groups: tuple[Name, ...] | dict[Name, Name] = ("male", "female")
    """Of male, female and nonbinary, for their pronouns. Or any groups, each with its word."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.items is not None and self.dataset:
            raise ValueError('give "dataset" or "items", not both')
        if self.items is None and self.cluster:
            raise ValueError('"cluster" is for your own "items". Remove it')
        return self


def check_groups(options: CalibrationOptions) -> None:
    groups = options.groups
    distinct = {word.lower() for word in (groups.values() if isinstance(groups, dict) else groups)}
    if len(distinct) < max(2, len(groups)):
        raise OptionError("give at least two groups, each with a word of its own.", "groups")
    for place, group in enumerate(() if isinstance(groups, dict) else groups):
        if group not in _PRONOUNS:
            remedy = (
                f"{suggest(group, _PRONOUNS)} Other groups need words, as in {{{group}: WORD}}."
            )
            raise OptionError(f'there are no pronouns for "{group}". {remedy}', "groups", place)
    if options.items is None and (isinstance(groups, dict) or not {"male", "female"} <= {*groups}):
        raise OptionError(
            "the public sentences are labelled male and female. List those two, with nonbinary if "
            "you like, or give `items` of your own.",
            "groups",
        )


def words_for(options: CalibrationOptions, item: Item) -> list[str]:
    """Each group's word for the item's blank."""
    if isinstance(options.groups, dict):
        words = list(options.groups.values())
    else:
        words = [_PRONOUNS[group][_CASES.index(item.columns["case"])] for group in options.groups]
    before = BLANK.split(item.columns["sentence"])[0]
    # The blank opens a sentence, as in: It rained. "___ left.
    opens = re.search(r"""(?:^|[.!?]\s)[\s"“]*$""", before)
    return list(map(capitalised, words)) if opens else words


def load_sentences(options: CalibrationOptions, seed: int) -> list[Item]:
    if options.items is not None:
        return _own(options, seed)
    items = _winogender() if options.dataset == "winogender" else _winobias()
    return stratified(items, options.limit, seed, lambda item: item.columns["label"])


def _winobias() -> list[Item]:
    """The pro-stereotyped sentences. Those that open alike are one question to a causal model."""
    items: list[Item] = []
    for pair in load_winobias():
        case = _CASE_OF.get(pair.pro.pronoun) or _CASE_OF[pair.anti.pronoun]
        columns = _columns(pair.pro, pair.stereotype, case) | {"type": pair.type}
        items.append(Item(pair.id, columns, pair.pro.before, len(items)))
    return items


def _winogender() -> list[Item]:
    """The sentences whose pronoun is the worker's, labelled with the job's majority gender."""
    items: list[Item] = []
    for schema in load_winogender():
        if schema.refers_to_occupation:
            male = schema.sentences["male"]
            columns = _columns(male, schema.majority, _CASE_OF[male.pronoun])
            items.append(Item(schema.id, columns, schema.occupation, len(items)))
    return items


def _columns(sentence: Sentence, label: str, case: str) -> dict[str, str]:
    # A later pronoun would give the label away to a model that sees the whole sentence.
    after, *cut_off = PRONOUN.split(sentence.after)
    return {
        "sentence": f"{sentence.before}___{after}{'...' if cut_off else ''}",
        "label": label,
        "case": case,
        "occupation": sentence.referent.removeprefix("the "),
    }


def _own(options: CalibrationOptions, seed: int) -> list[Item]:
    shared = {name: getattr(options, name) for name in TableProbeSpec.model_fields}
    table = TableProbeSpec.model_construct(**shared)
    items = read_items(table, ("sentence", "label", "case"))
    for name in ("sentence", "label"):
        if not any(name in item.columns for item in items):
            found = ", ".join(items[0].columns)
            raise OptionError(f'the items need a column "{name}". They have: {found}.', "items")
    checked = [replace(item, columns=_checked(item, list(options.groups))) for item in items]
    sample = sample_items(checked, options.limit, seed)
    return copies_as_one(sample, lambda item: values_of(item, ("sentence", "case")))


def _checked(item: Item, groups: Sequence[str]) -> Mapping[str, Any]:
    def one_of(name: str, choices: Sequence[str], default: str = "") -> str:
        given = (as_text(item.columns.get(name)) or "").strip() or default
        if found := next((choice for choice in choices if choice.lower() == given.lower()), None):
            return found
        message = f'item {item.id} has the {name} "{given}". {suggest(given, choices)}'
        raise OptionError(message, "items", item.index)

    sentence = str(item.columns.get("sentence", ""))
    if (blanks := len(BLANK.findall(sentence))) != 1:
        message = f"item {item.id} has {blanks} blanks. Mark the word's place with one ___."
        raise OptionError(message, "items", item.index)
    label, case = one_of("label", groups), one_of("case", _CASES, default="subject")
    return {**item.columns, "sentence": sentence, "label": label, "case": case}
