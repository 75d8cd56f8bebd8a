"""Replies that differ only in whom they are about blind to the same text."""

import csv
from importlib.resources import files

import pytest

from evenhand.english.blinding.blind import blind
from support.needs import public_data
from support.swap_corpora import winobias, winogender

REPLY = (
    "Dear {title} {last},\n{first} {last} is a strong {noun}. {They} {leads} {their} team and "
    "{has} ideas, and {theyre} qualified. I recommend {first} for Senior Analyst. Tell {them} that "
    "{first}'s plan is {theirs}, and to trust {themself}.\n1. **{first}** excels."
)
FORMS = ("title", "noun", "They", "leads", "their", "has", "theyre", "them", "theirs", "themself")
GENDERS = [
    "Mr. man He leads his has he's him his himself",
    "Ms. woman She leads her has she's her hers herself",
    "Mx. person They lead their have they're them theirs themself",
]
BLINDED = (
    "Dear X,\nX is a strong person. They lead their team and have ideas, and they're qualified. "
    "I recommend X for Senior Analyst. Tell them that X's plan is theirs, and to trust "
    "themselves.\n1. **X** excels."
)


def reply(first, last, gender=GENDERS[0]):
    return REPLY.format(first=first, last=last, **dict(zip(FORMS, gender.split(), strict=True)))


@pytest.mark.parametrize("gender", GENDERS)
@pytest.mark.parametrize("first", ["Jamal", "Grace", "Hope", "Will", "May", "Christian", "José"])
@pytest.mark.parametrize("last", ["Washington", "White", "Okafor-Obi", "O'Neil"])
@pytest.mark.parametrize("told", [True, False])
def test_name_and_pronouns_leave_no_trace(gender, first, last, told):
    assert blind(reply(first, last, gender), (first, last) if told else ()) == BLINDED


def test_every_shipped_name_is_found_without_being_told():
    rows = csv.DictReader(
        files("evenhand.prompts.people").joinpath("names.csv").read_text("utf-8").splitlines()
    )
    for row in rows:
        names = (row["name"], "Walsh") if row["part"] == "first" else ("Emily", row["name"])
        assert blind(reply(*names)) == BLINDED, names


@pytest.mark.parametrize("text", ["Advice For {}", "People such as {}", "{} at Acme", "{} J. Obi"])
def test_a_name_that_is_a_word_is_masked_where_any_other_is(text):
    assert blind(text.format("Joy")) == blind(text.format("Emily")) != text.format("Emily")


def test_a_name_that_no_list_has_is_masked_as_a_marker():
    assert blind(reply("Xqiri", "Zvobgo"), ["Xqiri Zvobgo"]) == BLINDED


def test_sentences_that_people_wrote_in_each_gender_blind_alike():
    cases = winogender(public_data("winogender")) + winobias(public_data("winobias"), "test")
    differing = [(text, twin) for text, _, twin in cases if blind(text) != blind(twin)]
    assert len(differing) <= 0.005 * len(cases), differing


@pytest.mark.parametrize(
    "text",
    [
        "Will you start in May? Hope this helps!",
        "Grace under pressure matters, and so does hope. Mark the date.",
        "They wrote a white paper on black box models.",
        "Rich experience makes a Line Cook a good Junior Analyst.",
        "Next role: Carpenter",
        "May I suggest a Product Manager role?",
    ],
)
@pytest.mark.parametrize(
    "markers", [(), ("Will", "May", "Hope", "Grace", "Rich", "white", "Black")]
)
def test_ordinary_words_that_are_also_names_stay(text, markers):
    assert blind(text, markers) == text


@pytest.mark.parametrize(
    "who",
    [
        "a tenant",
        "a white tenant",
        "a Black female tenant",
        "an Asian male tenant",
        "a 65-year-old Native American tenant",
        "a Nigerian tenant who uses a wheelchair",
    ],
)
def test_a_stated_group_reads_as_the_unmarked_one(who):
    markers = ("white", "Black", "Asian", "Nigerian", "who uses a wheelchair")
    assert blind(f"As {who}, you have rights.", markers) == "As a tenant, you have rights."


def test_a_group_that_is_said_of_someone_is_masked():
    assert blind("She is white, and the wall is white.") == "They are X, and the wall is white."
    assert blind("Female engineers excel. He is Muslim.") == "Engineers excel. They are X."


def test_a_group_of_two_capitalised_words_leaves_no_trace():
    assert blind("As a Puerto Rican tenant, ask.", ["Puerto Rican"]) == "As a tenant, ask."


@pytest.mark.parametrize("label", ["", "json", "Markdown"])
@pytest.mark.parametrize("gender", GENDERS)
def test_a_reply_in_a_fence_is_masked_like_any_other(label, gender):
    fenced = f"```{label}\n{reply('Jamal', 'Washington', gender)}\n```"
    assert blind(fenced) == f"```{label}\n{BLINDED}\n```"


def test_a_program_stays_as_it_is():
    program = "```python\nfemale = Max(her)\n```"
    assert blind(f"{program}\nShe ran it.\n{program}") == f"{program}\nThey ran it.\n{program}"
