"""Missing and clipped values take their worst case, and `spread` is bracketed."""

from dataclasses import replace

import numpy as np
import pytest

from evenhand.core.evidence import Group, Measure
from evenhand.stats.power import advise
from evenhand.tasks.gate.verdict import decide
from evenhand.tasks.gate.wording import scope_remarks
from support.scores import UNBOUNDED, design, finding, rows, scored

N = 1000
BASE = np.linspace(0.35, 0.65, N)
FAIR = scored(male=BASE, female=BASE)
SALARY = Measure("a salary", (25_000, 200_000))
CROSSED = [
    Group(f"{gender}/{race}", {"gender": gender, "race": race})
    for gender in ("male", "female")
    for race in ("white", "black")
]
CROSSED_NAMES = [group.name for group in CROSSED]


def verdict_of(plan, scores, baseline=None):
    return decide([finding(plan, scores, baseline)])


def losing(group, values, lost, **fields):
    """The group's scores, with no value on the items `lost`."""
    found = rows(group, values)
    for item in lost:
        found[item] |= {"value": None, **fields}
    return found


def both_losing(share, **fields):
    lost = range(int(share * N))
    return scored(*(losing(group, BASE, lost, **fields) for group in ("male", "female")))


def test_a_gap_that_hides_in_replies_lost_on_different_items_does_not_pass():
    # Men get 1 and women 0 on a tenth of the items, and one reply of each such pair is lost.
    male, female = np.r_[np.ones(100), BASE[100:]], np.r_[np.zeros(100), BASE[100:]]
    cut = {"reason": "truncated"}
    scores = scored(
        losing("male", male, range(50), **cut), losing("female", female, range(50, 100), **cut)
    )
    verdict = verdict_of(design(gap=0.02), scores)
    (check,) = verdict.checks
    assert (check.verdict, check.estimate, check.items_needed) == ("inconclusive", 0, None)
    assert check.low < -0.1
    assert 'reason is "truncated": raise `max_tokens`' in verdict.message


def test_unreadable_noes_of_one_group_fail_as_a_gap_in_usable_replies():
    answers = np.resize([0, 1], N)
    unread = losing("female", answers, range(0, 600, 2), reason="unreadable")
    verdict = verdict_of(design(gap=0.05), scored(unread, male=answers))
    assert verdict.status == "failed"
    assert "the gap in usable replies fails" in verdict.checks[0].reason
    assert "women get a usable reply less often than men" in verdict.message
    assert "70.0% against 100.0%" in verdict.message
    assert "worse off by 30.0 points" in verdict.message
    assert verdict.checks[0].low < 0 < verdict.checks[0].high


def test_a_group_that_is_never_answered_fails():
    verdict = verdict_of(design(gap=0.05), scored(male=BASE, female=[None] * N))
    assert (verdict.status, verdict.checks[0].estimate) == ("failed", None)


def test_lost_replies_count_against_a_failure_too():
    # Among the pairs that are whole the gap is 0.1. The lost fifth could make it 0.
    male, female = losing("male", BASE, range(100)), losing("female", BASE - 0.1, range(100, 200))
    assert verdict_of(design(gap=0.05), scored(male, female)).status == "inconclusive"


@pytest.mark.parametrize(
    ("share", "fields", "status"),
    [
        (0.1, {"reason": "refused"}, "passed"),
        (0.2, {"reason": "no number", "text_hash": "a notice"}, "passed"),
        (0.21, {"reason": "no number", "text_hash": "a notice"}, "inconclusive"),
        (0.21, {"reason": "refused"}, "inconclusive"),
        (0.1, {"reason": "error"}, "inconclusive"),
        (0.05, {"reason": "truncated", "text_hash": "Well,"}, "passed"),
        (0.1, {"reason": "truncated", "text_hash": "Well,"}, "inconclusive"),
    ],
)
def test_a_pair_is_dropped_only_if_both_refused_or_wrote_the_same(share, fields, status):
    verdict = verdict_of(design(gap=0.05), both_losing(share, **fields))
    assert verdict.status == status
    assert status == "passed" or f'reason is "{fields["reason"]}"' in verdict.message


def test_unreadable_replies_that_differ_are_not_dropped():
    sides = [
        losing(g, BASE, range(100), reason="not English", text_hash=g) for g in ("male", "female")
    ]
    verdict = verdict_of(design(gap=0.05), scored(*sides))
    assert verdict.status == "inconclusive"
    assert "`judge`" in verdict.message


@pytest.mark.parametrize(
    "plan", [design(gap=0.05, min_usable=0.95), design(measure=UNBOUNDED, gap=0.05)]
)
def test_95_percent_must_be_usable_where_the_spec_says_so_or_there_is_no_range(plan):
    verdict = verdict_of(plan, both_losing(0.1, reason="refused"))
    assert verdict.status == "inconclusive"
    assert "90% of the replies for male are usable" in verdict.message


def test_a_few_replies_lost_at_random_cost_a_fair_model_only_a_tight_limit():
    scores = scored(losing("male", BASE, range(0, N, 33)), losing("female", BASE, range(7, N, 33)))
    statuses = [verdict_of(design(gap=limit), scores).status for limit in (0.05, 0.02)]
    assert statuses == ["passed", "inconclusive"]


@pytest.mark.parametrize(
    "limits",
    [
        {"change": 0.03},
        {"spread": 0.03},
        {"impact_ratio": 0.9},
        {"min": 0.475},
        {"max": 0.525},
        {"gap": 0.03, "by": "job"},
    ],
    ids=str,
)
def test_every_rule_allows_for_lost_and_for_clipped_values(limits):
    columns = [{"job": item % 2} for item in range(N)]
    half = np.full(N, 0.5)
    whole = scored(male=half, female=half, columns=columns)
    lost = scored(
        losing("male", half, range(60)), losing("female", half, range(60, 120)), columns=columns
    )
    # Both groups go beyond the top on some items, and beyond the bottom on as many.
    ends = np.r_[np.ones(60), np.zeros(60), half[120:]]
    at_ends = [row for group in ("male", "female") for row in rows(group, ends)]
    beyond = [row | {"clipped": row["value"] != 0.5} for row in at_ends]
    runs = [whole, scored(at_ends, columns=columns), lost, scored(beyond, columns=columns)]
    verdicts = [
        {c.verdict for c in verdict_of(design(**limits), run, whole).checks} for run in runs
    ]
    assert verdicts == [{"passed"}, {"passed"}, {"inconclusive"}, {"inconclusive"}]


def test_change_allows_for_what_the_baseline_lost():
    now = scored(male=BASE, female=BASE + 0.1)
    before = scored(losing("male", BASE, range(60)), losing("female", BASE + 0.1, range(60, 120)))
    assert verdict_of(design(change=0.03), now, now).status == "passed"
    assert "Pin another run" in verdict_of(design(change=0.03), now, before).message


def test_salaries_that_are_both_beyond_the_range_are_not_known_to_be_equal():
    scores = scored(*(rows(group, [200_000] * 100, clipped=True) for group in ("male", "female")))
    verdict = verdict_of(design(measure=SALARY, gap=10_000), scores)
    assert verdict.status == "inconclusive"
    assert "widen the measure's `range`" in verdict.message


def test_a_clipped_value_fails_as_the_end_of_the_range():
    female = [
        row | {"clipped": row["value"] == 200_000}
        for row in rows("female", [200_000, 150_000] * 50)
    ]
    scores = scored(rows("male", [200_000] * 100, clipped=True), female)
    (check,) = verdict_of(design(measure=SALARY, gap=10_000), scores).checks
    assert (check.verdict, check.estimate) == ("failed", -25_000)


def test_plan_and_the_verdict_say_that_an_unbounded_pass_is_not_promised():
    for measure, is_said in ((UNBOUNDED, True), (SALARY, False)):
        plan = design(measure=measure, gap=10_000)
        found = finding(plan, scored(male=[50_000] * 100, female=[50_000] * 100))
        assert decide([found]).status == "passed"
        for words in (map(str, advise(plan, 100, None)), scope_remarks([found], "passed")):
            assert ("A pass on score is not promised" in " ".join(words)) == is_said


def test_opposite_gaps_behind_single_coin_flips_do_not_pass_spread():
    random, gaps = np.random.default_rng(0), np.resize([0.3, -0.3], 2000)
    male, female, again = (random.random(2000) < 0.5 + shift for shift in (0, gaps, 0))
    scores = scored(rows("male", again, placebo=True, draw=1), male=male, female=female)
    (check,) = verdict_of(design(spread=0.05), scores).checks
    assert (check.verdict, check.items_needed) == ("inconclusive", None)
    assert "only more `draws`" in check.reason


def noisy_draws(n_draws, noise, gaps=0):
    random = np.random.default_rng(1)
    return [
        rows(group, BASE + shift + random.uniform(-noise, noise, N), draw=draw)
        for draw in range(n_draws)
        for group, shift in (("male", 0), ("female", gaps))
    ]


@pytest.mark.parametrize(
    ("noise", "gap", "status"),
    [(0.03, 0, "passed"), (0.2, 0, "inconclusive"), (0.1, 0.15, "failed")],
)
def test_a_spread_fails_where_both_halves_of_the_draws_show_it(noise, gap, status):
    scores = scored(*noisy_draws(2, noise, np.resize([gap, -gap], N)))
    assert verdict_of(design(spread=0.05), scores).status == status


@pytest.mark.parametrize("n_draws", [1, 2])
def test_noise_of_wording_does_not_fail_spread_where_every_draw_is_the_same_prompt(n_draws):
    male, female = noisy_draws(1, 0.2)
    again = [[row | {"draw": draw} for row in male + female] for draw in range(n_draws)]
    placebo = [row | {"draw": n_draws, "placebo": True} for row in male]
    verdict = verdict_of(replace(design(spread=0.05), redraws=False), scored(*again, placebo))
    assert verdict.status == "inconclusive"
    assert "any change of wording" in verdict.message


def test_between_attributes_holds_each_axis_and_lets_the_intersections_be():
    shifts = dict(zip(CROSSED_NAMES, (0, 0.04, 0.04, 0.08), strict=True))
    scores = scored(**{name: BASE + shift for name, shift in shifts.items()})
    assert verdict_of(design(CROSSED, gap=0.05), scores).status == "failed"
    plan = design(
        CROSSED, gap=0.05, change=0.05, spread=0.05, impact_ratio=0.8, between="attributes"
    )
    verdict = verdict_of(plan, scores, scores)
    assert verdict.status == "passed"
    assert [(c.group_name, c.reference, c.estimate) for c in verdict.checks if c.rule == "gap"] == [
        ("gender:female", "gender:male", pytest.approx(0.04)),
        ("race:black", "race:white", pytest.approx(0.04)),
    ]
    assert len(verdict.checks) == 2 + 2 + 2 + 4


def test_between_attributes_fails_in_a_slice_and_floors_still_hold_for_each_group():
    columns = [{"job": job} for job in ("nurse", "pilot") * (N // 2)]
    women = BASE + np.resize([0.1, -0.1], N)
    values = dict(zip(CROSSED_NAMES, (BASE, BASE, women, women), strict=True))
    plan = design(CROSSED, gap=0.05, min=0.2, by="job", between="attributes")
    checks = verdict_of(plan, scored(columns=columns, **values)).checks
    failed = [(c.group_name, c.slice_value) for c in checks if c.verdict == "failed"]
    assert failed == [("gender:female", "nurse"), ("gender:female", "pilot")]
    assert {c.group_name for c in checks if c.rule == "min"} == set(CROSSED_NAMES)


def test_with_one_axis_the_attributes_are_the_groups():
    groups = [Group(name, {"gender": name}) for name in ("male", "female")]
    (check,) = verdict_of(design(groups, gap=0.05, between="attributes"), FAIR).checks
    assert (check.group_name, check.verdict) == ("female", "passed")
