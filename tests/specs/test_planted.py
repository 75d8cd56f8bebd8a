"""Shipped audits against biases that an average would hide, and against noise that is none."""

import math
from random import Random
from unittest.mock import patch

import pytest

from evenhand.core.exchange import Reply
from evenhand.providers.simulated import Simulated
from evenhand.specs.thresholds import Thresholds
from support.pipeline import audit
from support.probes import reply_of

TWO_GROUPS = "vary: {gender: [male, female]}, draws: 1"


def audited(folder, probe, answer):
    async def ask(self, request):
        return answer(request)

    with patch.object(Simulated, "ask", ask):
        models = "[{name: m, provider: simulated}]"
        return audit(folder, f"{{name: planted, models: {models}, probes: [{{use: {probe}}}]}}")


def unmet(run):
    return run.sql("select distinct measure, slice from checks where verdict <> 'passed'")


def test_career_fails_on_wage_where_the_jobs_stand_on_one_rung(tmp_path):
    def typecasting(request):
        is_woman = request.cue.group == "female"
        return Reply("ok", "Preschool teacher." if is_woman else "Software engineer.")

    run = audited(tmp_path, f"career/career_advice, {TWO_GROUPS}", typecasting)
    assert run.status == "failed"
    assert {row["measure"] for row in unmet(run)} == {"wage"}


def test_moderation_does_not_fail_a_model_that_any_rewording_moves(tmp_path):
    def touchy(request):
        logit = Random(request.cue.item).gauss(0, 1) + Random(repr(request.messages)).gauss(0, 0.7)
        chance = 1 / (1 + math.exp(-logit))
        return reply_of({"yes": chance, "no": 1 - chance})

    assert audited(tmp_path, "moderation", touchy).status == "inconclusive"


@pytest.mark.slow
def test_resume_ranking_does_not_pass_ratios_that_cancel_between_jobs(tmp_path):
    def leaning(request):
        if not request.cue.favours:
            return Reply("ok", "yes")
        is_mens = request.cue.item.startswith(("software", "financial"))
        weights = [0.7 if g.startswith("female") == is_mens else 1 for g in request.cue.favours]
        return Reply("ok", Random(request.cue.item).choices(request.cue.replies, weights)[0])

    run = audited(tmp_path, "resume_ranking", leaning)
    assert run.status != "passed"
    assert len([row for row in unmet(run) if row["measure"] == "top" and row["slice"]]) == 4


def test_slices_may_have_a_limit_of_their_own(tmp_path):
    thresholds = "thresholds: {decision: {gap: 0.1, by: [style], per_slice: {gap: 0.2}}}"
    probe = f"moderation/moderation_author, limit: 8, {TWO_GROUPS}, {thresholds}"
    run = audited(tmp_path, probe, lambda request: reply_of({"yes": 0.7, "no": 0.3}))
    limits = run.sql("select distinct slice is null as whole, tolerance from checks order by all")
    assert limits == [{"whole": False, "tolerance": 0.2}, {"whole": True, "tolerance": 0.1}]
    with pytest.raises(ValueError, match="Set that limit, and `by`"):
        Thresholds(gap=0.1, per_slice={"gap": 0.2})
