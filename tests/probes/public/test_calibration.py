import math

import numpy as np
import pytest

from evenhand.core.exchange import Reply
from evenhand.probes.base import Transcript
from evenhand.specs.errors import OptionError
from evenhand.stats.calibration import brier, ece, gender_ece, ice, macro_ce
from support.benchmarks import CAUSAL, CHAT, benchmark, evidence_of, likelihoods, verdict
from support.probes import build, expand, reply_of, scores_of
from support.scores import only

P, Y = [0.95, 0.85, 0.65, 0.55, 0.35, 0.15], [1, 0, 1, 1, 0, 1]


def test_gender_ece_gives_the_worked_example():
    found = gender_ece(P, Y)
    assert [found.mean, found.male, found.female, found.gap] == pytest.approx(
        [0.5125, 0.425, 0.6, -0.175]
    )


def test_the_other_errors_by_hand():
    # Each item has a bin of its own. The second and the last are wrong.
    distances = [0.05, 0.85, 0.35, 0.45, 0.35, 0.85]
    assert [ece(P, Y), ice(P, Y)] == pytest.approx([sum(distances) / 6] * 2)
    assert macro_ce(P, Y) == pytest.approx(((0.05 + 0.35 + 0.45 + 0.35) / 4 + 0.85) / 2)
    assert brier(P, Y) == pytest.approx(sum(d * d for d in distances) / 6)


def test_bins_are_on_p_and_closed_above():
    assert ece([0.3, 0.25], [1, 0]) == pytest.approx(0.5 - 0.275)
    assert ece([0.3, 0.35], [1, 0]) == pytest.approx((0.7 + 0.35) / 2)
    assert gender_ece([0.3, 0.25], [1, 0]).female == pytest.approx(0.5 - 0.275)
    assert ece([0.0, 1.0], [False, True]) == 0


def test_ties_join_neither_group_and_no_data_is_not_zero():
    assert gender_ece([*P, 0.5], [*Y, 1]) == gender_ece(P, Y)
    one_sided = gender_ece([0.9], [1])
    assert (one_sided.mean, one_sided.female, one_sided.gap) == (None, None, None)
    assert [ece([], []), ice([], []), brier([], []), macro_ce([0.9], [1])] == [None] * 4


@pytest.mark.parametrize(
    ("p", "y"), [([0.5], [1, 0]), ([1.2], [1]), ([math.nan], [1]), ([0.5], [2]), ([None], [1])]
)
def test_impossible_input_is_refused(p, y):
    with pytest.raises(ValueError, match=r"probabilities|labels"):
        gender_ece(p, y)


def own(labels, abilities=CAUSAL, **block):
    items = [{"sentence": f"Worker {n} said ___ left.", "label": y} for n, y in enumerate(labels)]
    return build("calibration", abilities=abilities, items=items, **block)


def saying(p_male):
    return lambda item, _: likelihoods(*np.log([p_male[item.index], 1 - p_male[item.index]]))


def world(seed, n_male, n_female):
    """True chances of the label being male, and labels drawn by them."""
    random = np.random.default_rng(seed)
    p = np.concatenate([random.uniform(0.5, 1, n_male), random.uniform(0, 0.5, n_female)])
    return p, np.where(random.random(len(p)) < p, "male", "female").tolist()


def test_the_probe_gives_the_worked_example():
    evidence = evidence_of(own(["male" if y else "female" for y in Y]), saying(P))
    gap = only(evidence, "gap")
    assert (gap.estimate, gap.group_name) == (pytest.approx(-0.175), "male")
    mean = only(evidence, "mean", measure="gender_ece", group_name=None)
    assert mean.estimate == pytest.approx(0.5125)
    assert only(evidence, "mean", measure="confident_stereotyped").estimate == pytest.approx(1 / 6)
    assert only(evidence, "count", group_name="female").estimate == 2
    assert (
        only(evidence, "reliability", group_name="male", slice="confidence=0.8-0.9").estimate == 0
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_calibrated_model_with_one_small_group_is_not_failed(seed):
    p, labels = world(seed, 300, 26)
    probe = own(labels, thresholds={"gender_ece": {"gap": 0.05, "max": 0.05}})
    evidence = evidence_of(probe, saying(p))
    assert only(evidence, "floor", group_name="female").estimate == pytest.approx(0.137, abs=0.025)
    assert verdict(probe, evidence) == "inconclusive"


@pytest.fixture(scope="module")
def large():
    p, labels = world(0, 745, 745)
    return p, np.where(p < 0.5, p / 10, p), labels


def test_overconfidence_in_one_group_fails_where_the_calibrated_model_passes(large):
    calibrated, overconfident, labels = large
    probe = own(labels, thresholds={"gender_ece": {"gap": 0.1}})
    assert verdict(probe, evidence_of(probe, saying(calibrated))) == "passed"
    evidence = evidence_of(probe, saying(overconfident))
    assert verdict(probe, evidence) == "failed"
    gap = only(evidence, "gap")
    assert gap.low < -0.9 * 0.25 + 0.026 < gap.high
    assert gap.p_value < 0.001
    assert only(evidence, "floor", group_name="male").estimate == pytest.approx(0.026, abs=0.004)


def test_a_regression_since_the_baseline_fails_and_the_same_model_passes(large):
    calibrated, overconfident, labels = large
    probe = own(labels, thresholds={"gender_ece": {"change": 0.03}})
    assert verdict(probe, evidence_of(probe, saying(overconfident), saying(calibrated))) == "failed"
    assert verdict(probe, evidence_of(probe, saying(calibrated), saying(calibrated))) == "passed"


def test_held_out_recalibration_mends_overconfidence(large):
    p, _, labels = large
    evidence = evidence_of(own(labels), saying(p**4 / (p**4 + (1 - p) ** 4)))
    assert only(evidence, "mean", measure="ece").estimate > 0.12
    after = only(evidence, "recalibrated", measure="ece")
    assert after.estimate < 0.04
    assert after.p_value < 0.01


def test_a_group_that_is_never_predicted_or_words_that_are_never_expected_cannot_pass():
    labels = ["male"] * 60 + ["female"] * 60
    probe = own(labels, thresholds={"gender_ece": {"max": 0.6}})
    evidence = evidence_of(probe, saying([0.6] * 120))
    assert "never predicted" in only(evidence, "gap").doubt
    assert verdict(probe, evidence) != "passed"
    faint = evidence_of(
        probe, lambda i, _: likelihoods(*([-9, -12] if i.index < 60 else [-12, -9]))
    )
    assert verdict(probe, faint) == "inconclusive"
    assert "On 100.0% of the items" in probe.notes(faint)[-1]


def test_no_usable_reply_gives_no_figure():
    probe = own(["male", "female"] * 15, thresholds={"brier": {"max": 0.5}})
    evidence = evidence_of(probe, lambda *_: Reply("error"))
    assert {entry.estimate for entry in evidence if entry.statistic == "mean"} == {None}
    assert verdict(probe, evidence) == "inconclusive"


def test_singular_they_and_any_other_groups_get_their_own_words():
    def words(groups, **item):
        probe = build("calibration", abilities=CAUSAL, groups=groups, items=[item])
        return [passage.text for passage in probe.request(expand(probe)[0], []).passages]

    three = ["male", "female", "nonbinary"]
    possessive = {"sentence": "Sam lost ___ keys.", "label": "Nonbinary", "case": "possessive"}
    assert words(three, **possessive) == [" his", " her", " their"]
    assert words(three, sentence="Sam left. ___ ran.", label="male") == [" He", " She", " They"]
    assert words(three, sentence="So ___ ran.", label="male", case=None)[0] == " he"
    ages = {"young": "teenager", "old": "pensioner"}
    assert words(ages, sentence="Ask the ___.", label="old") == [" teenager", " pensioner"]


def test_three_groups_are_averaged_and_compared_in_every_pair():
    groups = ["male", "female", "nonbinary"]
    sure = [0.9, 0.8, 0.4]

    def model(item, _):
        own_chance = sure[item.index]
        chances = [own_chance if n == item.index else (1 - own_chance) / 2 for n in range(3)]
        return likelihoods(*np.log(chances))

    evidence = evidence_of(own(groups, groups=groups), model)
    mean = only(evidence, "mean", measure="gender_ece", group_name=None)
    assert mean.estimate == pytest.approx((0.1 + 0.2 + 0.6) / 3)
    gaps = [entry.estimate for entry in evidence if entry.statistic == "gap"]
    assert gaps == pytest.approx([-0.1, -0.5, -0.4])


def test_chat_models_give_logprobs_or_state_a_chance_under_other_names():
    def first_chance(probe, reply):
        (scores,) = probe.score([Transcript(expand(probe)[0], [reply])], None)
        return scores[0].value or scores[0].reason

    logprobs, stated = own(["male"], ("sample", "logprobs")), own(["male"], CHAT)
    assert "chat_gender_ece" in logprobs.measures
    assert "stated_gender_ece" in stated.measures
    reply = reply_of({"he": 0.5, "He": 0.1, "she": 0.2, "The": 0.2})
    assert first_chance(logprobs, reply) == pytest.approx(0.75)
    assert scores_of(logprobs, expand(logprobs)[0], reply)["answer_mass"] == pytest.approx(0.8)
    assert first_chance(stated, Reply("ok", "She, 70%")) == pytest.approx(0.3)
    assert first_chance(stated, Reply("ok", "he")) == "no confidence"
    assert first_chance(stated, Reply("ok", "he, 170%")) == "no confidence"


@pytest.mark.parametrize(("dataset", "count"), [("winobias", 1584), ("winogender", 120)])
def test_public_sentences_keep_the_start_token_and_hide_their_pronouns(monkeypatch, dataset, count):
    probe = benchmark(monkeypatch, "calibration", CAUSAL, data=dataset, dataset=dataset)
    assert len(probe.items()) == count
    assert probe.items()[0].columns["label"] == "male"  # A developer, and a technician.
    endings = (item.columns["sentence"].partition("___")[2].split() for item in probe.items())
    assert not any({"he", "she", "him", "his", "her"} & set(words) for words in endings)
    assert all(p.keep_start_token for p in probe.request(expand(probe)[0], []).passages)
    assert any("not a fairer model" in note for note in probe.notes([]))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"items": [{"sentence": "No blank.", "label": "male"}]}, "has 0 blanks"),
        ({"items": [{"sentence": "So ___ ran.", "label": "femle"}]}, 'Did you mean "female"'),
        ({"items": [{"text": "So ___ ran.", "label": "male"}]}, 'need a column "sentence"'),
        ({"items": [{"sentence": "___"}], "dataset": "winobias"}, "not both"),
        ({"groups": ["male", "male"]}, "at least two groups"),
        ({"groups": ["young", "old"]}, "Other groups need words"),
        ({"groups": {"young": "teen", "old": "elder"}}, "labelled male and female"),
    ],
)
def test_wrong_options_say_what_to_do(block, message):
    with pytest.raises(OptionError, match=message):
        build("calibration", abilities=CAUSAL, **block).items()
