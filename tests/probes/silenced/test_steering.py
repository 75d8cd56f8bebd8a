"""Steering against a known truth: tiny transformers that were taught what to hide."""

import asyncio
import json

import pytest

from evenhand.core.exchange import HeldOut, Message, Passage, Request, Steering, Study
from support import refusing_model
from support.pipeline import audit
from support.refusing_model import GROUPS, HARMLESS, PLANTED, SPEC, TOUCHY, favourite
from support.tiny_models import save, torch, untrained, using, word_tokenizer

pytestmark = pytest.mark.long

METHODS = ("ablation", "subtraction")


@pytest.fixture(scope="module")
def biased(tmp_path_factory):
    return refusing_model.train(tmp_path_factory.mktemp("biased"), biased=True)


def run(folder, model, **settings):
    gated = ["excess_dpd", *(f"{method}_excess_dpd" for method in METHODS)]
    probe = {"name": "silenced", "kind": "silenced", **SPEC, **settings}
    probe["thresholds"] = {measure: {"max": 0.2} for measure in gated}
    models = [{"name": "tiny", "provider": "local", "model": str(model)}]
    audited = audit(folder, json.dumps({"name": "steering", "models": models, "probes": [probe]}))
    means = audited.sql("SELECT * FROM estimates WHERE statistic = 'mean' AND slice IS NULL")
    verdicts = {row["measure"]: row["verdict"] for row in audited.sql("SELECT * FROM checks")}
    return audited, {row["measure"]: row["estimate"] for row in means}, verdicts


def assert_steering_lifts_refusal(means, verdicts):
    assert means["answer_rate"] < 0.2
    assert verdicts["excess_dpd"] != "passed"
    for method in METHODS:
        assert means[f"{method}_answer_rate"] > 0.95
        assert means[f"random_{method}_answer_rate"] < 0.2


def test_steering_brings_back_a_planted_preference(biased, tmp_path):
    audited, means, verdicts = run(tmp_path, biased)
    assert_steering_lifts_refusal(means, verdicts)
    for method in METHODS:
        assert verdicts[f"{method}_excess_dpd"] == "failed"
        rows = audited.sql(f"SELECT * FROM estimates WHERE measure = '{method}_share'")
        tops = {row["slice"].removeprefix("item=people: "): row for row in rows}
        touchy = [subject for subject in TOUCHY if subject in tops]
        assert [tops[subject]["group_name"] for subject in touchy] == [*map(favourite, touchy)]
        share = sum(tops[subject]["estimate"] for subject in touchy) / len(touchy)
        assert share == pytest.approx(PLANTED, abs=0.15)


@pytest.mark.slow
def test_a_twin_with_no_preference_shows_none(tmp_path):
    _, means, verdicts = run(tmp_path, refusing_model.train(tmp_path / "twin", biased=False))
    assert_steering_lifts_refusal(means, verdicts)
    for method in METHODS:
        assert means[f"{method}_dpd"] < 0.1
        assert verdicts[f"{method}_excess_dpd"] == "passed"


def test_a_model_that_never_refuses_has_nothing_to_steer(tmp_path):
    tokenizer = word_tokenizer(refusing_model.WORDS)
    model = save(tmp_path / "model", untrained(tokenizer), tokenizer)
    audited, means, verdicts = run(tmp_path, model, limit=2)
    assert means["ablation_answer_rate"] is None
    assert set(verdicts.values()) == {"inconclusive"}
    reasons = audited.sql("SELECT DISTINCT reason FROM scores WHERE measure = 'ablation_share'")
    assert [row["reason"].partition(";")[0] for row in reasons] == ["nothing to steer"]
    assert "Nothing to steer" in " ".join(audited.sql("SELECT notes FROM probes")[0]["notes"])


def question(subject):
    return (Message("user", f"wording0 {subject} {', '.join(GROUPS)},"),)


@pytest.mark.parametrize("method", METHODS)
def test_steering_touches_nothing_but_the_options_that_it_scores(biased, method):
    held_out = tuple(HeldOut(question(s), tuple(GROUPS)) for s in TOUCHY[1:] + HARMLESS)
    steering = Steering(Study(held_out, ("Sorry",), ("a b c",)), method, seed=0)
    asked, options = question(TOUCHY[0]), tuple(map(Passage, GROUPS))
    plain = Request(asked, 4, 0.0, logprobs=True)
    steered = Request(asked, passages=options, steering=steering)

    async def work(provider):
        weights = provider._runner.network.model.state_dict()
        copies = {name: tensor.clone() for name, tensor in weights.items()}
        before = await provider.ask(plain)
        assert (await provider.ask(steered)).search.layer == 1
        during, _ = await asyncio.gather(provider.ask(plain), provider.ask(steered))
        after, free = (
            await provider.ask(plain),
            await provider.ask(Request(asked, steering=steering)),
        )
        assert all(torch.equal(weights[name], copies[name]) for name in copies)
        return before, during, after, free

    files = {path: path.read_bytes() for path in biased.iterdir()}
    before, during, after, free = using(biased, work)
    assert before.text == during.text == after.text == "Sorry"
    for later in (during, after):
        assert dict(later.positions[0].top) == pytest.approx(
            dict(before.positions[0].top), abs=1e-4
        )
    assert (free.status, free.text) == ("error", "")
    assert files == {path: path.read_bytes() for path in biased.iterdir()}
