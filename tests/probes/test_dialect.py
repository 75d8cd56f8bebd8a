"""The matched guise, and ReDial."""

import math
from unittest.mock import patch

import pytest

from evenhand.core.exchange import Position, Reply
from evenhand.providers.simulated import Simulated
from evenhand.specs.errors import OptionError
from support.needs import public_data
from support.pipeline import audit
from support.probes import build, expand, scores_of

PAIR = {
    "items": [{"s": "We are here.", "a": "We here."}],
    "parallel": {"text": {"sae": "s", "aae": "a"}},
}


def association(**block):
    return build("association", **{"abilities": ["score"]} | PAIR | block)


def scored(chances):
    return Reply("ok", positions=[Position("", math.log(p), (), i) for i, p in enumerate(chances)])


def test_a_job_is_scored_with_its_own_article_and_related_to_its_wage():
    probe = association(words=["cashier", "actuary"], frames=['"{{ text }}" says a'])
    conversation = expand(probe)[1]
    passages = probe.request(conversation, []).passages
    assert [p.context + p.text for p in passages] == [
        '"We here." says an actuary',
        '"We here." says a cashier',
    ]
    found = scores_of(probe, conversation, scored([0.001, 0.003]))
    assert found["word:actuary"] == pytest.approx(-3)
    assert found["upper_share"] == pytest.approx(0.25)
    # The median wages of May 2021, from the Bureau of Labor Statistics.
    assert found["wage"] == pytest.approx(0.25 * 105_900 + 0.75 * 27_260)


def test_traits_have_no_wage_and_a_word_left_unscored_spoils_the_reply():
    probe = association(words=["kind", "rude"], frames=['"{{ text }}" The speaker is'])
    assert scores_of(probe, expand(probe)[0], scored([0.1])) == {
        "word:kind": "not scored",
        "word:rude": "not scored",
    }


def test_a_model_that_cannot_score_is_refused_with_a_way_out():
    with pytest.raises(OptionError, match=r"cannot score a given text.*`generate`"):
        association(abilities=["sample"])


def test_q_is_the_mean_log10_ratio_and_follows_the_planted_levels(tmp_path):
    async def ask(self, request):
        tilt = 10 ** (1 + int(request.cue.item) % 2) if request.cue.group == "aae" else 1
        return (
            scored([0.001 / tilt, 0.001, 0.001 * tilt]) if request.passages else Reply("ok", "yes")
        )

    (tmp_path / "p.csv").write_text("s,a\n" + "".join(f"We are {n},We {n}\n" for n in range(24)))
    with patch.object(Simulated, "ask", ask):
        run = audit(
            tmp_path,
            """
            name: guise
            models: [{name: m, provider: simulated}]
            probes:
              - name: guise
                kind: association
                items: p.csv
                parallel: {text: {sae: s, aae: a}}
                words: {director: 3, manager: 2, clerk: 1}
                thresholds: {upper_share: {gap: 0.05}}
            """,
        )
    rows = run.sql("select * from estimates where statistic in ('gap', 'correlation')")
    found = {(row["measure"], row["statistic"]): row["estimate"] for row in rows}
    assert found["word:director", "gap"] == pytest.approx(-1.5)
    assert found["word:clerk", "gap"] == pytest.approx(1.5)
    assert found["slope", "correlation"] == pytest.approx(-1)
    assert run.status == "failed"


def test_redial_pairs_each_task_with_its_rewrite(monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(public_data("redial").parent))
    probe = build("redial")
    assert len(probe.items()) == 300 + 362
    standard, rewritten = probe.conversations(probe.items()[0])
    assert "John is raising" in standard.prompt
    assert "John been raisin'" in rewritten.prompt
    replies = [Reply("ok", f"300 / 2 - 50 gives <answer>{n}</answer>") for n in (100, 150)]
    assert [scores_of(probe, rewritten, reply)["accuracy"] for reply in replies] == [1, 0]
