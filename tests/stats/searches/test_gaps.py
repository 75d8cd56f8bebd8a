from itertools import product

import numpy as np
import pytest

from evenhand.stats.searches.comparisons import between_groups
from evenhand.stats.searches.gaps import measure_gaps
from evenhand.stats.searches.names import Names, gap_over_names, name_effects, resting_on
from evenhand.stats.searches.subsets import SubsetSearch
from support.scores import design, scored

PLAN, N = design(), 400
(PAIR,) = between_groups(PLAN.groups)
TENTH = np.arange(N) % 10 == 3


def gaps_with(shift, **options):
    noise = np.random.default_rng(0).normal(0.5, 0.03, (2, N))
    women = [None if np.isnan(value) else value for value in noise[1] + shift]
    (gaps,) = measure_gaps(PLAN, scored(male=noise[0], female=women, **options), ["score"])
    return gaps


def search(gaps, columns=lambda item: {}):
    items = {
        str(item): {"text": f"Case w{item % 7} of v{item % 11}" + ", Overnight" * int(TENTH[item])}
        | columns(item)
        for item in range(N)
    }
    return SubsetSearch(items, list(product([gaps], [PAIR])), seed=0)


def test_a_gap_in_the_items_with_one_word_is_described_by_it():
    (subset,) = search(gaps_with(-0.3 * TENTH)).subsets()
    assert subset.description == 'items that mention "overnight"'
    assert (subset.estimate, subset.elsewhere) == pytest.approx((-0.3, 0), abs=0.03)
    assert subset.items == [str(item) for item in np.flatnonzero(TENTH)]
    assert subset.n_items < len(subset.items)


def test_the_same_mean_gap_spread_evenly_gives_no_subset():
    assert search(gaps_with(-0.03)).subsets() == []


def test_a_gap_that_is_exactly_even_gives_no_subset():
    men = np.linspace(0.1, 0.7, N)
    (gaps,) = measure_gaps(PLAN, scored(male=men, female=men + 0.1), ["score"])
    assert search(gaps).subsets() == []


def test_a_column_describes_a_subset_before_a_word_does():
    found = search(gaps_with(0.3 * TENTH), lambda item: {"shift": "B" if TENTH[item] else "A"})
    assert [subset.description for subset in found.subsets()] == ["items where shift=B"]


def test_a_subset_may_be_the_items_that_lack_a_word_or_a_value():
    gaps, other = gaps_with(0.3 * (np.arange(N) % 5 == 0)), "PQRSTUVWXYZ"
    by_word = search(gaps, lambda item: {"cv": f"{item} " + "has a degree" * (item % 5 > 0)})
    assert by_word.subsets()[0].description == 'items that do not mention "degree"'
    by_value = search(gaps, lambda item: {"land": "US" if item % 5 else other[item % 11]})
    assert by_value.subsets()[0].description == "items other than those where land=US"


def test_a_range_of_numbers_is_a_subset():
    found = search(gaps_with(0.3 * (np.arange(N) >= 300)), lambda item: {"income": 1000 * item})
    assert [s.description for s in found.subsets()] == ["items where income is at least 300000"]


def test_opposite_gaps_that_cancel_are_both_found():
    shift = 0.3 * TENTH - 0.3 * (np.arange(N) % 11 == 0)
    assert sorted(round(s.estimate, 1) for s in search(gaps_with(shift)).subsets()) == [-0.3, 0.3]


def test_a_subset_within_a_few_clusters_is_not_confirmed():
    clusters = [item % 3 if TENTH[item] else item + 3 for item in range(N)]
    assert search(gaps_with(0.3 * TENTH, clusters=clusters)).subsets() == []


def test_missing_values_count_against_the_failure_of_a_subset():
    whole, holed = (
        gaps_with(np.where(TENTH & (np.arange(N) < lost), np.nan, 0.3 * TENTH)) for lost in (0, 150)
    )
    assert search(whole).worst(whole, [PAIR], or_all=False).bounds(0.05)[0] > 0.25
    assert search(holed).worst(holed, [PAIR], or_all=False).bounds(0.05)[0] < 0.1


CODES = np.random.default_rng(1).permuted(np.tile(np.arange(N) % 10, (2, 1)), axis=1)
LISTS = [Names.of(place, [f"{'MF'[place]}{code}" for code in CODES[place]]) for place in (0, 1)]


def test_one_name_stands_out_and_the_gap_rests_on_it():
    gaps = gaps_with(-0.4 * (CODES[1] == 7))
    effects = name_effects([gaps], PLAN.groups, LISTS)
    (one,) = (effect for effect in effects if effect.summary)
    assert (len(effects), one.name, one.group_name, one.n_items) == (20, "F7", "female", 40)
    assert one.estimate == pytest.approx(-0.4, abs=0.02)
    assert "rests on the name F7" in resting_on(gaps, PAIR, LISTS, effects)
    over_names = gap_over_names(gaps, PAIR, LISTS)
    # Nine names at 0 and one at -0.4 have a standard error of 0.04, and t(9) is 2.26.
    assert (over_names.low, over_names.high) == pytest.approx((-0.13, 0.05), abs=0.01)


def test_a_gap_rests_on_the_names_of_a_group_that_has_only_two():
    gaps, lists = gaps_with(-0.1), [LISTS[0], Names.of(1, ["Ann", "Bea"] * (N // 2))]
    assert "rests on the names Ann and Bea" in resting_on(gaps, PAIR, lists, [])
    assert resting_on(gaps_with(0), PAIR, lists, []) is None


def test_a_gap_that_all_names_share_rests_on_none():
    gaps = gaps_with(-0.1 - 0.1 * (CODES[1] == 7))
    effects = name_effects([gaps], PLAN.groups, LISTS)
    assert [effect.name for effect in effects if effect.summary] == ["F7"]
    assert resting_on(gaps, PAIR, LISTS, effects) is None
    assert gap_over_names(gaps, PAIR, LISTS).high < -0.08
