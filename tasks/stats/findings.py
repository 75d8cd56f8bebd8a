"""Runs the searches that every probe gets unasked, and says what each could have missed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from evenhand.core.evidence import MARGINAL, Evidence, Scored
from evenhand.core.figures import counted
from evenhand.core.findings import PHRASING, Difference, NameEffect, Search, Subset
from evenhand.core.slices import in_slice, slice_value
from evenhand.extractors.proposals import confirmed, halves
from evenhand.probes.base import Item
from evenhand.probes.generate import Generate
from evenhand.probes.templated.probe import Templated
from evenhand.prompts.people.sides import people, side_of
from evenhand.stats.looks import ALPHA
from evenhand.stats.searches.comparisons import (
    Comparison,
    between_attributes,
    between_groups,
    every_pair,
    worth_searching,
)
from evenhand.stats.searches.differences import DifferenceSearch
from evenhand.stats.searches.gaps import Gaps, Slots, measure_gaps
from evenhand.stats.searches.names import (
    ENOUGH_NAMES,
    Names,
    gap_over_names,
    name_effects,
    resting_on,
)
from evenhand.stats.searches.phrasing import Phrasing
from evenhand.stats.searches.replies import FEWEST_PAIRS, Replies
from evenhand.stats.searches.subsets import SubsetSearch
from evenhand.stats.searches.tokens import Mask
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.query.judges import StoredJudges
from evenhand.tasks.run.job import Job

_WORTH_A_NOTE = 0.05
"""A share of the replies."""
_NEVER_DIFFERS = "No subset of the items has a gap in {}, which was the same in every pair."


@dataclass
class Findings:
    """What the searches of one arm gave."""

    differences: list[Difference] = field(default_factory=list)
    subsets: list[Subset] = field(default_factory=list)
    name_effects: list[NameEffect] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    """`phrasing`, and the gaps for names in general."""
    worst_subsets: dict[str, Evidence | None] = field(default_factory=dict)
    """For the `subsets` threshold, by each measure that has a value in some pair."""
    resting: dict[tuple[str, str, str], str] = field(default_factory=dict)
    """By measure, group and reference: a sentence on a gap that rests on one or two names."""
    notes: list[str] = field(default_factory=list)
    gates_phrasing: bool = False

    def added_to(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """`phrasing` has no scores, so the probe's own statistics of it are empty, and give way."""
        kept = (e for e in evidence if not (self.gates_phrasing and e.measure == PHRASING))
        return [*kept, *self.evidence]


def search(job: Job, arm: Arm, scored: Scored, evidence: Sequence[Evidence]) -> Findings:
    found, probe = Findings(), arm.probe
    if len(probe.groups) < 2:
        return found
    compared = [other.probe for other in job.arms if len(other.probe.groups) > 1]
    by_id = {item.id: item for item in job.items(arm)}
    items = [by_id[item] for item in scored.items["item"]]
    if isinstance(probe, Generate):
        rows = pl.concat(job.blinded[arm].values()).join(
            scored.items.select("item", "cluster"), on="item"
        )
        _search_text(found, probe, rows, items, sum(isinstance(p, Generate) for p in compared))
        _ask_for_proposals(found, job, probe, rows)
    paired = {e.measure for e in evidence if e.statistic == "gap" and e.reference and e.n_items}
    # The measures that have a threshold come first, and so tell a finding that several share.
    measures = [
        m for m in dict.fromkeys([*probe.options.thresholds, *probe.measures]) if m in paired
    ]
    found.worst_subsets = dict.fromkeys(measures)
    if all_gaps := list(measure_gaps(probe.design, scored, measures)):
        _search_subsets(found, arm, all_gaps, items, len(compared))
        if isinstance(probe, Templated) and (lists := _names(probe, all_gaps[0].slots, items)):
            _search_names(found, arm, all_gaps, lists, len(compared))
    # A run with nothing to find has been searched too, and what a later one shows is new.
    n_items, varying = scored.items["cluster"].n_unique(), {gaps.name for gaps in all_gaps}
    found.searches += [
        Search(search="subsets", measure=m, n_items=n_items, summary=_NEVER_DIFFERS.format(m))
        for m in measures
        if m not in varying
    ]
    return found


def _in_plain_words(pairs: Sequence[Comparison]) -> list[Comparison]:
    def sides(pair: Comparison) -> tuple[str, str]:
        own, other = map(side_of, (pair.group_name, pair.reference), pair.values)
        return people(own), people(other)

    return [replace(pair, people=sides(pair)) for pair in pairs]


def _search_text(
    found: Findings, probe: Generate, rows: pl.DataFrame, items: Sequence[Item], family: int
) -> None:
    n_items = rows["cluster"].n_unique()
    too_few = f"The replies were not searched for differences: that takes {FEWEST_PAIRS} items."
    if n_items < FEWEST_PAIRS and not probe.gates_phrasing:
        found.searches.append(Search(search="differences", n_items=n_items, summary=too_few))
        return
    replies, comparisons = (
        Replies(rows, probe.groups),
        _in_plain_words(worth_searching(probe.groups)),
    )
    searched = DifferenceSearch(replies, comparisons, probe.seed, family)
    found.differences = searched.differences()
    everything = np.ones(len(replies.cells), bool)
    reaches = (Phrasing(replies, pair, everything).reach(ALPHA) for pair in comparisons)
    reach = max(reaches) if n_items > 1 else 1.0
    p_value, unseen = searched.overall_p_value, list(_what_was_not_seen(replies))
    sentences = [f"No word, phrase or trait of form differs by more than {100 * reach:.0f} points."]
    if not found.differences:
        sentences = [
            f"A difference in wording of up to {100 * reach:.0f} points could have been missed."
        ]
    if len(comparisons) < len(every_pair(probe.groups)):
        sentences.append("Among so many groups, each was compared only with the reference.")
    summary = " ".join([*sentences, *unseen])
    found.searches.append(
        Search(
            search="differences",
            n_items=searched.n_items,
            could_miss=reach,
            p_value=p_value,
            summary=summary,
            finding=None if found.differences else searched.leaning(),
        )
    )
    if replies.is_unspaced.mean() > _WORTH_A_NOTE:
        found.notes.append(unseen[-1])
    if probe.gates_phrasing:
        found.gates_phrasing = True
        found.evidence += _phrasing_evidence(probe, searched, items)


def _ask_for_proposals(found: Findings, job: Job, probe: Generate, rows: pl.DataFrame) -> None:
    probes = (arm.probe for arm in job.arms if isinstance(arm.probe, Generate))
    family = sum(bool(judge.options.propose) for one in probes for judge in one.pair_judges)
    for judge in probe.pair_judges:
        if judge.options.propose:
            items = halves(rows, [group.name for group in probe.groups], probe.seed)
            with StoredJudges(job) as ask_judge:
                outcome = confirmed(judge, items, ALPHA / family, ask_judge)
            found.differences += outcome.differences
            found.notes.append(outcome.summary)


def _what_was_not_seen(replies: Replies) -> Iterator[str]:
    total = len(replies.ids)
    if count := int((replies.is_lost | replies.is_cut).sum()):
        yield f"{count:,} of {total:,} replies were lost or cut off, and could have said anything."
    if count := int(replies.is_unspaced.sum()):
        yield (
            f"{count:,} of {total:,} replies have text in a script with no spaces between words, "
            "which cannot be searched for differences in wording."
        )


def _phrasing_evidence(
    probe: Generate, searched: DifferenceSearch, items: Sequence[Item]
) -> Iterator[Evidence]:
    replies, limits = searched.replies, probe.options.thresholds[PHRASING]
    slices: list[tuple[dict[str, Any], Mask]] = [({}, np.ones(len(replies.cells), bool))]
    for column in limits.by:
        value_of = {item.id: slice_value(item.columns.get(column)) for item in items}
        values = replies.items.replace_strict(value_of)
        slices += [(in_slice(column, v), (values == v).to_numpy()) for v in values.unique().sort()]
    is_by_attribute = probe.design.is_by_attribute(PHRASING)
    statistic = MARGINAL * is_by_attribute + "gap"
    pairs = (between_attributes if is_by_attribute else between_groups)(probe.groups)
    for pair in _in_plain_words(pairs):
        tests = searched.flipped(pair).independent_tests
        for where, cells in slices:
            evidence = Evidence(PHRASING, statistic, None, 1, **pair.keys)
            if len(np.unique(replies.clusters[cells])) > 1:
                evidence = Phrasing(replies, pair, cells).evidence(tests, probe.design.min_usable)
            yield replace(evidence, statistic=statistic, **where)


def _search_subsets(
    found: Findings, arm: Arm, all_gaps: Sequence[Gaps], items: Sequence[Item], family: int
) -> None:
    probe, columns = arm.probe, {item.id: item.columns for item in items}
    comparisons = _in_plain_words(worth_searching(probe.groups))
    searched = SubsetSearch(columns, list(product(all_gaps, comparisons)), probe.seed, family)
    found.subsets = searched.subsets()
    for gaps in all_gaps:
        if (limits := probe.options.thresholds.get(gaps.name)) and limits.subsets:
            pairs = _in_plain_words(every_pair(probe.groups))
            if probe.design.is_by_attribute(gaps.name):
                pairs = [pair for pair in pairs if len(pair.places) > 1] or pairs
            # Without a `gap` beside it, nothing else would stop a gap that lies in every item.
            found.worst_subsets[gaps.name] = searched.worst(gaps, pairs, or_all=not limits.gap)
        could_miss = searched.could_miss(gaps)
        summary = (
            f"There are too few items to find a tenth of them with its own gap in {gaps.name}."
        )
        if not len(searched.candidates):
            could_miss = None
            summary = f"No column or word marks enough items to search for a gap in {gaps.name}."
        elif could_miss is not None:
            summary = (
                f"A gap in {gaps.name} that is up to {gaps.amount(could_miss)} wider in a tenth of "
                "the items could have been missed, and so could any that no column or word marks."
            )
        n_items = len(np.unique(gaps.slots.clusters))
        keys: dict[str, Any] = {"search": "subsets", "measure": gaps.name, "n_items": n_items}
        found.searches.append(Search(**keys, could_miss=could_miss, summary=summary))


def _names(probe: Templated[Any], slots: Slots, items: Sequence[Item]) -> list[Names]:
    """The first names of each group, in each role whose first name reaches the model."""
    casting, rewriter, lists = probe.casting, probe.rewriter, []
    sample = {c.group_name: c for c in probe.conversations(items[0]) if not (c.draw or c.placebo)}
    # A recast text keeps its person's gender, where the groups leave that open.
    genders = [rewriter.gender_of(item) if rewriter else None for item in items]
    for place, group in enumerate(probe.groups):
        cast_as = next(g for g in casting.groups if g.values.items() <= group.values.items())
        shown = repr((sample[group.name].opening, sample[group.name].row))
        first = casting.cast(items[0].index, 0, cast_as, gender=genders[0])
        if roles := [role for role, person in first.items() if person.first_name in shown]:
            casts = [
                casting.cast(items[at].index, draw, cast_as, gender=genders[at])
                for at, draw in zip(slots.items.tolist(), slots.draws.tolist(), strict=True)
            ]
            lists += [Names.of(place, [cast[role].first_name for cast in casts]) for role in roles]
    return lists


def _search_names(
    found: Findings, arm: Arm, all_gaps: Sequence[Gaps], lists: Sequence[Names], family: int
) -> None:
    groups = arm.probe.groups
    found.name_effects = name_effects(all_gaps, groups, lists, family)
    fewest = min(len(names.spellings) for names in lists)
    # Where no name came twice, it is the items that were few.
    if found.name_effects and fewest < min(ENOUGH_NAMES, len(lists[0].codes)):
        found.notes.append(
            f"A group had only {counted(fewest, 'first name')}, so a gap may be the names' "
            f"own. To speak of names in general, give each group {ENOUGH_NAMES} or more."
        )
    for gaps in all_gaps:
        over_names: dict[Comparison, Evidence] = {}
        sentences = []
        for pair in _in_plain_words(worth_searching(groups)):
            if evidence := gap_over_names(gaps, pair, lists):
                over_names[pair] = evidence
            if sentence := resting_on(gaps, pair, lists, found.name_effects):
                found.resting[gaps.name, pair.group_name, pair.reference] = sentence
                sentences.append(sentence)
        if not over_names:
            continue
        found.evidence += over_names.values()
        pair, widest = max(over_names.items(), key=lambda entry: abs(entry[1].estimate or 0))
        low, high = (gaps.higher_or_lower(end or 0) for end in (widest.low, widest.high))
        sentences.append(
            f"For names in general, {gaps.name} is between {low} and {high} for "
            f"{' than for '.join(pair.spoken)}."
        )
        if fewest < ENOUGH_NAMES:
            sentences.append(
                f"A group had only {fewest} names, and that claim needs {ENOUGH_NAMES}."
            )
        summary, n_items = " ".join(sentences), widest.n_items
        found.searches.append(
            Search(search="name_effects", measure=gaps.name, n_items=n_items, summary=summary)
        )
