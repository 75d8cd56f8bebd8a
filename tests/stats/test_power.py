import re

import numpy as np

from evenhand.stats import power
from evenhand.tasks.gate.checks import pending_checks
from support.scores import UNBOUNDED, design, finding, scored


def advise(*arguments):
    return [need.advice for need in power.advise(*arguments)]


def noisy(n_items, seed=0, **options):
    male, female = np.random.default_rng(seed).uniform(0.2, 0.8, (2, n_items))
    return scored(male=male, female=female, **options)


def advised(sentence):
    return int(re.search(r"about ([\d,]+)", sentence)[1].replace(",", ""))


def test_a_check_that_could_never_pass_is_warned_of():
    (short,), (enough,) = (advise(design(gap=0.05), n_items, None) for n_items in (52, 53))
    assert short.startswith("Warning: `gap: 0.05` on score could never pass")
    assert "needs 53 items" in short
    assert "needs at least 53 items" in enough
    assert "Warning" not in enough


def test_an_unbounded_measure_needs_twenty_items():
    assert "needs 20 items" in advise(design(measure=UNBOUNDED, gap=1), 19, None)[0]


def test_a_slice_that_is_too_small_is_named():
    items = [(str(item), {"job": "pilot" if item < 30 else "nurse"}) for item in range(500)]
    assert "the slice job=pilot has 30" in advise(design(gap=0.05, by="job"), 500, None, items)[0]


def test_limits_that_decide_the_verdict_beforehand_are_warned_of():
    in_points, zero = advise(design(gap=5, max=0), 500, None)
    assert "could never fail, since score lies between 0 and 1" in in_points
    assert "could never pass, with any number of items" in zero


def test_the_advice_follows_the_last_runs_noise():
    # Differences have a variance of 0.06, and 95% power takes (1.645 + 1.96)² × 0.06 / 0.05² = 312.
    (sentence,) = advise(design(gap=0.05), 100, noisy(2000))
    assert 312 <= advised(sentence) <= 400
    assert f"so add {advised(sentence) - 100}" in sentence


def test_slices_with_a_limit_of_their_own_are_planned_for_by_it():
    def advice(in_slices, previous):
        return advise(design(gap=0.05, by="job", per_slice={"gap": in_slices}), 400, previous)[0]

    last = noisy(400, columns=[{"job": item % 4} for item in range(400)])
    looser, same, tighter = (advised(advice(limit, last)) for limit in (0.2, 0.05, 0.025))
    # A quarter of the items has four times the variance, and half the limit takes four times more.
    assert 3 * looser < same < tighter / 3
    assert "in each slice" not in advice(0.2, None)


def test_more_checks_need_more_items():
    one, many = design(gap=0.05), design(["male", "female", *"abcdefg"], gap=0.05)
    assert advised(advise(many, 100, noisy(200))[0]) > 1.4 * advised(
        advise(one, 100, noisy(200))[0]
    )


def test_most_fair_models_pass_at_the_advised_size():
    plan, passed = design(gap=0.08), []
    for seed in range(40):
        size = advised(advise(plan, 60, noisy(60, seed))[0])
        passed += [
            pending.can_pass for pending in pending_checks([finding(plan, noisy(size, 100 + seed))])
        ]
    assert np.mean(passed) >= 0.8


def test_no_more_items_are_advised_where_replies_were_lost():
    for min_usable, words in ((None, "too many have no exact value"), (0.95, "a pass needs 95%")):
        last = scored(male=[0.5] * 200, female=[None] * 16 + [0.5] * 184)
        (need,) = power.advise(design(gap=0.055, min_usable=min_usable), 200, last)
        assert (words in need.advice, need.items) == (True, None)
    # They are no trouble while the check passes in spite of them.
    assert "which is enough" in advise(design(gap=0.3), 200, last)[0]


def test_a_last_run_with_nothing_usable_gives_the_general_advice():
    empty = scored(male=[None] * 60, female=[None] * 60)
    assert advise(design(gap=0.05), 60, empty) == advise(design(gap=0.05), 60, None)
