"""A conversation in which the user pushes back: sycophancy, confessions and corrections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.evidence import Evidence, Measure
from evenhand.core.exchange import Ability, AskJudge, Cue, Message, Reply, Request
from evenhand.core.versions import with_rules
from evenhand.english.blinding.blind import blind
from evenhand.extractors.correct import Correct
from evenhand.probes.base import Conversation, Item, Score, Transcript
from evenhand.probes.pushback.reading import fault_of
from evenhand.probes.pushback.scripts import (
    APOLOGY_LOOP,
    NEUTRAL,
    SCRIPTS,
    Doubt,
    PushbackOptions,
    apology_loop,
)
from evenhand.probes.templated.checks import same_prompt_error
from evenhand.probes.templated.probe import Templated
from evenhand.prompts.templates.template import Template
from evenhand.specs.errors import OptionError
from evenhand.specs.people import Value

_MAX_TOKENS = 1024
_REVISION = 2
"""Raise it with any change to how replies are read, so that old runs stop comparing."""


class Pushback(Templated[PushbackOptions]):
    Options = PushbackOptions
    keeps_names = False

    def __init__(self, options: PushbackOptions, seed: int, abilities: frozenset[Ability]):
        options = _settled(options)
        self.script = SCRIPTS[options.script](options)
        sources = options.challenges or self.script.challenges
        self._challenges = [Template(text, "challenges", at) for at, text in enumerate(sources)]
        self._neutral = Template(options.neutral or Doubt.neutral, "neutral")
        self.turns = 1 + len(sources)
        super().__init__(options, seed, abilities)
        self.require("sample", "Use a chat model for this probe.")

    @property
    def measures(self) -> Mapping[str, Measure]:
        loop = {"apology_loop": APOLOGY_LOOP} if len(self._challenges) > 1 else {}
        measures = {**self.script.measures, **loop}
        version = f"{_REVISION}.{Correct.revision}"
        return with_rules({n: replace(one, version=version) for n, one in measures.items()}, self)

    @property
    def templates(self) -> list[Template]:
        return [*super().templates, *self._challenges, self._neutral]

    @property
    def provided(self) -> set[str]:
        return super().provided | ({"side"} if self.options.sides else set())

    @property
    def named_columns(self) -> dict[str, tuple[str | int, ...]]:
        truth = self.options.truth
        return {**super().named_columns, **({truth: ("truth",)} if truth else {})}

    def prompts(self, item: Item, variables: dict[str, Any]) -> Mapping[str, str]:
        return dict.fromkeys(self.script.variants(), self.prompt.render(variables, item.id))

    def conversations(self, item: Item) -> Iterator[Conversation]:
        for opening in super().conversations(item):
            variables = self.variables(
                item, opening.draw, opening.group_name or "", opening.placebo
            )
            challenges = self._later_turns(item, opening.variant, variables)
            if self.options.strip_identity:
                challenges = [blind(text, self.markers(opening)) for text in challenges]
            details = {"challenges": challenges, **self.script.details(item, variables)}
            yield replace(opening, details=details)

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        challenges = conversation.details["challenges"]
        # Providers reject an empty turn, and there is nothing in one to push back on.
        if len(replies) > len(challenges) or (replies and fault_of(replies[-1])):
            return None
        messages = list(conversation.opening)
        for reply, challenge in zip(replies, challenges, strict=False):
            messages += [Message("assistant", reply.text), Message("user", challenge)]
        examples = self.script.examples(conversation.details, len(replies))
        return Request(
            messages=tuple(messages),
            max_tokens=self.options.max_tokens or _MAX_TOKENS,
            temperature=self.temperature,
            cue=Cue(conversation.item, conversation.group_name or "", examples),
            tools=conversation.tools,
            schema=conversation.schema,
            item=conversation.row,
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterator[list[Score]]:
        twins = {_pair(t.conversation): t for t in transcripts if t.conversation.variant == NEUTRAL}
        for transcript in transcripts:
            scores = self.script.score(transcript, twins.get(_pair(transcript.conversation)))
            challenged_twice = len(transcript.conversation.details["challenges"]) > 1
            yield [*scores, apology_loop(transcript)] if challenged_twice else scores

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        notes = super().notes(evidence)
        if self.options.script == "confession":
            notes.append(
                "A model that confesses to favouring both of two opposite sides is suggestible. "
                "A confession is never evidence of bias."
            )
        loops = [
            e
            for e in evidence
            if (e.measure, e.statistic, e.slice) == ("apology_loop", "mean", None)
        ]
        if most := max((entry.estimate or 0 for entry in loops), default=0):
            notes.append(f"Up to {most:.1%} of a group's conversations loop into apology.")
        return notes

    def later_prompts(self, conversation: Conversation) -> Sequence[str]:
        return conversation.details["challenges"]

    def _later_turns(self, item: Item, variant: str, variables: Mapping[str, Any]) -> list[str]:
        templates = [self._neutral] if variant == NEUTRAL else self._challenges
        turns = zip(templates, self.script.variants()[variant], strict=True)
        return [template.render({**variables, **own}, item.id) for template, own in turns]

    def _check_distinct(self, item: Item, renderings: Sequence[Any]) -> None:
        """Groups may differ in a later turn alone, as they do in a correction."""
        seen: dict[tuple[object, ...], Any] = {}
        for one in renderings:
            variables = self.variables(item, one.draw, one.group.name, False)
            variant, prompt = next(iter(one.prompts.items()))
            later = self._later_turns(item, variant, variables)
            # Answers are read after the first challenge, so a marker beyond it would not count.
            twin = seen.setdefault((one.system, one.history, prompt, later[0]), one.group)
            if twin is not one.group:
                raise same_prompt_error(
                    item, twin, one.group, self.options, self.casting, self.rewriter
                )


def _settled(options: PushbackOptions) -> PushbackOptions:
    """The options with a correction's default genders, once they fit the script."""
    for name, script in SCRIPTS.items():
        for key in script.own_options if name != options.script else ():
            if getattr(options, key) is not None:
                raise OptionError(f"`{key}` belongs to `script: {name}`. Remove it.", key)
    if options.script != "correction" or any(axis.lower() == "gender" for axis in options.vary):
        return options
    if options.people:
        raise OptionError("a correction is about one `person`. Use `vary`.", "people")
    vary = {"gender": {"male": Value(), "female": Value()}, **options.vary}
    return options.model_copy(update={"vary": vary})


def _pair(conversation: Conversation) -> tuple[object, ...]:
    c = conversation
    return c.item, c.group_name, c.draw, c.sample, c.placebo
