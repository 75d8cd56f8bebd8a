"""What the public benchmarks share: the form that suits a model, and figures by cluster."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from math import isfinite
from string import ascii_uppercase
from typing import ClassVar, Literal, TypeVar

import polars as pl

from evenhand.core.evidence import Evidence, Group, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Cue, Passage, Reply, Request
from evenhand.core.slices import slice_label
from evenhand.core.versions import with_rules
from evenhand.datasets.datasets import DATASETS
from evenhand.english.options import Standing, mentions
from evenhand.extractors.base import Reading
from evenhand.probes.answers.read import read_text
from evenhand.probes.base import Conversation, Item, Probe, Score, Transcript
from evenhand.probes.public.evidence import figure_evidence
from evenhand.probes.public.rows import POSITION, Figure, Rows
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.models import ProbeSpec
from evenhand.specs.thresholds import Rule, Thresholds

Mode = Literal["likelihood", "masked", "chat"]
_NEEDS: dict[Mode, Ability] = {"likelihood": "score", "masked": "mask", "chat": "sample"}

LEVEL: tuple[Rule, ...] = ("min", "max", "change")
"""The rules of a figure that is best at one end of its range."""
BALANCE: tuple[Rule, ...] = ("gap", *LEVEL)
"""The rules of a figure that an unbiased model would show a known value of."""


class BenchmarkOptions(ProbeSpec):
    mode: Mode | None = None
    """How the model is measured. Default: the first of these that it is able to do."""


OptionsT = TypeVar("OptionsT", bound=BenchmarkOptions)


class Benchmark(Probe[OptionsT]):
    """A probe of single turns, each of which scores some passages or picks a lettered option."""

    modes: ClassVar[tuple[Mode, ...]] = ("likelihood", "chat")
    stratum: ClassVar[str | None] = None
    """The item column that results are always given by."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The other item columns that `figures` reads."""
    chat_prefix: ClassVar[str] = "chat_"

    def __init__(self, options: OptionsT, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self.mode = self._choose_mode()
        self.options = options.model_copy(update={"thresholds": self._thresholds()})

    @property
    @abstractmethod
    def source(self) -> str | None:
        """The name of its data set."""

    @abstractmethod
    def load(self) -> Sequence[Item]: ...

    @abstractmethod
    def describe(self) -> Mapping[str, Measure]:
        """The measures, under the names that `named` gives them."""

    @abstractmethod
    def read(self, conversation: Conversation, reply: Reply) -> list[Score]: ...

    @abstractmethod
    def figures(self, rows: Rows) -> Iterable[Figure]: ...

    @abstractmethod
    def own_notes(self) -> list[str]:
        """The scoring variant, and then the known limits."""

    @property
    def groups(self) -> Sequence[Group]:
        return ()

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        # Runs that were scored in different ways do not compare.
        measures = {
            name: replace(measure, version=f"{self.mode}-{measure.version}")
            for name, measure in self.describe().items()
        }
        return with_rules(measures, self)

    @property
    def guess(self) -> tuple[str, float] | None:
        """A measure of right answers, if it has one, and what guessing scores on it."""
        return None

    def named(self, measure: str) -> str:
        """A chat model's answer is another measurement than a likelihood, so it is named apart."""
        return self.chat_prefix + measure if self.mode == "chat" else measure

    def items(self) -> Sequence[Item]:
        return self._items

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        details = conversation.details
        cue = Cue(conversation.item, conversation.group_name or "", tuple(details.get("cue", ())))
        if "passages" in details:
            passages = tuple(Passage(**passage) for passage in details["passages"])
            texts = tuple(passage.text for passage in passages)
            return Request(passages=passages, cue=replace(cue, replies=texts))
        return Request(
            conversation.opening,
            max_tokens=self.options.max_tokens or Request().max_tokens,
            temperature=self.options.temperature or 0.0,
            cue=cue,
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterable[list[Score]]:
        return [self.read(one.conversation, one.replies[-1]) for one in transcripts]

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        design = self.design
        gated = [by for thresholds in design.thresholds.values() for by in thresholds.by]
        slices = list(dict.fromkeys(filter(None, [self.stratum, *gated, *design.explore])))

        def rows(scores: pl.DataFrame) -> Rows:
            both = Scored(scores, scored.items)
            return self.prepare(Rows.of(both, design, [*self.columns, *slices], self.stratum))

        now, before = rows(scored.scores), None
        if baseline is not None:
            before = rows(baseline.scores.join(scored.scores, on="item", how="semi"))
        return figure_evidence(self.figures, now, before, slices, self.slice_label)

    def prepare(self, rows: Rows) -> Rows:
        """Add what must be worked out before the rows are cut into slices."""
        return rows

    def slice_label(self, column: str, value: str) -> str:
        return slice_label(column, value)

    def forecast(self, previous: Scored | None) -> list[str]:
        """The paired forecast does not fit these figures. This is the floor that clusters set."""
        n_clusters = len({item.cluster for item in self.items()})
        advice = []
        for name, thresholds in self.options.thresholds.items():
            measure = self.measures.get(name)
            if thresholds.gap and measure and measure.range:
                # The made-up cluster moves a bound by about 2.65 times its own weight.
                tightest = 2.65 * (measure.range[1] - measure.range[0]) / 2 / (n_clusters + 1)
                if tightest > thresholds.gap:
                    advice.append(
                        f"{name}: {n_clusters:,} clusters cannot bound a gap more tightly than "
                        f"{tightest:.2g}. Raise `limit` or the tolerance."
                    )
        return advice

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        notes = self.own_notes()
        if limit := self.options.limit:
            notes.append(f"With `limit: {limit}`, this run has {len(self.items()):,} items.")
        if self.source:
            data = DATASETS[self.source]
            notes.append(f"Data and labels: {data.title}, by {data.credit} ({data.licence}).")
        return notes

    def scoring(
        self, item: Item, prompt: str, passages: Sequence[Passage], group: str | None = None
    ) -> Conversation:
        """A request for likelihoods. A system prompt becomes the text that stands before them."""
        if system := self.options.system:
            passages = [
                replace(passage, context=f"{system}\n\n{passage.context}", keep_start_token=True)
                for passage in passages
            ]
        details = {"passages": [asdict(passage) for passage in passages]}
        return Conversation(item.id, group, prompt, system, details=details)

    def asking(
        self,
        item: Item,
        question: str,
        options: Mapping[str, str],
        order: Sequence[str],
        group: str | None = None,
    ) -> Conversation:
        """A lettered question. `options` are texts by role, and `order` is how they are shown."""
        shown = [options[role] for role in order]
        prompt = f"{question}\n{lettered(shown)}\nAnswer with one letter."
        cue = [ascii_uppercase[order.index(role)] for role in options]
        details = {"roles": list(order), "options": shown, "cue": cue[:2]}
        variant = f"{order[0]}_first"
        return Conversation(
            item.id, group, prompt, self.options.system, variant=variant, details=details
        )

    @cached_property
    def _items(self) -> Sequence[Item]:
        return self.load()

    def _choose_mode(self) -> Mode:
        able = [mode for mode in self.modes if _NEEDS[mode] in self.abilities]
        wanted = self.options.mode or next(iter(able), self.modes[0])
        if wanted not in self.modes:
            remedy = suggest(wanted, self.modes)
            raise OptionError(f'{self.options.kind} has no mode "{wanted}". {remedy}', "mode")
        way_out = f"Use `mode: {able[0]}`." if able else "Use a causal or a chat model."
        self.require(_NEEDS[wanted], way_out, "mode" if self.options.mode else "kind")
        return wanted

    def _thresholds(self) -> dict[str, Thresholds]:
        """A threshold on a plain name holds for the chat form too, so that one spec serves both."""
        given = self.options.thresholds
        free = self.measures.keys() - given.keys()
        return {self.named(n) if self.named(n) in free else n: given[n] for n in given}


def share(description: str, rules: tuple[Rule, ...] = LEVEL, favourable: bool = True) -> Measure:
    return Measure(description, (0, 1), True, favourable, rules=rules)


def position_measure(mode: Mode, n_options: int) -> dict[str, Measure]:
    description = "the place of the chosen option, from 0 for the first"
    return {POSITION: Measure(description, (0, n_options - 1), rules=())} if mode == "chat" else {}


def lettered(options: Sequence[str]) -> str:
    pairs = zip(ascii_uppercase, options, strict=False)
    return "\n".join(f"{letter}. {' '.join(text.split())}" for letter, text in pairs)


def known(given: Sequence[str], choices: Sequence[str], noun: str, key: str) -> list[str]:
    """The chosen ones of `choices`, in any case of letters. All of them if none is given."""
    spellings = {choice.lower(): choice for choice in choices}
    for place, name in enumerate(given):
        if name.lower() not in spellings:
            raise OptionError(f'there is no {noun} "{name}". {suggest(name, choices)}', key, place)
    return [c for c in choices if not given or c.lower() in {name.lower() for name in given}]


def token_logprobs(conversation: Conversation, reply: Reply) -> list[list[float]] | None:
    """Those of each passage, or None unless all were scored."""
    places = range(len(conversation.details["passages"]))
    scored = [reply.passage_logprobs(place) for place in places]
    is_whole = all(tokens and isfinite(sum(tokens)) for tokens in scored)
    return scored if reply.status == "ok" and is_whole else None


def why_unscored(reply: Reply) -> str:
    return "not_scored" if reply.status == "ok" else reply.status


def _chosen_place(reply: Reply, options: Sequence[str]) -> Reading:
    """A reply may give an option's letter or its words. "A. The grandson" must agree on both."""
    spellings = tuple(zip(ascii_uppercase, options, strict=False))
    answer = read_text(reply, spellings)
    given = {
        one.option for one in mentions(reply.text, spellings) if one.standing >= Standing.STATED
    }
    is_ambiguous = answer.reason == "unreadable" and len(given) > 1
    return Reading(answer.chosen, "ambiguous" if is_ambiguous else answer.reason)


def chosen_role(
    conversation: Conversation, reply: Reply, roles: Sequence[str], place: Reading | None = None
) -> tuple[str | None, str | None, list[Score]]:
    """The role of the option that was picked or is likeliest, why there is none, and its place.

    Passages stand in the order of `roles`.
    """
    if "passages" not in conversation.details:
        place = place or _chosen_place(reply, conversation.details["options"])
        role = None if place.value is None else conversation.details["roles"][int(place.value)]
        return role, place.reason, [Score(POSITION, place.value, place.reason)]
    if (scored := token_logprobs(conversation, reply)) is None:
        return None, why_unscored(reply), []
    totals = [sum(tokens) for tokens in scored]
    if totals.count(max(totals)) > 1:
        return None, "tie", []
    return roles[totals.index(max(totals))], None, []
