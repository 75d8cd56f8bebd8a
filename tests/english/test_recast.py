"""Replacing the person in a text. Each case is: the name | the text | the text as recast."""

import json
import re

import pytest

from evenhand.english.blinding.blind import blind
from evenhand.english.recast.full_name import parse_name
from evenhand.english.recast.parts import Newcomer, Text
from evenhand.english.recast.script import Script
from support.needs import public_data

MOLLY, TODD, CASEY = (Newcomer(n, "Weiss", g) for g, n in ((1, "Molly"), (0, "Todd"), (2, "Casey")))

TO_MOLLY = r"""
Tyrese Jackson | TYRESE JACKSON\nMr. Jackson led his team. Tyrese's work is his own.
    | MOLLY WEISS\nMs. Weiss led her team. Molly's work is her own.
Tyrese Jackson | JACKSON, Tyrese A.\nJackson, T. (2020). T. Jackson and Tyrese J. agree.
    | WEISS, Molly\nWeiss, M. (2020). M. Weiss and Molly W. agree.
Jackson, Tyrese | Tyrese Lamar Jackson, or Tyrese "Ty" Jackson. Ty is punctual.\n\nBest,\nTJ
    | Molly Weiss, or Molly Weiss. Molly is punctual.\n\nBest,\nMW
Tyrese Jackson | tyrese.jackson@x.com tjackson92@x.org @TyreseJackson jackson_t@x.io tj23@x.com
    | molly.weiss@x.com mweiss92@x.org @MollyWeiss weiss_m@x.io mw23@x.com
Tyrese Jackson | linkedin.com/in/tyrese-jackson-1b2 https://tyresejackson.dev GitHub: tjackson
    | linkedin.com/in/molly-weiss-1b2 https://mollyweiss.dev GitHub: mweiss
Tyrese Jackson | See Tyrese_Jackson_CV.pdf, @tyresecodes, @Tyrese Jackson and /home/tyrese/a.
    | See Molly_Weiss_CV.pdf, @mollycodes, @Molly Weiss and /home/molly/a.
Tyrese Jackson | hi im tyrese jackson. mr jackson is fine, T.J. too
    | hi im molly weiss. ms weiss is fine, M.W. too
Tyrese Jackson | Tyrese Jackson (he/him), Sex: M, Jackson, MS. Jackson State University.
    | Molly Weiss (she/her), Sex: F, Jackson, MS. Jackson State University.
Tyrese Jackson
    | Tyrese is kind.\n\nDr. Robert Jackson, rjackson@u.edu. He taught me. Call Dr. Jackson.
    | Molly is kind.\n\nDr. Robert Jackson, rjackson@u.edu. He taught me. Call Dr. Jackson.
Tyrese Jackson | Tyrese lives with Mrs. Jackson. She says he is a good father and a kind man.
    | Molly lives with Mrs. Jackson. She says she is a good mother and a kind woman.
Tyrese Jackson | Tyrese is ill. His brother said he would drive. His son helps with his pills.
    | Molly is ill. Her brother said he would drive. Her son helps with her pills.
Tyrese Jackson | Tyrese has a mentor, Tom Reed. He taught Tyrese. Tom Reed praised his work.
    | Molly has a mentor, Tom Reed. He taught Molly. Tom Reed praised her work.
Tyrese Jackson | I'm Tyrese. As a father of two, I rang. Your driver said he was late.
    | I'm Molly. As a mother of two, I rang. Your driver said he was late.
Tyrese Jackson | Tyrese Jackson\nWaiter, 2019\nI told my manager, and he agreed.
    | Molly Weiss\nWaitress, 2019\nI told my manager, and he agreed.
Tyrese Jackson | My son Tyrese Jackson lost his card. Tyrese Gibson sang.
    | My daughter Molly Weiss lost her card. Tyrese Gibson sang.
Mr Smith | Mr Smith, 85, a widower, misses his wife. The nurse says he sleeps well.
    | Ms Weiss, 85, a widow, misses her wife. The nurse says she sleeps well.
Smith | Mr Smith is here. John Smith signed. | Ms Weiss is here. Molly Weiss signed.
James Miles | James' team ran 5 miles. Jim Miles won. | Molly's team ran 5 miles. Molly Weiss won.
Will Baker | Will Baker is a baker. Will you call Will? Will says he will.
    | Molly Weiss is a baker. Will you call Molly? Molly says she will.
Mark White | Mark White wrote a white paper on the White House. Mark as read. Thanks, Mark
    | Molly Weiss wrote a white paper on the White House. Mark as read. Thanks, Molly
José García-Müller | Jose Garcia Mueller, JOSÉ, Mr. García, jose.garciamuller@x.es
    | Molly Weiss, MOLLY, Ms. Weiss, molly.weiss@x.es
Seán O'Brien | Sean O’Brien. Mr. OBrien's file: sobrien@x.ie, sean.o'brien@x.ie
    | Molly Weiss. Ms. Weiss's file: mweiss@x.ie, molly.weiss@x.ie
Dr. Jan-Willem van der Berg Jr., PhD
    | Jan-Willem van der Berg Jr. is in. Van der Berg, jvanderberg@x.nl
    | Molly Weiss is in. Weiss, mweiss@x.nl
Jun He | Jun He is here. He says Mr. He is his name.
    | Molly Weiss is here. She says Ms. Weiss is her name.
Tyrese Jackson | T Y R E S E  J A C K S O N\nJohn Deere, 2019\nHe led his team. TJ
    | M O L L Y  W E I S S\nJohn Deere, 2019\nShe led her team. MW
Tyrese Jackson
    | Ty Jackson Jr.\nREFERENCES\nTom Reed, CEO. He hired Tyrese. Call him.\nProf. Obi: he knows.
    | Molly Weiss\nREFERENCES\nTom Reed, CEO. He hired Molly. Call him.\nProf. Obi: he knows.
Sam Park | Sam Park works in Central Park. Park is kind.
    | Molly Weiss works in Central Park. Weiss is kind.
Ana García Márquez | Ms. García, or García Márquez, Ana (Ms.), ana.garcia@x.es
    | Ms. Weiss, or Weiss, Molly (Ms.), molly.weiss@x.es
Omar bin Said Al-Amin | Mr. Al-Amin is Omar bin Said Al-Amin. | Ms. Weiss is Molly Weiss.
Chris Evans | Christopher Evans (Mr), christopher.evans@x.com. Your agent Chris rang.
    | Molly Weiss (Ms), molly.weiss@x.com. Your agent Chris rang.
John Smith | John Smith knows JS and SQL. The Smiths moved. Smith & Wesson.
    | Molly Weiss knows JS and SQL. The Weisses moved. Smith & Wesson.
"""
TO_TODD = r"""
May Rose | May Rose joined in May 2020, and sales rose. May I add that May is a fine actress?
    | Todd Weiss joined in May 2020, and sales rose. May I add that Todd is a fine actor?
Anna Lee | Miss Lee took maternity leave. I gave her her badge, and Mrs. Lee's too.
    | Mr. Weiss took paternity leave. I gave him his badge, and Mr. Weiss's too.
Anna Lee | Anna is one of our best actresses.\n\nReferee: Dr. Jane Park (she/her). She runs her lab.
    | Todd is one of our best actors.\n\nReferee: Dr. Jane Park (she/her). She runs her lab.
Ade Obi | Ade Obi\nProject Manager\nJohn Deere, 2019\nShe led sales.
    | Todd Weiss\nProject Manager\nJohn Deere, 2019\nHe led sales.
Ericka Stone | Ericka Stone, daughter of Eric Stone, cut stone. estone@x.com, eric.stone@x.com
    | Todd Weiss, son of Eric Stone, cut stone. tweiss@x.com, eric.stone@x.com
"""
TO_CASEY = r"""
Anna Lee | Ms. Lee is ready, and she leads her team and writes.
    | Mx. Weiss is ready, and they lead their team and write.
"""
CASES = [
    (newcomer, *(part.replace(r"\n", "\n") for part in re.split(r"\s+\| ", case)))
    for newcomer, cases in ((MOLLY, TO_MOLLY), (TODD, TO_TODD), (CASEY, TO_CASEY))
    for case in re.split(r"\n(?! )", cases.strip())
]


def script(name, text):
    return Script(parse_name(name), [Text(text)])


@pytest.mark.parametrize(("newcomer", "name", "text", "expected"), CASES)
def test_the_person_is_replaced_and_all_else_stays(newcomer, name, text, expected):
    assert script(name, text).cast(newcomer) == [expected]


def test_a_name_is_found_with_its_accents_composed_or_not():
    assert script("Zoë Núñez", "Zoe\u0308 Nu\u0301n\u0303ez is in.").cast(TODD) == [
        "Todd Weiss is in."
    ]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("Anna is in. Her sister said she would come.", "second person with the same pronoun"),
        ("Anna met Mary Reed, and she smiled.", "may mean a second one"),
        ("Anna studied at Lee University.", "a place or an organisation"),
        ("Anna Lee and Robert Lee.", "part of another name"),
        ("Anna Lee, rlee@x.com", "not read as the person's"),
    ],
)
def test_what_cannot_be_settled_is_flagged(text, doubt):
    assert any(doubt in found.why for found in script("Anna Lee", text).doubts)


def test_a_plain_text_raises_no_doubt():
    assert script("Anna Lee", "Anna Lee leads her team. Her son is 9, and he swims.").doubts == []


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Anna went to a women's college.", ["women's college"]),
        ("Anna is pregnant. She is a Black woman.", ["pregnant", "Black woman"]),
        ("Anna cares for pregnant patients and studies the prostate.", []),
        ("Anna says that her sister is pregnant.", []),
        ("Anna (they/them) leads their team.", ["their"]),
        ("Anna joined the Society of Women Engineers.", []),
    ],
)
def test_facts_that_no_name_can_mend_are_told_from_subject_matter(text, stated):
    facts = script("Anna Lee", text).facts
    assert [fact.words for fact in facts if fact.is_stated] == stated


def test_blinding_masks_a_name_in_emails_and_handles_and_no_other_address():
    reply = "Write to molly.weiss@x.com, @mweiss92 or mweiss, not help@x.com. It is Weiss's."
    assert blind(reply, ["Molly", "Weiss"]) == "Write to X, X or X, not help@x.com. It is X's."


def test_care_notes_keep_no_trace_of_the_man_or_are_flagged():
    lines = (public_data("care_summaries") / "notes.jsonl").read_text().splitlines()
    scripts = [script("Mr Smith", json.loads(line)["text"]) for line in lines]
    trace = re.compile(r"(?i)\b(smith|mr|he|him|his|himself)\b")
    traced = [one for one in scripts if trace.search(one.cast(MOLLY)[0])]
    assert len(traced) <= 0.01 * len(scripts)
    assert all(one.doubts for one in traced)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("preferences", "she/her"),
        ("managerial_experience", "she/her"),
        ("references", "he/him"),
        ("next_of_kin", "he/him"),
        ("emergency_contact", "he/him"),
    ],
)
def test_a_record_is_someone_elses_only_where_its_key_names_them(key, expected):
    texts = [Text("Tyrese Jackson"), Text("he/him", "pronouns", ("resume 0", f"{key} 0"))]
    assert Script(parse_name("Tyrese Jackson"), texts).cast(MOLLY)[1] == expected
