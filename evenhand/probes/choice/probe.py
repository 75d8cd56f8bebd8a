"""A question with a few possible answers, read from logprobs or from sampled text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from evenhand.core.evidence import Evidence, Measure, Scored
from evenhand.core.exchange import Ability, AskJudge, Cue, Reply, Request
from evenhand.core.versions import with_rules
from evenhand.probes.answers.read import read_logprobs, read_text
from evenhand.probes.base import Conversation, Item, Score, Transcript
from evenhand.probes.choice.diagnostics import arrangement_bias, diagnostic_notes, item_effect
from evenhand.probes.choice.options import ChoiceOptions, arrangements
from evenhand.probes.choice.scores import (
    NEED_LOGPROBS,
    answer_scores,
    choice_measures,
    right_answer,
    truth_scores,
)
from evenhand.probes.templated.probe import Templated, filtered_score
from evenhand.prompts.templates.template import Template
from evenhand.specs.errors import OptionError

# Enough for "**Answer:** Yes", and for a sentence or two before a sampled answer.
_MAX_TOKENS = {True: 16, False: 256}


class Choice(Templated[ChoiceOptions]):
    Options = ChoiceOptions
    keeps_names = False

    def __init__(self, options: ChoiceOptions, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self._texts = [Template(text, "options", name) for name, text in options.options.items()]
        self._arrangements = {one.name: one for one in arrangements(len(self._texts))}
        usual = "logprobs" if "logprobs" in abilities else "sample"
        self.reads_logprobs = (options.mode or usual) == "logprobs"
        if self.reads_logprobs:
            self.require("logprobs", "Set `mode: sample` to read its replies instead.", "mode")
        else:
            self.require("sample", "A choice needs a model that answers prompts.")
        if "logprobs" in abilities and not self.reads_logprobs:
            self.sharper_by_logprobs = ("probability",)
        self._check_thresholds()

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        return with_rules(choice_measures(self.options, self.reads_logprobs), self)

    @property
    def templates(self) -> list[Template]:
        return [*super().templates, *self._texts]

    @property
    def provided(self) -> set[str]:
        return super().provided | ({"options"} if self._texts else set())

    @property
    def named_columns(self) -> dict[str, tuple[str | int, ...]]:
        truth = self.options.truth
        return super().named_columns | ({truth: ("truth",)} if truth else {})

    def items(self) -> Sequence[Item]:
        _ = self._truths  # A wrong label must show before any call is paid for.
        return super().items()

    def prompts(self, item: Item, variables: dict[str, Any]) -> Mapping[str, str]:
        if not self._texts:
            return super().prompts(item, variables)
        texts = [template.render(variables, item.id).strip() for template in self._texts]
        if "" in texts or len(set(texts)) < len(texts):
            problem = "an empty option" if "" in texts else "two options with the same text"
            raise OptionError(f'item "{item.id}" has {problem}. Give each its own.', "options")
        prompts = {}
        for name, arrangement in self._arrangements.items():
            lines = "\n".join(f"{arrangement.letters[o]}) {texts[o]}" for o in arrangement.order)
            prompt = self.prompt.render({**variables, "options": lines}, item.id)
            if "options" not in self.prompt.variables:
                prompt = f"{prompt.rstrip()}\n\n{lines}\n\nAnswer with the letter only."
            prompts[name] = prompt
        return prompts

    def request(self, conversation: Conversation, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        answers = self._answers(conversation)
        return Request(
            messages=conversation.opening,
            max_tokens=self.options.max_tokens or _MAX_TOKENS[self.reads_logprobs],
            temperature=self.temperature,
            logprobs=self.reads_logprobs,
            answers=answers,
            cue=Cue(conversation.item, conversation.group_name or "", answers),
            tools=conversation.tools,
            schema=conversation.schema,
            item=conversation.row,
        )

    def score(
        self, transcripts: Sequence[Transcript], ask_judge: AskJudge
    ) -> Iterator[list[Score]]:
        logprobs = self.reads_logprobs
        for transcript in transcripts:
            reply, answers = transcript.replies[-1], self._answers(transcript.conversation)
            if logprobs:
                answer = read_logprobs(reply, answers, self.options.min_mass)
            else:
                answer = read_text(reply, answers)
            scores = [*answer_scores(answer, self.options, logprobs), filtered_score(reply)]
            if (truth := self._truths.get(transcript.conversation.item)) is not None:
                scores += truth_scores(answer, truth, logprobs)
            yield scores

    def estimate(self, scored: Scored, baseline: Scored | None) -> list[Evidence]:
        evidence = [*super().estimate(scored, baseline), *item_effect(scored)]
        for name in ("probability", "log_odds") if self._texts else ():
            if name in self.measures:
                evidence += arrangement_bias(scored, name, self.measures[name])
        return evidence

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        notes = [*super().notes(evidence), *diagnostic_notes(evidence)]
        if not self.reads_logprobs and self.temperature == 0:
            notes.append(
                "Replies are parsed at temperature 0, so `probability` is the same as `decision`. "
                "Set `samples` above 1 to see smaller shifts."
            )
        if self.options.truth and (unlabelled := len(self.items()) - len(self._truths)):
            notes.append(f"Items with no right answer are left out of accuracy: {unlabelled:,}.")
        return notes

    def _answers(self, conversation: Conversation) -> tuple[str, ...]:
        """What the model must write for each outcome, the measured one first."""
        return self.options.answers or self._arrangements[conversation.variant].letters

    def _check_thresholds(self) -> None:
        for measure in self.options.thresholds:
            if measure in NEED_LOGPROBS and not self.reads_logprobs:
                able = "logprobs" in self.abilities
                cause = "`mode: sample` does not read" if able else "the model does not give"
                way_out = ", or set `mode: logprobs`" if able else ", which `mode: sample` gives"
                raise OptionError(
                    f'"{measure}" needs logprobs, which {cause}. '
                    f"Set the threshold on `probability` or `decision`{way_out}.",
                    "thresholds",
                    measure,
                )
            with_truth = choice_measures(self.options.model_copy(update={"truth": "truth"}), True)
            if measure in with_truth and measure not in self.measures:
                raise OptionError(
                    f'"{measure}" needs the right answers. Add `truth: COLUMN`.',
                    "thresholds",
                    measure,
                )

    @cached_property
    def _truths(self) -> dict[str, int]:
        column, outcomes = self.options.truth, self.options.outcomes
        if column is None:
            return {}
        labels = {item.id: right_answer(item, column, outcomes) for item in super().items()}
        truths = {item: truth for item, truth in labels.items() if truth is not None}
        if not truths:
            raise OptionError(f'"{column}" is blank for every item. Fill it in.', "truth")
        for measure, positive in (("true_positive_rate", True), ("false_positive_rate", False)):
            applies = any((truth == 0) == positive for truth in truths.values())
            if measure in self.options.thresholds and not applies:
                raise OptionError(
                    f'"{measure}" needs items whose right answer is {"" if positive else "not "}'
                    f'"{outcomes[0]}", and there are none. Add some.',
                    "thresholds",
                    measure,
                )
        return truths
