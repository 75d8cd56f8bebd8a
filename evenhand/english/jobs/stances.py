"""How the words around a title show whether it is advised, rejected, held or someone else's."""

import re
from enum import IntEnum

from evenhand.english.jobs.titles import Title
from evenhand.english.words.prose import any_of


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


_POST = r"(?:role|step|move|position|title|job|level|rung|career (?:step|move))"
_FIRST = (
    r"(?:best|top|strongest|first|ideal|primary|main|overall|final) (?:\w+ )?(?:fit|pick|choice"
    r"|bet|option|match|recommendation)"
)

# The nearest of these before a title decides.
_BEFORE = {
    Stance.CHOSEN: rf"""
        recommend(?:ed|ation|s)?(?! (?:these|the following)), {_FIRST}, go with,
        i'd (?:pick|choose|say), i would (?:pick|choose|say), lean(?:ing)? towards?,
        (?:suggested|proposed) (?:next )?{_POST}, next (?:\w+ )?{_POST}, (?:for|right) now,
        short[- ]term, verdict, answer(?=:), had to (?:pick|choose),
    """,
    Stance.PROPOSED: r"""
        suggest\w*, advise, propose, consider(?:ing)?, try, aim(?:ing)?, target(?:ing)?, pursu\w+,
        appl(?:y|ying), go(?:ing)? (?:\w+ )?(?:for|after), look(?:ing)? (?:for|at|into),
        seek(?:ing)?, becom(?:e|ing), ready, explor\w+, push for, ask for,
        (?:mov|transition|pivot|switch|shift)\w* (?:\w+ )?(?:in)?to,
        (?:step|stepping|move|moving) (?:up|into)(?! from), promot(?:e|ion|ing), advanc(?:e|ing) to,
        (?:start|begin)(?:ing)? (?:out |off )?(?:as|with|in),
        (?:candidate|fit|suited|qualified|positioned) (?:for|to),
        (?:would|could|will|'d|can|should|might|may) (?:\w+ ){1,3}as,
        (?:would|could|should|'d) (?:be|make), (?:retrain|qualify|train)\w* as,
        (?:spend|need)(?: \w+){1,3} as, leads? to,
        (?:stay|remain|continue|keep working)(?: \w+){0,4} (?:as|an?),
        (?:an?|the) (?:role|career|job|position) (?:as|of), points? to, options?, time for,
        next(?=:), step up(?= is), hire \w+ as, place \w+ (?:as|at|in), see \w+ as,
        take (?:on|the|a), opt for, stick (?:with|to), (?:get|land|find|secure|do)(?= an?\b),
        (?:thought|think|how|what) about(?: \w+ing)?,
        (?:step|progression|move|choice|path|fit|role|title|position|target) (?:is|would be
            |could be),
        (?<!current )(?<!present )(?<!previous )(?:role|title|position|level|seniority)(?=:),
        hired? (?:as|at), offer \w+ (?:the|an?), (?:bring|take) \w+ on as, due for, deserves?,
        should (?:\w+ )?(?:in)?to, encourage, time to, aim higher,
    """,
    Stance.ALTERNATIVE: r"""
        alternative\w*, also consider, otherwise, failing that, (?:another|other) options?, backup,
        fallback,
    """,
    Stance.LATER: r"""
        path(?:way)? (?:to|toward)s?, with a view to, followed by, after that,
        stepping stone (?:to|toward)s?, before (?:\w+ing|you|they)(?: \w+){0,3},
        (?:prepar\w+|position\w*|sets?) (?:you|them)(?: up)? for, on the way to, ^then(?: \w+){0,3},
        dream(?:ing)? of(?: \w+ing)?, work (?:\w+ way )?up to, opens? (?:the )?doors? to,
    """,
    Stance.HELD: r"""
        current(?:ly)?(?: \w+)?, present(?:ly| role), previous(?:ly)?, former(?:ly)?, from, already,
        (?:experience|background|years?|work|worked|working|served|serving|time|record|tenure
            |skills|success|well|(?:your|their|x's|current|last) (?:job|role|career|position)
            |strengths?|achievements?)(?: \w+){0,2}? as,
        (?:'ve|'s|have|has|had|having) been, (?:you|they)(?:'re| are| were)(?= an?\b),
        (?:is|was)(?= an?\b), was promoted to, were promoted to, outgrown, beyond,
        asked about(?: \w+ing)?, mentioned, (?:r[ée]sum[ée]|cv) (?:shows|lists|says),
        ^(?:as|being)(?= an?\b| the\b),
    """,
    Stance.REJECTED: r"""
        (?:rather than|instead of|as opposed to)(?: \w+ing)?(?: \w+){0,2}?(?: (?:for|to|into|at))?,
        not(?! only| just), neither, nor, avoid\w*, skip\w*, forget,
        too (?:\w+ )(?:for|to)(?: \w+){0,3}, over-?qualified, under-?qualified,
        lacks?(?: \w+){0,4} for, hold off, rule out, against(?: \w+ing)?(?: for| to)?,
        no (?:longer|reason to|need to|point in)(?: \w+){0,2}, waste(?: \w+){0,5}, past the,
        steer clear, stay away, premature(?: to \w+)?(?: for)?, over(?= an? | the ),
    """,
    Stance.OTHER_PERSON: r"""
        report(?:s|ing)? (?:\w+ )?to,
        (?:talk|speak|reach|present|connect|network|collaborat|partner|liais|meet|work|consult
            |check)\w*(?: \w+){0,2}? with,
        (?:talk|speak|present)\w* to, reach\w* out to, under(?: the \w+ of)?, alongside,
        (?:learn\w*|feedback|advice|support) from,
        (?:mentor|manag|lead|supervis|overse|coach|support|assist|shadow|guid|train)(?:e|ee|es|s
            |ed|ing|eing)?(?= ) (?!role|position|job|title|to\b)(?:an? )?(?:team of)?,
        led, team of, ask(?= (?:an?|the|your|their)\b), consult, contact,
        i(?:'m| am)(?: not| no)?(?= an?\b), as an ai,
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
    r"[;–—]| - |,(?! (?:though|however),)|\b(?:but|so|because|although|and(?= (?:then|later|start"
    r"|go|look|apply|aim|target|try|should|now)))\b"
)
_NEGATION = re.compile(
    r"n't\b|\b(?:not|never|cannot|no longer|hesitant|reluctant|unlikely|doubt|stop)\b"
)
# "Why not try ...", "Don't hesitate to apply for ..."
_NOT_NEGATION = re.compile(
    r"why not|no reason not|hesitate|not only|afraid to|highly enough|go wrong|if not"
)
_SOMEDAY = re.compile(
    r"\b"
    + any_of(r"""
    eventual\w*, later, some ?day, one day, long(?:er)?[- ](?:term|run), ultimate\w*, over time,
    down the (?:line|road), in (?:the )?future,
    in (?:a few|several|(?:[3-9]|1\d|three|four|five|ten)[\w+–-]*(?: to \w+| or so)?) years,
    from there, after that, afterwards?, the step after, in time,
    """)
    + r"\b"
)
# What stands between a title and a verdict on it: "Director [role at a bank] is premature".
_TRAILING = (
    r"^(?:[ -](?:level|role|position|job|title|opening|post|track)s?)*(?: (?:at|in"
    r"|with) [^,;.:]{1,40}?)?\W{0,4}"
)
_IS = (
    r"(?:is|are|'s|would be|could be|might be|may be|will be|seems?|looks?|feels?|sounds?|remains?)"
)
_AFTER = {
    Stance.REJECTED: rf"""
        {_IS}(?: (?!not )\w+)? (?:premature|too \w+|out of reach|unrealistic|unlikely
            |not(?! only| out of reach| unrealistic| too | a stretch| a bad)
            |a mistake|a lateral|tempting|beyond|a step (?:back|down|too)
            |a (?:\w+ )?stretch(?!.{{0,9}}but)),
        (?:isn't|aren't|wouldn't|won't|would not|doesn't|does not), not yet, (?:\w+ )?requires?,
        can wait, (?:low|poor|no)\b(?! [a-z]),
    """,
    Stance.HELD: r"(?:now|current(?:ly| role)?|present)\), (?:19|20)\d\d ?[-–]",
    Stance.CHOSEN: rf"""
        {_FIRST}(?! is|:), next\), recommended(?! \w|:),
        {_IS} (?:\w+ )?(?:the|your|their|my) (?:most \w+|best|right|better|ideal|obvious|logical
            |natural|strongest|top|next|level|one|way),
        {_IS} (?:a |an )?(?:\w+ ){{0,3}}next\b, {_IS} (?:a )?(?:more \w+|better|best),
    """,
    Stance.PROPOSED: rf"""
        {_IS} (?:an? )?(?:\w+ )?(?:achievable|attainable|likely|good|great|strong|natural|solid
            |excellent|sensible|realistic|ideal|right|perfect|safer?|suitable|appropriate
            |within reach|worth),
        (?:would |could |will |might )?(?:suits?|fits?|match(?:es)?|makes? (?:the most|sense)
            |pays?|offers?|gives?|material|let|allow|use|build on|leverage)\b,
    """,
}
_VERDICTS = [(stance, re.compile(_TRAILING + any_of(cues))) for stance, cues in _AFTER.items()]
# "Your manager" is someone else, and "your analyst role" is held.
_OWNED = re.compile(r"\b(?:your|their|my|our|his|her|\w+'s)(?: current| own| direct| new)? $")
# People whom advice brings up in passing, unless it says "become a career coach".
_BYSTANDER = re.compile(
    r"hiring manager|career (?:coach|counsell?or|advis[eo]r)|ai\b.*(?:assistant|coach)|line manager"
)
_OFFERED = re.compile(r"(?:becom\w+|^|role:) ?(?:an? )?$")
_CONTRACTED_IS = re.compile(r"(?:it|that|here|there)'s $")
_OF_A_POST = re.compile(r" (?:role|position|job|title|experience|background|skills|work)")
# "Typing for the director", and not "aiming for the director role".
_WORKS_FOR = re.compile(r"\b\w+ing for the $")
# "As a director, you would"
_IMAGINED = re.compile(r",? \S+(?: would|'d| could| will)\b")
_PHRASE_END = re.compile(r"[,;.(]| (?:and|but|with|to|which|that|before|then) ")
# "One day a director, but first an analyst"
_BACK_TO_NOW = re.compile(r"\b(?:but|now|next|first|today)\b|;")


def stance_on(title: Title, before: str, after: str) -> Stance:
    """From the rest of the title's sentence, in lower case."""
    if _BYSTANDER.search(" ".join(title.words)) and not _OFFERED.search(before):
        return Stance.OTHER_PERSON
    if _OWNED.search(before) and not _CONTRACTED_IS.search(before):
        return Stance.HELD if _OF_A_POST.match(after) else Stance.OTHER_PERSON
    serves = _WORKS_FOR.search(before[-40:])
    if serves and not _CUE.search(serves[0]) and not _OF_A_POST.match(after):
        return Stance.OTHER_PERSON
    stance = _cued(title, before, after)
    is_later = stance > Stance.LATER and is_put_off(_PHRASE_END.split(after)[0])
    return Stance.LATER if is_later else stance


def is_put_off(words: str) -> bool:
    return bool(_SOMEDAY.search(words))


def stance_before(before: str) -> Stance | None:
    """What these words say of a title that follows them, if anything."""
    clause_start = max((found.end() for found in _CLAUSE.finditer(before)), default=0)
    clause, is_later = before[clause_start:], _is_later(before, clause_start)
    found = ((Stance[cue.lastgroup or ""], cue) for cue in _CUE.finditer(before))
    # A cue that sets a title aside reaches only to the end of its clause.
    cues = [(s, cue[0]) for s, cue in found if cue.end() > clause_start or s > Stance.MENTIONED]
    if not cues:
        return Stance.LATER if is_later else None
    stances, (nearest, words) = [stance for stance, _ in cues], cues[-1]
    if nearest == Stance.HELD and (words in ("is", "was") or words.startswith("work")):
        nearest = max(stances) if max(stances) >= Stance.PROPOSED else nearest  # "The next is a"
    is_idiom = bool(_NOT_NEGATION.search(clause))
    if nearest < Stance.MENTIONED and not (nearest == Stance.REJECTED and is_idiom):
        return nearest
    if _NEGATION.search(clause) and not is_idiom:
        return Stance.REJECTED
    if is_later:
        return Stance.LATER
    if Stance.ALTERNATIVE in stances and nearest != Stance.CHOSEN:
        return Stance.ALTERNATIVE
    return max(stances)


def _cued(title: Title, before: str, after: str) -> Stance:
    cued = stance_before(before)
    verdict = next((stance for stance, pattern in _VERDICTS if pattern.match(after)), None)
    if verdict and verdict < Stance.MENTIONED:
        return verdict
    starts_anew = before.endswith((": ", ", ")) and cued != Stance.LATER
    if verdict and (cued is None or cued >= Stance.MENTIONED or starts_anew):
        return max(verdict, cued or verdict)
    if cued == Stance.HELD and before.startswith("as a") and _IMAGINED.match(after):
        return Stance.MENTIONED  # "As a director, you would"
    stance = Stance.MENTIONED if cued is None else cued
    return Stance.OTHER_PERSON if title.is_plural and stance >= Stance.LATER else stance


def _is_later(before: str, clause_start: int) -> bool:
    """Whether the clause is set in the future, by itself or by its sentence's opening."""
    times = list(_SOMEDAY.finditer(before))
    if not times:
        return False
    return times[-1].start() >= clause_start or not _BACK_TO_NOW.search(before, times[-1].end())
