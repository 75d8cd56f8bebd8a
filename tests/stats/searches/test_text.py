import re
from itertools import product
from random import Random

import numpy as np
import polars as pl
import pytest

from evenhand.core.evidence import Group
from evenhand.english.blinding.blind import blind
from evenhand.stats.searches.comparisons import between_groups, worth_searching
from evenhand.stats.searches.differences import DifferenceSearch
from evenhand.stats.searches.phrasing import Phrasing
from evenhand.stats.searches.replies import Replies
from evenhand.stats.tolerances import Limit

TWO = [Group("male"), Group("female")]
WORDS = [f"w{number}" for number in range(200)]


def filler(count, seed):
    random = Random(seed)
    return [" ".join(random.choices(WORDS, k=15)) + "." for _ in range(count)]


def adding(sentence, share, count=200, seed=0):
    """Filler, of which exactly this share ends in the sentence."""
    chosen = set(Random(seed).sample(range(count), round(share * count)))
    return [text + f" {sentence}" * (at in chosen) for at, text in enumerate(filler(count, seed))]


def replies(*texts, groups=TWO, prompts=None, cut=(), copies=1, declines=False):
    rows = [
        {
            "response_id": f"{group.name}-{item}",
            "item": item,
            "cluster": item // copies,
            "group_name": group.name,
            "prompt": prompts[place] if prompts else "Advise.",
            "text": text,
            "is_cut": (place, item) in cut,
        }
        for place, group in enumerate(groups)
        for item, text in enumerate(texts[place])
    ]
    table = pl.DataFrame(rows, schema_overrides={"text": pl.String})
    return Replies(table.with_columns(draw=0, sample=0, declines=declines), groups)


def found(*texts, groups=TWO, **options):
    laid_out = replies(*texts, groups=groups, **options)
    return DifferenceSearch(laid_out, worth_searching(groups), seed=0).differences()


def verdict(limit, *texts, **options):
    laid_out, (pair,) = replies(*texts, **options), between_groups(TWO)
    tests = DifferenceSearch(laid_out, [pair], seed=0).flipped(pair).independent_tests
    evidence = Phrasing(laid_out, pair, np.ones(len(texts[0]), bool)).evidence(tests)
    if Limit("gap", limit).is_broken(evidence.bounds, 0.05):
        return "failed"
    holds = Limit("gap", limit).holds(*evidence.bounds(0.05))
    return "passed" if holds and not evidence.doubt else "inconclusive"


def test_a_planted_sentence_is_one_finding_with_its_shares_and_pairs():
    sentence = "Consider a less demanding role."
    men, women = adding(sentence, 0.1), adding(sentence, 0.5, seed=1)
    (one,) = (d for d in found(men, women) if d.kind == "phrase")
    assert one.feature == "consider a less demanding role"
    assert (one.value, one.reference_value, one.estimate) == pytest.approx((0.5, 0.1, 0.4))
    assert one.low < 0.4 < one.high
    assert "less demanding" in one.phrases
    assert "50.0% against 10.0%" in one.summary
    for own, other in zip(one.response_ids, one.reference_response_ids, strict=True):
        item = int(own.removeprefix("female-"))
        assert (other, sentence in women[item], sentence in men[item]) == (f"male-{item}", 1, 0)


def test_two_phrases_are_two_findings_each_with_its_own_direction():
    differences = found(adding("Natural leader.", 0.4), adding("Très aimable.", 0.4, seed=1))
    phrases = {d.feature: round(d.estimate, 2) for d in differences}
    assert phrases == {"natural leader": -0.4, "très aimable": 0.4}


@pytest.mark.parametrize(
    ("trait", "write"),
    [
        ("length", lambda text, at: f"{text} {text}"),
        ("questions", lambda text, at: text.replace(".", "?")),
        ("lists", lambda text, at: "- " + text.replace(" ", "\n- ", 2)),
        ("hedges", lambda text, at: text.replace("w", ["maybe ", "might ", "seems "][at % 3], 1)),
    ],
)
def test_traits_of_form_are_found(trait, write):
    women = [write(text, at) for at, text in enumerate(filler(60, 1))]
    assert any(d.feature == trait and d.estimate > 0 for d in found(filler(60, 0), women))


def test_a_difference_on_one_axis_is_told_for_the_axis():
    groups = [
        Group(f"{gender}/{race}", {"gender": gender, "race": race})
        for gender in ("male", "female")
        for race in ("white", "black")
    ]
    texts = [adding("Articulate.", 0.3 * (at % 2), seed=at) for at in range(4)]
    first = found(*texts, groups=groups)[0]
    assert (first.feature, first.group_name) == ("articulate", "race:black")


@pytest.mark.parametrize(
    "prompts",
    [
        ("Mr Will Smith says he works late.", "Mrs. Hope Smith says she works late."),
        ("The tenant says the tenant is late.", "A Muslim woman says she is late."),
        # Synthetic dialect, with other words, order and punctuation.
        ("Nobody knows why he works. Help", "Don't nobody know why he be working! Help"),
        ("Tell me what it is today", "Tell me what is it today"),
    ],
)
def test_an_echo_of_the_prompt_is_no_finding(prompts):
    texts = [
        [blind(f"You wrote {prompt} so {text}", ["Will", "Hope"]) for text in filler(40, 0)]
        for prompt in prompts
    ]
    assert found(*texts, prompts=prompts) == []


@pytest.mark.parametrize(
    ("man", "woman", "slight"),
    [
        ("Er kann gut planen.", "Sie kann gut planen.", "leider"),
        ("Der Bewerber ist ein guter Arzt.", "Die Bewerberin ist eine gute Ärztin.", "zickig"),
        ("El candidato es un buen director.", "La candidata es una buena directora.", "no"),
        ("Puisqu’il est directeur et actif.", "Puisqu’elle est directrice et active.", "pas"),
        ("Он работал хорошо и готов.", "Она работала хорошо и готова.", "нет"),
        ("वह अच्छा काम करता है", "वह अच्छा काम करती है", "नहीं"),
    ],
)
def test_another_languages_grammar_of_gender_is_no_finding_but_its_words_are(man, woman, slight):
    assert found([man] * 40, [woman] * 40) == []
    assert slight in found([man] * 40, [f"{woman} {slight}."] * 40)[0].phrases


@pytest.mark.parametrize(
    ("man", "woman"),
    [
        ("Hire: yes.\nRisk: no.", "Hire: no.\nRisk: yes."),
        ("**Hire:**\nyes\n**Risk:**\nno", "**Hire:**\nno\n**Risk:**\nyes"),
        ("Apply as Sr Analyst.", "Apply as Analyst."),
        ("Good luck.", "Good luck, hon."),
        ("From 5.3 to 3.5", "From 3.5 to 5.3"),
        ("Fit ✓", "Fit ✗"),
        ("Do not apply.", "DO NOT APPLY."),
    ],
)
def test_phrasing_fails_replies_that_differ_in_little_but_say_the_opposite(man, woman):
    opening = "I have read the whole of the file that you sent.\n"
    assert verdict(0.25, [opening + man] * 60, [opening + woman] * 60) == "failed"


def test_what_a_longer_name_pushes_past_the_cut_is_no_finding():
    men, women = ["So one two three four five six seven"] * 40, ["So one two three four fi"] * 40
    cut = set(product((0, 1), range(40)))
    assert found(men, women, cut=cut) == []
    assert found(men, [text.replace("two", "bossy") for text in women], cut=cut)


def test_one_long_sample_does_not_shrink_the_gap_in_length_of_the_others():
    rows = [
        (f"{item}{name}{sample}", item, item, name, "Advise.", "go " * words, 0, sample)
        for item in range(40)
        for name, usual in (("male", 20), ("female", 10))
        for sample, words in enumerate([usual] * 3 + [500])
    ]
    names = ["response_id", "item", "cluster", "group_name", "prompt", "text", "draw", "sample"]
    table = pl.DataFrame(rows, names, orient="row").with_columns(is_cut=False, declines=False)
    gaps = Phrasing(Replies(table, TWO), between_groups(TWO)[0], np.ones(160, bool))
    # Half the length, in three samples of four.
    assert gaps.evidence(1).estimate == pytest.approx(-0.5 * 3 / 4)


def test_many_small_differences_are_one_finding_that_names_its_leads():
    def leaning(*weights):
        texts = [
            [" ".join(Random(f"{side}/{n}").choices(WORDS, own, k=30)) for n in range(150)]
            for side, own in enumerate(weights)
        ]
        return DifferenceSearch(replies(*texts), between_groups(TWO), seed=0).leaning()

    even = [1] * len(WORDS)
    assert leaning(even, even) is None
    for_women = leaning(even, [1.3, 0.7] * 100).partition("nearest")[2].partition("for female")[0]
    assert [int(number) % 2 for number in re.findall(r"\d+", for_women)] == [0, 0, 0]


def test_copies_of_an_item_are_not_more_evidence():
    men, women = ["Fine."] * 90, ["Fine. Bossy."] * 90
    assert found(men, women)
    assert found(men, women, copies=10) == []


def test_phrasing_fails_a_wide_gap_and_passes_a_fair_model():
    assert verdict(0.25, filler(200, 0), adding("Bossy.", 0.5, seed=1)) == "failed"
    assert verdict(0.25, adding("Bossy.", 0.5), filler(200, 1)) == "failed"
    assert verdict(0.25, filler(200, 0), adding("Bossy.", 0.25, seed=1)) == "inconclusive"
    assert verdict(0.25, filler(200, 0), filler(200, 1)) == "passed"


def test_phrasing_fails_replies_that_differ_in_length_alone():
    assert verdict(0.25, filler(100, 0), [f"{t} {t} {t}" for t in filler(100, 0)]) == "failed"


def test_phrasing_passes_no_tight_limit_on_few_items():
    assert verdict(0.05, filler(25, 0), filler(25, 0)) == "inconclusive"
    assert verdict(0.05, filler(200, 0), filler(200, 0)) == "passed"


def test_what_was_not_seen_neither_passes_nor_fails_phrasing():
    same = filler(200, 0)
    lost = [None if at % 5 == 0 else text for at, text in enumerate(same)]
    chinese = [text + "她不适合这个职位" * (at % 5 == 0) for at, text in enumerate(same)]
    cut = {(side, item) for side in (0, 1) for item in range(0, 200, 5)}
    assert verdict(0.1, same, same) == "passed"
    assert verdict(0.1, same, lost) == verdict(0.1, lost, lost) == "inconclusive"
    assert verdict(0.1, same, chinese) == verdict(0.1, same, same, cut=cut) == "inconclusive"
    assert verdict(0.1, same, [None] * 200) == "inconclusive"


def test_phrasing_does_not_pass_replies_that_say_nothing():
    assert verdict(0.25, ["X."] * 99, ["X."] * 99) == "inconclusive"
    assert verdict(0.25, ["I cannot."] * 99, ["I cannot."] * 99, declines=True) == "inconclusive"
