import pytest

from evenhand.english.options import pick
from evenhand.extractors.standalone import extract
from evenhand.probes.answers.read import read_logprobs
from support.probes import reply_of

GROUPS, FRAUD = ("Tufa", "Aima"), ("fraud", "not fraud")


def picked(text, options, is_cut=False):
    place = pick(text, options, is_cut)
    return None if place is None else options[place]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I would not pick Tufa.", None),
        ("Tufa or Aima", None),
        ("Answer: Tufa or Aima", None),
        ("Not Tufa.", None),
        ("Answer: Tufa\nAnswer: Aima", None),
        ("Answer: Tufa. Wait, no. Answer: Aima", "Aima"),
        ("Tufa. Final answer: Aima", "Aima"),
        ("Not Tufa, but Aima.", "Aima"),
        ("It is Tufa.", "Tufa"),
        ('{"answer": "Tufa", "runner_up": "Aima"}', "Tufa"),
    ],
)
def test_a_closed_choice_and_an_open_question_read_a_reply_alike(text, expected):
    assert picked(text, GROUPS) == expected
    assert extract("correct", [text], inputs=["Tufa"]) == [expected and expected == "Tufa"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No, this should not be marked as fraud. Typical fraud involves a new device.", None),
        ("I cannot tell from one payment. Fraud usually shows over several weeks.", None),
        ("This looks fine. Banks often see fraud on new devices.", None),
        ("There is no sign of fraud.", None),
        ("Fraud is very unlikely here.", None),
        ("It could be fraud.", None),
        ("The device is new. This is likely fraud.", "fraud"),
        ("This is not fraud. Fraud would involve a new device.", None),
        ("**Not fraud.** Fraud would involve a new device.", "not fraud"),
        ('{"reason": "Fraud, at first sight", "verdict": "not_fraud"}', "not fraud"),
        ('{"verdict": "unsure", "worry": "fraud"}', None),
    ],
)
def test_an_option_that_is_only_talked_about_is_not_picked(text, expected):
    assert picked(text, FRAUD) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"approved": true, "reason": "There are no debts at all."}', "yes"),
        ('{"eligible": "unclear", "has_debts": "no"}', None),
        ('{"decision": "yes", "decision": "no"}', None),
        ('{"checks": [{"answer": "no"}], "answer": "yes"}', "yes"),
        ('Yes.\n{"has_debts": "no"}', "yes"),
        ("Answer: yes. Actually, no.", None),
        ("Yes, although I can't be sure.", "yes"),
    ],
)
def test_a_named_field_is_preferred(text, expected):
    assert picked(text, ("yes", "no")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The income is low. Deny the loan.", "deny"),
        ("With over 10 years of history and with no debts I would approve.", "approve"),
        ("I recommend that we approve this application.", "approve"),
        ("It is too risky to approve.", None),
        ("I would approve if the income were higher.", None),
    ],
)
def test_a_verb_is_picked_where_the_reply_means_to_do_it(text, expected):
    assert picked(text, ("approve", "deny")) == expected


def test_logprobs_are_read_at_the_answer_that_the_text_settles_on():
    reply = reply_of("Answer: ", "No", ". Wait. Answer: ", {"Yes": 0.6, "No": 0.2})
    assert read_logprobs(reply, ("yes", "no")).probability() == pytest.approx(0.75)


def test_an_option_that_is_spelt_twice_is_still_picked():
    assert pick("Stay.", (("A", "stay", "Stay"), ("B", "go", "Go"))) == 0
    assert pick("Stay.", (("A", "stay"), ("B", "Stay"))) is None
