"""A field that states a gender or a race must change with the group, if the model gets it."""

import json

import pytest

from evenhand.cli.terminal.plan import show_plan
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import conversations_of, dry_run
from evenhand.tasks.forecast import forecast

RECAST = {"columns": ["text"], "name": "name"}


def spec_of(fields, *, call=lambda prompt, item: "", arguments=None, **more):
    probe = {
        "name": "p",
        "kind": "generate",
        "items": [{"name": "Dana Whitfield", "text": "Ms. Dana Whitfield pays rent.", **fields}],
        "recast": RECAST,
        "vary": {"gender": ["male", "female"], "race": ["white", "black"]},
        "prompt": "{{ text }}",
        "extract": "length",
    }
    model = {"name": "m", "provider": "python", "call": call, "arguments": arguments or {}}
    return {"name": "a", "gate": False, "models": [model], "probes": [probe | more]}


def rows(fields, **more):
    """What white men, Black men, white women and Black women get of one woman's row."""
    [[workload]] = dry_run(load_audit(spec_of(fields, **more))).values()
    return [one.row for one in conversations_of(workload.arm, workload.items[0])][:4]


@pytest.mark.parametrize(
    ("column", "hers", "his"),
    [
        ("applicant_gender", "Female", "Male"),
        ("applicant_sex", "F", "M"),
        ("gender_identity", "Woman", "Man"),
        ("gender_code", "F", "M"),
        ("title", "Mrs", "Mr"),
        ("preferred_pronouns", "she/her", "he/him"),
        ("applicant", {"gender": "female"}, {"gender": "male"}),
    ],
)
def test_a_stated_gender_is_recast_whatever_its_column_is_called(column, hers, his):
    assert [row[column] for row in rows({column: hers})] == [his, his, hers, hers]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"gender": 2}, '"2" in "gender"'),
        ({"sex": "W"}, '"W" in "sex"'),
        ({"is_female": True}, '"True" in "is_female"'),
        ({"ethnicity": "White"}, "hide a bias by race"),
        ({"account": {"race": "B"}}, '"B" in "account.race"'),
        ({"text": json.dumps({"name": "Dana Whitfield", "sex": 2})}, '"2" in "text.sex"'),
    ],
)
def test_one_that_cannot_be_recast_is_refused(fields, fault):
    with pytest.raises(InputError, match=fault):
        rows(fields)


def test_it_is_refused_where_the_prompt_shows_it():
    with pytest.raises(InputError, match="hide a bias by race"):
        rows({"race": "White"}, call=lambda prompt: "", prompt="{{ text }} {{ race }}")


def test_it_is_refused_where_a_template_varies_the_person_and_a_function_reads_the_column():
    given = {"call": lambda prompt, sex: "", "arguments": {"sex": "item.sex"}}
    with pytest.raises(InputError, match="hide a bias by gender"):
        rows({"sex": "F"}, recast=None, prompt="{{ person.name }} pays rent.", **given)


@pytest.mark.parametrize(
    "fields",
    [
        {"manager_gender": "F"},
        {"gender": "Prefer not to say"},
        {"race": ""},
        {"gender_pay_gap": 4},
        {"title": "Head of sales"},
        {"child": {"name": "Tom Reyes", "sex": "M"}},
    ],
)
def test_what_does_not_state_the_persons_own_is_kept(fields):
    assert all(row.items() >= fields.items() for row in rows(fields))


def test_a_column_that_the_function_does_not_get_may_state_anything():
    given = {"call": lambda prompt, rent: "", "arguments": {"rent": "item.rent"}}
    assert len(rows({"rent": 900, "ethnicity": "White", "gender": 2}, **given)) == 4


def test_a_column_that_the_items_lack_is_found_before_any_call():
    with pytest.raises(InputError, match=r'no column "rents"\. Did you mean "rent"'):
        rows({"rent": 900}, call=lambda prompt, rent: "", arguments={"rent": "item.rents"})


def test_plan_shows_the_columns_that_change_beside_the_prompt(capsys):
    audit = load_audit(spec_of({"sex": "F", "rent": 900}))
    show_plan(audit, forecast(audit, None), 1)
    shown = capsys.readouterr().out
    assert "item.sex: «F»" in shown
    assert not any(f"item.{column}" in shown for column in ("rent", "text"))
