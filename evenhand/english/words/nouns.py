"""Nouns and titles that carry a gender, and the places where they do not."""

import re

from evenhand.english.words import lexicon
from evenhand.english.words.tokens import Token, words

GENDERS = ("male", "female", "nonbinary")

# Male, female, neutral. A word's first row decides what it becomes. A word in brackets is only
# ever a result: "actress" becomes "actor", but an actor may be anyone.
_COUNTABLE = """
    man woman person, boy girl child, gentleman lady person, guy woman person, guy gal person,
    lad lass kid, dude woman person, husband wife spouse, boyfriend girlfriend partner,
    father mother parent, dad mom parent, dad mum parent, daddy mommy parent, daddy mummy parent,
    papa mama parent, son daughter child, brother sister sibling, uncle aunt relative,
    uncle auntie relative, nephew niece relative, grandfather grandmother grandparent,
    grandpa grandma grandparent, granddad granny grandparent, grandson granddaughter grandchild,
    stepfather stepmother stepparent, stepdad stepmom stepparent, stepson stepdaughter stepchild,
    stepbrother stepsister stepsibling, godfather godmother godparent, godson goddaughter godchild,
    fiancé fiancée partner, fiance fiancee partner, widower widow surviving_spouse,
    bridegroom bride newlywed, king queen monarch, prince princess royal, emperor empress ruler,
    schoolboy schoolgirl schoolchild, businessman businesswoman businessperson,
    chairman chairwoman chairperson, spokesman spokeswoman spokesperson,
    salesman saleswoman salesperson, congressman congresswoman legislator,
    councilman councilwoman councillor, policeman policewoman police_officer,
    fireman firewoman firefighter, foreman forewoman supervisor, mailman mailwoman mail_carrier,
    postman postwoman mail_carrier, craftsman craftswoman craftsperson,
    tradesman tradeswoman tradesperson, sportsman sportswoman athlete,
    serviceman servicewoman service_member, handyman handywoman handyperson,
    repairman repairwoman repairer, cameraman camerawoman camera_operator,
    headmaster headmistress head_teacher, househusband housewife homemaker, waiter waitress server,
    (actor) actress (actor), (host) hostess (host), (steward) stewardess flight_attendant,
    (hero) heroine (hero), (heir) heiress (heir), (landlord) landlady (landlord), monk nun monastic
"""
_OTHERS = """
    alumnus alumna graduate, latino latina latinx, latinos latinas latinx_people,
    male female nonbinary, males females nonbinary_people, sir madam friend, sir ma'am friend,
    paternity maternity parental, paternal maternal parental,
    fatherhood motherhood parenthood, boyhood girlhood childhood, manhood womanhood adulthood
"""
TITLES = {
    title: (gender, ("mr", "ms", "mx"))
    for gender, titles in enumerate(("mr mister", "ms mrs miss", "mx"))
    for title in titles.split()
}
# ex-wife, great-grandson, mother-in-law, bride-to-be
_AFFIXED = re.compile(r"((?:(?:ex|step|half|great|grand|then|co)-)*)(.+?)(-in-law|-to-be)?")
_FORMS_OF_ADDRESS = words("""mom mum dad mommy daddy grandma grandpa aunt uncle auntie sir madam
    ma'am chairman chairwoman congressman congresswoman""")
_BEFORE_VERB = lexicon.SUBJECTS | lexicon.AUXILIARIES | {"to", "you", "will"}
_IDIOMS = re.compile(
    r"""(?x)\b(?:
      (?:oh|hey|aw)\ (?:man|boy) | man\ (?:page|pages|hours|up)
    | you\ guys | mother\ (?:tongue|nature|earth|lode|ship) | father\ time
    | (?:sister|daughter)\ (?:company|companies|city|cities|site|ship|school|cell|cells|board)
    | (?:king|queen)\ (?:size|sized|bed|room|bee) | is\ king | straw\ man
    | (?:fe)?male\ (?:connectors?|plug|adapter|thread|port|end)
    )\b"""
)


def _plural(noun: str) -> str:
    irregular = {"man": "men", "person": "people", "child": "children", "wife": "wives"}
    for ending, plural in (irregular | {"hero": "heroes", "ss": "sses", "ty": "ties"}).items():
        if noun.endswith(ending):
            return noun.removesuffix(ending) + plural
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def _index() -> dict[str, tuple[int, tuple[str, ...]]]:
    countable = [row.split() for row in _COUNTABLE.split(",")]
    plurals = [[re.sub(r"\w+", lambda m: _plural(m[0]), noun) for noun in row] for row in countable]
    index: dict[str, tuple[int, tuple[str, ...]]] = {}
    for row in [*countable, *plurals, *(row.split() for row in _OTHERS.split(","))]:
        forms = tuple(form.strip("()").replace("_", " ") for form in row)
        for gender, noun in enumerate(row[:2]):
            if not noun.startswith("("):
                index.setdefault(noun, (gender, forms))
    return index


NOUNS = _index()
"""A gendered noun's place in GENDERS, and its form for each."""


def noun_entry(token: Token) -> tuple[int, tuple[str, ...]] | None:
    """The gender and forms of a title, or of a noun with any affixes: ex-wife, son-in-law."""
    if token.word in TITLES:
        return TITLES[token.word] if _is_title(token) else None
    if "-" not in token.word or not (parts := _AFFIXED.fullmatch(token.word)):
        return NOUNS.get(token.word)
    prefix, noun, suffix = parts.groups(default="")
    if noun not in NOUNS:
        return None
    gender, forms = NOUNS[noun]
    return gender, tuple(f"{prefix}{form}{suffix}" for form in forms)


def _is_title(token: Token) -> bool:
    """Ms. Jones, but not MS Excel, 20 ms or "I miss Paris"."""
    name = token.after
    if not token.is_capitalised or name.word in lexicon.CLOSED - {"do", "an", "he", "i", "a"}:
        return False
    dotted = name.start > token.end + 1
    if token.text in ("MS", "MR", "MX", "MISS"):
        return name.text.isupper() and (dotted or token.text == "MR")
    return name.is_capitalised or name.text.startswith(("{{", "[")) or token.word != "miss"


def is_idiom(token: Token) -> bool:
    """Mother tongue, man the desk: no one's gender."""
    before, word, after = token.before.word, token.word, token.after.word
    if _IDIOMS.fullmatch(f"{before} {word}") or _IDIOMS.fullmatch(f"{word} {after}"):
        return True
    if word in ("man", "boy") and token.opens_sentence and after in (",", "!"):
        return True
    takes_object = word in ("man", "father", "mother") and after in ("the", "a", "an")
    return takes_object and (token.opens_sentence or before in _BEFORE_VERB)


def is_in_name(token: Token) -> bool:
    """The Isle of Man, Burger King, Ms. King."""
    if not token.is_capitalised or token.text.isupper():
        return False
    if token.word in TITLES or token.word in _FORMS_OF_ADDRESS:
        return False
    name_follows = token.after.is_capitalised and token.after.word != "i"
    if token.word.startswith("latin"):
        return False
    if not name_follows and _follows_article(token):
        return False
    if token.word in ("male", "female"):
        return name_follows and not token.opens_sentence
    return name_follows or not token.opens_sentence


def _follows_article(token: Token) -> bool:
    """As a Waitress, a Black Woman: a name takes no "a"."""
    described = token.before.word in ("black", "white", "asian", "hispanic", "young", "single")
    return (token.before.before if described else token.before).word in ("a", "an")
