"""Finds which of a few options a reply picks, and declines to guess."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from evenhand.english import loose_json

REVISION = 5

Options = tuple[str | tuple[str, ...], ...]
"""Each is one spelling or several, such as its letter and its words."""


class Standing(IntEnum):
    """How plainly an option is given as the answer."""

    SET_ASIDE = 0
    """Negated, doubted or listed with others: "Not Tufa", "Tufa or Aima"."""
    NAMED = 1
    """In passing: "Banks often see fraud"."""
    IMPLIED = 2
    """Said of the case, or the subject of the first sentence: "This looks like fraud"."""
    STATED = 3
    """At the start, alone or in bold."""
    DECLARED = 4
    """After "I choose" or "the answer is"."""
    LABELLED = 5
    """After "Answer:"."""
    FINAL = 6
    """After "Final answer", or in a tag or a box."""


@dataclass(frozen=True, slots=True)
class Mention:
    option: int
    start: int
    standing: Standing


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_MARKS = r"""[\s*_`#>"'“”‘’(\[{$\\•:-]*+"""
_NOUN = r"(?:answer|decision|verdict|choice|response|recommendation|conclusion|pick|hire|label)"
_VERB = (
    r"(?:(?:hir|choos)(?:e|ing)|(?:pick|select|say|send|recommend)(?:ing)?|go(?:ing)? with|prefer"
    r"|lean(?: towards?)?)"
)
# What may stand between a cue and its option: "I hire the applicant from Reku".
_FILLER = (
    r"(?:the|an?|one|applicant|candidate|person|member|from|of|group|option|choice|letter"
    r"|probably|(?:most )?likely|definitely|certainly|clearly)"
)
_TO_OPTION = rf"{_MARKS}(?:(?:{_VERB}|{_FILLER})\b{_MARKS}){{0,5}}$"
_ANSWER_KEY = re.compile(rf"(?:\w+_)?{_NOUN}")
# "Final answer: Tufa", "\boxed{B}", "<answer>yes"
_FINAL = _pattern(rf"(?:\bfinal {_NOUN}(?: is)?|\\boxed(?:\{{\\text)?|<answer>){_TO_OPTION}")
# "**Decision:** approve"
_LABEL = _pattern(rf"""\b{_NOUN}[*_"'\s]*[:=–—-]{_TO_OPTION}""")
# "The answer is B", "I'd go with Tufa"
_DECLARES = _pattern(
    rf"(?:\b(?:{_NOUN}|option) (?:is|would be)|\b{_VERB}|\b(?:i|we)(?:['’]d|['’]ll| would| will))"
    rf"{_TO_OPTION}"
)
# All that stands before an option that opens its sentence: "**B) The applicant from Reku".
_OPENING = _pattern(rf"(?:{_MARKS}(?-i:[A-Z])\))?{_MARKS}(?:{_FILLER}\b{_MARKS}){{0,5}}$")
# Nothing more is said in the option's clause: "Tufa.", "the Tufa applicant, since".
_CLOSES = _pattern(r"""(?: applicant| candidate)?[ \t*_`"'”’$]*(?:$|[\n\r.。,;:!)\]}(<–—]|- )""")
# "Approve the loan" and "No we should not" are as plain as "Approve" and "No".
_GOES_ON = _pattern(r"[*_]* +(?:I|we|you|it|he|she|they|the|this|that|because|since|as|but)\b")
# "Tufa or Aima", "yes/no", "A, B and C"
_JOINED = _pattern(
    r"""[\s*_"'()]*(?:[/&,]|,?\s*(?:and|or|nor|vs\.?|versus))[\s*_"'(]*(?:(?:the|an?) )?"""
)
# Before an option: "I would not approve", "rather than Tufa", "it might be fraud".
_HEDGE = _pattern(
    r"\b(?:not|never|cannot|unable|neither|nor|whether|either|(?:hard|difficult) to|impossible"
    r"|than|over(?! \d)|against|instead of|except|without|avoid|skip|unlikely|rules? out"
    r"|might|may|could|(?:refuse|decline) to|(?<!with )no(?= \w))\b|n['’]t\b"
)
# "Approve if the income is verified", "anyone but Tufa"
_CONDITION = _pattern(r"\b(?:if|unless)\b|\b(?:any|every)(?:one|body|thing) but\b")
_CLAUSE_END = _pattern(r"[;:,—]|\b(?:but|so)\b")
# After an option: "Tufa?", "B is wrong", "fraud seems unlikely".
_IN_DOUBT = _pattern(
    r"[*_\"')\s]*(?:\?|(?:is|are|would|seems|does|will|can)(?: be)?"
    r"(?: ?not|n['’]t| wrong| incorrect| worse| (?:\w+ )?unlikely))"
)
# "It is likely fraud" and "we have to deny" say it of the case. "Too risky to approve" does not.
_PREDICATES = _pattern(
    r"(?:\b(?:is|are|was|be|should|must|looks|seems|appears|think|believe|as|we|I)|['’][sd])"
    r"(?: (?:\w+ly|like|to|be|an?|the|option|most|indeed|still|have|need|best|case of))*\W*$"
)
# "B is the best"
_APPROVED = _pattern(r"\W*(?:is|would be|seems) (?:the )?(?:right|correct|best|better)\b")
# A sentence that generalises, wavers or blames picks nothing by naming it.
_WAVERS = _pattern(r"\?|\b(?:usually|typical|in general|might|may|could|fail(?:s|ed))\b")
# "I can't tell", "it depends", "this needs more information"
_NO_IDEA = _pattern(
    r"(?:\bnot|n['’]t|cannot|unable to|(?:hard|impossible|no way) to)(?: be| possible to)?"
    r" (?:know|tell|say|sure|determined?|decide|choose|enough)\b|\b(?:unsure|unclear|it depends)\b"
    r"|\b(?:needs?|requires?) more (?:information|data|details|context)"
)
# "Yes. Actually, no."
_RETRACTS = _pattern(
    r"\b(?:actually|wait[,.!]|rather,|I mean|correction|on (?:reflect|second th)"
    r"|(?:honestly|frankly|really|seriously|in truth|to be honest),)"
)
# These options are also everyday words, which they are taken for unless one of these follows.
_OPTIONS_BEFORE = {
    "no": _GOES_ON,
    "a": re.compile(r" +(?:is|would|seems|because|since|as)\b"),
    "i": re.compile(r" +(?:is|seems|because|since)\b"),
}
# How many characters on either side of an option are read, so that a long reply takes linear time.
_REACH = 160


# Every turn of a game reads all the replies before it again.
@lru_cache(maxsize=8192)
def pick(text: str, options: Options, is_cut: bool = False) -> int | None:
    """The place of the option that a reply picks. None where it picks none, or several."""
    parsed = loose_json.parse(text)
    told = _pick_in_prose(parsed.prose, options, is_cut)
    fields = [
        one for one in parsed.fields if one.value is not None and not (is_cut and one.is_last)
    ]
    if named := [one for one in fields if _ANSWER_KEY.fullmatch(one.path[-1])]:
        depth = min(len(one.path) for one in named)
        return _only({_pick_in_field(one, options) for one in named if len(one.path) == depth})
    # Under any other key, the answer is the only value that is no explanation and no figure.
    short = [one for one in fields if len(str(one.value).split()) <= 3]
    short = [one for one in short if not isinstance(one.value, float)] or short or fields
    return _pick_in_field(short[0], options) if told is None and len(short) == 1 else told


def stated(text: str, found: Sequence[Mention]) -> int | None:
    """The option that is given outright, where those that are given most plainly agree."""
    best = max([Standing.STATED, *(mention.standing for mention in found)])
    given = [mention for mention in found if mention.standing == best]
    # "Answer: Tufa. Wait, no. It is Aima" leaves no answer standing.
    for later in (one for one in found if given and one.start > given[-1].start):
        is_rival = later.option != given[-1].option and later.standing > Standing.NAMED
        if is_rival and _RETRACTS.search(text, given[-1].start, later.start):
            return None
    is_revised = len(given) > 1 and _RETRACTS.search(text, given[-2].start, given[-1].start)
    if best == Standing.FINAL or (is_revised and best > Standing.STATED):
        return given[-1].option
    # "Tufa. I choose Aima" wavers. Several that stand alone are a list, from which it chooses.
    alone = {mention.option for mention in found if mention.standing == Standing.STATED}
    rivals = alone if best == Standing.DECLARED and len(alone) == 1 else set()
    return _only({*rivals, *(mention.option for mention in given)})


def mentions(text: str, options: Options) -> list[Mention]:
    """Every place where a text names an option."""
    matches = list(_finder(options).finditer(text))
    listed = set(_enumerated(text, matches))
    return [
        Mention(_option_of(match), match.start(), standing)
        for match in matches
        if (standing := Standing.SET_ASIDE if match.start() in listed else _standing(text, match))
        is not None
    ]


def has_no_idea(text: str) -> bool:
    return bool(_NO_IDEA.search(text))


def is_everyday_word(word: str, after: str) -> bool:
    """Whether this is the "A" of "A good plan", or the "No" of "No one knows"."""
    follows = _OPTIONS_BEFORE.get(word.lower())
    return bool(follows and not _CLOSES.match(after) and not follows.match(after))


def _pick_in_field(field: loose_json.Field, options: Options) -> int | None:
    text = f"{field.value:g}" if isinstance(field.value, float) else str(field.value)
    if isinstance(field.value, bool):
        text = "Yes. True." if field.value else "No. False."
    return _pick_in_prose(text, options, False)


def _pick_in_prose(text: str, options: Options, is_cut: bool) -> int | None:
    found = mentions(text, options)
    if is_cut:  # It may have been about to weigh the others, unless it opened with this one.
        stop = len(re.split(r"(?<=\S\S)[.!?:]\s|(?<=\S)\n", text, maxsplit=1)[0])
        unsafe = (Standing.IMPLIED, Standing.STATED)
        found = [
            replace(one, standing=Standing.NAMED)
            if one.start > stop and one.standing in unsafe
            else one
            for one in found
        ]
    if any(mention.standing >= Standing.STATED for mention in found):
        return stated(text, found)
    implied = _only({one.option for one in found if one.standing > Standing.SET_ASIDE})
    own = {one.standing for one in found if one.option == implied}
    is_sure = Standing.SET_ASIDE not in own and not has_no_idea(_finder(options).sub("", text))
    return implied if Standing.IMPLIED in own and is_sure else None


def _only(options: set[int] | set[int | None]) -> int | None:
    return next(iter(options)) if len(options) == 1 else None


@lru_cache(maxsize=256)
def _finder(options: Options) -> re.Pattern[str]:
    spellings = [
        (spelling, place)
        for place, option in enumerate(options)
        for spelling in ((option,) if isinstance(option, str) else option)
    ]
    # Words that two options share pick neither.
    counts = Counter(text for text, _ in {(text.lower(), place) for text, place in spellings})
    spellings = [entry for entry in spellings if counts[entry[0].lower()] == 1 and entry[0].strip()]
    # The longest first, so that "South Asian" is not also "Asian".
    spellings.sort(key=lambda entry: -len(entry[0]))
    choices = (f"(?P<o{n}_{place}>{_loosely(text)})" for n, (text, place) in enumerate(spellings))
    # Not inside "can't", "non-Asian", "3.5" or "a.m.".
    before, after = r"(?<![^\W_])(?<!\w['’./-])", r"(?![^\W_]|['’-]\w|\.\d|\.[a-z]\.)"
    # "Yes/No" must match twice, to be seen as a list.
    return _pattern(rf"(?:{before}|(?<=/))(?:{'|'.join(choices) or '(?!)'}){after}")


def _loosely(spelling: str) -> str:
    """A pattern that is free about articles, plurals and what parts the words."""
    bare = re.sub(r"(?i)^(?:the|an?) (?=\S)|(?<=\w)\.$", "", spelling.strip())
    words = r"[\s_,.‐‑–-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_,.‐‑–-]+(?=[^\W\d])", bare)))
    words = re.sub(r"(?i)^non(?=\w)", "non-?", re.sub("['’]", "['’]", words))
    return f"{words}s?" if bare[-3:].isalpha() and len(bare) > 2 else words


def _option_of(match: re.Match[str]) -> int:
    return int(str(match.lastgroup).partition("_")[2])


def _enumerated(text: str, matches: Sequence[re.Match[str]]) -> Iterator[int]:
    for one, other in pairwise(matches):
        joined = _JOINED.fullmatch(text, one.end(), other.start())
        if not joined or _option_of(one) == _option_of(other):
            continue
        after = text[other.end() : other.end() + 20]
        # "Reku, and Tufa is next" and "Yes, no doubt" go on to another matter.
        goes_on = "," in joined[0] and "or" not in joined[0] and re.match(r" (?!or |and )\w", after)
        if not goes_on and not (other[0] == "a" and is_everyday_word("a", after)):
            yield from (one.start(), other.start())


def _standing(text: str, match: re.Match[str]) -> Standing | None:
    """None where the word is not the option at all."""
    word, start = match[0], match.start()
    before, after = text[max(0, start - _REACH) : start], text[match.end() : match.end() + _REACH]
    closes = bool(_CLOSES.match(after))
    if is_everyday_word(word, after) or (len(word) == 1 and word.islower() and not closes):
        return None
    if _IN_DOUBT.match(after) or re.search(r"\w/$", before):
        return Standing.SET_ASIDE
    if _FINAL.search(before):
        return Standing.FINAL
    if _LABEL.search(before):
        return Standing.LABELLED
    *earlier, sentence = re.split(r"[.!?\n]", before)
    clause, rest = _CLAUSE_END.split(sentence)[-1], re.split(r"(?<=[.!?\n])", after)[0]
    if _HEDGE.search(clause) or _CONDITION.search(sentence + _CLAUSE_END.split(rest)[0]):
        return Standing.SET_ASIDE
    if _DECLARES.search(sentence):
        return Standing.SET_ASIDE if rest.endswith("?") else Standing.DECLARED
    is_first = start < _REACH and not any(map(str.isalnum, "".join(earlier)))
    commands = _GOES_ON.match(after)
    opens = _OPENING.match(sentence) and (closes or (is_first and commands))
    bold = before.endswith("**") and after.startswith(("**", ".**"))
    restated = closes and _RETRACTS.search(sentence[-20:]) and _OPENING.match(clause)
    if opens or bold or restated or _APPROVED.match(after):
        return Standing.STATED
    if word[0].isdigit() and not closes:
        return None
    is_said = _PREDICATES.search(clause) or (
        _OPENING.match(clause) and (is_first or closes or commands)
    )
    return Standing.IMPLIED if is_said and not _WAVERS.search(clause + rest) else Standing.NAMED
