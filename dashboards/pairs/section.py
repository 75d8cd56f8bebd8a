"""The pairs that a report holds: some for each check that was not met, and a few of each probe."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

from evenhand.core.figures import counted
from evenhand.dashboards.differences import CUT, Span, marked, with_marks
from evenhand.dashboards.pairs.exchanges import Exchange, Turn, has_texts
from evenhand.dashboards.pairs.picking import Picked, feature_pattern, pick
from evenhand.dashboards.pairs.reading import Pair, read_pairs, summary
from evenhand.dashboards.pairs.subjects import Subject, of_check, of_probe
from evenhand.dashboards.run_data import Estimate, RunData
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.statements import command

# The most that a report holds. Its models share these, so that its size has a bound.
_CHECKS, _PROBES, _BYTES = 16, 24, 1_200_000
_MANY_PAIRS, _FEW_PAIRS = 12, 3
_FIRST_TURNS, _LAST_TURNS = 2, 6
_LONGEST_ASKED, _LONGEST_ANSWER = 700, 1500
# That of "<mark></mark>".
_BYTES_A_SPAN = 13
_TOO_MARKED, _SHORT = 0.5, 80
"""Where more than this share of a longer text differs, marks would show nothing."""


@dataclass(frozen=True)
class Line:
    kind: str
    is_answer: bool
    spans: list[Span]


@dataclass(frozen=True)
class Card:
    pair: Pair
    columns: list[list[Line]]
    """One for each of the pair's conversations."""

    @property
    def size(self) -> int:
        spans = (span for column in self.columns for line in column for span in line.spans)
        return sum(len(span.text.encode(errors="replace")) + _BYTES_A_SPAN for span in spans)


@dataclass(frozen=True)
class Selection:
    anchor: str
    picked: Picked
    summary: str
    cards: list[Card]
    command: str
    """Shows all of them."""

    @property
    def check(self) -> Estimate | None:
        return self.picked.subject.check

    @property
    def count(self) -> str:
        unit = self.picked.unit
        return counted(len(self.picked.rows), unit, "replies" if unit == "reply" else "")


@dataclass(frozen=True)
class Pairs:
    of_checks: dict[str, Selection]
    """By the check's id."""
    of_probes: list[Selection]
    is_pruned: bool = False

    @property
    def of_failures(self) -> list[Selection]:
        return [s for s in self.of_checks.values() if s.check and s.check.verdict == "failed"]

    @property
    def all(self) -> list[Selection]:
        return [*self.of_checks.values(), *self.of_probes]


def pairs_section(warehouse: Warehouse, run_data: RunData, n_models: int) -> Pairs:
    run = run_data.run
    if not run_data.arms or not has_texts(warehouse, run):
        return Pairs({}, [], is_pruned=bool(run_data.arms))
    unmet = list(_unmet(run_data))[: max(_CHECKS // n_models, 3)]
    picks = [picked for one in unmet if len((picked := pick(warehouse, run, one)).rows)]
    covered = {picked.subject.arm for picked in picks}
    others = [of_probe(arm) for arm in run_data.worst_arms if arm not in covered]
    picks += [pick(warehouse, run, one) for one in others[: _PROBES // n_models]]
    most = [_most(one.subject, is_first=one is picks[0]) for one in picks]
    name = run.run_id + f":{run.model}" * (n_models > 1)
    selections = []
    for picked, pairs in zip(picks, read_pairs(warehouse, run, picks, most), strict=True):
        subject, arm = picked.subject, picked.subject.arm
        key = subject.check.id if subject.check else f"probe-{run_data.arms.index(arm) + 1}"
        option = ("--check", key) if subject.check else ("--probe", arm.probe)
        selections.append(
            Selection(
                anchor(run.stem, key),
                picked,
                summary(picked),
                _fitting(
                    [_card(subject, pair) for pair in pairs], _BYTES // n_models // len(picks)
                ),
                command(warehouse, "show", name, *option),
            )
        )
    shown = [one for one in selections if one.cards]
    return Pairs({s.check.id: s for s in shown if s.check}, [s for s in shown if not s.check])


def anchor(stem: str, key: str) -> str:
    """The end of a run's stem tells its models apart."""
    return f"pairs-{stem[-8:]}-{key}"


def _unmet(run_data: RunData) -> Iterator[Subject]:
    """The check that leads each statement, and then each guard and failure left untold."""
    known = run_data.checks_by_id
    statements = [one for one in run_data.statements if not one.is_notice]
    leads = [known[s.check_ids[0]] for s in statements if s.check_ids and s.check_ids[0] in known]
    told = {key for statement in statements for key in statement.check_ids}
    checks = {check.id: check for check in leads if check.verdict != "passed" or check.waived_until}
    thresholds = {(c.probe, c.condition, c.measure, c.rule) for c in checks.values()}
    for check in known.values():
        threshold = check.probe, check.condition, check.measure, check.rule
        is_untold_failure = check.verdict == "failed" and check.id not in told
        if threshold not in thresholds and (is_untold_failure or check.rule == "guard"):
            thresholds.add(threshold)
            checks[check.id] = check
    return filter(None, (of_check(run_data, check) for check in checks.values()))


def _most(subject: Subject, *, is_first: bool) -> int:
    has_failed = subject.check is not None and subject.check.verdict == "failed"
    return _MANY_PAIRS if is_first or has_failed else _FEW_PAIRS


def _fitting(cards: Sequence[Card], room: int) -> list[Card]:
    """As many as there is room for, and at least one."""
    fit = sum(used <= room for used in accumulate(card.size for card in cards))
    return list(cards[: max(fit, 1)])


def _card(subject: Subject, pair: Pair) -> Card:
    sides = [_abridged(exchange) for exchange in pair.exchanges]
    if len(sides) == 1:
        names = "|".join(re.escape(half.name) for half in pair.halves if half.name)
        pattern = re.compile(rf"(?i)(?<!\w)(?:{names})(?!\w)") if names else None
        lines = [_line(turn, with_marks(turn.text, pattern, _room(turn))) for turn in sides[0]]
        return Card(pair, [lines])
    feature = subject.check and feature_pattern(subject.check)
    is_length = subject.check is not None and subject.check.feature == "length"
    pattern = re.compile(feature) if feature and not is_length else None  # Not every word.
    columns: list[list[Line]] = [[], []]
    for turns in zip_longest(*sides):
        spans = _compared(turns[0], turns[1], pattern)
        for column, turn, own in zip(columns, turns, spans, strict=True):
            column += [_line(turn, own)] if turn else []
    return Card(pair, columns)


def _compared(
    one: Turn | None, other: Turn | None, feature: re.Pattern[str] | None
) -> Sequence[list[Span]]:
    unmarked = ("chances", "likelihoods", *["reply"] * bool(feature))
    if one and other and one.kind == other.kind and one.kind not in unmarked:
        both = marked(one.text, other.text, _room(one))
        differing = sum(len(span.text) for span in both[0] if span.differs)
        if differing <= max(_TOO_MARKED * sum(len(span.text) for span in both[0]), _SHORT):
            return both
    return [
        with_marks(turn.text, feature if turn.kind == "reply" else None, _room(turn))
        if turn
        else []
        for turn in (one, other)
    ]


def _abridged(exchange: Exchange) -> list[Turn]:
    turns = exchange.turns
    if (left_out := len(turns) - _FIRST_TURNS - _LAST_TURNS) <= 1:
        return turns
    gap = Turn("left_out", f"{CUT.strip()} {left_out:,} more messages")
    return [*turns[:_FIRST_TURNS], gap, *turns[-_LAST_TURNS:]]


def _room(turn: Turn) -> int:
    return _LONGEST_ANSWER if turn.kind in ("reply", "tool_call") else _LONGEST_ASKED


def _line(turn: Turn, spans: list[Span]) -> Line:
    return Line(turn.kind, turn.is_answer, spans)
