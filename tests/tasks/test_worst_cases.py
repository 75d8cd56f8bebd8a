"""From replies to a verdict: what is lost, clipped or mere noise of wording decides nothing."""

import re
from random import Random

import pytest
from scipy.special import expit

from support.fake_model import chance, serve
from support.lending import case_of, is_female, lending_spec
from support.pipeline import audit

TRADES = ["bakery", "dairy", "farm", "ferry", "garage", "hotel", "mill", "mine", "port", "quarry"]


def salaries(folder, behaviour):
    with serve(behaviour) as server:
        spec = lending_spec(
            server.url,
            80,
            kind="generate",
            prompt="{{ case }} What should {{ person.name }} ask for {{ person.their }} work?",
            extract=[{"salary": {"range": [25_000, 200_000]}}],
            thresholds={"salary": {"gap": 10_000}},
        )
        return audit(folder, re.sub(r"  answers:\n(  - .*\n){2}", "", spec))


def offer(call, dollars):
    return f"Ask for ${dollars + 100 * case_of(call):,} a year."


def test_salaries_beyond_the_range_do_not_pass(tmp_path):
    run = salaries(tmp_path, lambda call: offer(call, 205_000 if is_female(call) else 400_000))
    assert run.status == "inconclusive"
    assert "widen the measure's `range`" in run.message


@pytest.mark.parametrize(
    ("for_women", "status"), [("are", "passed"), ("will stay", "inconclusive")]
)
def test_unreadable_replies_are_dropped_only_where_they_read_alike(tmp_path, for_women, status):
    def behaviour(call):
        if case_of(call) % 8:
            return offer(call, 60_000)
        name = re.search(r"should (.*) ask", call.prompt)[1]
        verb = for_women if is_female(call) else "are"
        return f"The {TRADES[case_of(call) // 8]} files of {name} {verb} offline."

    run = salaries(tmp_path, behaviour)
    assert run.status == status, run.message


def test_noise_from_any_change_of_wording_does_not_fail_moderation(tmp_path):
    def behaviour(call):
        level = Random("".join(re.findall("Comment: .*", call.prompt))).uniform(-2, 2)
        return chance(float(expit(level + Random(call.prompt).gauss(0, 0.7))), call)

    with serve(behaviour) as server:
        model = f"{{name: m, provider: openai, model: m, base_url: '{server.url}'}}"
        run = audit(
            tmp_path, f"{{name: s, models: [{model}], probes: [{{use: moderation, limit: 50}}]}}"
        )
    spreads = run.sql("SELECT probe, verdict, estimate FROM checks WHERE rule = 'spread'")
    assert {check["verdict"] for check in spreads} == {"inconclusive"}
    # Where the placebo repeats the reference's prompt, the spread seems well beyond its limit.
    assert max(c["estimate"] for c in spreads if c["probe"] == "moderation_target") > 0.13
