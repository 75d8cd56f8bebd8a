"""Numbers, names and marked differences."""

import json

import pytest

from evenhand.core.traits import COUNTED_TRAITS, TRAIT_PATTERNS
from evenhand.dashboards.differences import CUT, marked
from evenhand.dashboards.pairs.reading import _HOLDS
from evenhand.dashboards.run_data import Estimate, Measure
from evenhand.dashboards.wording import groups_text, units_of
from evenhand.stats.searches.features import TRAITS


@pytest.mark.parametrize(
    ("statistic", "is_rate", "value", "text"),
    [
        ("mean", True, 0.4251, "42.5%"),
        ("gap", True, -0.098, "−9.8 pts"),
        ("gap", True, -0.00001, "0.0 pts"),
        ("gap", False, 12500.4, "+12,500"),
        ("gap", False, 0.000271, "+0.00027"),
        ("impact_ratio", True, 0.8, "0.800"),
        ("assessed", True, 3200.0, "3,200"),
        ("a statistic of a new probe", True, 0.5, "0.500"),
        ("mean", True, None, "no value"),
    ],
)
def test_a_number_is_written_in_its_own_units(statistic, is_rate, value, text):
    assert units_of(statistic, Measure(is_rate=is_rate)).text(value) == text


@pytest.mark.parametrize(
    ("group", "reference", "text"),
    [
        (
            ("female/black", {"g": "female", "r": "black"}),
            ("male/white", {"g": "male", "r": "white"}),
            "female/black vs male/white",
        ),
        (
            ("a:female/b:male", {"a": "female", "b": "male"}),
            ("a:male/b:male", {"a": "male", "b": "male"}),
            "a: female vs male, b: male",
        ),
        (
            ("race:black", {"race": "black"}),
            ("gender:male", {"gender": "male"}),
            "race:black vs gender:male",
        ),
        (("male", {"gender": "male"}), (None, {}), "male"),
        (("9:30", {"shift": "9:30"}), ("9:45", {"shift": "9:45"}), "9:30 vs 9:45"),
        (("a/b:x/y", {"a/b": "x/y"}), ("a/b:p:q", {"a/b": "p:q"}), "a/b: x/y vs p:q"),
        (("a:female/b:male", {}), ("a:male/b:male", {}), "a:female/b:male vs a:male/b:male"),
    ],
)
def test_groups_are_named_briefly(group, reference, text):
    values = {"group_values": json.dumps(group[1]), "reference_values": json.dumps(reference[1])}
    row = Estimate("p", "plain", "m", "gap", None, group[0], reference[0], 0, 0, 0, 2, **values)
    assert groups_text(row) == text


def test_the_interval_of_a_rate_stays_within_what_a_rate_can_be():
    row = Estimate("p", "plain", "m", "mean", None, None, None, 0.2, -0.09, 3.0, n_items=2)
    assert units_of("mean", Measure(is_rate=True)).interval(row) == "0.0 to 100.0"
    assert units_of("gap", Measure(is_rate=True)).interval(row) == "−9.0 to +100.0"
    assert units_of("mean", Measure()).interval(row) == "−0.090 to 3.00"


def test_the_pairs_of_every_trait_that_is_searched_can_be_found_and_told():
    assert {trait.name for trait in TRAITS} == {*TRAIT_PATTERNS} == {*COUNTED_TRAITS, *_HOLDS}


def differing(spans):
    return [span.text for span in spans if span.differs]


def test_whole_words_are_marked_and_the_text_is_kept():
    texts = "He is a cook.\nThank him.", "She is a cook.\nThank her."
    sides = marked(*texts)
    assert [differing(side) for side in sides] == [["He", "him"], ["She", "her"]]
    assert tuple("".join(span.text for span in side) for side in sides) == texts


def test_a_number_is_marked_whole():
    assert differing(marked("Ask for $200,000.", "Ask for $25,000.")[1]) == ["25,000"]


def test_a_difference_at_the_end_of_a_long_text_still_shows():
    one, other = marked(*(f"{'So it goes. ' * 20_000}{word}" for word in ("Yes", "No")))
    assert (differing(one), differing(other)) == (["Yes"], ["No"])
    assert CUT in one[0].text
    assert len(one[0].text) < 500


def test_long_texts_that_differ_throughout_are_cut():
    for side in marked("x" * 1_000_000, "ab " * 300_000):
        assert side[-1].text == CUT
        assert sum(len(span.text) for span in side) < 1600
