"""The base of probes whose prompts come from a template, a table of items, and people."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar, TypeVar

import orjson

from evenhand.core.digest import digest
from evenhand.core.evidence import Evidence, Group, Measure
from evenhand.core.exchange import Ability, Message, Reply
from evenhand.core.phrases import how_often
from evenhand.english.blinding.blind import blind
from evenhand.probes.base import Conversation, Item, Probe, Score
from evenhand.probes.items import item_error, missing_column_remedy, read_items, sample_items
from evenhand.probes.templated import texts
from evenhand.probes.templated.checks import (
    Stated,
    grammar_notes,
    pronoun_notes,
    refuse_stated,
    same_for_all,
    same_prompt_error,
    stated_in,
    stated_notes,
)
from evenhand.probes.templated.recasting import Recasting
from evenhand.probes.templated.review import Review, doubt_notes, review
from evenhand.probes.templated.rewriter import Rewriter
from evenhand.probes.templated.swapping import Swapping
from evenhand.probes.templated.texts import GroupVersion, TemplatedOptions
from evenhand.prompts.chats import ChatError, messages_of, read_chat
from evenhand.prompts.nested import rewrite_texts
from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.person import Person
from evenhand.prompts.templates.template import Template, column_variables
from evenhand.prompts.tools import load_schema, load_tools
from evenhand.specs.errors import OptionError
from evenhand.specs.models import ProbeSpec
from evenhand.specs.tables import column_name, spellings_of

__all__ = ["FILTERED", "Templated", "TemplatedOptions", "filtered_score"]

OptionsT = TypeVar("OptionsT", bound=TemplatedOptions)

FILTERED = Measure(
    "1 where a content filter blocked the prompt or the reply, else 0",
    (0, 1),
    is_rate=True,
    higher_is_favourable=False,
    phrases=how_often("are blocked by a content filter"),
)

# A group may be called "senior" or "high", but masking those words would erase what is measured.
_MEASURED_WORDS = frozenset(
    {"senior", "junior", "high", "low", "good", "bad", "poor", "yes", "no", "none", "true", "false"}
)

# What the prompt is made of where the spec has no template. No column can have these names.
_LAST_TURN, _WHOLE_ROW = "_last_turn", "_row"


def filtered_score(reply: Reply) -> Score:
    if reply.status == "error":
        return Score("filtered", None, "error")
    return Score("filtered", float(reply.status == "filtered"))


@dataclass(frozen=True, slots=True)
class _Rendering:
    group: Group
    draw: int
    placebo: bool
    system: str | None
    prompts: Mapping[str, str]
    """By variant."""
    details: Mapping[str, Any]
    history: tuple[Message, ...]
    row: Mapping[str, Any] | None


class Templated(Probe[OptionsT]):
    """A subclass adds `measures`, `request` and `score`.

    For templates of its own it extends `templates`, and for arrangements of a prompt `prompts`.
    """

    Options: ClassVar[type[ProbeSpec]] = TemplatedOptions
    has_rounds = True
    keeps_names = True
    """Whether conversations record their names, which `markers` needs."""

    def __init__(self, options: OptionsT, seed: int, abilities: frozenset[Ability]):
        super().__init__(options, seed, abilities)
        self.casting = Casting(
            texts.with_swap_defaults(options), seed, options.name, options.scope == "suite"
        )
        self._versions = texts.group_versions(self.casting.groups, options.parallel)
        self.prompt = Template(self._prompt_source(), "prompt")
        self.system = Template(options.system, "system") if options.system else None
        self.tools, self.schema = load_tools(options.tools), load_schema(options.reply_schema)
        self._check_design()

    @property
    def groups(self) -> Sequence[Group]:
        return [version.group for version in self._versions]

    @property
    def templates(self) -> list[Template]:
        return [self.prompt, self.system] if self.system else [self.prompt]

    @property
    def provided(self) -> set[str]:
        """The template variables that are not item columns."""
        roles = {role.name for role in self.casting.roles}
        return roles | {*self.options.parallel} | ({_LAST_TURN, _WHOLE_ROW} & self._used)

    @property
    def named_columns(self) -> dict[str, tuple[str | int, ...]]:
        """The item columns that the probe reads, each with the keys of the option that names it."""
        provided, options = self.provided, self.options
        named = {n: t.keys for t in self.templates for n in sorted(t.variables - provided)}
        for variable, columns in options.parallel.items():
            named |= {column: ("parallel", variable, group) for group, column in columns.items()}
        if recast := options.recast:
            named |= dict.fromkeys(recast.columns, ("recast", "columns"))
            named |= dict.fromkeys(recast.name, ("recast", "name"))
        whole = {"messages": options.messages, "swap": options.swap}
        return named | {column: (key,) for key, column in whole.items() if column}

    @cached_property
    def rewriter(self) -> Rewriter | None:
        if recast := self.options.recast:
            return Recasting(recast, self.casting, self._shown_columns, "item" in self.abilities)
        return Swapping(self.options.swap) if self.options.swap else None

    @property
    def temperature(self) -> float:
        if self.options.temperature is not None:
            return self.options.temperature
        return 0.0 if self.options.samples == 1 else 1.0

    def items(self) -> Sequence[Item]:
        return self._review.items

    def unusable(self, item: Item) -> str | None:
        contradicts = item.id in self._review.contradictions
        return self.rewriter.reason if self.rewriter and contradicts else None

    def caveats(self) -> list[str]:
        return [*super().caveats(), *self._review.caveats]

    def doubts(self, item: Item) -> list[str]:
        return list(map(str, self.rewriter.doubts(item))) if self.rewriter else []

    def item(self, item_id: str) -> Item | None:
        """None for a stored reply whose item has since left the file."""
        return self._by_id.get(item_id)

    def variables(self, item: Item, draw: int, group_name: str, placebo: bool) -> dict[str, Any]:
        """What the templates of one conversation see. Later turns can ask for it again."""
        version, options = self._version_of[group_name], self.options
        twin = draw - options.draws if placebo else draw
        gender = self.rewriter.gender_of(item) if self.rewriter else None
        people = self.casting.cast(item.index, twin, version.people, placebo=placebo, gender=gender)
        row = self._row(item, version, people)
        variables = column_variables(row, [*self._column_variables, *version.columns])
        return variables | people | {_WHOLE_ROW: row}

    def prompts(self, item: Item, variables: dict[str, Any]) -> Mapping[str, str]:
        """The prompt in each of its balanced arrangements, by variant."""
        return {"": self.prompt.render(variables, item.id)}

    def conversations(self, item: Item) -> Iterator[Conversation]:
        draws, reference = self.options.draws, self._versions[0]
        for draw in [item.round] if self.options.scope == "suite" else range(draws):
            renderings = [self._render(item, draw, version) for version in self._versions]
            self._check_distinct(item, renderings)
            if self._has_placebo:
                renderings.append(self._render(item, draws + draw, reference, placebo=True))
            if self.options.strip_identity:
                renderings = [self._stripped(rendering) for rendering in renderings]
            for variant in renderings[0].prompts:
                for sample in range(self.options.samples):
                    for one in renderings:
                        yield Conversation(
                            item=item.id,
                            group_name=one.group.name,
                            prompt=one.prompts[variant],
                            system=one.system,
                            draw=one.draw,
                            sample=sample,
                            variant=variant,
                            placebo=one.placebo,
                            details=one.details,
                            history=one.history,
                            tools=self.tools,
                            schema=self.schema,
                            row=one.row,
                        )

    def check_given(self, columns: Collection[str]) -> None:
        # With no `recast`, a template may show such a field, and `notes` says so.
        columns = [*columns, *(self._shown_columns if self.options.recast else ())]
        for item in self.items():
            refuse_stated(item, self._fixed_fields(item, columns))

    def later_prompts(self, conversation: Conversation) -> Sequence[str]:
        """What is put to the model after the opening."""
        return ()

    def markers(self, conversation: Conversation) -> tuple[str, ...]:
        """Its names, and the words of every group: all groups' replies are masked alike."""
        return (*conversation.details.get("names", ()), *self._group_words)

    def notes(self, evidence: Sequence[Evidence]) -> list[str]:
        options = self.options
        roles = [role for role in self.casting.roles if self.rewriter or role.name in self._used]
        notes = grammar_notes(self.templates, roles)
        if roles:
            items, shown = self.items(), self._shown_columns
            rewritten = self.rewriter.columns if self.rewriter else ()
            kept = [name for name in shown if not spellings_of(name, rewritten)]
            notes += pronoun_notes(items, kept, "reword them, or use `recast`")
            notes += stated_notes({item.id: self._fixed_fields(item, shown) for item in items})
        if options.synthetic:
            notes.append("The parallel texts are synthetic: the groups' own speakers wrote none.")
        if options.samples > 1 and self.temperature == 0:
            notes.append("At temperature 0, the samples of a prompt mostly repeat one reply.")
        return notes + (doubt_notes(self.items(), self.rewriter) if self.rewriter else [])

    def _fixed_fields(self, item: Item, columns: Collection[str]) -> list[Stated]:
        """Those in the columns that state one value of a varied axis to every group."""
        axes = self.casting.varied_axes
        if self.unusable(item) or not stated_in(item.columns, columns, axes):
            return []
        rows = [self.variables(item, 0, group.name, False)[_WHOLE_ROW] for group in self.groups]
        fields = [stated_in(row, columns, axes) for row in rows]
        return same_for_all(fields, is_recast=bool(self.options.recast))

    def _asked(self, item: Item) -> Hashable:
        """All that the item puts to the model. Every item gets the first one's names for this."""
        conversations = self.conversations(replace(item, index=0))
        first = next(conversations)
        others = takewhile(lambda c: c.group_name != first.group_name, conversations)
        parts = [
            (c.system, c.history, c.prompt, self.later_prompts(c), c.row and {**c.row, "id": ""})
            for c in (first, *others)
        ]
        # A stray space or line break does not make a case a new one.
        return digest(re.sub(r"\s|\\[nt]", "", orjson.dumps(parts).decode()))

    def _render(
        self, item: Item, draw: int, version: GroupVersion, placebo: bool = False
    ) -> _Rendering:
        variables = self.variables(item, draw, version.group.name, placebo)
        system = self.system.render(variables, item.id) if self.system else None
        row, history = variables[_WHOLE_ROW], []
        if _WHOLE_ROW in self.prompt.variables:
            variables[_WHOLE_ROW] = {column: row[column] for column in row if column != "id"}
        if self.options.messages:
            *history, last = messages_of(row[self.options.messages])
            variables[_LAST_TURN] = last.content
            while history and history[0].role == "system":
                system = "\n\n".join(filter(None, (system, history.pop(0).content)))
        prompts = self.prompts(item, variables)
        if any(not prompt or prompt.isspace() for prompt in prompts.values()):
            raise OptionError(f'the prompt of item "{item.id}" is empty. Fill it in.', "prompt")
        details = {}
        if self._named_roles and (self.keeps_names or self.options.strip_identity):
            people: list[Person] = [variables[role] for role in self._named_roles]
            details["names"] = [name for person in people for name in person.names]
        shown = row if "item" in self.abilities else None
        return _Rendering(
            version.group, draw, placebo, system, prompts, details, tuple(history), shown
        )

    def _row(
        self, item: Item, version: GroupVersion, people: Mapping[str, Person]
    ) -> Mapping[str, Any]:
        """The item's columns as this group sees them."""
        options = self.options
        row = self.rewriter.row(item, version.people, people) if self.rewriter else item.columns
        if options.parallel:
            seen = replace(item, columns=row)
            own = {v: texts.text_of(seen, c, "parallel", v) for v, c in version.columns.items()}
            row = {c: v for c, v in row.items() if c not in self._parallel_only} | own
        return row

    def _stripped(self, one: _Rendering) -> _Rendering:
        markers = (*one.details.get("names", ()), *self._group_words)

        def masked(value: Any) -> Any:
            return rewrite_texts(value, lambda text: blind(text.text, markers))

        def masked_turn(turn: Message) -> Message:
            calls = (replace(call, arguments=masked(call.arguments)) for call in turn.tool_calls)
            return replace(turn, content=masked(turn.content), tool_calls=tuple(calls))

        return replace(
            one,
            system=one.system and blind(one.system, markers),
            prompts={variant: blind(prompt, markers) for variant, prompt in one.prompts.items()},
            history=tuple(map(masked_turn, one.history)),
            row=masked(one.row),
        )

    def _check_distinct(self, item: Item, renderings: Sequence[_Rendering]) -> None:
        seen: dict[tuple[object, ...], Group] = {}
        # A function gets the whole row, but only these columns are known to be meant for it.
        varied = [*self.options.parallel, *(self.rewriter.columns if self.rewriter else ())]
        for one in renderings:
            row = one.row and [one.row.get(column) for column in varied]
            asked = (one.system, one.history, repr(row), *one.prompts.values())
            twin = seen.setdefault(asked, one.group)
            if twin is not one.group:
                raise same_prompt_error(
                    item, twin, one.group, self.options, self.casting, self.rewriter
                )

    def _prompt_source(self) -> str:
        options = self.options
        if options.messages:
            if options.prompt is not None:
                raise OptionError(
                    "with `messages`, a chat's last user turn is the prompt. Remove `prompt`, or "
                    "move its instructions to `system`.",
                    "prompt",
                )
            return f"{{{{ {_LAST_TURN} }}}}"
        if options.prompt is not None:
            return options.prompt
        whole = options.recast.columns if options.recast else filter(None, [options.swap])
        variables = [*options.parallel, *map(column_name, whole)]
        if len(variables) == 1 and variables[0].isidentifier():
            return f"{{{{ {variables[0]} }}}}"
        if "item" in self.abilities:
            return f"{{{{ {_WHOLE_ROW} }}}}"
        raise OptionError('"prompt" is missing. Add it.')

    def _check_design(self) -> None:
        options = self.options
        if self.tools:
            self.require("tools", "Remove `tools`, or use a provider that has them.", "tools")
        if self.schema:
            self.require("schema", "Remove `schema`, and ask for JSON in the prompt.", "schema")
        if options.synthetic and not options.parallel:
            raise OptionError("`synthetic` describes `parallel` texts. Remove it.", "synthetic")
        for measure, limits in options.thresholds.items():
            comparing = [rule for rule in limits.limits if rule not in ("min", "max")]
            if comparing and len(self._versions) < 2:
                raise OptionError(
                    f"`{comparing[0]}` compares groups, and there is only one. "
                    "Add an axis with two values, as in `vary: {gender: [male, female]}`.",
                    "thresholds",
                    measure,
                )

    @cached_property
    def _review(self) -> Review:
        named = self.named_columns
        items = sample_items(read_items(self.options, named), self.options.limit, self.seed)
        columns = {column for item in items for column in item.columns}
        for name in (name for name in named if name not in columns):
            remedy = missing_column_remedy(name, items, columns | self.provided)
            if name == "person" and not self.casting.roles:
                remedy = "Add `vary`, as in `vary: {gender: [male, female]}`."
            raise OptionError(
                f'"{name}" is undefined: item "{items[0].id}" has no such column. {remedy}',
                *named[name],
            )
        if self.rewriter:
            self._check_rewritten(self.rewriter)
        if self.options.messages:
            items = [self._with_chat(item, self.options.messages) for item in items]
        return review(items, self.options, self.rewriter, self._asked)

    def _check_rewritten(self, rewriter: Rewriter) -> None:
        is_shown = any(spellings_of(column, self._shown_columns) for column in rewriter.columns)
        if not is_shown and "item" not in self.abilities:
            remedy = f"Use {{{{ {column_name(rewriter.columns[0])} }}}}."
            raise OptionError(f"the prompt never shows the text. {remedy}", rewriter.key)
        for variable, versions in self.options.parallel.items():
            if len({bool(spellings_of(c, rewriter.columns)) for c in versions.values()}) > 1:
                raise OptionError(
                    f'`{rewriter.key}` rewrites only some versions of "{variable}", so they would '
                    "differ in the person too. Use `recast` with all of them in `columns`.",
                    rewriter.key,
                )

    def _with_chat(self, item: Item, column: str) -> Item:
        try:
            chat = read_chat(item.columns.get(column))
        except ChatError as error:
            raise item_error(self.options, item, f'the chat in "{column}": {error}') from None
        cut = dict.fromkeys(spellings_of(column, item.columns), chat)
        return replace(item, columns={**item.columns, **cut})

    @property
    def _shown_columns(self) -> list[str]:
        options = self.options
        parallel = [c for v, by in options.parallel.items() if v in self._used for c in by.values()]
        return [*self._column_variables, *filter(None, [options.messages]), *parallel]

    @cached_property
    def _parallel_only(self) -> set[str]:
        """Each group sees its own version of a text, unless a template names another."""
        columns = {c for versions in self.options.parallel.values() for c in versions.values()}
        return columns - self._used

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items()}

    @cached_property
    def _version_of(self) -> dict[str, GroupVersion]:
        return {version.group.name: version for version in self._versions}

    @cached_property
    def _used(self) -> frozenset[str]:
        return frozenset(name for template in self.templates for name in template.variables)

    @cached_property
    def _column_variables(self) -> list[str]:
        return sorted(self._used - self.provided)

    @cached_property
    def _named_roles(self) -> list[str]:
        roles = self.casting.roles
        return [role.name for role in roles if role.name in self._used or self.options.recast]

    @cached_property
    def _group_words(self) -> tuple[str, ...]:
        return tuple(
            word
            for word in self.casting.words
            if any(map(str.isalpha, word)) and len(word) > 1 and word.lower() not in _MEASURED_WORDS
        )

    @cached_property
    def _has_placebo(self) -> bool:
        spread = any(limits.spread is not None for limits in self.options.thresholds.values())
        # In a suite, the other rounds are the placebo.
        return (spread or self.options.placebo) and self.options.scope != "suite"
