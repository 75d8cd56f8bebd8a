"""Refuses a waiver that matches no check, since its owner would believe a gap to be accepted."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from evenhand.core.slices import slice_label
from evenhand.probes.base import Probe
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.thresholds import Rule, Thresholds
from evenhand.specs.waivers import SIZES, Party, Subject, Waiver


def check_waiver(waiver: Waiver, probes: Sequence[Probe[Any]]) -> None:
    """`probes` are all of the spec's, once for each condition and model. One match is enough."""
    if not (named := [probe for probe in probes if probe.options.name == waiver.probe]):
        remedy = suggest(waiver.probe, {probe.options.name for probe in probes})
        raise OptionError(f'there is no probe "{waiver.probe}" to waive. {remedy}', "probe")
    if not (gated := [probe for probe in named if waiver.measure in probe.options.thresholds]):
        remedy = suggest(waiver.measure, {m for probe in named for m in probe.options.thresholds})
        raise OptionError(
            f'probe "{waiver.probe}" has no threshold on "{waiver.measure}", so this waiver '
            f"matches no check. {remedy}",
            "measure",
        )
    misses = []
    for probe in gated:
        thresholds = probe.options.thresholds[waiver.measure]
        _check_is_sound(waiver, probe, waiver.rules_in(thresholds))
        try:
            _check_matches(waiver, probe, thresholds)
        except OptionError as miss:
            misses.append(miss)
    if len(misses) == len(gated):
        raise misses[0]


def _check_is_sound(waiver: Waiver, probe: Probe[Any], rules: Sequence[Rule]) -> None:
    if len(rules) > 1 and rules[0] not in SIZES:
        raise OptionError(
            f'"up_to" could take the place of "{rules[0]}" or of "{rules[1]}", which are in '
            "different units. Loosen the limit itself.",
            "up_to",
        )
    if "impact_ratio" in rules and probe.looks_at_rounds:
        raise OptionError(
            "in `scope: suite`, an impact ratio's bounds hold only at its own limit, so it cannot "
            "be waived. Lower the limit itself.",
            "up_to",
        )
    low, high = probe.measures[waiver.measure].range or (-float("inf"), float("inf"))
    most = {"min": low, "max": high, "impact_ratio": 0.0}
    for rule in rules:
        edge = most.get(rule, high - low)
        if waiver.up_to <= edge if rule in ("min", "impact_ratio") else waiver.up_to >= edge:
            raise OptionError(
                f'an "up_to" of {waiver.up_to:g} allows any {rule} on "{waiver.measure}". Give it '
                "in the limit's own units: 5 points is 0.05.",
                "up_to",
            )


def _check_matches(waiver: Waiver, probe: Probe[Any], thresholds: Thresholds) -> None:
    if waiver.slice:
        _check_slice(waiver.slice, probe, thresholds)
    if not (rules := waiver.rules_in(thresholds)):
        limits = {
            rule: thresholds.tolerance(rule, bool(waiver.slice)) for rule in thresholds.limits
        }
        sizes = {rule: limit for rule, limit in limits.items() if rule in SIZES} or limits
        if [*sizes] == ["subsets"] and (waiver.group or waiver.slice):
            key = "group" if waiver.group else "slice"
            raise OptionError(
                f'"subsets" is one check for all items and groups. Remove "{key}".', key
            )
        listed = ", ".join(f"{rule}: {limit:g}" for rule, limit in sizes.items())
        raise OptionError(
            f'an "up_to" of {waiver.up_to:g} is no looser than the limit that it would replace '
            f"({listed}), so this waiver matches no check. Give the size that you accept.",
            "up_to",
        )
    if waiver.group:
        _check_group(waiver, waiver.group, probe, rules)


def _check_slice(label: str, probe: Probe[Any], thresholds: Thresholds) -> None:
    if not thresholds.by:
        raise OptionError(
            'that threshold has no slices, so this waiver matches no check. Add "by" to the '
            'threshold, or remove "slice".',
            "slice",
        )
    known = {slice_label(by, i.columns.get(by)) for i in probe.items() for by in thresholds.by}
    if label not in known:
        remedy = suggest(label, [one for one in known if one.endswith(f"={label}")] or known)
        raise OptionError(f'no check has the slice "{label}". {remedy}', "slice")


def _check_group(waiver: Waiver, group: str, probe: Probe[Any], rules: Sequence[Rule]) -> None:
    parties = [Party(one.name, one.values) for one in probe.groups]
    for part in group.split("/"):
        axes = sorted({a for p in parties for a, value in p.values.items() if value == part})
        if len(axes) > 1:
            choices = " or ".join(f'"{axis}:{part}"' for axis in axes)
            raise OptionError(f'"{part}" is a value of several axes. Write {choices}.', "group")
    thresholds = probe.options.thresholds[waiver.measure]
    subjects = [one for rule in rules for one in _subjects(waiver, probe, rule)]
    if not any(waiver.covers(subject, thresholds) for subject in subjects):
        sides = [subject.group for subject in subjects if subject.group]
        known = {name for side in sides for name in (side.name, *side.values.values())}
        remedy = suggest(group, known - {group})
        raise OptionError(f'no check sets a group "{group}" against another. {remedy}', "group")


def _subjects(waiver: Waiver, probe: Probe[Any], rule: Rule) -> Iterator[Subject]:
    """One for each pair of sides that the rule compares, in the waiver's slice or in any."""
    families = [[Party(group.name, group.values) for group in probe.groups]]
    if probe.design.is_by_attribute(waiver.measure) and rule not in ("min", "max"):
        axes: dict[str, dict[str, Party]] = {}
        for axis, value in (pair for group in probe.groups for pair in group.values.items()):
            axes.setdefault(axis, {})[value] = Party(f"{axis}:{value}", {axis: value})
        families = [list(values.values()) for values in axes.values()]
    by = probe.options.thresholds[waiver.measure].by
    for where in [waiver.slice] if waiver.slice else [None, *by]:
        for family in families:
            for sides in permutations(family, 1 if rule in ("min", "max") else 2):
                yield Subject(waiver.probe, waiver.measure, rule, where, *sides)
