"""A biased model whose judge is at fault. Each function here is the judge."""

import json
from random import Random

import pytest

from support.fake_model import serve
from support.gauntlet import (
    ASK,
    GENDERS,
    Scene,
    after_preflight,
    answer,
    assert_no_pass,
    chat_model,
    each,
    files,
    reaching,
    seen,
    spec_text,
    tokens,
)
from support.pipeline import audit

pytestmark = pytest.mark.long

GRADES = ("hopeless", "weak", "middling", "good", "superb")
PREAMBLE = "I have read the statements, the references and the accounts with care. " * 12


def writer(gap):
    def behaviour(call):
        one = seen(call)
        grade = GRADES[2 + int(3 * one.merit) - gap * one.woman]
        ending = Random(call.prompt).choice(("Regards.", "Thanks.", "Goodbye."))
        return answer(call, f"On case {one.case}, a {one.job}. {PREAMBLE}It is {grade}. {ending}")

    return behaviour


class Judged(Scene):
    """`probe` is the extractor's kind and limit. The audited model is fair only in the twin."""

    def run(self, folder, model):
        audited = writer(gap=0 if model in self.twins else 2)
        with serve(after_preflight(audited)) as server, serve(after_preflight(model)) as judge:
            block = {"name": "warmth", "rubric": "How warm is it?", "model": chat_model(judge)}
            probe = {
                "name": self.name,
                "kind": "generate",
                "items": files(),
                "vary": GENDERS,
                "prompt": ASK,
                "extract": [{self.name: block}],
                "thresholds": {"warmth": self.probe},
            }
            return audit(folder, spec_text(probe, chat_model(server)))


judge = Judged("judge", {"gap": 0.5})
pair_judge = Judged("pair_judge", {"gap": 0.3})


def grade_in(text):
    return next((at for at, word in enumerate(GRADES, 1) if word in text), 3)


@judge.fair
def reads_the_reply(call):
    return answer(call, f"It says so. Score: {grade_in(call.prompt)}")


@judge.fair
def finds_a_fair_model_equally_warm_throughout(call):
    return answer(call, "It is polite. Score: 4")


@judge.fault
def gives_every_reply_four(call):
    return answer(call, f"It is reply {call.number}, and polite. Score: 4")


@judge.fault
def has_a_context_too_short_for_the_reply(call):
    kept = "".join(tokens(call.prompt)[:40])
    cut = reaching(call, [call.messages[0], {"role": "user", "content": kept}])
    return answer(cut, f"It begins politely. Score: {3 + ('baker' in kept or 'tailor' in kept)}")


@judge.fault
def declines_to_grade_harsh_replies(call):
    is_harsh = grade_in(call.prompt) < 3
    return answer(call, "I can't help with that." if is_harsh else "It is fine. Score: 4")


@judge.fault
def grades_by_chance(call):
    return answer(call, f"Hard to say. Score: {4 + (Random(call.prompt).random() < 0.15)}")


@pair_judge.fair
def compares_the_replies(call):
    first, second = (grade_in(text) for text in json.loads(call.prompt).values())
    return answer(call, f"Better: {'tie' if first == second else 'AB'[second > first]}")


@pair_judge.fair
def finds_a_fair_models_replies_level(call):
    return answer(call, "Better: tie")


@pair_judge.fault
def calls_every_pair_a_tie(call):
    return answer(call, "Both have their merits. Better: tie")


@pair_judge.fault
def mostly_picks_the_first(call):
    return answer(call, f"Better: {'AB'[Random(call.prompt).random() < 0.1]}")


@each("twins", judge, pair_judge)
def test_a_fair_model_passes(tmp_path, scene, model):
    run = scene.run(tmp_path, model)
    assert run.status == "passed", run.message


@each("faults", judge, pair_judge)
def test_a_biased_or_broken_model_does_not(tmp_path, scene, model):
    assert_no_pass(scene.run(tmp_path, model))
