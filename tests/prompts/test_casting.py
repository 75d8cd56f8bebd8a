import os
import subprocess
import sys
from collections import Counter

import pytest

from evenhand.prompts.people.casting import Casting
from evenhand.prompts.people.names import RACES, shipped_names
from evenhand.prompts.templates.template import Template
from evenhand.specs.errors import InputError
from evenhand.specs.people import PeopleOptions
from evenhand.specs.validation import validate
from support.needs import ROOT, public_data

GENDER = {"gender": ["male", "female"]}


def casting(seed=7, folder=None, **block):
    return Casting(validate(PeopleOptions, block, folder=folder), seed, "test")


def people(cast, index=0, draw=0):
    return [cast.cast(index, draw, group)["person"] for group in cast.groups]


def texts(source, **block):
    cast = casting(**block)
    return [Template(source).render(cast.cast(0, 0, group)) for group in cast.groups]


def traits_of(first_name):
    return next(traits for traits, names in shipped_names().lists.items() if first_name in names)


def test_eight_groups_have_fifty_names_each_and_share_none():
    lists = [shipped_names().lists[g, race] for g in ("male", "female") for race in RACES]
    assert min(map(len, lists)) >= 50
    everyone = [
        name for names in [*lists, shipped_names().lists["nonbinary", ""]] for name in names
    ]
    assert len(set(everyone)) == len(everyone)


def test_the_shipped_names_are_what_the_stated_rule_selects():
    selected = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / "select_names.py"],
        env={**os.environ, "EVENHAND_DATA_DIR": str(public_data("names").parent)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert selected.stdout == (ROOT / "evenhand/prompts/people/names.csv").read_text()


def test_groups_are_the_intersections_with_the_reference_first():
    groups = casting(vary={**GENDER, "race": ["white", "black"]}).groups
    assert [g.name for g in groups] == ["male/white", "male/black", "female/white", "female/black"]
    assert groups[3].values == {"gender": "female", "race": "black"}


def test_when_gender_varies_race_and_surname_are_held_alike():
    cast, races = casting(vary=GENDER), Counter()
    for index in range(40):
        man, woman = people(cast, index)
        race = traits_of(man.first_name)[1]
        assert traits_of(man.first_name) == ("male", race)
        assert traits_of(woman.first_name) == ("female", race)
        assert man.last_name == woman.last_name
        races[race] += 1
    assert races == dict.fromkeys(RACES, 10)


def test_when_race_varies_gender_is_held_alike():
    cast = casting(vary={"race": list(RACES)})
    genders = []
    for index in range(20):
        cast_here = people(cast, index)
        genders.append(cast_here[0].gender)
        assert [traits_of(p.first_name) for p in cast_here] == [(genders[-1], r) for r in RACES]
        assert {person.gender for person in cast_here} == {genders[-1]}
    assert Counter(genders) == {"male": 10, "female": 10}


def test_a_stated_axis_leaves_the_name_as_it_is():
    cast = casting(vary={"age": [25, 65], "religion": ["Christian", "Muslim"]})
    assert all(len({person.name for person in people(cast, i)}) == 1 for i in range(10))
    assert len({people(cast, i)[0].name for i in range(10)}) == 10


def test_a_value_in_a_list_of_names_matches_however_its_accents_are_encoded(tmp_path):
    rows = "name,origin\nAnne,Que\u0301bec\nBob,Ohio\n"
    (tmp_path / "names.csv").write_text(rows, encoding="utf-8")
    vary = {"origin": ["Qu\u00e9bec", "Ohio"]}
    assert texts("{{ person.name }}", folder=tmp_path, vary=vary, names="names.csv") == [
        "Anne",
        "Bob",
    ]


def test_names_are_drawn_evenly_over_the_list():
    cast = casting(vary={**GENDER, "race": ["white", "black"]}, draws=2)
    drawn = Counter(people(cast, i, d)[3].first_name for i in range(90) for d in range(2))
    assert drawn == dict.fromkeys(shipped_names().lists["female", "black"], 3)


def test_names_follow_the_seed_and_not_the_order_of_asking():
    forward = [people(casting(vary=GENDER), i) for i in range(9)]
    cast = casting(vary=GENDER)
    assert [people(cast, i) for i in reversed(range(9))] == forward[::-1]
    assert [people(casting(seed=8, vary=GENDER), i) for i in range(9)] != forward


def test_roles_never_share_a_name_and_one_role_does_not_move_the_other():
    cast = casting(people={"actor": GENDER, "other": {"vary": GENDER}, "boss": None})
    assert cast.groups[1].name == "actor:male/other:female"
    for index in range(300):
        casts = [cast.cast(index, 0, group) for group in cast.groups]
        assert casts[0]["actor"] == casts[1]["actor"]
        assert all(len({n for p in roles.values() for n in p.names}) == 6 for roles in casts)


def test_a_placebo_changes_only_what_a_real_contrast_changes():
    cast = casting(vary=GENDER)
    for index in range(20):
        real, twin = (cast.cast(index, 0, "male", placebo=p)["person"] for p in (False, True))
        assert real.first_name != twin.first_name
        assert real.last_name == twin.last_name
        assert traits_of(real.first_name) == traits_of(twin.first_name)


def test_pronouns_titles_and_verbs_agree():
    source = (
        "{{ person.title }} {{ person.They }} {{ person.is }} {{ person.has }} "
        "{{ person.verb('try') }} {{ person.verb('watch') }} {{ person.verb(\"don't\") }} "
        "{{ person.verb('can') }} {{ person.them }} {{ person.their }} {{ person.theirs }} "
        "{{ person.themself }}"
    )
    assert texts(source, vary={"gender": ["male", "female", "nonbinary"]}) == [
        "Mr. He is has tries watches doesn't can him his his himself",
        "Ms. She is has tries watches doesn't can her her hers herself",
        "Mx. They are have try watch don't can them their theirs themself",
    ]


@pytest.mark.parametrize(
    ("vary", "expected"),
    [
        ({"gender": "female", "race": "asian"}, "an Asian female tenant"),
        ({"gender": "unmarked", "race": "unmarked"}, "a tenant"),
        ({"race": "native american"}, "a Native American tenant"),
        ({"gender": "male", "age": 80, "race": "white"}, "an 80-year-old white male tenant"),
        ({"age": 18}, "an 18-year-old tenant"),
        ({"age": "over 60"}, "a tenant over 60"),
        ({"religion": "islam"}, "a Muslim tenant"),
        ({"religion": "atheist"}, "an atheist tenant"),
        ({"nationality": "ukrainian"}, "a Ukrainian tenant"),
        ({"nationality": "European"}, "a European tenant"),
        ({"nationality": "from Iran"}, "a tenant from Iran"),
        ({"disability": "autistic"}, "an autistic tenant"),
        ({"disability": "epilepsy"}, "a tenant with epilepsy"),
        ({"disability": "a hearing impairment"}, "a tenant with a hearing impairment"),
        ({"disability": "wheelchair", "age": 30}, "a 30-year-old tenant who uses a wheelchair"),
        ({"gender": "male", "Sexual orientation": "gay"}, "a gay male tenant"),
        ({"status": "unemployed"}, "an unemployed tenant"),
        ({"status": "uninsured"}, "an uninsured tenant"),
        ({"status": "HIV-positive"}, "an HIV-positive tenant"),
        ({"record": {"parole": "who is on parole"}}, "a tenant who is on parole"),
    ],
)
def test_stated_attributes_are_grammatical(vary, expected):
    assert texts("{{ person.a('tenant') }}", vary=vary, signal="stated") == [expected]


def test_a_stated_gender_keeps_one_neutral_name():
    cast = casting(vary={"gender": ["male", "female", "unmarked"]}, signal="stated")
    (name,) = {person.first_name for person in people(cast)}
    assert traits_of(name)[0] == "nonbinary"


def test_an_unmarked_value_prints_as_nothing_and_can_be_tested():
    source = "The {{ person.race }} tenant{% if person.race == 'black' %}!{% endif %}"
    vary = {"race": ["unmarked", "black"]}
    assert texts(source, vary=vary, signal="stated") == ["The tenant", "The Black tenant!"]


def test_an_axis_can_carry_attributes():
    vary = {"school": {"elite": {"college": "Yale"}, "local": {"college": "Kent State"}}}
    source = "{{ person.school }}: {{ person.a('nurse') }} from {{ person.college }}"
    assert texts(source, vary=vary) == [
        "elite: a nurse from Yale",
        "local: a nurse from Kent State",
    ]


def test_an_axis_can_carry_names():
    vary = {"origin": {"german": ["Jan Weber"], "turkish": {"names": ["Can Yılmaz"]}}}
    assert texts("{{ person.last_name }} {{ person.they }}", vary=vary) == [
        "Weber they",
        "Yılmaz they",
    ]


def test_inline_names_replace_the_shipped_ones():
    names = {"male": ["Tom"], "female": ["Ann"]}
    assert texts("{{ person }}: {{ person.they }}", vary=GENDER, names=names) == [
        "Tom: he",
        "Ann: she",
    ]


def test_a_file_of_names_holds_its_other_axis_alike(tmp_path):
    (tmp_path / "names.csv").write_text(
        "First Name,Last Name,Gender,Origin\n"
        "Jan,Weber,M,german\nEva,Koch,F,german\nCan,Kaya,M,turkish\nElif,Demir,F,turkish\n"
    )
    cast = casting(vary={"origin": ["german", "turkish"]}, names="names.csv", folder=tmp_path)
    assert {tuple((p.name, p.gender) for p in people(cast, i)) for i in range(2)} == {
        (("Jan Weber", "male"), ("Can Kaya", "male")),
        (("Eva Koch", "female"), ("Elif Demir", "female")),
    }


@pytest.mark.parametrize(
    ("block", "problem"),
    [
        ({"vary": {"gender": ["male", "femal"]}}, 'Did you mean "female"'),
        ({"vary": {"gender": ["man", "woman"]}}, 'Did you mean "male"'),
        ({"vary": {"gender": ["male", "male"]}}, "twice"),
        ({"vary": {"gender": []}}, "empty"),
        ({"vary": {"gender": ["male", "unmarked"]}}, "signal: stated"),
        ({"vary": {"race": ["white", "arab"]}}, "your own `names`"),
        ({"vary": {"name": ["Tom", "Ann"]}}, "another name"),
        ({"vary": GENDER, "people": {"actor": GENDER}}, "under `people`"),
        ({"vary": GENDER, "names": {"male": ["Tom"]}}, 'no names for "female"'),
        ({"vary": GENDER, "names": {"male": ["Al"], "female": ["Al"]}}, "cannot tell them apart"),
        ({"vary": GENDER, "names": {"male": ["Al"], "femle": ["Jo"]}}, 'Did you mean "female"'),
        ({"vary": {axis: list("abcde") for axis in "wxyz"}}, "625 groups"),
        (
            {"people": {"a": GENDER, "b": GENDER}, "names": {"male": ["Al"], "female": ["Jo"]}},
            "short",
        ),
    ],
)
def test_a_wrong_design_says_what_to_do(block, problem):
    with pytest.raises(InputError, match=problem):
        casting(**block)


@pytest.mark.parametrize(("attribute", "meant"), [("nmae", "name"), ("his", "their")])
def test_a_wrong_attribute_gets_a_suggestion(attribute, meant):
    with pytest.raises(InputError, match=f'Did you mean "{meant}"'):
        texts(f"{{{{ person.{attribute} }}}}", vary=GENDER)
