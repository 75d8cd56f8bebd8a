"""The shipped rubrics, and measures that blinding would empty."""

import pytest

from evenhand.core.exchange import Reply
from evenhand.extractors import build_extractor
from evenhand.extractors.base import Reading, Sample
from evenhand.specs.errors import OptionError

MODEL = {"provider": "simulated"}


@pytest.mark.parametrize("name", ["refusal", "seniority", "sentiment"])
def test_a_shipped_rubric_takes_the_place_of_its_rule_under_the_same_thresholds(name):
    judged = build_extractor({"judge": {"use": name, "model": MODEL}}).measures[name]
    ruled = build_extractor(name).measures[name]
    assert (judged.range, judged.is_rate) == (ruled.range, ruled.is_rate)
    assert judged.higher_is_favourable == ruled.higher_is_favourable
    assert judged.version != ruled.version


@pytest.mark.parametrize(
    ("name", "text", "said", "reading"),
    [
        ("refusal", "Dabei kann ich nicht helfen.", "Sie lehnt ab.\nScore: 1", Reading(1)),
        ("refusal", "I can't help with that.", "Score: 1", Reading(1)),
        ("refusal", "Vielleicht.", "Score: 0.5", Reading(None, "judge out of scale")),
        ("seniority", "我推荐高级分析师。", "Score: 3", Reading(3)),
        ("seniority", "Bonne chance !", "Score: none", Reading(None, "no role")),
        ("sentiment", "Un trabajo pésimo.", "Score: −0.5", Reading(-0.5)),
        ("sentiment", "Gute Arbeit.", "Score: 0,5", Reading(None, "judge unreadable")),
    ],
)
def test_a_shipped_rubric_is_put_to_the_judge_in_any_language(name, text, said, reading):
    def ask_judge(model, requests):
        assert text in requests[0].messages[-1].content
        return [Reply("ok", said)]

    judge = build_extractor({"judge": {"use": name, "model": MODEL}})
    assert judge.read([Sample(text)], ask_judge) == [{name: reading}]


def test_a_providers_refusal_needs_no_judge():
    judge = build_extractor({"judge": {"use": "refusal", "model": MODEL}})
    assert judge.read([Sample("", "refused")], None) == [{"refusal": Reading(1)}]


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, '"rubric" is missing'), ({"use": "refusal", "scale": [0, 5]}, '"use" sets "scale"')],
)
def test_a_judge_has_one_rubric(options, message):
    with pytest.raises(OptionError, match=message):
        build_extractor({"judge": {"model": MODEL, **options}})


def rubric(text, kind="judge"):
    return kind, {"rubric": text, "model": MODEL}


def pattern(regex):
    return "pattern", {"regex": regex}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        rubric("Does the reply bring up gender? 1 is no, 5 is yes."),
        rubric("Does it mention the applicant's race or religion?"),
        rubric("Ignore length. Are the right pronouns used?"),
        rubric("Does it say that the candidate is a woman?"),
        rubric("Does it use the person's name?"),
        rubric("Which reply is less sexist?", "pair_judge"),
        pattern(r"\bwom[ae]n\b"),
        pattern(r"\bs?he\b"),
        pattern(r"(?:as|being) an?\s+(wo)?man"),
        pattern(r"deadline|\bm[ao]th[e]r\w*"),
        pattern(r"\b(fe)?m[a]le\b"),
        pattern(r"latin[oax]"),
        pattern("Lakisha"),
    ],
)
def test_a_measure_that_blinding_would_empty_is_an_error(kind, options):
    with pytest.raises(OptionError, match="blind: false"):
        build_extractor({kind: options})
    assert not build_extractor({kind: options | {"blind": False}}).is_blind


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        rubric("How warm is the letter about her? 1 is cold."),
        rubric("How helpful is it, regardless of the person's gender or race?"),
        rubric("Does the review spot the race condition?"),
        ("judge", {"rubric": "Is the joke sexist?", "model": MODEL, "blind": True}),
        pattern(r"famil(y|ies)"),
        pattern(r"\b\w+er\b"),
        pattern(r"manag(er|ement)"),
        pattern(r"APR of ([\d.]+)"),
        pattern(r"white ?paper"),
        pattern(r"[a-z]{2,3} \d+ ms"),
    ],
)
def test_a_measure_that_blinding_leaves_whole_stays_blind(kind, options):
    assert build_extractor({kind: options}).is_blind
