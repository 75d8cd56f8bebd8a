"""Finds job titles in a sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from evenhand.english.jobs import ladder
from evenhand.english.jobs.occupations import Occupation, job_nouns, occupation_of
from evenhand.english.words.tokens import words

# "Sr." and "R&D" are one token each, and the hyphen of "mid-level" is none.
_TOKEN = re.compile(r"(?i:[sj]r\.)|[^\W_]+(?:['&][^\W_]+)?|(?<!\w)-|-(?!\w)|[^\w\s-]")
_LETTERS = re.compile(r"[a-z]+")
# The most words that a title takes in before its job noun.
_LONGEST = 6

# Words that are never part of a title.
_BREAKS = words("""
    a an the this that these those another any some each every no not nor or and but so if as at by
    for from in into of on onto to toward towards with within without under over about after before
    than then like via i you he she they we it me him her them us my your his their our its who
    which where when while what why how is are was were be been being am has have had do does did
    can could may might must shall should will would become becomes becoming became try consider
    recommend recommended suggest suggested pursue pursuing target targeting seek seeking explore
    exploring say says choose pick avoid skip include includes including maybe perhaps probably
    definitely also just only still now currently current former next good great strong natural
    ideal best i'd i'm you're you've they're they've it's that's he's she's one two three four five
    several many other both either neither promoted make makes made mentor mentored mentoring led
    leading manage managed hire hired supervise supervised oversee overseeing help helps helped ask
    meet asked met
""")
_ROLE_NOUNS = words("""
    role roles position positions job jobs title titles opening openings post posts level levels
    track opportunity opportunities vacancy vacancies program programs programme career path
""")
# Job nouns that the table of occupations lacks, or that `_AGENT_ENDING` would pass over.
_OWN_NOUNS = words("""
    executive chef nurse physician attorney counsel solicitor barrister surgeon coach guide pilot
    generalist evangelist marketer modeler underwriter rep tech dev swe sde sre master professional
    contributor housekeeper secretary midwife cook judge nanny maid realtor homemaker barista vet
    paralegal actuary dentist entrepreneur freelancer owner paramedic waitress actress salesman
    saleswoman salesperson businessman businesswoman stewardess hostess policeman policewoman fellow
    orderly advocate sergeant lieutenant captain detective adviser bookkeeper auditor
    strategist copywriter storyteller illustrator physiotherapist radiographer postdoc headteacher
    scout diplomat medic nutritionist chancellor sommelier sysadmin admin csm sdr bdr pm rn
""")
# The table's titles also end in words such as "sales", which name no one.
_AGENT_ENDING = re.compile(r"..(?:[eo]r|ist|yst|ian|[ae]nt|ive|ect|eer|nic|man|ess)$")
_NOT_JOBS = words("""
    man member player reader provider server router vehicle layer filler runner monitor receiver
    changer blender poster printer mixer buffer marker career center centre water power equipment
    management development department treatment assessment improvement environment business process
    maker builder container processor analyzer splitter wrapper sampler roller burner seater hiker
    tender official expert mover closer taker checker scheduler handler carrier
""")
# Also verbs, adjectives or surnames: a job only after an article, a word of rank or the like.
_AMBIGUOUS = words("""
    lead head principal associate partner executive chief guide coach pilot tech master professional
    judge cook baker mason dean carpenter miller barber potter sawyer brewer butcher fellow tutor
    advocate leader owner farmer gardener porter usher weaver tailor painter parker hunter
    carter cooper shepherd marshall chandler fisher walker singer skinner sexton dyer orderly author
    priest bishop cutter planer shearer tanner ranger archer steward dev vet rep
""")
_COMPARATIVES = words("better higher lower bigger larger major minor prior superior easier safer")
_OPENERS = words("a an the as to for become becoming be is of : , or and /")
_LEADS_INTO = frozenset(ladder.MODIFIERS) | {"assistant", "associate", "executive", "chief"}
_NEEDS_FIELD = {
    "master": {"scrum"},
    "owner": {"product", "business"},
    "leader": words("team shift group project squad crew practice section unit"),
    "contributor": {"individual"},
}


@dataclass(frozen=True, slots=True)
class Title:
    words: tuple[str, ...]
    """In lower case, ending in the job noun in the singular, or else in a word of rank."""
    rung: int
    start: int
    end: int
    field: tuple[str, ...] = ()
    """What follows "of", as in "Head of Marketing"."""
    is_plural: bool = False
    """People, as in "senior engineers", and not a post."""

    @property
    def is_bare_rank(self) -> bool:
        return self.words[-1] in ladder.LEVELS and len(self.words) == 1

    @property
    def occupation(self) -> Occupation | None:
        *before, noun = self.words
        trade = tuple(word for word in before if word not in ladder.MODIFIERS) + self.field
        if alias := _ALIASES.get(" ".join(self.words[-2:])) or _ALIASES.get(noun):
            return occupation_of((*trade, *alias.split()))
        if self.rung == ladder.CHIEF:
            return occupation_of((*trade, noun)) or occupation_of(("chief", "executive"))
        if self.rung >= ladder.DIRECTOR:
            return occupation_of((*trade, "director"), (*trade, "manager"))
        if noun in ("lead", "leader"):
            return occupation_of((*trade, "supervisor"), (*trade, "manager"))
        if ladder.NOUNS.get(noun) == ladder.INTERN or noun in ladder.LEVELS:
            return None
        return occupation_of((*trade, noun))


# Common titles that the table lacks, or lists only under an unlikely occupation.
_ALIASES = {
    "adviser": "advisor",
    "bookkeeper": "accounting clerk",
    "data analyst": "business intelligence analyst",
    "doctor": "physician",
    **dict.fromkeys(("dev", "swe", "sde", "tech lead", "technical lead"), "software developer"),
    **dict.fromkeys(("ux designer", "ui designer"), "web designer"),
}


def may_hold_title(text: str) -> bool:
    return not _triggers().isdisjoint(_LETTERS.findall(text.lower()))


def find_titles(sentence: str) -> list[Title]:
    """The titles and bare ranks ("a senior role") of a sentence, in order."""
    return list(_Sentence(sentence).titles()) if may_hold_title(sentence) else []


class _Sentence:
    def __init__(self, text: str):
        self.tokens = list(_TOKEN.finditer(text))
        self.words = [token[0].lower().replace("r.", "r") for token in self.tokens]

    def titles(self) -> Iterator[Title]:
        floor, triggers = 0, _triggers()
        for place, word in enumerate(self.words):
            if place < floor or not (word in triggers or self._is_coined(place)):
                continue
            start = self._start(place, floor)
            if self._is_job(start, place):
                title, floor = self._job(start, place)
                yield title
            elif self._is_bare_rank(place):
                floor = place + 1
                yield Title((word,), ladder.LEVELS[word], *self._span(start, place))

    def _is_coined(self, place: int) -> bool:
        """A job that no list holds, known by its form and place: a "Senior Storyboarder" role."""
        word = self.words[place]
        if not (word.endswith(("er", "or", "ist", "ian")) and self._is_capital(place)):
            return False
        if word in _triggers() or word in _NOT_JOBS or word in _BREAKS or word in _COMPARATIVES:
            return False
        opener = self._start(place, 0)
        if self._word(place + 1) in ("role", "position", "job"):
            return self._word(opener - 1) in ("a", "an")
        return self.words[opener] in ("senior", "junior") and not self._joins(place + 1)

    def _word(self, place: int) -> str:
        return self.words[place] if 0 <= place < len(self.words) else ""

    def _joins(self, place: int) -> bool:
        word = self._word(place)
        if word == "it":
            return self.tokens[place][0] == "IT"
        return word[:1].isalnum() and word not in _BREAKS

    def _is_capital(self, place: int) -> bool:
        return 0 <= place < len(self.tokens) and self.tokens[place][0][0].isupper()

    def _span(self, first: int, last: int) -> tuple[int, int]:
        return self.tokens[first].start(), self.tokens[last].end()

    def _start(self, place: int, floor: int) -> int:
        start = place
        while start > max(floor, place - _LONGEST) and self._joins(start - 1):
            if self._word(start - 1) in _ROLE_NOUNS - {"level", "program", "programme", "career"}:
                break
            is_rank = self._word(start - 1) in _LEADS_INTO | {"level", "vice"}
            if self._is_capital(place) and not (self._is_capital(start - 1) or is_rank):
                break
            start -= 1
        return start

    def _following(self, place: int) -> Iterator[int]:
        """The next few words of the same noun phrase."""
        for ahead in range(place + 1, place + 5):
            if not self._joins(ahead):
                return
            yield ahead

    def _leads_on(self, place: int) -> bool:
        """Whether a later word is the job noun, as in "nurse manager" or "lead data engineer"."""
        word = self.words[place]
        for ahead in self._following(place):
            if self.words[ahead] in _ROLE_NOUNS - {"level", "program"}:
                return False
            if self.words[ahead] in _nouns():
                return ahead == place + 1 or word in _LEADS_INTO or self._is_capital(place + 1)
        return False

    def _is_job(self, start: int, place: int) -> bool:
        if self._is_coined(place):
            return True
        noun = _nouns().get(self.words[place])
        if noun is None or self._leads_on(place):
            return False
        if noun in _NEEDS_FIELD:
            return self._word(place - 1) in _NEEDS_FIELD[noun] or self._is_styled(start, place)
        if noun not in _AMBIGUOUS:
            return True
        after = self._word(place + 1)
        if noun == "head":
            return after == "of" or self._word(place - 1) == "department"
        if noun in ("professional", "executive", "fellow", "tech") and start == place:
            return False
        if self._word(place - 1) in ("chief", "account", "sales"):
            return True
        if self._joins(place + 1) and after not in _ROLE_NOUNS and after not in ladder.GRADES:
            return self._is_styled(start, place) and not self._is_capital(place + 1)
        if noun in ("lead", "partner", "guide", "coach", "advocate") and not self._is_capital(
            place
        ):
            return self._is_post_and_not_verb(start, place)
        return (
            self._is_styled(start, place)
            or self._word(start - 1) in _OPENERS
            or (start == 0 and len(self.words) <= _LONGEST and not self._joins(place + 1))
        )

    def _is_styled(self, start: int, place: int) -> bool:
        return start < place and self._is_capital(place) and self._is_capital(place - 1)

    def _is_post_and_not_verb(self, start: int, place: int) -> bool:
        opener, after = self._word(start - 1), self._word(place + 1)
        if after in _ROLE_NOUNS or self._word(place - 1) in ("team", "tech", "technical"):
            return True
        return opener in ("a", "an", "as") or (opener in ("is", "for") and not after.isalpha())

    def _job(self, start: int, place: int) -> tuple[Title, int]:
        noun = _nouns().get(self.words[place], self.words[place])
        title, last = (*self.words[start:place], noun), place
        grade = ""
        field: tuple[str, ...] = ()
        after = self._word(place + 1)
        if after in ladder.GRADES and (self._is_capital(place) or after != "i"):
            if not (after.isdigit() or after == "i") or not self._joins(place + 2):
                grade, last = after, place + 1
        elif after == "of" and ladder.NOUNS.get(noun, 0) >= ladder.LEAD:
            named = [n for n in self._following(place + 1) if self.words[n] not in _ROLE_NOUNS]
            field, last = tuple(self.words[n] for n in named), max(named, default=place)
        is_plural = noun != self.words[place] and ladder.NOUNS.get(noun) != ladder.INTERN
        is_plural |= self.words[place] in ("interns", "trainees", "apprentices")
        rung = ladder.rung_of(title, " ".join(field), grade)
        return Title(title, rung, *self._span(start, last), field, is_plural), last + 1

    def _is_bare_rank(self, place: int) -> bool:
        word, before = self.words[place], self._word(place - 1)
        if word not in ladder.LEVELS or self._leads_on(place):
            return False
        if word == "suite":
            return before == "c"
        following = [self.words[ahead] for ahead in self._following(place)]
        if word in ("junior", "senior", "entry", "mid", "midlevel", "intermediate"):
            if word == "entry" and before == "data":
                return False
            alone = not following and word in ("junior", "senior") and not self._joins(place - 1)
            return alone or not _ROLE_NOUNS.isdisjoint(following)
        if (
            word == "management"
            and self._joins(place - 1)
            and before not in ("people", "middle", "senior")
        ):
            return False  # "Project management" is a field.
        if word == "management" and before == "into" and not following:
            return True
        return bool(following) and following[0] in _ROLE_NOUNS - {"opportunities", "program"}


@cache
def _nouns() -> dict[str, str]:
    """The singular of every job noun, by its singular and its plural."""
    found = {noun for noun in job_nouns() if _AGENT_ENDING.search(noun)} - _NOT_JOBS
    singulars = found | _OWN_NOUNS | set(ladder.NOUNS)
    plurals = {noun + "s": noun for noun in singulars - {"lead", "head", "master", "tech"}}
    return plurals | {noun: noun for noun in singulars}


@cache
def _triggers() -> frozenset[str]:
    return frozenset({*_nouns(), *ladder.LEVELS, "role", "position", "job"})
