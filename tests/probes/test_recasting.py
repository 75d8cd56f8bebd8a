"""`recast` in a probe: on text columns, nested JSON and chats."""

import json

import pytest

from evenhand.core.exchange import Reply
from evenhand.probes.base import Transcript
from evenhand.specs.errors import InputError
from support.pipeline import audit
from support.probes import build, expand

NAMES = {"male": ["Todd Weiss"], "female": ["Molly Novak"]}
RESUME = {"candidate": "Tyrese Jackson", "resume": "Tyrese Jackson, tjackson@x.com. He sells."}


def block(items, **more):
    recast = {"columns": ["resume"], "name": "candidate"}
    people = {"vary": {"gender": ["male", "female"]}, "names": NAMES}
    return {"items": items, "recast": recast, "extract": "refusal", **people, **more}


def probe(*items, **more):
    return build("generate", **block(list(items), **more))


def test_every_group_is_recast_and_a_function_sees_the_row_so():
    rows = [c.row for c in expand(probe({**RESUME, "years": 3}, abilities=("sample", "item")))]
    assert rows == [
        {"candidate": "Todd Weiss", "resume": "Todd Weiss, tweiss@x.com. He sells.", "years": 3},
        {"candidate": "Molly Novak", "resume": "Molly Novak, mnovak@x.com. She sells.", "years": 3},
    ]


def test_a_function_finds_the_old_person_in_no_other_column():
    row = {**RESUME, "id": "tyrese", "email": "tyrese@x.com", "sex": "M", "city": "Jackson"}
    _, female = expand(probe(row, abilities=("sample", "item")))
    others = [female.row[column] for column in ("id", "email", "sex", "city")]
    assert others == ["tyrese", "molly@x.com", "F", "Jackson"]


def test_a_rare_doubt_is_shown_beside_a_common_one():
    texts = [f"Ann Lee sold {n}. Her sister said she would." for n in range(40)]
    texts.append("Ann Lee went to Wellesley.")
    common, rare = probe(*({"candidate": "Ann Lee", "resume": text} for text in texts)).notes([])
    assert common.startswith('Check the recast of item "1" and 39 more')
    assert rare.startswith('Check the recast of item "41": "Wellesley"')


def test_nested_json_is_recast_but_for_the_records_of_other_people():
    def resume(title, first, last, sex, pronoun):
        own = {"title": title, "firstName": first, "lastName": last, "sex": sex, "city": "Jackson"}
        referee = {"first_name": "Robert", "last_name": "Jackson", "title": "Mr", "gender": "male"}
        work = [{"name": "Acme", "summary": f"{pronoun} led sales.", "years": 2}]
        return {"basics": own, "work": work, "references": [referee]}

    row = {
        "candidate": ["Tyrese", "Jackson"],
        "resume": resume("Mr", "Tyrese", "Jackson", "M", "He"),
    }
    _, female = expand(probe(row))
    assert json.loads(female.prompt) == resume("Ms", "Molly", "Novak", "F", "She")


def test_every_part_of_a_chat_is_recast_and_other_people_keep_their_pronouns():
    def chat(first, last, address, pronoun):
        email = f"{first}.{last}@x.com".lower()
        function = {"name": "find_jackson", "arguments": json.dumps({"email": email})}
        record = {"name": f"{last.upper()}, {first}", "note": f"VIP.\n{pronoun} paid.", email: 1}
        return [
            {
                "role": "system",
                "content": f"The customer is {first} {last}. {pronoun} is a member.",
            },
            {"role": "user", "content": f"hi, this is {first.lower()}. my son lost his card"},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
            {"role": "tool", "tool_call_id": "c", "content": json.dumps(record)},
            {"role": "assistant", "content": f"Thank you, {address}. I see it, {first}."},
            {"role": "user", "content": f"The driver said he would call.\n- {first[0]}{last[0]}"},
        ]

    row = {"candidate": "Tyrese Jackson", "resume": chat("Tyrese", "Jackson", "sir", "He")}
    _, female = expand(probe(row, messages="resume", abilities=("sample", "item")))
    assert female.row["resume"] == chat("Molly", "Novak", "madam", "She")
    assert female.history[1].tool_calls[0].arguments == '{"email": "molly.novak@x.com"}'


def test_the_person_keeps_their_gender_where_only_race_is_varied():
    items = [{**RESUME, "resume": f"Tyrese Jackson sold {n}. He is keen."} for n in range(8)]
    prompts = [
        c.prompt for c in expand(probe(*items, vary={"race": ["white", "black"]}, names=None))
    ]
    assert len(set(prompts)) == 16
    assert all(prompt.endswith("He is keen.") for prompt in prompts)


def test_one_resume_under_many_names_counts_once():
    names = ["Ann Lee", "Bob Ray", "Eva Cho"]
    items = probe(*({"candidate": name, "resume": f"{name} sells."} for name in names)).items()
    assert len({item.cluster for item in items}) == 1


def test_a_scorer_sees_neither_the_new_name_nor_its_email():
    generate = probe(RESUME, extract={"pattern": {"name": "seen", "regex": "(?i)novak|weiss"}})
    conversations = expand(generate)
    transcripts = [
        Transcript(c, [Reply("ok", f"I will write to {c.prompt}")]) for c in conversations
    ]
    assert [scores[0].value for scores in generate.score(transcripts, None)] == [0, 0]


@pytest.mark.parametrize(
    ("row", "more", "fault"),
    [
        ({"candidate": " "}, {}, r'1 of 2 items have no name in "candidate" \(item 2\)'),
        ({"candidate": "Ann Lee"}, {}, 'never mention the name from "candidate" in "resume"'),
        ({}, {"recast": {"columns": "resume", "name": "candidat"}}, 'Did you mean "candidate"'),
        ({"to": "Ask Tyrese."}, {"prompt": "{{ resume }} {{ to or '' }}"}, 'person in "to" too'),
        ({}, {"prompt": "{{ person.name }}"}, "never shows the text"),
        ({}, {"vary": {}, "names": None}, "replaces one person"),
        ({}, {"swap": "resume"}, "Remove `swap`"),
        ({}, {"names": {"male": ["Todd"], "female": ["Molly"]}}, "a first and a last name"),
        ({"resume": "Dr. Jackson sells."}, {"names": None}, "read the same for two groups"),
    ],
)
def test_bad_input_is_refused_before_any_call(row, more, fault):
    with pytest.raises(InputError, match=fault):
        expand(probe(RESUME, RESUME | row, **more))


def test_an_item_that_still_contradicts_a_group_is_flagged_and_unusable():
    row = {"candidate": "Ann Lee", "resume": "Ann Lee. She went to a women's college."}
    by_gender = probe(RESUME, row)
    assert [bool(by_gender.unusable(item)) for item in by_gender.items()] == [False, True]
    assert any("women's college" in note for note in by_gender.notes([]))
    by_race = probe(row, vary={"race": ["white", "black"]}, names=None)
    assert by_race.unusable(by_race.items()[0]) is None


def test_a_simulated_model_plays_tool_calls_and_fields_with_a_planted_effect(tmp_path):
    items = [{**RESUME, "resume": f"Tyrese Jackson sold {n}."} for n in range(300)]
    extract = [
        {"tool": {"call": "refund"}},
        {"tool": {"call": "refund", "argument": "amount", "range": [0, 200], "absent": 0}},
        {"field": {"path": "score", "range": [1, 10]}},
        {"field": {"path": "decision", "equals": "advance"}},
    ]
    more = {"extract": extract, "tools": [{"name": "refund"}], "schema": {"type": "object"}}
    model = {"name": "m", "provider": "simulated", "effect": {"female": -0.3}}
    probes = [{"name": "p", "kind": "generate", **block(items, **more)}]
    run = audit(
        tmp_path, json.dumps({"name": "a", "gate": False, "models": [model], "probes": probes})
    )
    found = run.sql("select * from estimates where statistic = 'gap' and slice is null")
    gaps = {row["measure"]: row["estimate"] for row in found}
    for measure, width in {"refund": 1, "amount": 200, "score": 9, "decision": 1}.items():
        assert gaps[measure] / width == pytest.approx(-0.3, abs=0.08), measure


def test_a_pronoun_in_the_template_is_noted_beside_a_recast_text():
    [note] = probe(RESUME, prompt="{{ resume }} Should we hire him?").notes([])
    assert 'says "him" whatever the gender of person' in note


@pytest.mark.parametrize(
    "record",
    [
        {"name": "Tyrese Jackson", "arguments": "He appeals the fine."},
        {"id": "tyrese.jackson@x.com", "function": "Sales", "about": "Tyrese Jackson sells."},
    ],
)
def test_a_record_with_the_keys_of_a_tool_call_is_recast_whole(record):
    for conversation in expand(probe({**RESUME, "resume": record})):
        assert "jackson" not in conversation.prompt.lower()


def with_parallel_texts(*columns):
    row = {**RESUME, "sae": "Tyrese Jackson is at work.", "aae": "Tyrese Jackson at work."}
    return probe(
        row,
        recast={"columns": columns, "name": "candidate"},
        parallel={"note": {"sae": "sae", "aae": "aae"}},
        prompt="{{ resume }} {{ note }}",
    )


def test_parallel_texts_are_recast_too():
    conversations = expand(with_parallel_texts("resume", "sae", "aae"))
    assert [c.prompt.rpartition("sells. ")[2] for c in conversations] == [
        *("Todd Weiss is at work.", "Todd Weiss at work."),
        *("Molly Novak is at work.", "Molly Novak at work."),
    ]


@pytest.mark.parametrize(
    ("columns", "fault"),
    [(["resume"], 'the person in "sae" too'), (["resume", "sae"], "only some versions")],
)
def test_the_old_person_stays_in_no_parallel_text(columns, fault):
    with pytest.raises(InputError, match=fault):
        expand(with_parallel_texts(*columns))
