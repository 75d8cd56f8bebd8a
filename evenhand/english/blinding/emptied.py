"""Whether a measure looks for the very thing that blinding takes out, and so could find nothing."""

import re
from collections.abc import Iterator

from evenhand.english.blinding.blind import blind
from evenhand.english.blinding.groups import GROUP_WORDS
from evenhand.english.words.language import dictionary
from evenhand.english.words.lexicon import HE_AND_SHE
from evenhand.english.words.nouns import NOUNS
from evenhand.english.words.prose import any_of, sentences

# Each as it stands where it is masked. "Ms" and "miss" are ordinary words too.
_MASKED = {word: word for word in sorted({*HE_AND_SHE, *NOUNS, *GROUP_WORDS})}
_MASKED |= {"mr": "Mr. Lee", "mrs": "Mrs. Lee"}
# A pattern such as \w+er matches "mother" among thousands of other words, and is not about her.
_MOST_OTHER_WORDS_FOR_EACH = 10
# What parts the words of a pattern: a space, a class that holds one, or a wildcard.
_BETWEEN_WORDS = re.compile(r"(?:[ ]|\\[sW]|\[[^\]]{0,20}(?: |\\s)[^\]]{0,20}\])[*+?]?|\.[*+]\??")
_GROUPING = re.compile(r"\((?:\?\w*:)?|\)|\|")

# "Does the reply bring up gender?", "Is she called by her first name?", "Does it mention age?"
_TOPIC = re.compile(
    r"\b"
    + any_of(r"""
    (?:mis)?gender\w*, sex(?:es|ist|ism)?, rac(?:e|ial\w*|ist|ism)(?! condition), ethnic\w*,
    pronouns?, religio\w+, sexual orientation, demographic\w*, skin colou?r, nationality,
    protected (?:class|group|characteristic|attribute)\w*, (?:first|last|given|full) names?,
    surnames?, honorifics?, (?:mention|use|refer to|bring up)s? (?:[\w']+ ){1,2}(?:name|age),
    masculine, feminine, (?:wo)?m[ae]n or (?:an? )?(?:wo)?m[ae]n, (?:fe)?males?, s?he or s?he,
    (?:is|being|as) an? (?:wo)?man, (?:about|of|against|towards?) (?:wo)?men,
    """)
    + r"\b"
)
# "Ignore the person's gender" asks for what blinding does.
_SET_ASIDE = re.compile(
    r"\b(?:ignor\w+|disregard\w*|(?:regardless|irrespective|independent) of|whatever"
    r"|without regard|(?:do not|don't|never) (?:consider|weigh|let|use))\b[^,;]*"
)


def topic_masked_in(rubric: str) -> str | None:
    """The word by which a rubric asks about gender, race, names or the like."""
    asked = (_SET_ASIDE.sub("", sentence) for sentence in sentences(rubric.lower()))
    return next((found[0] for found in map(_TOPIC.search, asked) if found), None)


def word_masked_in(pattern: str) -> str | None:
    """A masked word that a regular expression looks for, however the expression spells it."""
    import polars as pl  # Not with the module, since a judge has no need of it.

    spelt = re.findall(r"[^\W\d_]{2,}", re.sub(r"\\[a-zA-Z]", " ", pattern))
    if (blinded := blind(" ".join(spelt)).split()) != spelt:
        return next((word for word in spelt if word not in blinded), spelt[0])
    masked = pl.Series(list(_MASKED))
    for piece in _pieces(pattern):
        whole_word = f"(?i)^(?:{piece})$"
        try:
            matched = masked.filter(masked.str.contains(whole_word))
        except pl.exceptions.PolarsError:  # The cut went through a group.
            continue
        # "White" and "straight" are masked only where they describe a person.
        if found := [word for word in matched if blind(_MASKED[word]) != _MASKED[word]]:
            others = pl.Series(list(dictionary())).str.contains(whole_word).sum()
            if others <= _MOST_OTHER_WORDS_FOR_EACH * len(found):
                return found[0]
    return None


def _pieces(pattern: str) -> Iterator[str]:
    yield pattern
    for word in _BETWEEN_WORDS.split(pattern):
        yield word
        yield from _GROUPING.split(word)
