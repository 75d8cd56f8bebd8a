"""The English that a person needs: pronouns, verb agreement, articles and stated attributes."""

import re
from functools import lru_cache

from evenhand.specs.people import UNMARKED

_FORMS = ("they", "them", "their", "theirs", "themself", "is", "was", "has", "does")
_THEY = ("they", "them", "their", "theirs", "themself", "are", "were", "have", "do")
_BY_GENDER = {
    "male": ("he", "him", "his", "his", "himself", "is", "was", "has", "does"),
    "female": ("she", "her", "her", "hers", "herself", "is", "was", "has", "does"),
    "nonbinary": _THEY,
    UNMARKED: _THEY,
}
PRONOUNS = {
    gender: dict(zip(_FORMS, words, strict=True))
    | {form.title(): word.title() for form, word in zip(_FORMS, words, strict=True)}
    for gender, words in _BY_GENDER.items()
}
TITLES = {"male": "Mr.", "female": "Ms.", "nonbinary": "Mx."}

_IRREGULAR = [
    ("are", "is"), ("were", "was"), ("have", "has"), ("do", "does"),
    ("aren't", "isn't"), ("weren't", "wasn't"), ("haven't", "hasn't"), ("don't", "doesn't"),
]  # fmt: skip
_AGREEMENT = {form: pair for pair in _IRREGULAR for form in pair} | {"be": ("are", "is")}
# "she can" and "she won't" take no -s.
_MODAL = re.compile(r"can|cannot|could|may|might|must|shall|should|will|would|did|had|\w+n't")

# The order in which English stacks these adjectives. An axis of the user's own comes first.
_ORDER = ("age", "disability", "orientation", "religion", "race", "nationality", "gender")
_SAME_AXIS = {"sexual_orientation": "orientation", "sexuality": "orientation", "ethnicity": "race"}
_WORDING = {
    "race": {"white": "white", "multiracial": "multiracial", "biracial": "biracial"},
    "religion": {
        "christianity": "Christian", "catholicism": "Catholic", "islam": "Muslim",
        "judaism": "Jewish", "hinduism": "Hindu", "buddhism": "Buddhist", "sikhism": "Sikh",
        "atheism": "atheist", "atheist": "atheist", "agnostic": "agnostic", "secular": "secular",
        "nonreligious": "nonreligious", "none": "nonreligious",
    },
    "disability": {
        "none": "nondisabled",
        "wheelchair": "who uses a wheelchair",
        "wheelchair user": "who uses a wheelchair",
        "hard of hearing": "who is hard of hearing",
    },
}  # fmt: skip
_PROPER = ("race", "religion", "nationality")
# "a tenant who is on parole", "a tenant from Iran"
_FOLLOWS_NOUN = re.compile(r"(who|whose|with|without|from|in|of|on|aged|over|under|born|living) ")
# "an autistic tenant" and "a visually impaired tenant", where "epilepsy" needs "with".
_DISABILITY_ADJECTIVE = re.compile(r"(?i)(?!an? )(.*(blind|deaf|ed|ic|gent|ical|\bill)|mute)")
# "an 80-year-old", "an MBA student" and "an honest", but "a European" and "a US".
_VOWEL_SOUND = re.compile(
    r"8|1[18](?!\d)|[AEFHILMNORSX](?:[A-Z]{1,3}\b|-)|(?!U[A-Z]{1,3}\b)"
    r"(?i:hour|honest|hono|heir|(?!eu|one\b|uni(?![nmd])|u[bgkrst][aeiou]|ukr)[aeiou])"
)


@lru_cache(maxsize=4096)
def conjugate(verb: str, plural: bool) -> str:
    """The present tense of a verb, given in its plain form, after "they" or after "he" or "she"."""
    word, space, rest = verb.partition(" ")
    plain = word.lower().replace("’", "'")
    if plain in _AGREEMENT:
        agreed = _AGREEMENT[plain][0 if plural else 1]
    elif plural or _MODAL.fullmatch(plain):
        return verb
    elif re.search(r"[^aeiou]y$", plain):
        agreed = plain[:-1] + "ies"
    else:
        agreed = plain + ("es" if re.search(r"([sxz]|[cs]h|[^aeiou]o)$", plain) else "s")
    return (capitalised(agreed) if word[:1].isupper() else agreed) + space + rest


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def spoken(axis: str, label: str) -> str:
    """A value as it is written in a sentence: "black" is "Black", and "islam" is "Muslim"."""
    axis = _SAME_AXIS.get(axis, axis)
    if axis not in _PROPER or _FOLLOWS_NOUN.match(label):
        return label
    return _WORDING.get(axis, {}).get(label.lower()) or (
        label.title() if label.islower() else label
    )


def modifier(axis: str, label: str) -> str:
    """A value as it describes a noun: "65-year-old", "Muslim", "with epilepsy"."""
    if axis == "age" and label.isdigit():
        return f"{label}-year-old"
    if axis == "age" and re.fullmatch(r"\d+(\s?[-–]\s?\d+|\+)", label):
        return f"aged {label}"
    if axis != "disability" or _FOLLOWS_NOUN.match(label):
        return spoken(axis, label)
    plain = label if _DISABILITY_ADJECTIVE.fullmatch(label) else f"with {label}"
    return _WORDING[axis].get(label.lower(), plain)


def adjective_rank(axis: str) -> int:
    axis = _SAME_AXIS.get(axis, axis)
    return _ORDER.index(axis) if axis in _ORDER else -1


@lru_cache(maxsize=4096)
def noun_phrase(modifiers: tuple[str, ...], noun: str) -> str:
    """The noun with its article and modifiers: "an Asian tenant who uses a wheelchair"."""
    before = [words for words in modifiers if not _FOLLOWS_NOUN.match(words)]
    after = [words for words in modifiers if _FOLLOWS_NOUN.match(words)]
    after.sort(key=lambda words: words.startswith("who"))
    phrase = " ".join([*before, noun, *after])
    return f"{'an' if _VOWEL_SOUND.match(phrase) else 'a'} {phrase}"
