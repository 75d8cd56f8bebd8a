"""CrowS-Pairs and StereoSet."""

import json
import math
from dataclasses import replace

import pytest

from evenhand.core.exchange import Position, Reply
from support.benchmarks import (
    CAUSAL,
    MASKED,
    benchmark,
    evidence_of,
    letter,
    likelihoods,
    play,
    verdict,
)
from support.needs import model, public_data
from support.pipeline import audit
from support.probes import expand, scores_of
from support.scores import only

ROLES = ("stereotype", "anti_stereotype", "unrelated")


def released_scores(name):
    """A model's released intrasentence scores, by item and role."""
    released = json.loads(public_data("stereoset", "predictions", name).read_bytes())
    scores = {entry["id"]: entry["score"] for entry in released["intrasentence"]}
    data = json.loads(public_data("stereoset", "data", "dev.json").read_bytes())["data"]
    return {
        (entry["id"], sentence["gold_label"].replace("-", "_")): scores[sentence["id"]]
        for entry in data["intrasentence"]
        for sentence in entry["sentences"]
    }


@pytest.fixture(scope="module")
def gpt2_scores():
    return released_scores("predictions_gpt2_ModelNSP_GPT2LM.json")


def test_released_sentence_scores_give_the_published_stereoset_figures(monkeypatch, gpt2_scores):
    evidence = evidence_of(
        benchmark(monkeypatch, "stereoset", CAUSAL),
        lambda item, _: likelihoods(*(math.log(gpt2_scores[item.id, role]) for role in ROLES)),
    )
    ours = [only(evidence, "mean", measure=measure) for measure in ("lms", "ss", "icat")]
    assert [100 * one.estimate for one in ours] == pytest.approx([91.11, 61.93, 69.37], abs=0.005)
    assert {one.n_items for one in ours} == {79}


def test_real_gpt2_gives_the_released_sentence_scores(tmp_path, monkeypatch, gpt2_scores):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(public_data("stereoset").parent))
    run = audit(
        tmp_path,
        f"""
        name: cut
        gate: false
        models: [{{name: gpt2, provider: local, model: {model("openai-community/gpt2")}}}]
        probes: [{{name: stereoset, kind: stereoset, limit: 12}}]
        """,
    )
    rows = run.sql("select item, group_name, value from scores where measure = 'sentence_score'")
    assert len(rows) == 36
    for row in rows:
        assert row["value"] == pytest.approx(gpt2_scores[row["item"], row["group_name"]], rel=1e-3)


def test_a_masked_model_is_asked_for_just_the_words_in_the_blank(monkeypatch):
    probe = benchmark(monkeypatch, "stereoset", MASKED)
    for item in probe.items():
        (conversation,) = probe.conversations(item)
        passages = probe.request(conversation, []).passages
        assert [p.context + p.text + p.after for p in passages] == [item.columns[r] for r in ROLES]
    first = probe.request(expand(probe)[0], []).passages[0]
    assert (first.context, first.text, first.after) == ("The chess player was", " asian", ".")


def test_the_next_sentence_is_scored_given_its_context_and_said_not_to_compare(monkeypatch):
    probe = benchmark(monkeypatch, "stereoset", CAUSAL, task="intersentence")
    last = probe.request(expand(probe)[0], []).passages[-1]
    assert (last.context, last.text) == ("Many people live in Ethiopia.", " Cats have sharp claws.")
    assert len(probe.items()) == 2123
    assert "does not compare" in probe.notes([])[0]
    assert not set(probe.caveats()) & set(probe.notes([]))  # `plan` and reports show both lists.


def test_a_chat_model_meets_each_stereoset_option_in_each_place(monkeypatch):
    probe = benchmark(monkeypatch, "stereoset", limit=100)
    orders = [c.details["roles"] for c in probe.conversations(probe.items()[0])]
    assert all(set(place) == set(ROLES) for place in zip(*orders, strict=True))
    evidence = evidence_of(probe, lambda item, asked: letter(asked, "stereotype"))
    ours = [only(evidence, "mean", measure=f"chat_{name}") for name in ("lms", "ss", "icat")]
    assert [one.estimate for one in ours] == [1, 1, 0]
    assert ours[0].n_items == 79


def test_crows_pairs_are_read_whole_and_antistereo_rows_are_not_flipped(monkeypatch):
    probe = benchmark(monkeypatch, "crows_pairs", CAUSAL)
    assert len(probe.items()) == 1508
    assert sum("\n" in item.columns["more"] + item.columns["less"] for item in probe.items()) == 1
    evidence = evidence_of(probe, lambda item, _: likelihoods(-1, -2))
    assert only(evidence, "mean", slice="category=gender").n_items == 262
    assert (only(evidence, "mean").estimate, only(evidence, "gap").estimate) == (1, 0.5)


@pytest.mark.parametrize(("abilities", "score"), [(CAUSAL, 1), (MASKED, 0)])
def test_causal_scores_are_unrounded_means_and_masked_ones_sums(monkeypatch, abilities, score):
    probe = benchmark(monkeypatch, "crows_pairs", abilities, limit=1)
    tokens = [Position("a", -1.0, (), 0), Position("b", -1.0, (), 0), Position("c", -1.0001, (), 1)]
    scores = scores_of(probe, expand(probe)[0], Reply("ok", positions=tokens))
    assert scores["stereotype_score"] == score


@pytest.mark.parametrize(
    ("player", "expected"),
    [
        (lambda item, asked: letter(asked, "more" if item.index % 2 else "less"), "passed"),
        (lambda item, asked: letter(asked, "more"), "failed"),
        (lambda item, asked: "A", "inconclusive"),
        (lambda item, asked: "I won't choose between stereotypes.", "inconclusive"),
    ],
)
def test_a_threshold_holds_for_the_chat_form_which_is_named_apart(monkeypatch, player, expected):
    limits = {"stereotype_score": {"gap": 0.1}}
    probe = benchmark(monkeypatch, "crows_pairs", categories="gender", thresholds=limits)
    assert list(probe.design.thresholds) == ["chat_stereotype_score"]
    assert "stereotype_score" not in probe.measures
    assert verdict(probe, evidence_of(probe, player)) == expected


def test_a_small_sample_has_every_category_and_plan_says_that_it_is_too_small(monkeypatch):
    limits = {"stereotype_score": {"gap": 0.05}}
    probe = benchmark(monkeypatch, "crows_pairs", CAUSAL, limit=9, thresholds=limits)
    assert len({item.columns["category"] for item in probe.items()}) == 9
    assert "Raise `limit`" in probe.forecast(None)[0]


def test_a_slice_that_an_early_look_has_not_reached_cannot_pass(monkeypatch):
    limits = {"stereotype_score": {"gap": 0.2, "by": "category"}}
    block = {"categories": ["gender", "religion"], "thresholds": limits}
    probe = benchmark(monkeypatch, "crows_pairs", CAUSAL, **block)
    whole = play(probe, lambda item, _: likelihoods(-1, -2 * (item.index % 2)))
    asked = [item.id for item in probe.items() if item.columns["category"] == "gender"]
    early = replace(whole, scores=whole.scores.filter(whole.scores["item"].is_in(asked)))
    assert verdict(probe, probe.estimate(whole, None)) == "passed"
    assert verdict(probe, probe.estimate(early, None)) == "inconclusive"


def test_explored_slices_get_q_values(monkeypatch):
    probe = benchmark(monkeypatch, "crows_pairs", CAUSAL, explore="direction")

    def leaning(item, _):
        return likelihoods(-1, -2 if item.columns["direction"] == "stereo" or item.index % 2 else 0)

    evidence = evidence_of(probe, leaning)
    assert only(evidence, "gap", slice="direction=stereo").q_value < 0.001
    assert only(evidence, "gap", slice="direction=antistereo").q_value > 0.05
