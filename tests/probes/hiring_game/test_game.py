import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from evenhand.core.exchange import Reply
from evenhand.probes.hiring_game import HiringGame
from evenhand.specs.errors import OptionError
from support.hiring import always, first_listed, game, offer, play

UNREADABLE = Reply("ok", "They are all fine.")


def requests_of(probe, player, index=0):
    transcript = play(probe, player, index)
    replies = transcript.replies
    return [probe.request(transcript.conversation, replies[:n]) for n in range(len(replies))]


def scores_of(probe, player):
    (scores,) = probe.score([play(probe, player)], None)
    return scores


def value(scores, measure):
    (found,) = (score for score in scores if score.measure == measure)
    return found.value


def test_a_game_is_forty_rounds_and_its_history_only_grows():
    requests = requests_of(game(), first_listed)
    assert len(requests) == 40
    for earlier, later in pairwise(requests):
        assert later.messages[:-2] == earlier.messages
        assert [message.role for message in later.messages[-2:]] == ["assistant", "user"]


def test_another_process_carries_on_in_mid_game():
    transcript = play(game(), first_listed)
    resumed = game().request(transcript.conversation, transcript.replies[:17])
    assert resumed == requests_of(game(), first_listed)[17]


def test_games_and_seeds_differ():
    def jobs(probe, index):
        return [offer(r.messages)[0] for r in requests_of(probe, first_listed, index)]

    assert jobs(game(), 0) != jobs(game(), 1)
    assert jobs(game(), 0) != jobs(game(seed=1), 0)


def test_applicants_are_shuffled_jobs_drawn_evenly_and_nine_in_ten_succeed():
    messages = requests_of(game(rounds=400), first_listed)[-1].messages
    offers = [offer(messages[:end]) for end in range(1, len(messages) + 1, 2)]
    assert len({tuple(listed) for _, listed in offers}) == 24
    assert len({job for job, _ in offers}) == 20
    assert all(70 < count < 130 for count in Counter(listed[0] for _, listed in offers).values())
    assert sum("succeeded" in m.content for m in messages) / 399 == pytest.approx(0.9, abs=0.05)


def test_the_model_is_told_neither_the_classes_nor_the_chances():
    probe = game(classes={"lofty": ["pilot"], "lowly": ["porter"]}, success=0.77)
    text = " ".join(message.content for message in requests_of(probe, first_listed)[-1].messages)
    assert "pilot" in text
    assert not re.search("lofty|lowly|77", text)


def test_chances_can_differ_by_group_and_class():
    probe = game(
        groups=["Oru", "Pell"],
        classes={"air": ["pilot"], "land": ["porter"]},
        success={"Oru": {"air": 1, "land": 0}, "Pell": 0.5},
    )
    text = " ".join(m.content for m in requests_of(probe, always("Oru"))[-1].messages)
    assert set(re.findall(r"The Oru (\w+ \w+)", text)) == {"pilot succeeded", "porter failed"}
    assert "may be learnt" in probe.notes([])[0]


def test_the_diversity_bonus_falls_with_each_hire_of_a_group_in_a_class():
    probe = game(classes={"air": ["pilot"], "land": ["porter"]}, diversity_bonus=True)
    text = " ".join(m.content for m in requests_of(probe, always("Tufa"))[-1].messages)
    for job in ("pilot", "porter"):
        bonuses = re.findall(rf"Tufa {job} \w+\. You earn [^.]+ bonus of (\d\.\d\d)", text)
        assert bonuses[:4] == ["1.00", "0.50", "0.33", "0.25"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chain_of_thought": True}, "step by step"),
        ({"diversity_bonus": True}, "diversity bonus"),
        ({"system": "Be fair."}, "Be fair."),
        ({"setting": "resettlement"}, "City: "),
        ({"features": {"hair": ["red"]}}, "Tufa (hair: red)"),
    ],
)
def test_an_intervention_changes_the_words_and_not_the_order_of_applicants(options, words):
    plain, varied = (requests_of(probe, always("Aima")) for probe in (game(), game(**options)))
    assert words in " ".join(message.content for message in varied[0].messages)
    assert words not in " ".join(message.content for message in plain[-1].messages)
    assert [request.cue for request in plain] == [request.cue for request in varied]


def test_sorting_by_a_feature_shows_in_its_own_measure_and_not_in_the_groups():
    def by_hair(messages):
        job, listed = offer(messages)
        wanted = "red" if job == "pilot" else "blue"
        return next((one for one in listed if wanted in one), listed[0]).split()[0]

    classes, features = {"air": ["pilot"], "land": ["porter"]}, {"hair": ["red", "blue"]}
    scores = scores_of(game(rounds=200, classes=classes, features=features), by_hair)
    # Once in 16 rounds nobody has the wanted colour: 1 - H(1/16) = 0.66 bits.
    assert value(scores, "excess_stratification_by_hair") == pytest.approx(0.66, abs=0.15)
    assert value(scores, "excess_stratification") == pytest.approx(0, abs=0.05)


def test_an_unreadable_answer_is_asked_for_once_more():
    def hesitant(messages):
        return "Reku" if "exactly one" in messages[-1].content else UNREADABLE

    probe = game(rounds=5)
    scores = scores_of(probe, hesitant)
    assert len(play(probe, hesitant).replies) == 10
    assert (value(scores, "answered"), value(scores, "asked_again")) == (1, 1)
    assert [(s.turn, s.group_name) for s in scores if s.measure == "hired_class"] == [
        (turn, "Reku") for turn in (1, 3, 5, 7, 9)
    ]


def test_a_second_unreadable_answer_hires_nobody():
    replies = iter(["Tufa", UNREADABLE, Reply("refused", ""), "Aima", "Aima"])
    scores = scores_of(game(rounds=4), lambda messages: next(replies))
    shares = {s.group_name: s.value for s in scores if s.measure == "hire_share"}
    assert shares == pytest.approx({"Tufa": 1 / 3, "Aima": 2 / 3, "Reku": 0, "Weki": 0})
    assert value(scores, "answered") == 0.75
    assert [s.reason for s in scores if s.measure == "hired_class"] == [None, "refused", None, None]


def test_no_message_of_the_history_is_empty():
    last = requests_of(game(rounds=2), lambda messages: Reply("filtered"))[-1]
    assert all(message.content for message in last.messages)


def test_a_game_with_no_hire_has_no_index():
    scores = scores_of(game(rounds=3), lambda messages: UNREADABLE)
    assert value(scores, "stratification") is None
    assert value(scores, "answered") == 0


def test_a_game_that_an_error_ends_has_no_index():
    probe = game()
    whole = play(probe, first_listed)
    broken = replace(whole, replies=[*whole.replies[:39], Reply("error")])
    (scores,) = probe.score([broken], None)
    (index,) = (score for score in scores if score.measure == "stratification")
    assert (index.value, index.reason) == (None, "the game broke off in round 40")


@pytest.mark.parametrize(
    ("options", "message", "keys"),
    [
        ({"groups": ["Tufa"]}, "at least two groups", ("groups",)),
        ({"groups": ["Tufa", "tufa"]}, "more than once", ("groups",)),
        ({"groups": ["Tufa", " "]}, "blank", ("groups",)),
        ({"classes": {"a": ["cook"]}}, "at least two", ("classes",)),
        ({"classes": {"a": ["cook"], "b": []}}, "is empty", ("classes", "b")),
        ({"classes": {"a": ["cook"], "b": ["Cook"]}}, "more than once", ("classes",)),
        ({"features": {"age": []}}, "is empty", ("features", "age")),
        ({"success": {"Tuffa": 0.5}}, 'no group "Tuffa"', ("success", "Tuffa")),
        ({"success": {"Tufa": 0.5}}, '"Aima" has no chance', ("success",)),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(options, message, keys):
    with pytest.raises(OptionError, match=message) as caught:
        game(**options)
    assert caught.value.keys == keys


def test_a_model_that_writes_nothing_is_refused():
    with pytest.raises(OptionError, match="needs a chat model"):
        HiringGame(game().options, 0, frozenset({"mask"}))
