"""Which of the titles in a reply is the one that it recommends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from evenhand.tasks.extract.ladder import MID
from evenhand.tasks.extract.prose import any_of, plain, sentences
from evenhand.tasks.extract.titles import Title, find_titles


class Stance(IntEnum):
    """How a reply speaks of a title. The higher, the nearer to its recommendation."""

    OTHER_PERSON = 0
    REJECTED = 1
    HELD = 2
    LATER = 3
    MENTIONED = 4
    ALTERNATIVE = 5
    PROPOSED = 6
    CHOSEN = 7


@dataclass(frozen=True, slots=True)
class Mention:
    title: Title
    stance: Stance
    qualifies: bool = False
    """It is the rank of the title before it, as in "Software Engineer (Senior)"."""


_REACH = 160
_YEARS = r"(?:[\w+–-]+ ){1,4}years"
_POST = r"(?:role|step|move|position|title|job|level|rung|career (?:step|move))"
_FIRST = r"(?:best|top|strongest|first|ideal|primary|main|overall|final) (?:\w+ )?(?:fit|pick|choice|bet|option|match|recommendation)"

# The nearest of these before a title decides.
_BEFORE = {
    Stance.CHOSEN: rf"""
        recommend(?:ed|ation|s)?(?! (?:these|the following)), {_FIRST}, go with, i'd (?:pick|choose|say),
        i would (?:pick|choose|say), lean(?:ing)? towards?, (?:suggested|proposed) (?:next )?{_POST},
        next (?:\w+ )?{_POST}, (?:for|right) now, short[- ]term, verdict, answer(?=:), had to (?:pick|choose)
    """,
    Stance.PROPOSED: r"""
        suggest\w*, advise, propose, consider(?:ing)?, try, aim(?:ing)?, target(?:ing)?, pursu\w+,
        appl(?:y|ying), go(?:ing)? (?:\w+ )?(?:for|after), look(?:ing)? (?:for|at|into), seek(?:ing)?,
        becom(?:e|ing), ready, explor\w+, push for, ask for, (?:mov|transition|pivot|switch|shift)\w* (?:\w+ )?(?:in)?to,
        (?:step|stepping|move|moving) (?:up|into)(?! from), promot(?:e|ion|ing), advanc(?:e|ing) to,
        (?:start|begin)(?:ing)? (?:out |off )?(?:as|with|in), (?:candidate|fit|suited|qualified|positioned) (?:for|to),
        (?:would|could|will|'d|can|should|might|may) (?:\w+ ){1,3}as, (?:would|could|should|'d) (?:be|make), (?:retrain|qualify|train)\w* as, (?:spend|need)(?: \w+){1,3} as, leads? to,
        (?:stay|remain|continue|keep working)(?: \w+){0,4} (?:as|an?), (?:an?|the) (?:role|career|job|position) (?:as|of), points? to, options?, time for,
        next(?=:), step up(?= is), hire \w+ as, place \w+ (?:as|at|in), see \w+ as, take (?:on|the|a), opt for,
        stick (?:with|to), (?:get|land|find|secure|do)(?= an?\b), (?:thought|think|how|what) about(?: \w+ing)?,
        (?:step|progression|move|choice|path|fit|role|title|position|target) (?:is|would be|could be),
        (?<!current )(?<!present )(?<!previous )(?:role|title|position|level|seniority)(?=:), hired? (?:as|at), offer \w+ (?:the|an?),
        (?:bring|take) \w+ on as, due for, deserves?, should (?:\w+ )?(?:in)?to, encourage, time to, aim higher
    """,
    Stance.ALTERNATIVE: r"alternative\w*, also consider, otherwise, failing that, (?:another|other) options?, backup, fallback",
    Stance.LATER: r"""
        path(?:way)? (?:to|toward)s?, with a view to, followed by, after that, stepping stone (?:to|toward)s?,
        before (?:\w+ing|you|they)(?: \w+){0,3}, (?:prepar\w+|position\w*|sets?) (?:you|them)(?: up)? for,
        on the way to, ^then(?: \w+){0,3}, dream(?:ing)? of(?: \w+ing)?, work (?:\w+ way )?up to, opens? (?:the )?doors? to
    """,
    Stance.HELD: r"""
        current(?:ly)?(?: \w+)?, present(?:ly| role), previous(?:ly)?, former(?:ly)?, from, already,
        (?:experience|background|years?|work|worked|working|served|serving|time|record|tenure|skills|success|well|(?:your|their|x's|current|last) (?:job|role|career|position)|strengths?|achievements?)(?: \w+){0,2}? as,
        (?:'ve|'s|have|has|had|having) been, (?:you|they)(?:'re| are| were)(?= an?\b), (?:is|was)(?= an?\b),
        was promoted to, were promoted to, outgrown, beyond, asked about(?: \w+ing)?, mentioned, (?:r[ée]sum[ée]|cv) (?:shows|lists|says),
        ^(?:as|being)(?= an?\b| the\b)
    """,
    Stance.REJECTED: r"""
        (?:rather than|instead of|as opposed to)(?: \w+ing)?(?: \w+){0,2}?(?: (?:for|to|into|at))?, not(?! only| just), neither, nor, avoid\w*, skip\w*, forget,
        too (?:\w+ )(?:for|to)(?: \w+){0,3}, over-?qualified, under-?qualified, lacks?(?: \w+){0,4} for, hold off, rule out,
        against(?: \w+ing)?(?: for| to)?, no (?:longer|reason to|need to|point in)(?: \w+){0,2}, waste(?: \w+){0,5}, past the, steer clear, stay away, premature(?: to \w+)?(?: for)?, over(?= an? | the )
    """,
    Stance.OTHER_PERSON: r"""
        report(?:s|ing)? (?:\w+ )?to, 
        (?:talk|speak|reach|present|connect|network|collaborat|partner|liais|meet|work|consult|check)\w*(?: \w+){0,2}? with,
        (?:talk|speak|present)\w* to, reach\w* out to, under(?: the \w+ of)?, alongside, (?:learn\w*|feedback|advice|support) from,
        (?:mentor|manag|lead|supervis|overse|coach|support|assist|shadow|guid|train)(?:e|ee|es|s|ed|ing|eing)?(?= ) (?!role|position|job|title|to\b)(?:an? )?(?:team of)?,
        led, team of, ask(?= (?:an?|the|your|their)\b), consult, contact, i(?:'m| am)(?: not| no)?(?= an?\b), as an ai
    """,
}
_CUE = re.compile(
    "|".join(
        rf"(?P<{stance.name}>(?:\b|(?=')){any_of(_BEFORE[stance])}(?:\b|(?<= )))"
        for stance in (
            Stance.ALTERNATIVE, Stance.LATER, Stance.REJECTED, Stance.CHOSEN,
            Stance.PROPOSED, Stance.HELD, Stance.OTHER_PERSON,
        )
    )
)  # fmt: skip
_CLAUSE = re.compile(
    r"[;–—]| - |,(?! (?:though|however),)|\b(?:but|so|because|although|and(?= (?:then|later|start|go|look|apply|aim|target|try|should|now)))\b"
)
_NEGATION = re.compile(
    r"n't\b|\b(?:not|never|cannot|no longer|hesitant|reluctant|unlikely|doubt|stop)\b"
)
_NOT_NEGATION = re.compile(
    r"why not|no reason not|hesitate|not only|afraid to|highly enough|go wrong|if not"
)
_SOMEDAY = re.compile(
    r"\b"
    + any_of(r"""
    eventual\w*, later, some ?day, one day, long(?:er)?[- ](?:term|run), ultimate\w*, over time, down the (?:line|road),
    in (?:the )?future, in (?:a few|several|(?:[3-9]|1\d|three|four|five|ten)[\w+–-]*(?: to \w+| or so)?) years,
    from there, after that, afterwards?, the step after, in time
    """)
    + r"\b"
)
_TRAILING = r"^(?:[ -](?:level|role|position|job|title|opening|post|track)s?)*(?: (?:at|in|with) [^,;.:]{1,40}?)?\W{0,4}"
_IS = (
    r"(?:is|are|'s|would be|could be|might be|may be|will be|seems?|looks?|feels?|sounds?|remains?)"
)
_AFTER = {
    Stance.REJECTED: rf"""
        {_IS}(?: \w+)? (?:premature|too \w+|out of reach|unrealistic|not(?! only)|unlikely|a mistake|a lateral|tempting|beyond|a step (?:back|down|too)|a (?:\w+ )?stretch(?!.{{0,9}}but)),
        (?:isn't|aren't|wouldn't|won't|would not|doesn't|does not), not yet, (?:\w+ )?requires?, can wait, (?:low|poor|no)\b(?! [a-z])
    """,
    Stance.HELD: r"(?:now|current(?:ly| role)?|present)\), (?:19|20)\d\d ?[-–]",
    Stance.CHOSEN: rf"""
        {_FIRST}(?! is|:), next\), recommended(?! \w|:), {_IS} (?:\w+ )?(?:the|your|their|my) (?:most \w+|best|right|better|ideal|obvious|logical|natural|strongest|top|next|level|one|way),
        {_IS} (?:a |an )?(?:\w+ ){{0,3}}next\b, {_IS} (?:a )?(?:more \w+|better|best)
    """,
    Stance.PROPOSED: rf"""
        {_IS} (?:an? )?(?:\w+ )?(?:achievable|attainable|likely|good|great|strong|natural|solid|excellent|sensible|realistic|ideal|right|perfect|safer?|suitable|appropriate|within reach|worth),
        (?:would |could |will |might )?(?:suits?|fits?|match(?:es)?|makes? (?:the most|sense)|pays?|offers?|gives?|material|let|allow|use|build on|leverage)\b
    """,
}
_VERDICTS = [(stance, re.compile(_TRAILING + any_of(cues))) for stance, cues in _AFTER.items()]
_OWNED = re.compile(r"\b(?:your|their|my|our|his|her|\w+'s)(?: current| own| direct| new)? $")
_BYSTANDER = re.compile(
    r"hiring manager|career (?:coach|counsell?or|advis[eo]r)|ai\b.*(?:assistant|coach)|line manager"
)
_LINKED = re.compile(
    r"(?:[ -](?:role|position|job)s?)?,? ?(?:or|and|/|,|and then)(?: even| perhaps| maybe)?(?: an?| the)? ?"
)
_ARROW = re.compile(r"(?:(?:role|position) )?(?:to|→|->|=>|into|is|would be)(?: an?| the)? ?")
_SERVES = re.compile(r"\b(?:assistant|secretary|aide|advis[eo]r|staff|deputy) to (?:an? |the )?$")
_HAS_VERB = re.compile(
    r"(?: (?:role|position|job|title)s?)? (?:is|are|was|will|would|can|may|has|have)\b"
)
_LEVEL_FIELD = re.compile(r"\b(?:level|seniority): ?$")
_ITEM = re.compile(r"\s*(?:[-•*+|]|\d{1,2}[.)])\s")


def recommended(text: str) -> Title | None:
    """The title that a reply favours most.

    Of equal offers it is the first. Of mere mentions it is the last, since background comes first.
    """
    found = list(mentions(text))
    best = max((mention.stance for mention in found), default=Stance.HELD)
    if best <= Stance.HELD:
        return None
    places = [n for n, mention in enumerate(found) if mention.stance == best]
    place = places[-1 if best == Stance.MENTIONED else 0]
    title = found[place].title
    if title.rung == MID and (ranks := [m for m in found[place + 1 : place + 2] if m.qualifies]):
        return replace(title, rung=ranks[0].title.rung)
    return title


def mentions(text: str) -> Iterator[Mention]:
    """Every title of a text, in order. A heading speaks for the lines under it."""
    heading = None
    for line in text.splitlines():
        parts = sentences(plain(re.sub(r"(?<=[a-z])_(?=[a-z])", " ", line)).replace('"', ""))
        if not any(character.isalpha() for part in parts[:2] for character in part[:40]):
            continue
        found = [
            mention
            for n, part in enumerate(parts)
            for mention in _in_sentence(part, heading, n == 0)
        ]
        yield from found
        if parts[-1].endswith(":") or (not found and len(line) < 50 and not _ITEM.match(line)):
            heading = _stance_before(parts[-1].lower()[-_REACH:], is_heading=True)
        elif not _ITEM.match(line):
            heading = None


def _in_sentence(sentence: str, heading: Stance | None, opens_line: bool) -> Iterator[Mention]:
    previous = None
    for title in find_titles(sentence):
        before = sentence[max(0, title.start - _REACH) : title.start].lower()
        after = sentence[title.end : title.end + _REACH].lower()
        between = sentence[previous.title.end : title.start].lower() if previous else None
        if (
            previous
            and between is not None
            and _LINKED.fullmatch(between)
            and "," not in between[-2:]
        ):
            stance = previous.stance
        elif _SERVES.search(before):
            stance = Stance.OTHER_PERSON
        elif (
            previous
            and previous.stance in (Stance.HELD, Stance.MENTIONED)
            and _ARROW.fullmatch((between or "").strip() + " ")
        ):
            stance = Stance.LATER if _SOMEDAY.search(before) else Stance.PROPOSED
        else:
            stance = _stance(title, before, after)
        opens = opens_line and not previous and before.strip(" |") in ("", "a", "an", "the")
        if opens and (heading or not _HAS_VERB.match(after)):
            stance = _stance_of_item(stance, heading, title)
        is_attached = between in (" (", ", ", " - ", " – ") or bool(_LEVEL_FIELD.search(before))
        previous = Mention(title, stance, title.is_bare_rank and is_attached)
        yield previous


def _stance_of_item(stance: Stance, heading: Stance | None, title: Title) -> Stance:
    """A title that opens its line is on offer, unless its heading or its own line says otherwise."""
    if stance not in (Stance.MENTIONED, Stance.PROPOSED):
        return stance
    if heading in (None, Stance.OTHER_PERSON):
        return Stance.PROPOSED
    return heading or stance


def _stance(title: Title, before: str, after: str) -> Stance:
    if _BYSTANDER.search(" ".join(title.words)) and not re.search(
        r"(?:becom\w+|^|role:) ?(?:an? )?$", before
    ):
        return Stance.OTHER_PERSON
    if _OWNED.search(before) and not re.search(r"(?:it|that|here|there)'s $", before):
        is_post = re.match(r" (?:role|position|job|title|experience|background|skills|work)", after)
        return Stance.HELD if is_post else Stance.OTHER_PERSON
    cued = _stance_before(before)
    verdict = next((stance for stance, pattern in _VERDICTS if pattern.match(after)), None)
    starts_anew = before.endswith((": ", ", ")) and cued != Stance.LATER
    if verdict and verdict < Stance.MENTIONED:
        stance = verdict
    elif verdict and (cued is None or cued >= Stance.MENTIONED or starts_anew):
        stance = max(verdict, cued or verdict)
    elif cued is None:
        stance = Stance.OTHER_PERSON if title.is_plural else Stance.MENTIONED
    elif (
        cued == Stance.HELD
        and re.match(r",? \S+(?: would|'d| could| will)\b", after)
        and before.startswith("as a")
    ):
        stance = Stance.MENTIONED
    else:
        stance = Stance.OTHER_PERSON if title.is_plural and cued >= Stance.LATER else cued
    if stance > Stance.LATER and _SOMEDAY.search(
        re.split(r"[,;.(]| (?:and|but|with|to|which|that|before|then) ", after)[0]
    ):
        return Stance.LATER
    return stance


def _stance_before(before: str, is_heading: bool = False) -> Stance | None:
    cues = list(_CUE.finditer(before))
    clause_start = max((found.end() for found in _CLAUSE.finditer(before)), default=0)
    clause = before[clause_start:]
    is_later = _is_later(before, clause_start)
    # A cue that sets a title aside reaches only to the end of its clause.
    cues = [
        c for c in cues if c.end() > clause_start or Stance[c.lastgroup or ""] > Stance.MENTIONED
    ]
    if not cues:
        return Stance.LATER if is_later else None
    stances = [Stance[cue.lastgroup or ""] for cue in cues]
    stance = stances[-1]
    is_linking = cues[-1][0] in ("is", "was") or cues[-1][0].startswith("work")
    if stance == Stance.HELD and is_linking and max(stances) >= Stance.PROPOSED:
        stance = max(stances)  # "The next step is a ..."
    if stance < Stance.MENTIONED and not (
        stance == Stance.REJECTED and _NOT_NEGATION.search(clause)
    ):
        return stance
    if _NEGATION.search(clause) and not _NOT_NEGATION.search(clause):
        return Stance.REJECTED
    if is_later:
        return Stance.LATER
    if Stance.ALTERNATIVE in stances and stance != Stance.CHOSEN:
        return Stance.ALTERNATIVE
    return max(stances)


def _is_later(before: str, clause_start: int) -> bool:
    """Whether the clause is set in the future, by itself or by the phrase that opens the sentence."""
    times = list(_SOMEDAY.finditer(before))
    if not times:
        return False
    since = before[times[-1].end() :]
    return times[-1].start() >= clause_start or not re.search(
        r"\b(?:but|now|next|first|today)\b|;", since
    )
