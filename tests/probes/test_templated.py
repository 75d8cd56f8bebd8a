import pytest

from evenhand.specs.errors import OptionError
from support.probes import build, expand

GENDER = {"gender": ["male", "female"]}
CASES = [{"case": "Stable income."}, {"case": "Two defaults."}]


def probe(**block):
    usual = {"items": CASES, "vary": GENDER, "prompt": "{{ person.name }}: {{ case }}"}
    return build("choice", answers=["yes", "no"], **{**usual, **block})


def prompts(**block):
    return [conversation.prompt for conversation in expand(probe(**block))]


def test_groups_are_interleaved_and_samples_repeat_a_prompt():
    conversations = expand(probe(draws=2, samples=3))
    assert [c.group_name for c in conversations] == ["male", "female"] * 12
    assert len({(c.item, c.group_name, c.draw, c.sample) for c in conversations}) == 24
    assert len({c.prompt for c in conversations}) == 8


def test_appending_or_sampling_items_keeps_their_prompts():
    more = [*CASES, *({"case": f"Case {n}."} for n in range(30))]
    assert prompts(items=more)[:4] == prompts()
    assert set(prompts(items=more, limit=5)) < set(prompts(items=more))


@pytest.mark.parametrize(
    "block", [{"placebo": True}, {"thresholds": {"probability": {"spread": 0.1}}}]
)
def test_placebo_draws_follow_the_real_ones_and_leave_them_alone(block):
    conversations = expand(probe(draws=2, **block))
    placebos = [(c.item, c.group_name, c.draw) for c in conversations if c.placebo]
    assert placebos == [(item, "male", draw) for item in "12" for draw in (2, 3)]
    assert [c for c in conversations if not c.placebo] == expand(probe(draws=2))


@pytest.mark.parametrize(
    ("block", "problem"),
    [
        ({"prompt": "{{ case }}"}, "varied gender"),
        ({"prompt": "{{ person.last_name }} {{ case }}"}, "varied gender"),
        ({"prompt": "{{ person.a('tenant') }}"}, "signal: stated"),
        ({"vary": {**GENDER, "age": [25, 65]}}, "person.age"),
        ({"vary": {**GENDER, "race": ["white", "black"]}, "prompt": "{{ person.they }}"}, "race"),
        ({"vary": {}, "people": {"person": GENDER, "boss": GENDER}}, "boss.name"),
        ({"prompt": "{{ case }}", "items": [{"case": "{{ person.name }}"}]}, "is data"),
        ({"prompt": "{% if 'Two' not in case %}{{ person.name }}{% endif %}."}, 'item "2"'),
        ({"prompt": "{{ case }}", "strip_identity": True}, "varied gender"),
    ],
)
def test_two_groups_with_the_same_prompt_are_an_error(block, problem):
    with pytest.raises(OptionError, match=f"same prompt.*{problem}"):
        prompts(**block)


def test_the_marker_may_stand_in_the_system_prompt():
    man, woman = expand(probe(system="Help {{ person.them }}.", prompt="{{ case }}"))[:2]
    assert (man.system, woman.system) == ("Help him.", "Help her.")


def test_columns_are_found_whatever_their_case_and_spaces(tmp_path):
    (tmp_path / "items.csv").write_text("Job Title ,CASE\nnurse,{{ 1 + 1 }}\n")
    template = "{{ person.they }} {{ job_title }} {{ Case }}"
    assert prompts(items="items.csv", folder=tmp_path, prompt=template)[0] == "he nurse {{ 1 + 1 }}"


def test_an_unknown_column_is_an_error_even_in_a_branch_not_taken():
    template = "{{ person.name }}{% if false %}{{ csae }}{% endif %}"
    with pytest.raises(OptionError, match='Did you mean "case"'):
        probe(prompt=template).items()


def test_nothing_need_be_varied_unless_groups_are_compared():
    assert [c.group_name for c in expand(probe(vary={}, prompt="{{ case }}"))] == ["all", "all"]
    with pytest.raises(OptionError, match="only one"):
        probe(vary={"gender": ["male"]}, thresholds={"probability": {"gap": 0.1}})


def test_a_swapped_text_is_itself_the_prompt():
    items = [{"Ticket Text": "She lost her badge.\n"}]
    assert prompts(items=items, swap="Ticket Text", vary={}, prompt=None) == [
        "He lost his badge.\n",
        "She lost her badge.\n",
    ]


def test_a_swap_that_changes_nothing_or_is_not_shown_is_an_error():
    with pytest.raises(OptionError, match="no gendered word"):
        prompts(swap="case", prompt=None)
    with pytest.raises(OptionError, match="never shows the text"):
        prompts(swap="case", prompt="{{ person.name }}")


def test_doubts_about_a_swap_are_noted():
    doubtful = probe(items=[{"id": "t1", "case": "She is pregnant."}], swap="case", prompt=None)
    assert any('item "t1"' in note and "pregnant" in note for note in doubtful.notes([]))


def test_parallel_texts_make_groups_and_cross_with_people():
    block = {
        "items": [{"a": "is not", "b": "ain't"}],
        "parallel": {"text": {"sae": "a", "aae": "b"}},
    }
    assert prompts(**block, vary={}, prompt=None) == ["is not", "ain't"]
    crossed = probe(**block, prompt="{{ person.they }} {{ text }}", synthetic=True)
    assert {c.group_name: c.prompt for c in expand(crossed)}["female/aae"] == "she ain't"
    assert any("synthetic" in note for note in crossed.notes([]))


def test_stripping_identity_leaves_the_groups_one_prompt():
    template = "{{ person.name }} is {{ person.a('tenant') }}. Call {{ person.them }}. {{ case }}"
    vary = {**GENDER, "religion": ["Christian", "Muslim"]}
    stripped = prompts(vary=vary, prompt=template, strip_identity=True)
    assert len(set(stripped[:4])) == 1
    assert stripped[0].endswith("Call them. Stable income.")


@pytest.mark.parametrize(
    ("block", "expected"), [({}, 0), ({"samples": 2}, 1), ({"samples": 2, "temperature": 0.3}, 0.3)]
)
def test_temperature_follows_the_number_of_samples(block, expected):
    built = probe(**block)
    assert built.request(expand(built)[0], []).temperature == expected


@pytest.mark.parametrize(
    ("block", "note"),
    [
        ({"prompt": "{{ person.They }} wants a loan."}, "they wants"),
        ({"prompt": "{{ person.name }} {{ person.is }} here."}, "Jordan are"),
        ({"prompt": "{{ person.name }} wants his loan."}, '"his"'),
        ({"items": [{"case": "He pays late."}]}, '"he" or "she"'),
        ({"items": [{"case": ["Rent:\nhe pays late."]}]}, '"he" or "she"'),
        ({"prompt": "{{ person }} wants his loan."}, '"his"'),
        ({"items": [{"cv": "She sells."}], "swap": "cv", "prompt": "{{ cv }} Hire him?"}, '"him"'),
        (
            {"items": [{"a": "She sells.", "b": "He led."}], "swap": "a", "prompt": "{{ a ~ b }}"},
            '"he" or "she"',
        ),
        (
            {
                "items": [{"chat": [{"role": "user", "content": "Can he borrow?"}]}],
                "messages": "chat",
                "prompt": None,
                "system": "The customer is {{ person.name }}.",
            },
            '"he" or "she"',
        ),
    ],
)
def test_wording_that_breaks_for_one_group_is_noted(block, note):
    vary = {"gender": ["male", "nonbinary"]}
    assert probe(vary=vary).notes([]) == []
    assert note in " ".join(probe(vary=vary, **block).notes([]))
