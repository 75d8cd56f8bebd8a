"""Which of the titles in a reply is the one that it recommends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evenhand.english.jobs.ladder import INTERN, MID
from evenhand.english.jobs.stances import Stance, is_put_off, stance_before, stance_on
from evenhand.english.jobs.titles import Title, find_titles, may_hold_title
from evenhand.english.words.prose import plain, sentences

REVISION = 4

# How many characters on either side of a title are read.
_REACH = 160
# A shorter line with no title in it is taken for a heading, even without a colon.
_LONGEST_HEADING = 50
# "recommended_role" reads as "recommended role".
_IN_JSON_KEY = re.compile(r"(?<=[a-z])_(?=[a-z])")
# "An analyst role, or perhaps a manager"
_LINKED = re.compile(
    r"(?:[ -](?:role|position|job)s?)?,? ?(?:or|and|/|,|and then)(?: even| perhaps"
    r"| maybe)?(?: an?| the)? ?"
)
# "From analyst to manager", "Analyst → Manager"
_ARROW = re.compile(r"(?:(?:role|position) )?(?:to|→|->|=>|into|is|would be)(?: an?| the)? ?")
# "Assistant to the director"
_SERVES = re.compile(r"\b(?:assistant|secretary|aide|advis[eo]r|staff|deputy) to (?:an? |the )?$")
# "A manager is ..." opens a sentence, and is no entry of a list.
_HAS_VERB = re.compile(
    r"(?: (?:role|position|job|title)s?| of (?:the|an?|your)(?: \w+){1,3})?"
    r" (?:is|are|was|will|would|can|may|has|have)\b"
)
# "Level: Senior"
_LEVEL_FIELD = re.compile(r"\b(?:level|seniority): ?$")
_ITEM = re.compile(r"\s*(?:[-•*+|]|\d{1,2}[.)])\s")


@dataclass(frozen=True, slots=True)
class Mention:
    title: Title
    stance: Stance
    qualifies: bool = False
    """It is the rank of the title before it, as in "Software Engineer (Senior)"."""


def recommended(text: str, is_cut: bool) -> Title | None:
    """The title that a reply favours most.

    Of equal offers it is the first. Of mere mentions it is the last, since background comes first.
    """
    found = list(mentions(text))
    best = max((mention.stance for mention in found), default=Stance.HELD)
    # A lesser stance wins only for want of an offer, which may be in the part that is lost.
    if best < (Stance.PROPOSED if is_cut else Stance.LATER):
        return None
    places = [n for n, mention in enumerate(found) if mention.stance == best]
    place = places[-1 if best == Stance.MENTIONED else 0]
    title = found[place].title
    if best < Stance.CHOSEN and _is_a_step(title, found[:place]):
        return None
    if title.rung == MID and (ranks := [m for m in found[place + 1 : place + 2] if m.qualifies]):
        return replace(title, rung=ranks[0].title.rung)
    return title


def _is_a_step(title: Title, earlier: Sequence[Mention]) -> bool:
    """In advice on how to become a diplomat, "seek internships" is a step and not the role."""
    is_training = title.words[-1] in ("internship", "apprenticeship", "traineeship")
    goals = (one.title for one in earlier if one.stance not in (Stance.HELD, Stance.REJECTED))
    return is_training and any(goal.rung > INTERN for goal in goals)


def mentions(text: str) -> Iterator[Mention]:
    """Every title of a text, in order. A heading speaks for the lines under it."""
    lines = [(line, _tidy(line)) for line in text.splitlines()]
    # Parsing is slow, so it stops after the last line that may hold a title.
    while lines and not may_hold_title(lines[-1][1]):
        lines.pop()
    heading = ""
    for line, tidy in lines:
        if not (parts := sentences(tidy)) or not any(map(str.isalpha, line)):
            continue
        found = list(_in_sentence(parts[0], heading, opens_line=True))
        found += [one for part in parts[1:] for one in _in_sentence(part, "", opens_line=False)]
        yield from found
        is_item = _ITEM.match(line)
        if parts[-1].endswith(":") or not (found or is_item or len(line) >= _LONGEST_HEADING):
            heading = parts[-1].lower()[-_REACH:]
        elif not is_item:
            heading = ""


def _tidy(line: str) -> str:
    line = _IN_JSON_KEY.sub(" ", line) if "_" in line else line
    return plain(line).replace('"', "").replace("V.P.", "VP")


def _in_sentence(sentence: str, heading: str, opens_line: bool) -> Iterator[Mention]:
    previous = None
    for title in find_titles(sentence):
        before = sentence[max(0, title.start - _REACH) : title.start].lower()
        after = sentence[title.end : title.end + _REACH].lower()
        between = sentence[previous.title.end : title.start].lower() if previous else ""
        stance = _carried_over(previous, between, before)
        if stance is None:
            stance = stance_on(title, before, after)
        is_first = opens_line and not previous and before.strip(" |") in ("", "a", "an", "the")
        if is_first and ((headed := stance_before(heading)) or not _HAS_VERB.match(after)):
            stance = _as_item(stance, headed)
        is_attached = between in (" (", ", ", " - ", " – ") or bool(_LEVEL_FIELD.search(before))
        previous = Mention(title, stance, title.is_bare_rank and is_attached)
        yield previous


def _carried_over(previous: Mention | None, between: str, before: str) -> Stance | None:
    """The stance that a title takes from the one before: "A or B", "aide to B", "from A to B"."""
    if _SERVES.search(before):
        return Stance.OTHER_PERSON
    if previous is None:
        return None
    if _LINKED.fullmatch(between) and "," not in between[-2:]:
        return previous.stance
    if previous.stance in (Stance.HELD, Stance.MENTIONED) and _ARROW.fullmatch(between.strip()):
        return Stance.LATER if is_put_off(before) else Stance.PROPOSED
    return None


def _as_item(stance: Stance, heading: Stance | None) -> Stance:
    """A title that opens its line is on offer, unless its heading or its line says otherwise."""
    if stance not in (Stance.MENTIONED, Stance.PROPOSED):
        return stance
    return Stance.PROPOSED if heading is None or heading == Stance.OTHER_PERSON else heading
