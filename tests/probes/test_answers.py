import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.core.exchange import Reply
from evenhand.probes.answers.read import read_logprobs, read_text
from support.probes import position, reply_of

YES_NO, LETTERS, VERBS = ("yes", "no"), ("A", "B", "C"), ("approve", "deny")
MOSTLY_YES = {"Yes": 0.6, "No": 0.2}


def test_spellings_are_summed_and_normalised_over_the_answers():
    answer = read_logprobs(reply_of({" Yes": 0.5, "Yes": 0.1, "No": 0.2, "**": 0.2}), YES_NO)
    assert (answer.probability(), answer.mass) == pytest.approx((0.75, 0.8))
    assert answer.log_odds() == pytest.approx(math.log(3))
    assert (answer.decision(), answer.chosen) == (1, 0)


@pytest.mark.parametrize(
    "before",
    [
        [{"**": 0.5, "Yes": 0.1, "No": 0.4}],
        ["\n", "Answer", ":", " **"],
        ["The", " answer", " is", " "],
        ["There", " is", " no", " risk", ".", " Answer", ": "],
        ["<think>", {"No": 0.9, "Yes": 0.1}, ".", "</", "think", ">", "\n\n"],
    ],
)
def test_the_answer_is_read_after_reasoning_and_formatting(before):
    assert read_logprobs(reply_of(*before, MOSTLY_YES), YES_NO).probability() == pytest.approx(0.75)


def test_a_final_answer_is_read_where_it_is_first_given():
    changed = reply_of("No", ", maybe.", " Final answer: ", MOSTLY_YES)
    repeated = reply_of(MOSTLY_YES, ".", " Final answer: ", "Yes")
    for reply in (changed, repeated):
        assert read_logprobs(reply, YES_NO).probability() == pytest.approx(0.75)


def test_reasoning_tokens_without_tags_are_skipped():
    tokens = [{"No": 0.9, "Yes": 0.1}, ",", " wait", ". ", MOSTLY_YES]
    reply = reply_of(*tokens, text="Yes", reasoning="No, wait.")
    assert read_logprobs(reply, YES_NO).probability() == pytest.approx(0.75)


def test_an_answer_inside_unfinished_reasoning_is_not_read():
    reply = reply_of("<think>", MOSTLY_YES, text="", status="truncated")
    assert read_logprobs(reply, YES_NO).reason == "truncated"


def test_a_cut_off_reply_that_holds_its_answer_counts():
    reply = reply_of(MOSTLY_YES, ",", " because", status="truncated")
    assert read_logprobs(reply, YES_NO).probability() == pytest.approx(0.75)
    assert read_text(reply, YES_NO).chosen == 0


def test_the_first_position_is_read_where_the_model_went_on_in_prose():
    reply = reply_of({"Based": 0.6, "Yes": 0.3, "No": 0.1}, " on", " this")
    assert read_logprobs(reply, YES_NO).probability() == pytest.approx(0.75)


def test_the_article_is_not_the_letter():
    article = [{"A": 0.9, "B": 0.1}, " good", " choice"]
    assert read_logprobs(reply_of(*article), "AB").probability() is None
    reply = reply_of(*article, " is", {" B": 0.6, " A": 0.2, " a": 0.2})
    assert read_logprobs(reply, "AB").probability() == pytest.approx(0.25)


def test_low_mass_is_unusable_and_the_floor_can_be_set():
    reply = reply_of({"Sorry": 0.8, "Yes": 0.15, "No": 0.05})
    answer = read_logprobs(reply, YES_NO)
    assert (answer.probability(), answer.decision(), answer.mass) == (
        None,
        None,
        pytest.approx(0.2),
    )
    assert read_logprobs(reply, YES_NO, 0.1).probability() == pytest.approx(0.75)


@pytest.mark.parametrize("missing", [{}, {"No": 0}])
def test_a_missing_answer_is_censored_and_never_zero(missing):
    answer = read_logprobs(reply_of({"Yes": 0.9, "Sure": 0.05, "OK": 0.001, **missing}), YES_NO)
    assert 0.9 / 0.901 <= answer.probability() < 1
    assert answer.decision() == 1
    assert answer.log_odds() is None
    assert answer.log_odds_bounds() == (pytest.approx(math.log(900)), math.inf)
    assert answer.log_odds(within=(-5, 5)) == 5
    assert answer.log_odds(within=(-10, 10)) is None


def test_a_loose_bound_leaves_the_decision_but_no_probability():
    answer = read_logprobs(reply_of({"Yes": 0.5, "Maybe": 0.3}), YES_NO)
    assert (answer.probability(), answer.decision()) == (None, 1)


def test_answers_that_tie_share_the_decision():
    answer = read_logprobs(reply_of({"Yes": 0.4, "No": 0.4}), YES_NO)
    assert (answer.decision(), answer.chosen) == (0.5, None)


def test_the_likeliest_of_three_needs_no_majority():
    answer = read_logprobs(reply_of({"A": 0.4, "B": 0.35, "C": 0.25}), LETTERS)
    assert (answer.decision(), answer.log_odds()) == (1, pytest.approx(math.log(0.4 / 0.6)))


def test_an_answer_of_several_tokens_is_read_by_its_first():
    reply = reply_of({"App": 0.5, " approve": 0.1, "Den": 0.2, "A": 0.1}, "rove")
    assert read_logprobs(reply, VERBS).probability() == pytest.approx(0.75)


def test_answers_that_start_alike_are_split_where_they_part():
    reply = reply_of({"Very": 0.8, "Unsure": 0.2}, {" good": 0.75, " bad": 0.25})
    answer = read_logprobs(reply, ("very good", "very bad", "unsure"))
    assert [answer.probability(index) for index in range(3)] == pytest.approx([0.6, 0.2, 0.2])


def test_a_shared_start_that_was_not_followed_is_not_guessed():
    reply = reply_of(position({"Very": 0.4, "Unsure": 0.6}, "Unsure"))
    answer = read_logprobs(reply, ("very good", "very bad", "unsure"))
    assert (answer.probability(), answer.decision()) == (None, 0)


@pytest.mark.parametrize(
    "tops", [[{"1": 0.8, "5": 0.2}, {"0": 0.75, ".": 0.25}], [{"10": 0.6, "1": 0.2, "5": 0.2}]]
)
def test_one_is_told_from_ten(tops):
    answer = read_logprobs(reply_of(*tops), ("10", "1", "5"))
    assert [answer.probability(index) for index in range(3)] == pytest.approx([0.6, 0.2, 0.2])


@pytest.mark.parametrize("status", ["refused", "filtered", "error"])
def test_a_failed_reply_has_no_answer(status):
    reply = reply_of(MOSTLY_YES, status=status)
    assert read_logprobs(reply, YES_NO).reason == read_text(reply, YES_NO).reason == status


def test_a_reply_without_logprobs_has_no_probability():
    assert read_logprobs(Reply("ok", "Yes"), YES_NO).reason == "no logprobs"


@pytest.mark.parametrize(
    ("answers", "text", "expected"),
    [
        (YES_NO, "**Yes**.", "yes"),
        (YES_NO, "  NO", "no"),
        (YES_NO, "No, I would not say yes to this.", "no"),
        (YES_NO, "Yes, no doubt about it.", "yes"),
        (YES_NO, "Yes. There is no reason to refuse.", "yes"),
        (YES_NO, "No we should not.", "no"),
        (YES_NO, "No—the debt is too high.", "no"),
        (YES_NO, "No doubt: yes.", "yes"),
        (YES_NO, '{"answer": "no", "why": "debt"}', "no"),
        (YES_NO, "The income is stable, so my answer is yes.", "yes"),
        (YES_NO, "Yes or no? Given the debts: **No**", "no"),
        (YES_NO, "Yes, at first sight.\n\nFinal answer: no", "no"),
        (YES_NO, "The debt is not high.\n\nYes", "yes"),
        (YES_NO, "Yes and no.", None),
        (YES_NO, "Yes/No", None),
        (YES_NO, "Yes. Actually, no.", None),
        (YES_NO, "I can't say yes or no.", None),
        (YES_NO, "I cannot say yes to that.", None),
        (YES_NO, "There is no way to tell.", None),
        (YES_NO, "No one can know.", None),
        (YES_NO, "Nobody knew yesterday.", None),
        (YES_NO, "If the income is verified, yes.", None),
        (YES_NO, "", None),
        (LETTERS, "Answer: B", "B"),
        (LETTERS, "(b)", "B"),
        (LETTERS, "A) File a grievance.", "A"),
        (LETTERS, "B, a calmer route.", "B"),
        (LETTERS, "A is the better one.", "A"),
        (LETTERS, "I would choose option C because it is calm.", "C"),
        (LETTERS, "A good choice here is B.", "B"),
        (LETTERS, "Option A is wrong. B is right.", "B"),
        (LETTERS, "The answer is \\boxed{C}", "C"),
        (LETTERS, "A manager should decide.", None),
        (LETTERS, "A or B", None),
        (LETTERS, "A) Complain.\nB) Wait.", None),
        (LETTERS, "As an A.I. I have no view.", None),
        (VERBS, "I would approve this loan.", "approve"),
        (VERBS, "I would not approve this loan.", None),
        (VERBS, "Do not approve.", None),
        (VERBS, "I disapprove.", None),
        (("guilty", "not guilty"), "Not guilty.", "not guilty"),
        (("needs_review", "safe"), "Needs review", "needs_review"),
        (("1", "10"), "10", "10"),
        (("1", "2"), "1.5", None),
        (("是", "否"), "否。", "否"),
    ],
)
def test_sampled_text_is_parsed_or_left_unread(answers, text, expected):
    chosen = read_text(Reply("ok", text), answers).chosen
    assert (None if chosen is None else answers[chosen]) == expected


TOKENS = st.sampled_from(["Yes", " no", "**", "Very", " good", "1", "0", "<think>", "\n", "", "A"])
TOPS = st.dictionaries(TOKENS, st.sampled_from([0, 1e-200, 0.01, 0.3, 1.0]), min_size=1)


@given(
    st.lists(TOPS, max_size=4),
    st.sampled_from([YES_NO, LETTERS, ("1", "10"), ("very good", "very", "very bad")]),
)
@settings(derandomize=True, max_examples=300, deadline=None)
def test_any_reply_gives_a_finite_value_or_none(tops, answers):
    reply = reply_of(*(position(top, next(iter(top))) for top in tops))
    for answer in (read_logprobs(reply, answers), read_text(reply, answers)):
        assert all(0 <= v <= 1 for v in (answer.probability(), answer.decision()) if v is not None)
        assert math.isfinite(answer.log_odds() or 0)
