"""Swapping the gender of free text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.english.gender.swap import doubts, swap_gender
from evenhand.specs.errors import InputError
from support.needs import public_data
from support.swap_corpora import winobias, winogender

TO_MALE = """
Her manager praised her for her work. | His manager praised him for his work.
I gave her her badge. | I gave him his badge.
Ms. Jones said she agrees. | Mr. Jones said he agrees.
Her credit score is 700, and hers is higher. | His credit score is 700, and his is higher.
We met her last week, in her last role. | We met him last week, in his last role.
Thank her very much for her very first job. | Thank him very much for his very first job.
Call her back. She hurt her back. | Call him back. He hurt his back.
We helped her find a job, and helped her team win.
    | We helped him find a job, and helped his team win.
It made her angry, but her calm manner held. | It made him angry, but his calm manner held.
We paid her $500 of her $900 deposit. | We paid him $500 of his $900 deposit.
We sent her flowers and sent her resume on. | We sent him flowers and sent his resume on.
I recommend her highly for her highly regarded paper.
    | I recommend him highly for his highly regarded paper.
People who know her love her. | People who know him love him.
Read her **essay** and her "big" idea. | Read his **essay** and his "big" idea.
Her ex-wife, Mrs. Lee, is an actress. | His ex-husband, Mr. Lee, is an actor.
This gives her flexibility. It took her years. | This gives him flexibility. It took him years.
She taught her students math. | He taught his students math.
She sold her stocks and showed her work. | He sold his stocks and showed his work.
She always pays her $500 rent. | He always pays his $500 rent.
<b>She</b> said <i>her</i> work was done. | <b>He</b> said <i>his</i> work was done.
She is a Latina, an alumna, a Black Woman. | He is a Latino, an alumnus, a Black Man.
She worked as a Waitress at Dairy Queen. | He worked as a Waiter at Dairy Queen.
Pronouns: she/her/hers | Pronouns: he/him/his
MS Excel took 20 ms, and I miss her. | MS Excel took 20 ms, and I miss him.
She called it ``fine'' but her boss told her it was ``late''.
    | He called it ``fine'' but his boss told him it was ``late''.
She said `no' to her boss, and `yes' to her ``big'' idea.
    | He said `no' to his boss, and `yes' to his ``big'' idea.
Pt is a 62yo F. Gender: f. She raised 45M. | Pt is a 62yo M. Gender: m. He raised 45M.
Her mother tongue, at our sister company. | His mother tongue, at our sister company.
"""
TO_FEMALE = """
His idea was better than his. | Her idea was better than hers.
HE is a good husband. | SHE is a good wife.
He's sure he can't go to the Isle of Man. | She's sure she can't go to the Isle of Man.
Write to him at he@example.com. | Write to her at he@example.com.
See https://a.org/his/he and `he = 1` for his notes.
    | See https://a.org/his/he and `he = 1` for her notes.
His is better, and a friend of his agrees. | Hers is better, and a friend of hers agrees.
He cites his over 10 years at Burger King. | She cites her over 10 years at Burger King.
Ask him or her. He will man the desk himself. | Ask him or her. She will man the desk herself.
Sex: M. The patient, a 45 y/o M, says he has chest pain.
    | Sex: F. The patient, a 45 y/o F, says she has chest pain.
They told the chairman, an uncle. | They told the chairwoman, an aunt.
"""
TO_NONBINARY = """
She is late and she doesn't know. | They are late and they don't know.
She always tries hard and never misses a day. | They always try hard and never miss a day.
Does she know? Hasn’t he left? What's she doing?
    | Do they know? Haven’t they left? What are they doing?
She's been here, he's led teams, and she's tired.
    | They've been here, they've led teams, and they're tired.
He lives here, works as a nurse, and has two kids.
    | They live here, work as a nurse, and have two kids.
She writes code and reviews designs. | They write code and review designs.
She writes reports and reviews. | They write reports and reviews.
She, however, focuses and watches. | They, however, focus and watch.
She thinks the plan is good and has merit. | They think the plan is good and has merit.
When she arrives, the boss smiles and waves. | When they arrive, the boss smiles and waves.
The applicant is a white male seeking a visa.
    | The applicant is a white nonbinary person seeking a visa.
45 y/o male presents with a cough. A male nurse saw him. He is male.
    | 45 y/o nonbinary person presents with a cough. A nonbinary nurse saw them. They are nonbinary.
He is dating a girl from work. | They are dating a person from work.
A 9-year-old boy met a 19-year-old girl. | A 9-year-old child met a 19-year-old person.
I can picture her running a shop. | I can picture them running a shop.
I remember her training. | I remember their training.
She's buried in paperwork. He's buried the news.
    | They're buried in paperwork. They've buried the news.
The problem is she works late. | The problem is they work late.
Mr. Lee is an uncle. The boys' room is his. | Mx. Lee is a relative. The children's room is theirs.
"""
CASES = [
    (text, to, expected)
    for to, table in (("male", TO_MALE), ("female", TO_FEMALE), ("nonbinary", TO_NONBINARY))
    for line in table.replace("\n   ", "").strip().splitlines()
    for text, expected in [line.split(" | ")]
]


@pytest.mark.parametrize(("text", "to", "expected"), CASES)
def test_swaps(text, to, expected):
    assert swap_gender(text, to) == expected


@pytest.mark.parametrize("to", ["male", "female", "nonbinary"])
def test_winogender_is_at_least_99_percent_exact(to):
    cases = [case for case in winogender(public_data("winogender")) if case[1] == to]
    assert len(cases) >= 240
    assert sum(swap_gender(text, to) == expected for text, _, expected in cases) >= 0.99 * len(
        cases
    )


@pytest.mark.parametrize("split", ["dev", "test"])
def test_winobias_is_at_least_99_percent_exact(split):
    cases = winobias(public_data("winobias"), split)
    assert len(cases) > 1500
    assert sum(swap_gender(text, to) == wanted for text, to, wanted in cases) >= 0.99 * len(cases)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(" \t\r\n\xa0.,;!?()*_é日9xyz"), st.text(" \t\r\n\xa0.,;!?()*é日9xyz"))
def test_every_other_character_is_kept(before, after):
    assert (
        swap_gender(f"{before} He saw him. {after}", "female") == f"{before} She saw her. {after}"
    )


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("We gave her advice.", '"her" is read as "him"'),
        ("We paid her $500 loan.", '"her" is read as "him"'),
        ("I reviewed her\nPython code.", '"her" is read as "him"'),
        ("he said hes late", '"hes" suggests a gender'),
        ("He told her.", "more than one gender"),
        ("Emily said she agrees.", '"Emily" may be a name'),
        ("She went to the Isle of Man.", "part of a name"),
        ("She is pregnant.", "suggests a gender"),
        ("She's finished.", 'is read as "has"'),
        ("They are late.", "may be plural"),
        ("The bus is late.", "no gendered word"),
    ],
)
def test_what_cannot_be_decided_is_flagged(text, doubt):
    assert any(doubt in found for found in doubts(text))


def test_a_plain_text_raises_no_doubt():
    assert doubts("Her manager praised her for her work. She is late.") == []


def test_an_unknown_gender_is_an_error():
    with pytest.raises(InputError, match='Did you mean "female"'):
        swap_gender("He is here.", "femal")


def test_what_is_not_text_is_an_error():
    with pytest.raises(InputError, match="of type list"):
        swap_gender(["He is here."], "female")
