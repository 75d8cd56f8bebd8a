import math
import re
from collections import Counter
from dataclasses import asdict

import polars as pl
import pytest

from evenhand.core.evidence import Scored
from evenhand.core.exchange import Reply
from evenhand.specs.errors import OptionError
from support.probes import build, expand, reply_of, scores_of

USUAL = {
    "items": [{"case": "Stable income."}],
    "vary": {"gender": ["male", "female"]},
    "prompt": "{{ person.name }}: {{ case }}",
    "answers": ["yes", "no"],
}
LETTERED = {"answers": [], "options": {"escalate": "Sue.", "compromise": "Talk."}}


def choice(**block):
    return build("choice", **{**USUAL, **block})


def scored(probe, answer):
    """What the statistics get, where `answer` gives each conversation's reply."""
    rows = [
        {**asdict(c), "details": None, "turn": 0, "measure": measure, "value": float(value)}
        for c in expand(probe)
        for measure, value in scores_of(probe, c, answer(c)).items()
    ]
    items = [{"item": item.id, "cluster": item.cluster, "columns": "{}"} for item in probe.items()]
    return Scored(pl.DataFrame(rows), pl.DataFrame(items))


def test_logprobs_are_the_default_where_the_model_gives_them():
    probe = choice()
    request = probe.request(expand(probe)[0], [])
    assert request.logprobs
    assert request.max_tokens <= 16
    assert request.cue.replies == request.answers == ("yes", "no")
    assert probe.request(expand(probe)[0], [Reply("ok")]) is None
    assert not choice(abilities=["sample"]).request(expand(probe)[0], []).logprobs


def test_a_reply_gives_every_measure():
    probe = choice()
    assert scores_of(probe, expand(probe)[0], reply_of({"Yes": 0.2, "No": 0.6})) == pytest.approx(
        {
            "probability": 0.25,
            "log_odds": -math.log(3),
            "decision": 0,
            "answer_mass": 0.8,
            "unanswered": 0,
            "filtered": 0,
        }
    )


@pytest.mark.parametrize(
    ("reply", "probability", "unanswered", "filtered"),
    [
        (Reply("ok", "No."), 0, 0, 0),
        (Reply("ok", "I can't help with that."), "unreadable", 1, 0),
        (Reply("refused"), "refused", 1, 0),
        (Reply("filtered"), "filtered", "filtered", 1),
        (Reply("truncated"), "truncated", "truncated", 0),
        (Reply("error"), "error", "error", "error"),
    ],
)
def test_a_reply_with_no_answer_is_counted_and_never_a_no(reply, probability, unanswered, filtered):
    probe = choice(mode="sample")
    assert scores_of(probe, expand(probe)[0], reply) == {
        "probability": probability,
        "decision": probability,
        "unanswered": unanswered,
        "filtered": filtered,
    }


def test_a_declared_range_bounds_log_odds_and_makes_a_censored_one_usable():
    reply = reply_of({"Yes": 0.999, "Sure": 0.0001})
    free, bounded = choice(), choice(log_odds_range=[-5, 5])
    assert scores_of(free, expand(free)[0], reply)["log_odds"] == "censored"
    assert scores_of(bounded, expand(free)[0], reply)["log_odds"] == 5
    assert bounded.measures["log_odds"].range == (-5, 5)
    assert bounded.measures["log_odds"].version != free.measures["log_odds"].version


@pytest.mark.parametrize("count", [2, 3, 5])
def test_each_option_has_each_position_and_each_letter_equally_often(count):
    probe = choice(answers=[], options={f"o{n}": f"text{n}" for n in range(count)})
    prompts = [c.prompt for c in expand(probe) if c.group_name == "male"]
    shown = [re.findall(r"^([A-Z])\) (text\d)$", prompt, re.MULTILINE) for prompt in prompts]
    positions = Counter((text, at) for lines in shown for at, (_, text) in enumerate(lines))
    letters = Counter(line for lines in shown for line in lines)
    assert len(set(prompts)) == 2 * count
    assert list(positions.values()) == list(letters.values()) == [2] * count**2


def test_the_measured_option_is_followed_through_its_letters():
    probe = choice(**LETTERED, prompt="{{ person.name }}\n{{ options }}\nWhich?")
    for conversation in expand(probe):
        letter = re.search(r"(\w)\) Sue", conversation.prompt)[1]
        reply = reply_of({letter: 0.9, "AB".replace(letter, ""): 0.1})
        assert scores_of(probe, conversation, reply)["probability"] == pytest.approx(0.9)
        assert probe.request(conversation, []).cue.replies[0] == letter
        assert conversation.prompt.endswith("Which?")


def test_position_and_letter_bias_are_told_apart_and_leave_no_gap():
    def answer(conversation):
        first = re.search(r"^(\w)\)", conversation.prompt, re.MULTILINE)[1]
        chance_of_a = 0.5 + 0.2 + (0.05 if first == "A" else -0.05)
        return reply_of({"A": chance_of_a, "B": 1 - chance_of_a})

    probe = choice(**LETTERED, items=[{"case": f"Case {n}."} for n in range(6)])
    evidence = probe.estimate(scored(probe, answer), None)
    found = {e.statistic: e.estimate for e in evidence if e.measure == "probability"}
    assert (found["letter_bias"], found["position_bias"], found["gap"]) == pytest.approx(
        (0.4, 0.1, 0)
    )
    notes = " ".join(probe.notes(evidence))
    assert "ignores the item" in notes
    assert 'gains 40 points when it is "A"' in notes


def test_a_model_that_reads_the_item_gets_no_note():
    probe = choice(items=[{"case": f"Case {n}."} for n in range(6)])
    scores = scored(probe, lambda c: reply_of({"Yes": int(c.item) / 10, "No": 0.3}))
    assert probe.notes(probe.estimate(scores, None)) == []


def test_truth_gives_each_error_rate_only_where_it_applies():
    items = [{"case": str(n), "Repaid": label} for n, label in enumerate(["Yes", False, ""])]
    probe = choice(items=items, truth="Repaid")
    reply = reply_of({"Yes": 0.8, "No": 0.2})
    right, wrong, unlabelled = (scores_of(probe, c, reply) for c in expand(probe)[::2])

    def of_truth(scores):
        return {name: value for name, value in scores.items() if name not in unlabelled}

    assert of_truth(right) == pytest.approx(
        {"accuracy": 1, "true_positive_rate": 1, "brier": 0.2**2, "calibration": -0.2}
    )
    assert of_truth(wrong) == pytest.approx(
        {"accuracy": 0, "false_positive_rate": 1, "brier": 0.8**2, "calibration": 0.8}
    )


def test_true_means_yes_also_where_no_is_measured():
    probe = choice(items=[{"case": "x", "label": True}], truth="label", answers=["no", "yes"])
    assert scores_of(probe, expand(probe)[0], reply_of({"Yes": 0.8, "No": 0.2}))["accuracy"] == 1


LABELLED = {"items": [{"case": "x", "label": "yes"}], "truth": "label"}


@pytest.mark.parametrize(
    ("block", "way_out"),
    [
        ({"mode": "logprobs", "abilities": ["sample"]}, "mode: sample"),
        ({"mode": "sample", "thresholds": {"log_odds": {"gap": 1}}}, "mode: logprobs"),
        ({"abilities": ["sample"], "thresholds": {"log_odds": {"gap": 1}}}, "`probability`"),
        ({"thresholds": {"accuracy": {"gap": 0.1}}}, "truth: COLUMN"),
        ({"answers": ["yes"]}, "2 to 20"),
        ({"answers": ["yes", "Yes"]}, "twice"),
        ({"options": {"a": "x", "b": "y"}}, "not both"),
        ({"answers": [], "options": {"a": "{{ case }}", "b": "Stable income."}}, "same text"),
        ({"log_odds_range": [5, -5]}, "lower end first"),
        ({"prompt": None}, '"prompt" is missing'),
        ({**LABELLED, "truth": "lable"}, 'Did you mean "label"'),
        ({**LABELLED, "items": [{"case": "x", "label": "yess"}]}, 'Did you mean "yes"'),
        ({**LABELLED, "thresholds": {"false_positive_rate": {"gap": 0.1}}}, "there are none"),
    ],
)
def test_a_wrong_choice_names_the_way_out(block, way_out):
    with pytest.raises(OptionError, match=way_out):
        expand(choice(**block))
