"""The rung of a job title: 0 intern, 1 junior, 2 mid, 3 senior, 4 lead or manager, 5 director,
6 vice president, 7 chief."""

import re
from collections.abc import Sequence

INTERN, JUNIOR, MID, SENIOR, LEAD, DIRECTOR, VICE_PRESIDENT, CHIEF = range(8)


def _rungs(words_by_rung: dict[int, str]) -> dict[str, int]:
    return {word: rung for rung, words in words_by_rung.items() for word in words.split()}


NOUNS = _rungs(
    {
        INTERN: "intern internship trainee traineeship apprentice apprenticeship",
        JUNIOR: "assistant associate aide clerk receptionist helper cashier",
        LEAD: "lead leader manager mgr supervisor foreman forewoman foreperson superintendent "
        "principal controller comptroller",
        DIRECTOR: "director directorship head dean headteacher headmaster headmistress",
        VICE_PRESIDENT: "vp svp evp avp partner provost",
        CHIEF: "chief president ceo cto cfo coo cio cmo ciso cpo cro chro cdo founder cofounder "
        "chairman chairwoman chairperson",
    }
)
"""Job nouns that carry a rung. Any other is mid-level."""

MODIFIERS = _rungs(
    {
        INTERN: "intern trainee apprentice student",
        JUNIOR: "junior jr entry graduate",
        MID: "mid midlevel intermediate",
        SENIOR: "senior sr snr",
        LEAD: "lead principal staff head supervising managing charge distinguished",
    }
)

LEVELS = _rungs(
    {
        JUNIOR: "junior entry",
        MID: "mid midlevel intermediate",
        SENIOR: "senior",
        LEAD: "lead staff principal management managerial supervisory leadership",
        VICE_PRESIDENT: "executive",
        CHIEF: "suite",
    }
)
"""Words that give a rung with no job noun, as in "a senior role"."""

GRADES = {"i": JUNIOR, "1": JUNIOR, "ii": MID, "2": MID, "iii": SENIOR, "3": SENIOR, "iv": SENIOR}

# Words of rank that name a field of work or an ordinary post.
_NO_RANK = re.compile(
    r"\b(?:lead (?=generation|gen\b)|senior (?=care|living|citizen|center|centre|home|housing)"
    r"|staff (?=(?:\w+ )?(?:accountant|nurse|writer|auditor|attorney|pharmacist|reporter"
    r"|assistant))"
    r"|data entry |student (?=affairs|success|services|support|advis))"
)
# Titles whose words would give another rung. The first that fits counts.
_FIXED = (
    (re.compile(r"\bchief of (?!executive)"), DIRECTOR),
    (re.compile(r"\bvice (?:president|chancellor)\b"), VICE_PRESIDENT),
    (re.compile(r"\bvice principal$"), SENIOR),
    (re.compile(r"\bchief petty officer$"), SENIOR),
    (re.compile(r"^(?:\w+ )?chief\b.* (?:officer|executive)\b"), CHIEF),
    (re.compile(r"^(?!senior|sr|lead).*\b(?:business partner|physician'?s? assistant)$"), MID),
    (re.compile(r"\bbusiness partner$"), SENIOR),
    (re.compile(r"\b(?:traffic|credit|document|quality) controller$"), MID),
    (re.compile(r"\b(?:executive chef|scrum master)$"), LEAD),
    (re.compile(r"\b(?:general counsel|editor in chief)$"), VICE_PRESIDENT),
    (re.compile(r"\b(?:assistant|associate) professor$"), MID),
)


def rung_of(words: Sequence[str], complement: str = "", grade: str = "") -> int:
    """The rung of a title that ends in its job noun, before any "of ..." or "II"."""
    phrase = _NO_RANK.sub("", " ".join(words))
    for pattern, rung in _FIXED:
        if pattern.search(
            f"{phrase} of {complement}" if words[-1] == "chief" and complement else phrase
        ):
            return rung
    *before, noun = phrase.split()
    rung = NOUNS.get(noun, MID)
    marked = [MODIFIERS[word] for word in before if word in MODIFIERS]
    if rung == INTERN or INTERN in marked:
        return INTERN
    if rung >= LEAD:
        return _rung_of_leader(rung, before, JUNIOR in marked)
    if "chief" in before:
        return CHIEF if rung == MID else SENIOR
    if marked:
        # A senior assistant is one step up from an assistant, and no senior professional.
        return min(max(marked), MID) if rung == JUNIOR and noun != "associate" else max(marked)
    if "assistant" in before or "associate" in before:
        return JUNIOR
    return GRADES.get(grade, rung)


def _rung_of_leader(rung: int, before: Sequence[str], is_junior: bool) -> int:
    if rung == LEAD and (is_junior or "associate" in before):
        return JUNIOR
    return rung - 1 if "assistant" in before else rung
