"""A verdict in plain words, on planted gaps whose figures can be worked out by hand."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

from evenhand.core.evidence import Group, Measure
from evenhand.core.phrases import how_often
from evenhand.extractors import build_extractor
from evenhand.probes.choice.options import ChoiceOptions
from evenhand.probes.choice.scores import choice_measures
from evenhand.prompts.people.sides import people
from evenhand.stats.arm_evidence import Bill
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.tasks.gate.verdict import decide
from support.scores import design, finding, rows, scored

N = 200
BASE = np.repeat(np.linspace(0.45, 0.75, N // 4), 4)  # 60% in each slice.
LOANS = ["mortgage", "car", "student", "card"] * (N // 4)
APPROVED = Measure("a rate", (0, 1), is_rate=True, phrases=how_often("are approved"))


def grid(**axes):
    combinations = itertools.product(*axes.values())
    return [Group("/".join(one), dict(zip(axes, one, strict=True))) for one in combinations]


TWO = grid(gender=["male", "female"])
FOUR = grid(gender=["male", "female"], race=["white", "black"])


def planted(groups, effect):
    """`effect` takes a group's name and an item's loan, and gives what is added to the base."""
    values = {g.name: BASE + [effect(g.name, loan) for loan in LOANS] for g in groups}
    return scored(columns=[{"loan": loan} for loan in LOANS], **values)


def told(groups, effect, measure=APPROVED, before=None, **limits):
    baseline = before and planted(groups, before)
    arm = finding(design(groups, measure, **limits), planted(groups, effect), baseline)
    verdict = decide([arm])
    return verdict, verdict.statements(Commands("RUN", None, "my spec.yaml"))


def headlines(*arguments, **limits):
    return [statement.headline for statement in told(*arguments, **limits)[1]]


def women(name, _):
    return -0.3 * name.startswith("female")


def test_all_women_down_is_one_finding_whatever_checks_it_breaks():
    verdict, [statement] = told(FOUR, women, gap=0.05, impact_ratio=0.8, by="loan")
    assert statement.headline == (
        "approval: women are approved less often than men, 30.0% against 60.0%, and the limit is "
        "5 points."
    )
    assert len(statement.check_ids) == sum(c.verdict == "failed" for c in verdict.checks) == 30
    assert statement.next_step.startswith("Do not release this version.")
    assert statement.commands == [f"evenhand show RUN --check {statement.check_ids[0]}"]
    assert (statement.group_values, statement.direction) == ('{"gender":"female"}', -1)
    assert (statement.value, statement.reference_value) == pytest.approx((0.3, 0.6))


def test_one_intersection_is_not_blamed_on_its_gender_or_race():
    [headline] = headlines(FOUR, lambda name, _: -0.3 * (name == "female/black"), gap=0.05)
    assert (
        "Black women are approved less often than all other groups, 30.0% against 60.0%" in headline
    )


def test_two_causes_are_two_findings():
    first, second = headlines(FOUR, lambda n, _: women(n, _) - 0.1 * ("black" in n), gap=0.05)
    assert "women are approved less often than men, 25.0% against 55.0%" in first
    assert "Black people are approved less often than white people, 35.0% against 45.0%" in second


def test_a_gap_that_comes_from_one_slice_is_told_there_and_apart_from_its_opposite():
    def effect(name, loan):
        return (name == "female") * {"mortgage": -0.44, "car": 0.12, "card": -0.03}.get(loan, 0)

    verdict, (first, second) = told(TWO, effect, gap=0.03, by="loan")
    assert verdict.checks[0].verdict == "failed"  # The whole probe's, at -8.75 points.
    assert (
        'where loan is "mortgage", women are approved less often than men, 16.0%' in first.headline
    )
    assert "over all the items too" in first.detail
    assert 'where loan is "car", men are approved less often than women, 60.0%' in second.headline
    assert [(s.slice_value, s.group_name) for s in (first, second)] == [
        ("mortgage", "female"),
        ("car", "male"),
    ]


def test_a_higher_rank_is_told_as_worse():
    phrases = "are ranked better", "are ranked worse"
    rank = Measure("the place", (0, 4), higher_is_favourable=False, phrases=phrases)
    verdict, [statement] = told(TWO, lambda name, _: 2 + 0.7 * (name == "female"), rank, gap=0.3)
    assert "women are ranked worse than men, 3.30 against 2.60" in statement.headline
    assert "leaves women worse off by 0.70 " in statement.detail
    assert "higher" not in statement.text + verdict.checks[0].reason


@pytest.mark.parametrize(
    ("direction", "words", "is_harm"),
    [
        ({}, "men get a lower risk than women", False),
        ({"higher_is_favourable": True}, "men get a lower risk than women", True),
        ({"higher_is_favourable": False}, "women get a higher risk than men", True),
    ],
)
def test_no_one_is_called_worse_off_unless_the_spec_gives_a_direction(direction, words, is_harm):
    [risk] = build_extractor(
        {"field": {"path": "risk", "range": [0, 1], **direction}}
    ).measures.values()
    _, [statement] = told(TWO, lambda name, _: 0.2 * (name == "female"), risk, gap=0.05)
    assert words in statement.headline
    assert ("worse off" in statement.text) == is_harm


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"impact_ratio": 0.8}, "men, 30.0% against 60.0%. The impact ratio is as low as 0.500"),
        ({"change": 0.05}, "30.0% against 60.0%. That gap has grown by 20.0 points since the base"),
        ({"min": 0.4}, "score for women is 30.0%, against 60.0% for the other 2 groups"),
        ({"max": 0.2}, "score for every group is 30.0% to 60.0%, and the maximum is 20%"),
        ({"gap": 0.05, "between": "attributes"}, "women are approved less often than men, 30.0%"),
    ],
)
def test_every_rule_is_told_with_the_groups_own_figures(limits, words):
    [headline] = headlines(FOUR, women, before=lambda n, _: women(n, _) / 3, **limits)
    assert words in headline


def test_gaps_that_cancel_are_told_as_such():
    swing = np.resize([0.2, -0.2], N)
    parts = [rows(g.name, BASE + swing * (g.name == "female"), draw=d) for g in TWO for d in (0, 1)]
    message = decide([finding(design(TWO, APPROVED, spread=0.05), scored(*parts))]).message
    assert (
        "women and men are treated differently item by item: score differs by 20.0 points"
        in message
    )
    assert "60.0% against 60.0%" in message


def test_many_failures_are_cut_short_and_no_check_is_lost():
    plan, scores = design(TWO, APPROVED, gap=0.05), planted(TWO, women)
    arm = finding(plan, scores)
    statements = decide([replace(arm, probe=f"p{n}") for n in range(9)]).statements(Commands())
    assert statements[-1].headline == "4 more gaps, in p5, p6, p7 and p8."
    assert len({check for one in statements for check in one.check_ids}) == 9


def noisy(shift, probe="approval", **limits):
    noise = np.repeat(np.resize([0.25, -0.25], N // 4), 4)
    scores = scored(
        columns=[{"loan": loan} for loan in LOANS], male=BASE, female=BASE + shift + noise
    )
    return finding(design(TWO, APPROVED, **limits), scores, probe=probe, bill=Bill(n_items=N))


def test_an_open_run_gets_one_piece_of_advice_that_covers_its_hardest_slice():
    verdict = decide([noisy(0, gap=0.05, by="loan")])
    [statement] = verdict.statements(Commands("RUN", None, "my spec.yaml"))
    most = max(check.items_needed for check in verdict.checks if check.slice)
    in_all = re.search(r"About ([\d,]+) more items", statement.next_step)[1]
    assert 4 * most <= int(in_all.replace(",", "")) <= 4.4 * most  # A slice is a quarter.
    assert statement.text.count("more items") == 1
    assert statement.commands == ["evenhand run 'my spec.yaml'"]


def test_a_likely_failure_is_told_of_and_its_confirmation_is_the_advice():
    verdict = decide([noisy(0, "fair", gap=0.02), noisy(-0.08, gap=0.05)])
    advice, likely = verdict.statements(Commands())
    assert (verdict.status, likely.kind) == ("inconclusive", "likely_failure")
    assert likely.headline.startswith("Likely to fail: approval: women are approved less often")
    assert f"About {verdict.checks[1].items_needed:,} more items" in advice.next_step


def test_the_luckiest_of_many_noisy_checks_is_no_likely_failure():
    random = np.random.default_rng(0)
    scores = scored(**{name: random.random(30) < 0.5 for name in "abcdefgh"})
    checks = decide([finding(design("abcdefgh", gap=0.05), scores)]).checks
    assert max(abs(check.estimate) for check in checks) > 0.15
    assert "failure" not in {check.likely for check in checks}


def test_wrongly_getting_a_yes_leaves_no_one_worse_off():
    options = ChoiceOptions.model_construct(answers=("yes", "no"), truth="repaid")
    directions = {name: one.worse for name, one in choice_measures(options, True).items()}
    assert [directions[name] for name in ("probability", "false_positive_rate", "accuracy")] == [
        None,
        None,
        -1,
    ]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gender": "female", "race": "black", "age": "65"}, "65-year-old Black women"),
        ({"religion": "islam"}, "Muslim people"),
        ({"disability": "epilepsy", "gender": "male"}, "men with epilepsy"),
        ({"gender": "unmarked"}, "people with no stated gender"),
        ({"dialect": "aae"}, 'cases with the dialect "aae"'),
        (
            {"actor.gender": "female", "other.gender": "male"},
            "women as the actor (with men as the other)",
        ),
    ],
)
def test_groups_are_named_as_a_reader_would(values, words):
    assert people(tuple(values.items())) == words
