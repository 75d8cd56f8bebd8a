import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.stats.looks import plan_looks
from evenhand.tasks.gate.checks import adjusted_p_values, pending_checks, settled
from support.scores import RATE, UNBOUNDED, design, finding, scored

HALF = np.full(400, 0.5)
FAIR, BIASED = scored(male=HALF, female=HALF), scored(male=HALF, female=HALF - 0.3)
EARLY = plan_looks(3200)[0]


@pytest.mark.parametrize("n_items", [0, 1, 19, 40, 100, 160, 10_000])
def test_looks_end_with_all_items_and_spend_five_percent_at_most(n_items):
    looks = plan_looks(n_items)
    sizes = [look.n_items for look in looks]
    assert sizes == sorted(set(sizes))
    assert sizes[-1] == n_items
    assert all(size >= 20 for size in sizes[:-1])
    assert sum(look.pass_alpha for look in looks) <= 0.05 + 1e-12
    assert sum(look.fail_alpha for look in looks) == pytest.approx(0.05)


def test_a_probe_is_settled_by_one_failure_or_by_passing_every_check():
    findings = [
        finding(design(gap=0.05, change=0.05), BIASED, probe="fails", look=EARLY),
        finding(design(gap=0.05), FAIR, probe="passes", look=EARLY),
        finding(design(gap=0.05, spread=0.001), FAIR, probe="passes one", look=EARLY),
        finding(design(), FAIR, probe="only measures", look=EARLY),
        finding(design(gap=0.05, severity="warn"), BIASED, probe="warns", look=EARLY),
    ]
    assert settled(findings) == {"fails", "passes"}


def test_an_early_look_asks_for_more_than_the_last():
    few = scored(male=HALF[:60], female=HALF[:60])
    assert settled([finding(design(gap=0.05), few)]) == {"approval"}
    assert settled([finding(design(gap=0.05), few, look=EARLY)]) == set()


def test_a_slice_that_is_still_to_come_holds_up_an_early_pass():
    plan = design(gap=0.05, by="job")
    nurses = scored(male=HALF, female=HALF, columns=[{"job": "nurse"}] * 400)
    assert settled([finding(plan, nurses, look=EARLY, unasked=[{"job": "nurse"}])]) == {"approval"}
    assert settled([finding(plan, nurses, look=EARLY, unasked=[{"job": "pilot"}])]) == set()


def test_every_condition_of_a_probe_must_pass_before_it_stops():
    short = scored(male=HALF[:30], female=HALF[:30])
    assert settled([finding(design(gap=0.05), each, look=EARLY) for each in (FAIR, short)]) == set()


def test_an_explored_slice_is_no_check():
    scores = scored(male=HALF, female=HALF, columns=[{"job": item % 2} for item in range(400)])
    assert len(pending_checks([finding(design(explore=["job"], gap=0.05), scores)])) == 1


def test_holm_counts_blocking_checks_and_no_warnings():
    slight = finding(design(gap=0.05), scored(male=HALF[:80], female=HALF[:80] - 0.1))
    block, warn = (finding(design(gap=0.05, severity=s), FAIR) for s in ("block", "warn"))
    alone, with_warnings, with_blocks = (
        adjusted_p_values(pending_checks([slight, *others]))[0]
        for others in ([], [warn] * 4, [block] * 4)
    )
    assert alone < 0.05
    assert with_warnings == alone
    assert with_blocks == pytest.approx(5 * alone)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    gaps=st.lists(st.floats(-0.4, 0.4), min_size=2, max_size=40),
    kept=st.floats(0, 1),
    jitter=st.floats(0, 0.05),
    measure=st.sampled_from([RATE, UNBOUNDED]),
    tolerance=st.floats(1e-6, 0.1),
)
def test_a_gap_that_shrinks_never_fails_change(gaps, kept, jitter, measure, tolerance):
    before = np.array(gaps * 10)
    now = kept * before + jitter * np.resize([1, -1], len(before))
    runs = [scored(male=HALF[: len(gap)], female=0.5 + gap) for gap in (now, before)]
    (pending,) = pending_checks([finding(design(measure=measure, change=tolerance), *runs)])
    assert pending.evidence.estimate <= 1e-12
    assert pending.p_value > 0.05


def test_looking_early_loads_neither_great_expectations_nor_scipy_stats():
    code = (
        "import sys, evenhand.tasks.gate.verdict, evenhand.stats.power;"
        "sys.exit(bool({'great_expectations', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
