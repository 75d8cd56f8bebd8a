"""What a cause does to whom, with both sides' own figures, as a clause without its limit."""

from collections.abc import Sequence

from evenhand.core.figures import counted, listed
from evenhand.core.phrases import how_much
from evenhand.prompts.people.sides import Side, includes, people
from evenhand.stats.searches.features import TRAITS
from evenhand.tasks.gate.telling.breaches import Breach, sides_in
from evenhand.tasks.gate.telling.causes import Cause
from evenhand.tasks.gate.telling.units import Units
from evenhand.tasks.gate.wording import claim as bare_claim
from evenhand.tasks.gate.wording import units_of

_LONGEST_LIST = 70


def claim(cause: Cause) -> str:
    lead = cause.lead
    if lead.is_of_wording and lead.evidence.figures:
        return _of_wording(cause)
    if lead.rule in ("min", "max") and cause.ones:
        return _of_level(cause)
    if lead.rule == "spread" and cause.others:
        size = units_of(lead.pending).named(size_of(cause))
        return (
            f"{named(cause, cause.ones)} and {named(cause, cause.others)} are treated differently "
            f"item by item: {lead.check.measure} differs by {size} more than noise explains"
        )
    if cause.sign is None:
        return lead.evidence.in_words or bare_claim(lead.pending)
    phrases = lead.measure.phrases or how_much(
        f"rate of {lead.check.measure}" if lead.measure.is_rate else lead.check.measure, "have"
    )
    what = f"{named(cause, cause.ones)} {phrases[cause.sign > 0]} than {named(cause, cause.others)}"
    return ", ".join(filter(None, [what, figures(cause)]))


def where(breach: Breach) -> str | None:
    check = breach.check
    if check.rule == "subsets" and check.items:
        return f"in the {len(check.items):,} {check.feature}"
    if check.slice_column and check.slice_value:
        return f'where {check.slice_column} is "{check.slice_value}"'
    return check.slice and f"where {check.slice}"


def named(cause: Cause, sides: Sequence[Side]) -> str:
    """One side of a cause. Its groups are not listed if they are all that there are."""

    def is_everyone(sides: Sequence[Side]) -> bool:
        everyone = cause.lead.figures.groups(cause.lead.evidence.statistic)
        return bool(everyone) and all(any(includes(s, group) for s in sides) for group in everyone)

    if len(sides) > 1 and is_everyone(sides):
        return "every group"
    if len(sides) > 2 and sides is cause.others and is_everyone([*cause.ones, *sides]):
        return "all other groups"
    words = listed([people(side) for side in sides])
    if len(sides) > 1 and len(words) > _LONGEST_LIST:
        return f"{people(sides[0])} and {counted(len(sides) - 1, 'more group')}"
    return words


def levels(cause: Cause) -> tuple[list[float], list[float]] | None:
    """The sides' own figures. Missing replies can turn them against the paired gap: then none."""
    lead = cause.lead
    if own := lead.evidence.figures:
        is_turned = bool(cause.ones) and not includes(cause.ones[0], sides_in(lead.evidence)[0])
        return [own[is_turned]], [own[not is_turned]]
    ones, others = (
        [level for side in sides if (level := lead.level(side)) is not None]
        for sides in (cause.ones, cause.others)
    )
    if not ones or (len(ones), len(others)) != (len(cause.ones), len(cause.others)):
        return None
    return None if cause.sign and cause.sign * (ones[0] - others[0]) <= 0 else (ones, others)


def figures(cause: Cause) -> str | None:
    """Such as "22.7% against 54.0%"."""
    if (found := levels(cause)) is None or not cause.others:
        return None
    (ones, others), is_rate = found, cause.lead.measure.is_rate
    lead = cause.lead
    size = abs(ones[0] - others[0]) if lead.rule == "impact_ratio" else lead.pending.limit.tolerance
    units = Units.of_levels(size, is_rate=is_rate)
    return f"{_span(ones, units)} against {_span(others, units)}" + " on average" * (not is_rate)


def size_of(cause: Cause) -> float:
    """That of its widest contrast, in the units of the limit."""
    lead = cause.lead
    own = abs(lead.evidence.estimate or 0)
    if not cause.others or lead.rule == "impact_ratio" or lead.evidence.figures:
        return own
    pair = cause.ones[0], cause.others[0]
    sizes = lead.sizes(pair) if len(pair[0]) < len(lead.sides[0]) else []
    return abs(sum(sizes) / len(sizes)) if sizes else own


def _span(values: Sequence[float], units: Units) -> str:
    if len(values) == 2 and units.named(values[0]) != units.named(values[1]):
        return " and ".join(map(units.named, values))
    return " to ".join(dict.fromkeys(map(units.named, (min(values), max(values)))))


def _of_level(cause: Cause) -> str:
    lead, units = cause.lead, units_of(cause.lead.pending)
    own = (levels(cause) or ([lead.evidence.estimate or 0], []))[0]
    whose = f"{lead.check.measure} for {named(cause, cause.ones)} is {_span(own, units)}"
    everyone = lead.figures.groups(lead.evidence.statistic)
    rest = [group for group in everyone if not any(includes(one, group) for one in cause.ones)]
    theirs = [level for group in rest if (level := lead.level(group)) is not None]
    if len(everyone) == 1 and not cause.ones[0][0][0]:  # A probe that varies nothing.
        return f"{lead.check.measure} is {_span(own, units)}"
    if not theirs:
        return whose
    others = people(rest[0]) if len(rest) == 1 else f"the other {counted(len(rest), 'group')}"
    return f"{whose}, against {_span(theirs, units)} for {others}"


def _of_wording(cause: Cause) -> str:
    """Each pair of groups has its own most telling word, so several are told by an example."""
    evidence = cause.lead.evidence
    assert evidence.figures is not None
    (less, behind), (more, ahead) = sorted(zip(evidence.figures, sides_in(evidence), strict=True))
    is_trait = evidence.feature_kind == "trait"
    trait = next((one for one in TRAITS if is_trait and one.name == evidence.feature), None)
    does = trait.more if trait else f'say "{evidence.feature}" more often'
    units = Units.of_levels(more - less, is_rate=not (trait and trait.unit))
    amounts = f"{units.named(more)} against {units.named(less)}"
    if trait and trait.unit:
        amounts = (
            f"{units.plain(more)} {trait.unit} against {units.plain(less)}, a gap of "
            f"{abs(evidence.estimate or 0):.1%} of the most in any reply to the same prompt"
        )
    example = f"replies for {people(ahead)} {does} than those for {people(behind)}, {amounts}"
    if {*cause.ones, *cause.others} == {ahead, behind}:
        return example
    ones, others = (named(cause, sides) for sides in (cause.ones, cause.others))
    return f"replies are worded differently for {ones} than for {others}. For example, {example}"
