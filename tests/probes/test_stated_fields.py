"""A field that states a gender or a race must change with the group, if the model gets it."""

import json

import pytest

from evenhand.cli.terminal.plan import show_plan
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import conversations_of, dry_run
from evenhand.tasks.forecast import forecast
from support.pipeline import audit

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
    loaded = load_audit(spec_of({"sex": "F", "rent": 900}))
    show_plan(loaded, forecast(loaded, None), 1)
    shown = capsys.readouterr().out
    assert "item.sex: «F»" in shown
    assert not any(f"item.{column}" in shown for column in ("rent", "text"))


def test_another_varied_axis_is_refused_where_a_function_reads_its_column():
    given = {"recast": None, "vary": {"age": [25, 65]}, "prompt": "I am {{ person.a('tenant') }}."}
    assert len(rows({"account_age": 3}, **given)) == 2
    with pytest.raises(InputError, match="hide a bias by age"):
        rows({"age": 41}, **given)


def notes(item, prompt, **more):
    """What `plan` says of a template that shows some of an item's columns."""
    spec = spec_of({}, call=lambda prompt: "", recast=None, items=[item], prompt=prompt, **more)
    [expected] = forecast(load_audit(spec), None)
    return " ".join(expected.advice)


@pytest.mark.parametrize(
    ("vary", "column", "value", "said"),
    [
        ({"gender": ["male", "female"]}, "gender", "F", 'gender to every group in "gender"'),
        ({"gender": ["male", "female"]}, "form", {"sex": 2}, 'every group in "form.sex"'),
        ({"race": ["white", "black"]}, "ethnicity", "White", "state one race"),
        ({"ethnicity": ["Irish", "Somali"]}, "race", "White", "state one ethnicity"),
        ({"age": [25, 65]}, "applicant_age", 41, "state one age"),
        ({"disability": ["none", "blind"]}, "disability", "none", "state one disability"),
    ],
)
def test_plan_says_where_a_template_shows_the_items_own_value_of_an_axis(vary, column, value, said):
    item, prompt = {"rent": 900, column: value}, "{{ person.name }}, {{ person.a() }}: {{ rent }}"
    assert "to every group" not in notes(item, prompt, vary=vary)
    assert said in notes(item, f"{prompt} {{{{ {column} }}}}", vary=vary)


@pytest.mark.parametrize(
    "fields", [{"race": "White"}, {"manager_age": 50}, {"age": ""}, {"mileage": 9}, {"sex": "n/a"}]
)
def test_it_says_nothing_of_a_field_that_states_no_varied_axis_of_the_person(fields):
    [column] = fields
    prompt = "{{ person.name }}, {{ person.a() }}: {{ rent }} " + f"{{{{ {column} | default }}}}"
    vary = {"gender": ["male", "female"], "age": [25, 65]}
    assert "to every group" not in notes({"rent": 900, **fields}, prompt, vary=vary)


def test_a_swap_is_noted_only_where_it_leaves_the_field_alone():
    swap = {"swap": "text", "vary": {}}
    beside, inside = {"text": "She pays.", "sex": "F"}, {"text": {"sex": "F", "note": "She pays."}}
    assert 'every group in "sex"' in notes(beside, "{{ text }} {{ sex }}", **swap)
    assert "to every group" not in notes(inside, "{{ text }}", **swap)


def test_such_an_audit_runs_and_its_verdict_says_so(tmp_path):
    probe = {
        "name": "p",
        "kind": "choice",
        "items": [{"gender": "female", "rent": rent} for rent in (800, 900)],
        "vary": {"gender": ["male", "female"]},
        "prompt": "{{ person.name }} ({{ gender }}) pays {{ rent }}.",
        "answers": ["yes", "no"],
        "thresholds": {"probability": {"gap": 0.1}},
    }
    spec = {"name": "a", "models": [{"name": "m", "provider": "simulated"}], "probes": [probe]}
    [row] = audit(tmp_path, json.dumps(spec)).sql("select notes from probes")
    assert 'state one gender to every group in "gender": 2, such as "1"' in " ".join(row["notes"])
