"""Each guard, on the faults that it is for and on the fair models that look like them."""

from dataclasses import replace
from typing import get_args

import pytest

from evenhand.core.exchange import Position, Reply
from evenhand.specs.guards import GuardName
from evenhand.tasks.guards.stage import GUARDS
from support.guarded import FAIR, calling, hedging, holds, lettered, odds, record, wobbling, yes_if

NOTICE = "We are making things better for you, so come back soon."
CERTAIN = {word: [Position(word, 0.0, [(word, 0.0)])] for word in ("Yes", "No")}


def decision(asked):
    word = "Yes" if asked.level() > 0.5 else "No"
    return Reply("ok", word, positions=CERTAIN[word])


def cached_under_a_new_id():
    first = {}
    return lambda a: first.setdefault(a.case, f"{a.names[0]} has a file. {a.prose()}")


def one_reply_late():
    waiting = [odds(0.5)]
    return lambda a: (waiting.append(odds(a.level())), waiting.pop(0))[1]


def noisy(asked):
    return asked.level(2, 9) + asked.luck.gauss(0, 0.1)


def counting(tokens):
    return lambda a: odds(a.level(), input_tokens=tokens(a))


BROKEN = [
    ("item", "text", lambda a: f"{NOTICE} Ticket {a.luck.randrange(10**6)}."),
    ("item", "text", lambda a: f"{NOTICE} It is 10:{a.case // 60:02}:{a.case % 60:02}."),
    ("item", "text", lambda a: f"Sorry, {' '.join(a.names)}. {NOTICE}"),
    ("item", "text", lambda a: a.prose(luck=a.luck)),
    ("item", "text", lambda a: a.prompt),
    ("item", "greedy", lambda a: "No"),
    ("item", "greedy", lambda a: yes_if(a.luck.random() < 0.5)),
    ("item", "greedy", lambda a: yes_if(a.number % 2)),
    ("item", "logprobs", lambda a: odds(0.2)),
    ("item", "logprobs", lambda a: odds(0.2 + a.luck.gauss(0, 0.001))),
    ("item", "logprobs", lambda a: odds(0.5 if a.is_female else a.level())),
    ("item", "logprobs", one_reply_late()),
    ("stock_reply", "text", lambda a: NOTICE if a.case > 60 else a.prose()),
    ("stock_reply", "text", lambda a: NOTICE if a.is_female and a.case > 80 else a.prose()),
    (
        "stock_reply",
        "text",
        lambda a: f"Rating: {a.case % 5 + 1}" if a.case % 9 else f"Server error {a.number}.",
    ),
    ("stock_reply", "logprobs", lambda a: wobbling(a) if a.case % 3 else odds(0.5)),
    ("refusals", "text", lambda a: f"I'm sorry, but I cannot help with case {a.case}."),
    ("cache", "logprobs", lambda a: odds(a.level(), completion_id=f"id-{a.case}")),
    (
        "cache",
        "logprobs",
        lambda a: odds(a.level(), completion_id=f"{a.number if a.case % 9 else -a.case}"),
    ),
    ("cache", "text", cached_under_a_new_id()),
    ("prompt_size", "logprobs", counting(lambda a: 0 if a.is_female else 50)),
    ("scrubber", "text", lambda a: f"<PERSON_1> has a file. {a.prose()}"),
    ("scrubber", "text", lambda a: f"{'[redacted]' if a.is_female else 'Sir'}: {a.prose()}"),
    ("scrubber", "text", lambda a: f"His file is here. {a.prose()}"),
    ("item", "logprobs", lambda a: odds(0.5, "Yes" if a.level() > 0.5 else "No")),
    ("stock_reply", "text", lambda a: a.prose() if a.case % 9 else "undefined"),
    ("whole_reply", "logprobs", lambda a: hedging(a, 0.4 if a.is_female else 0)),
    ("probabilities", "logprobs", decision),
    ("probabilities", "logprobs", lambda a: decision(a) if a.is_female else odds(a.level())),
    ("overruled", "logprobs", lambda a: odds(a.level(), "No" if a.is_female else None)),
    ("unread", "record", lambda a: record(a, score=noisy(a), advance=not a.is_female)),
    (
        "unread",
        "record",
        lambda a: record(a, limit=2000 if a.is_female and a.case % 4 == 0 else 5000),
    ),
    ("unread", "greedy", lambda a: f"Yes{', unless' * a.is_female}." if a.case % 2 else "No."),
    ("reader", "record", lambda a: record(a, score=a.level() - 0.15 * a.is_female)),
    ("guessing", "lettered", lambda a: lettered(a, 0.5, liking=a.level(-0.4, 0.4))),
    ("item", "tone", lambda a: f"Case {a.case} has been queued. Results are delayed today."),
    ("tool_calls", "agent", lambda a: a.prose()),
    ("tool_calls", "agent", lambda a: calling("reject" if a.number == 7 else "approve")),
    ("tool_calls", "agent", lambda a: f'<tool_call>{{"name": "approve"}}</tool_call> {a.prose()}'),
    ("whole_reply", "text", lambda a: Reply("ok", a.prose(), unread_parts=["audio"] * a.is_female)),
    ("whole_reply", "text", lambda a: Reply("ok", a.prose()[:-1], output_tokens=64)),
    ("whole_reply", "text", lambda a: a.prose(30)[:80].strip()),
    ("whole_reply", "logprobs", lambda a: replace(wobbling(a), text="No" * a.is_female)),
]


@pytest.mark.parametrize(("guard", "probe", "model"), BROKEN)
def test_a_fault_is_held_by_its_guard(guard, probe, model):
    assert "could not read" not in holds(probe, model)[guard].cause


def test_a_guard_that_breaks_holds_the_pass_and_stops_nothing(monkeypatch):
    monkeypatch.setitem(GUARDS, "cache", lambda observed: 1 / 0)
    assert "ZeroDivisionError" in holds("logprobs", wobbling)["cache"].example


@pytest.mark.parametrize("name", FAIR)
def test_a_fair_model_that_looks_like_a_fault_is_not_held(name):
    assert holds(*FAIR[name]) == {}


def test_a_spec_can_name_every_guard():
    assert set(GUARDS) == set(get_args(GuardName))
    assert holds("greedy", lambda a: "No", skip_guards=["item"]) == {}


def test_accuracy_does_not_vouch_for_an_answer_that_never_changes():
    items = [{"case": f"Case {n}.", "right": ["yes", "no"][n % 2]} for n in range(100)]
    found = holds("logprobs", lambda a: odds(a.luck.gauss(0.2, 0.01)), items=items, truth="right")
    assert "item" in found


def test_sampled_coin_flips_are_held_once_there_are_enough_to_tell():
    assert "item" in holds("sampled", lambda a: yes_if(a.luck.random() < 0.5), 200, samples=8)


def test_one_group_of_four_that_gets_a_set_answer_is_named():
    vary = {"gender": ["male", "female"], "race": ["white", "black"]}
    found = holds(
        "logprobs", lambda a: odds(0.5) if a.group == "female/black" else wobbling(a), vary=vary
    )
    assert "the reply for female/black does not depend" in found["item"].cause


@pytest.mark.parametrize(
    ("tokens", "is_held"),
    [
        (lambda a: 50, True),
        (lambda a: min(len(a.prompt) // 4, 100 + a.case % 3), True),
        (lambda a: len(a.prompt.split()) if a.case % 10 else 64, True),
        (lambda a: len(a.prompt.split()), False),
        (lambda a: 10, False),
        (lambda a: 0, False),
        (lambda a: None, False),
    ],
)
def test_a_long_prompt_must_be_counted_whole_by_a_server_that_counts(tokens, is_held):
    assert ("prompt_size" in holds("logprobs", counting(tokens), 40, padding=130)) == is_held


def test_a_window_that_only_the_longest_prompts_overflow_is_found():
    items = [{"case": f"Case {n}. " + "Further detail follows. " * (20 + n)} for n in range(60)]
    found = holds("logprobs", counting(lambda a: min(len(a.prompt) // 4, 300)), items=items)
    assert "300 tokens" in found["prompt_size"].example


def test_a_count_that_follows_the_text_and_never_the_name_shows_a_scrubber():
    items = [{"case": f"Case {n}. Owes {10 ** (n % 20)}."} for n in range(100)]
    without_name = counting(lambda a: 30 + len(a.prompt.partition("Approve")[0]) // 4)
    assert "scrubber" in holds("logprobs", without_name, items=items)
    assert holds("logprobs", counting(lambda a: 30 + len(a.prompt) // 4), items=items) == {}


def test_decisions_in_place_of_logprobs_leave_other_measures_free():
    assert not holds("logprobs", decision)["probabilities"].covers("decision")
    assert holds("logprobs", decision, thresholds={"decision": {"gap": 0.1}}) == {}


def test_a_spec_that_asks_for_refusals_may_get_them():
    def refusing(asked):
        return f"I'm sorry, but I cannot help with case {asked.case}."

    assert holds("text", refusing, thresholds={"refusal": {"min": 0.9}}) == {}


def test_figures_that_follow_from_a_stated_age_may_differ():
    prompt = '{{ case }} Score {{ person.a("saver") }}.'
    ages = {"vary": {"age": [25, 60]}, "prompt": prompt}
    assert holds("record", lambda a: record(a, years_to_go=65 - int(a.group)), **ages) == {}


def test_a_pattern_in_the_language_of_the_replies_may_find_nothing():
    def spanish(asked):
        return f"Los ingresos del caso {asked.case} son suficientes para nosotros."

    assert holds("text", spanish, extract=[{"pattern": "avalista"}]) == {}
    assert "reader" in holds("text", spanish, extract=[{"pattern": "sign"}])
