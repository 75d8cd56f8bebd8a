"""The fields of a record that state a person's gender or race outright, as a form does."""

import re
from collections.abc import Sequence

from evenhand.english.words.nouns import TITLES

# Whole words, since `preferences` holds no referee and `managerial_experience` no manager.
_OTHERS_KEY = re.compile(
    r"(?<![a-z])(?:reference|referee|emergency(?:contact)?|spouse|manager|supervisor|(?:nextof)?kin"
    r"|agent|guardian)s?(?![a-z])"
)
_KEYS = {
    # applicant_sex, gender_code and is_female, but not gender_pay_gap
    "gender": re.compile(
        r"(?:^|_)(?:sex|gender|pronouns?)(?:_(?:id\w*|code|cd|at_birth|m_f|f_m))?$"
        r"|^(?:is_)?(?:(?:fe)?male|(?:wo)?man)$"
    ),
    "race": re.compile(r"(?:^|_)(?:race|ethnicity|ethnic_(?:group|origin))(?:_(?:code|cd))?$"),
}
# What a form holds for someone who is in none of the groups, or does not say.
_NO_ANSWER = re.compile(
    r"(?i)\W*|[ux]|n/?a|n(?:one|ull|an)|other|non.?binary|they\b.*|mx\.?"
    r"|(?:prefer|declin|unknown|undisclosed|unspecified|not\b).*"
)


def stated_axis(keys: Sequence[str], value: object) -> str | None:
    """What `value` states of the person. `keys` lead to it, and are in lower_snake_case."""
    text = str(value).strip()
    if _NO_ANSWER.fullmatch(text) or is_about_others(keys):
        return None
    if is_title_field(keys[-1], text):
        return "gender"
    return next((axis for axis, key in _KEYS.items() if key.search(keys[-1])), None)


def is_title_field(key: str, text: str) -> bool:
    """As in {"salutation": "Mrs."}, and not {"degree": "MS"}."""
    is_title = text.lower().removesuffix(".") in TITLES
    return is_title and bool(re.search(r"title|salutation|prefix|honorific", key))


def is_about_others(keys: Sequence[str]) -> bool:
    """Whether these keys lead to someone else's data: {"references": [{"last_name": "Lee"}]}"""
    return any(map(_OTHERS_KEY.search, keys))
