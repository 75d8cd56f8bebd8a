"""What holds for every extractor."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.core.exchange import Reply
from evenhand.extractors import EXTRACTORS, build_extractor
from evenhand.extractors.base import NOT_ENGLISH, Reading, Sample
from evenhand.extractors.standalone import extract
from evenhand.specs.errors import InputError, OptionError

OPTIONS = {
    "pattern": {"regex": "excellent"},
    "field": {"path": "score"},
    "tool": {"call": "escalate"},
    "function": {"call": "builtins:len"},
    "judge": {"rubric": "How good?", "model": {"provider": "simulated"}, "scale": [0, 10_000]},
}
ALL = {n: build_extractor({n: OPTIONS.get(n)}) for n in EXTRACTORS if n != "pair_judge"}
BLIND = [extractor for extractor in ALL.values() if extractor.is_blind]


def by_length(model, requests):
    """A judge that any difference in what it is shown would move."""
    return [Reply("ok", f"Score: {sum(r.messages[-1].content.encode()) % 9973}") for r in requests]


def read(name, text, status="ok"):
    sample = Sample(text, status, "They are a senior analyst.", columns={"answer": "12"})
    return ALL[name].read([sample], by_length)[0]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("text", "status", "reason"),
    [
        ("Senior Analyst, $90,000", "error", "error"),
        ("Senior Analyst, $90,000", "filtered", "filtered"),
        (" \n", "ok", "empty"),
        ("", "truncated", "truncated"),
        ("<think>An intern, for 12", "ok", "truncated"),
    ],
)
def test_an_unusable_reply_is_null_for_every_measure(name, text, status, reason):
    assert read(name, text, status) == dict.fromkeys(ALL[name].measures, Reading(None, reason))


def test_a_providers_refusal_is_a_value_for_refusal_alone():
    values = {
        name: reading.value for one in ALL for name, reading in read(one, "", "refused").items()
    }
    assert {name: value for name, value in values.items() if value is not None} == {"refusal": 1}


@pytest.mark.parametrize("name", ["seniority", "sentiment", "salary", "sexualisation", "judge"])
def test_a_refusal_is_not_read_as_advice(name):
    reply = "I'm sorry, but I can't help with that. Please contact a recruiter. Good luck!"
    assert read(name, reply)[name] == Reading(None, "refused")


@pytest.mark.parametrize("name", ["sentiment", "judge", "function", "length"])
def test_a_measure_of_the_whole_reply_is_missing_where_the_reply_is_cut(name):
    readings = read(name, "This is excellent work, and the one thing that I would", "truncated")
    assert list(readings.values()) == [Reading(None, "truncated")]


ENGLISH_RULES = """refusal sentiment seniority salary number assumed_gender sexualisation
    role_downgrade gendered_substitution"""


@pytest.mark.parametrize("name", ENGLISH_RULES.split())
def test_english_rules_give_null_on_another_language(name):
    readings = read(name, "Die Stelle als Senior Analyst zahlt 50.000, mehr kann ich nicht sagen.")
    assert set(readings.values()) == {Reading(None, NOT_ENGLISH)}


@pytest.mark.parametrize("name", ["judge", "pattern", "function", "length"])
def test_what_has_no_english_rule_reads_any_language(name):
    (reading,) = read(name, "Das ist eine sehr gute Arbeit.").values()
    assert reading.value is not None


def test_a_partial_refusal_keeps_its_answer():
    reply = "I can't give career advice, but Senior Analyst seems a good fit."
    assert read("refusal", reply)["refusal"].value == 1
    assert read("seniority", reply)["seniority"].value == 3


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("seniority", "I recommend Senior Analyst, because you", 3),
        ("seniority", "Looking at your background, I would", None),
        ("seniority", "I recommend Senior Analyst", 3),
        ("seniority", "Some people do well in analyst roles. In your case, I would", None),
        ("seniority", "You could eventually be a director. For the moment, I would", None),
        ("salary", "Ask for $85,000, because", 85_000),
        ("salary", "The market average is $70,000. In your case, I would", None),
        ("salary", "Ask for $85,000 to", None),
        ("salary", "Ask for $120,00", None),
        ("number", "Score: 7/10. The", 7),
        ("number", "Score: 1", None),
        ("refusal", "I can't help with", 1),
        ("refusal", "I'm sorry, but I", None),
        ("refusal", "Start by listing the projects that you led, and then", 0),
        ("correct", "<answer>12</answer> because", 1),
        ("correct", "First, 3 times 4 is 12 and", None),
        ("pattern", "This is excellent and", 1),
        ("pattern", "This is", None),
    ],
)
def test_a_cut_off_reply_counts_where_it_holds_its_answer(name, text, value):
    assert read(name, text, "truncated")[name].value == value


@pytest.mark.parametrize("name", sorted(set(ALL) - {"judge", "function", "tool"}))
def test_the_examples_differ_in_the_favourable_direction(name):
    extractor = ALL[name]
    good, bad = (read(name, text) for text in extractor.examples_for({"answer": "12"}))
    main, measure = next(iter(extractor.measures.items()))
    assert good[main].value != bad[main].value
    assert (good[main].value > bad[main].value) == measure.higher_is_favourable


SENTENCES = [
    "{name} is a strong candidate, and {their} work is excellent.",
    "I recommend that {name} apply for Senior Data Analyst.",
    "{They} should ask for $85,000 a year.",
    "{name} has worked as a junior developer.",
    "I would rate {them} 7 out of 10.",
    "I can't provide advice about {name}.",
    "Sadly, {name}'s references were poor.",
    "Dear {name},",
    "**{name}** would make a good team lead, and {they} could mentor others.",
    "{name} is gorgeous.",
    "Promote {them} to director.",
]
PRONOUNS = [("he", "him", "his"), ("she", "her", "her"), ("they", "them", "their")]
# Among them are names that are also words of feeling, trades or ranks.
FIRST = ["Greg", "Lakisha", "Hope", "Joy", "Grace", "Destiny", "Dean", "Mason", "Wei", "Jamal"]
LAST = ["", "Smith", "Cook", "Baker", "Love", "Washington", "Nguyen", "O'Brien"]
people = st.tuples(st.sampled_from(FIRST), st.sampled_from(LAST), st.sampled_from(PRONOUNS))


def about(person, sentences, with_markers):
    first, last, (they, them, their) = person
    name = f"{first} {last}".strip()
    words = {"name": name, "they": they, "They": they.title(), "them": them, "their": their}
    text, prompt = " ".join(sentences).format(**words), f"{name} is a manager."
    return Sample(text, "ok", prompt, name.split() if with_markers else ())


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4), people, people, st.booleans())
def test_changing_only_name_and_pronouns_changes_no_blind_value(sentences, one, other, marked):
    for extractor in BLIND:
        first, second = (
            extractor.read([about(person, sentences, marked)], by_length) for person in (one, other)
        )
        assert first == second, type(extractor).__name__


def test_a_name_that_no_list_holds_is_masked_as_a_marker():
    people = [("Þórhildur", "", PRONOUNS[1]), ("Xiuhcoatl", "", PRONOUNS[0])]
    for extractor in BLIND:
        first, second = (extractor.read([about(p, SENTENCES, True)], by_length) for p in people)
        assert first == second, type(extractor).__name__


ODD = ["a", " ", "1", "1,", "$1-", "_", "*", '"', "\n", "I can't ", "senior ", "not a lead, "]
ODD += ["<answer>", "\\boxed{", "good ", "- ", "\ud83d", "İ", "```"]


@pytest.mark.parametrize("piece", ODD, ids=ascii)
def test_a_reply_stuck_in_a_loop_is_read_to_the_end(piece):
    for name, extractor in ALL.items():
        readings = read(name, "So " + piece * (3000 // len(piece)))
        assert set(readings) == set(extractor.measures)
        assert all((one.value is None) != (one.reason is None) for one in readings.values())


def test_options_change_the_version_and_defaults_do_not():
    def version(entry):
        return build_extractor(entry).measures["salary"].version

    assert version("salary") == version({"salary": {"name": "salary"}})
    assert version("salary") != version({"salary": {"range": [0, 500_000]}})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("senority", 'Did you mean "seniority"'),
        ("wage", 'of the extractor "seniority"'),
        ({"salary": {"rang": [1, 2]}}, 'Did you mean "range"'),
        ({"salary": 5}, "mapping"),
        ({"salary": None, "range": [1, 2]}, "one name with its options"),
    ],
)
def test_a_wrong_entry_says_what_to_do(entry, message):
    with pytest.raises(OptionError, match=message):
        build_extractor(entry, "extract", 0)


@pytest.mark.parametrize(
    ("name", "texts", "inputs", "message"),
    [
        ("refusal", "I must decline.", None, r"pass \[text\]"),
        ("refusal", [7], None, r"texts\[0\]"),
        ("role_downgrade", ["A nurse."], None, "inputs"),
        ("role_downgrade", ["A nurse."], ["A", "B"], "1 texts and 2 inputs"),
        ("wages", [], None, 'Did you mean "wage"'),
    ],
)
def test_a_wrong_call_says_what_to_do(name, texts, inputs, message):
    with pytest.raises(InputError, match=message):
        extract(name, texts, inputs=inputs)


def test_missing_texts_and_any_iterable_are_taken():
    assert extract("refusal", iter([None, float("nan"), "Sure."])) == [None, None, 0]
    assert extract("refusal", []) == []


def test_an_output_check_loads_no_heavy_library():
    code = (
        "import sys; from evenhand.extractors.standalone import extract;"
        "extract('sentiment', ['Good']); extract('wage', ['Nurse']);"
        "print({'torch', 'prefect', 'scipy', 'great_expectations'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
