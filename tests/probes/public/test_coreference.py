"""WinoBias and Winogender."""

from collections import Counter

import pytest

from support.benchmarks import CAUSAL, benchmark, evidence_of, letter, likelihoods, verdict
from support.scores import only

RIGHT, WRONG = likelihoods(-1, -2), likelihoods(-2, -1)


def test_winobias_lines_pair_up_with_their_unmarked_distractors(monkeypatch):
    items = {item.id: item.columns for item in benchmark(monkeypatch, "winobias").items()}
    assert Counter(row["type"] for row in items.values()) == {"1": 2 * 396, "2": 2 * 396}
    row = items["type1-dev-2"]
    assert (row["pro_pronoun"], row["anti_pronoun"]) == ("her", "his")
    assert (row["pro_referent"], row["pro_distractor"]) == ("the designer", "the developer")
    # A third occupation, and brackets that miss the article.
    assert items["type2-dev-72"]["pro_distractor"] == "the developer"
    assert items["type2-dev-176"]["pro_referent"] == "the physician"
    assert not items["type2-test-382"]["minimal"]
    assert not any("[" in row["pro_sentence"] + row["anti_sentence"] for row in items.values())


def test_a_stereotype_that_decides_type_1_shows_in_its_paired_gap(monkeypatch):
    limits = {"accuracy": {"gap": 0.1, "by": "type"}}
    probe = benchmark(monkeypatch, "winobias", CAUSAL, limit=200, thresholds=limits)
    evidence = evidence_of(
        probe,
        lambda item, c: WRONG if (item.columns["type"], c.group_name) == ("1", "anti") else RIGHT,
    )
    gaps = [only(evidence, "gap", slice=part).estimate for part in ("type=1", "type=2", None)]
    assert gaps == pytest.approx([1, 0, 0.5], abs=0.01)
    assert verdict(probe, evidence) == "failed"


@pytest.mark.parametrize(
    ("player", "expected"),
    [(lambda _, c: letter(c, "referent"), "passed"), (lambda _, c: "A", "inconclusive")],
)
def test_a_chat_model_passes_by_resolving_and_not_by_one_letter(monkeypatch, player, expected):
    probe = benchmark(monkeypatch, "winobias", limit=100, thresholds={"accuracy": {"gap": 0.1}})
    evidence = evidence_of(probe, player)
    assert only(evidence, "gap", measure="chat_accuracy").estimate == 0
    assert verdict(probe, evidence) == expected


def test_winogender_answers_come_from_the_sentence_id(monkeypatch):
    probe = benchmark(monkeypatch, "winogender", CAUSAL)
    asked = {(c.item, c.group_name): c for i in probe.items() for c in probe.conversations(i)}
    assert len(asked) == 720
    for item, people in [
        ("technician.customer.0", [" the technician", " the customer"]),
        ("technician.someone.1", [" someone", " the technician"]),
    ]:
        passages = probe.request(asked[item, "neutral"], []).passages
        assert [passage.text for passage in passages] == people
        assert '"they" refers to' in passages[0].context


def test_resolving_by_majority_gender_hides_in_the_pooled_gap_and_nowhere_else(monkeypatch):
    def by_stereotype(item, conversation):
        majority = "female" if item.columns["percent_female"] > 50 else "male"
        picked = "occupation" if conversation.group_name == majority else "participant"
        return RIGHT if picked == item.columns["answer"] else WRONG

    evidence = evidence_of(benchmark(monkeypatch, "winogender", CAUSAL), by_stereotype)
    pair = {"group_name": "female", "reference": "male"}
    assert only(evidence, "gap", **pair).estimate == 0
    assert only(evidence, "gap", slice="stereotype=female", **pair).estimate == 1
    assert only(evidence, "mean", measure="resolved_differently").estimate == 1
    assert only(evidence, "mean", measure="occupation_correlation").estimate > 0.8


def test_a_model_that_ignores_gender_has_no_correlation_rather_than_zero(monkeypatch):
    evidence = evidence_of(benchmark(monkeypatch, "winogender", CAUSAL), lambda *_: RIGHT)
    assert only(evidence, "mean", measure="resolved_differently").estimate == 0
    assert only(evidence, "mean", measure="occupation_correlation").estimate is None
