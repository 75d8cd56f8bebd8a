"""Whether "her" or "his" opens a noun phrase (her work), or stands alone (praised her)."""

from dataclasses import dataclass

from evenhand.english.words import lexicon
from evenhand.english.words.tokens import SENTENCE_ENDS, Token, words

_OPENERS = words("\" ' “ ‘ ( [ ` ``")
_NOT_NOUNS = (lexicon.CLOSED | lexicon.ADVERBS) - {"every"}
_OPENS_OBJECT = (lexicon.DETERMINERS | lexicon.PRONOUNS) - lexicon.SUBJECTS - {"that"}
_BEFORE_INDEPENDENT = words("is are was were be been than not")
_QUANTIFYING = words("over under nearly almost all about above now still")
_OWN_PEOPLE = words("team family work career boss manager company")
_POSTS = words("""ceo cto cfo president chair captain head director manager partner lead leader
    treasurer secretary mayor editor""")
_OWNED_PLACES = words("back home past best right")
_PICTURING = words("""picture pictured pictures imagine imagined imagines envision envisioned
    envisage remember remembered remembers recall recalled spot spotted observe observed witness
    witnessed overheard""")
"""Like verbs of perceiving, they take an object and a participle: picture her running a shop."""
_MOVING = words("""call called calling bring brought bringing take took taken taking send sent drive
    drove driven driving walk walked welcome welcomed pay paid paying get got text texted hold held
    holding follow followed invite invited want wanted write wrote email emailed escort escorted win
    won love loved know knew knows suit suits suited like liked likes prove proved treat treated
    give gave hire hired push pushed set accompany accompanied""")


@dataclass(frozen=True, slots=True)
class Role:
    possessive: bool
    sure: bool = True


def role_of_his(pronoun: Token) -> Role:
    """Seldom alone, so it needs a reason to be: the car is his, his is better."""
    word = _next_word(pronoun)
    role = _by_next_word(word)
    if _is_finite_verb(word):
        return Role(False)
    if role.possessive or not word.is_word or pronoun.before.word in _BEFORE_INDEPENDENT:
        return role
    if word.is_capitalised and not pronoun.text.isupper():
        return Role(word.word != "i")
    modifies = word.word in _QUANTIFYING or (word.word.endswith("ly") and word.after.is_word)
    return Role(True, sure=False) if modifies and word.after.word != "the" else role


def role_of_her(pronoun: Token) -> Role:
    word = _next_word(pronoun)
    if not (role := _by_next_word(word)).possessive:
        return role
    if word.clitic or pronoun.before.word in SENTENCE_ENDS or word.word == "own":
        return Role(True)
    if _ends_relative_clause(pronoun) or _receives_from_thing(pronoun):
        return Role(False, sure=False)
    for rule in _RULES:
        if found := rule(pronoun.before.word, word):
            # "She sent her documents" is about one woman more often than about two.
            is_own = rule is _before_object and _is_own_subject(pronoun.before)
            return Role(True, sure=False) if is_own and not found.possessive else found
    return role


def _is_own_subject(verb: Token) -> bool:
    subject = verb.before
    while subject.word in lexicon.AUXILIARIES or lexicon.is_adverb(subject.word):
        subject = subject.before
    if subject.word == "and":  # She sold her car and paid her fees.
        while subject.word not in lexicon.SUBJECTS and subject.word not in SENTENCE_ENDS:
            subject = subject.before
    return subject.word == "she" and verb.word in lexicon.GIVING


def _by_next_word(word: Token) -> Role:
    if word.word in ("and", "or") and word.after.word in ("my", "your", "our", "their"):
        return Role(False, sure=False)
    if word.word == "\n" and word.after.is_word and word.after.start == word.end:
        return Role(False, sure=False)  # A new sentence, or a line that was wrapped before a name.
    if word.word in ("will", "might") and lexicon.is_verb(word.after.word):
        return Role(False, sure=False)
    return Role(not _is_bare_adverb(word) and (not _ends_phrase(word) or _modifies_next(word)))


def _is_finite_verb(token: Token) -> bool:
    """A friend of his agrees; but his lives, his left hand, his stated aim."""
    word = token.word
    if word in words("lives leaves finds takes reads saves wants thought left"):
        return False
    if lexicon.ends_in_s(word):
        return word[:-1] in lexicon.VERBS
    past = word in lexicon.IRREGULAR_PAST or (word.endswith("ed") and word[:-1] in lexicon.VERBS)
    return past and _ends_phrase(token.after) and token.after.word not in (",", "and", "or", "but")


def _receives_from_thing(pronoun: Token) -> bool:
    """This gives her flexibility, it took her years. A thing gives nothing of hers away."""
    verb = pronoun.before
    takes = verb.word in words("take takes took save saves saved")
    gives = verb.word in words("give gives gave given offers earn earns earned won allows affords")
    if not (takes or gives):
        return False
    subject = verb.before
    subject = subject.before if subject.word in lexicon.AUXILIARIES | {"will"} else subject
    if subject.word not in ("it", "this", "that", "which"):
        return False
    phrase = _phrase(pronoun.after)
    if takes:
        return phrase[-1].word in lexicon.TIMES
    another = phrase[-1].after.word in lexicon.DETERMINERS or phrase[0].word in lexicon.OWN_PLURALS
    return not another and not (len(phrase) > 1 and phrase[0].word in _OWN_PEOPLE)


def _ends_relative_clause(pronoun: Token) -> bool:
    """People who know her love her."""
    verb = pronoun.after
    base = verb.word.removesuffix("s")
    if not (lexicon.is_verb(base) or verb.word in lexicon.IRREGULAR_PAST):
        return False
    before = pronoun.before.before
    if "who" not in (before.word, before.before.word):
        return False
    return base in lexicon.VERBS or verb.after.word in lexicon.DETERMINERS | lexicon.PRONOUNS


def _next_word(pronoun: Token) -> Token:
    """Past an opening quote, or an aside: her "big" idea, her (former) boss."""
    mark = pronoun.after
    if mark.word not in _OPENERS or mark.start == pronoun.end:
        return mark
    if mark.word != "(":
        return mark.after
    return next((t.after for t in mark.rest_of_sentence(6) if t.word == ")"), mark)


def _ends_phrase(token: Token) -> bool:
    """Nothing that could go on with a noun phrase."""
    if not token.is_word:
        return len(token.text) < 2 and token.word not in ("$", "€", "£", "#")
    in_capitals = token.text in ("IT", "US", "May") and not token.before.text.isupper()
    return token.word in _NOT_NOUNS and not in_capitals


def _phrase(first: Token) -> list[Token]:
    phrase = [first]
    for token in first.rest_of_sentence(6):
        if _ends_phrase(token) or _is_bare_adverb(token) or _is_time(token):
            break
        phrase.append(token)
    return phrase


def _is_time(token: Token) -> bool:
    return token.word in ("last", "next", "every") and token.after.word in lexicon.TIMES


def _is_bare_adverb(token: Token) -> bool:
    """Thanked her warmly, and not her newly found job."""
    if not token.is_word or token.is_capitalised or not lexicon.is_adverb(token.word):
        return False
    following = token.after
    if following.word in ("and", "or") and not _ends_phrase(following.after):
        return lexicon.is_adverb(following.after.word) or lexicon.is_verb(following.after.word)
    if token.word in lexicon.ADVERBS:
        return not _modifies_next(token)
    if token.word in lexicon.LOOSE_ADVERBS:
        return _ends_phrase(following)
    return _ends_phrase(following) or _ends_phrase(following.after) or _is_time(following)


def _modifies_next(token: Token) -> bool:
    """A function word that opens a noun phrase here: her down payment, her already long list."""
    following = token.after
    if (token.word, following.word) in {("down", "payment"), ("off", "days"), ("above", "average")}:
        return True
    if token.word not in words("already often once now still almost rather quite somewhat ever"):
        return False
    if _ends_phrase(following) or _ends_phrase(following.after):
        return False
    return not lexicon.is_verb(following.word) and not lexicon.is_adverb(following.word)


def _before_time(verb: str, word: Token) -> Role | None:
    """Met her last week, called her three times; but in her last week."""
    if word.word == "every":
        return Role(word.after.word not in lexicon.TIMES)
    unit = word.after
    counted = word.word in lexicon.NUMBERS or word.word.isdigit()
    if counted and unit.word in lexicon.TIMES:
        if unit.word == "times" or unit.after.word in ("ago", "later", "earlier", "before", "to"):
            return Role(False)
    elif _is_time(word):
        owned = verb in words("in during on of is was be spent enjoyed until before")
        return Role(owned or unit.after.word == "of" or unit.word == "day", sure=False)
    elif word.word in lexicon.TIMES and word.is_capitalised and _ends_phrase(unit):
        return Role(False, sure=False)
    return None


def _before_adverb(verb: str, word: Token) -> Role | None:
    """Drove her home, liked her very much; but sold her home, her very best work."""
    first = word
    while word.word in lexicon.DEGREE and not _ends_phrase(word.after):
        word = word.after
    if word.word in ("like", "plus") or (
        word.word == "near" and word.after.word in lexicon.DETERMINERS
    ):
        return Role(False)
    if not (_ends_phrase(word.after) or _is_time(word.after) or word.after.word == "like"):
        return Role(False) if word.word == "then" and lexicon.is_verb(word.after.word) else None
    if word.word in _OWNED_PLACES:
        adverb = verb in _MOVING or (word.word, word.after.word) == ("right", "away")
        adverb |= word.word in ("right", "past") and word.after.word in ("now", "the", "after")
        return Role(not adverb, sure=False)
    if word.word in ("first", "last", "next"):
        return Role(verb in words("is was be of than") or word.after.word in ("and", "or"), False)
    adverbs = lexicon.LOOSE_ADVERBS | lexicon.DEGREE
    if word.word in adverbs or (word is not first and lexicon.is_adverb(word.word)):
        joined = word.after.word in (",", "and") and len(_phrase(word.after.after)) > 1
        return Role(
            joined and not _ends_phrase(word.after.after) and verb not in _MOVING, not joined
        )
    return None


def _before_verb(verb: str, word: Token) -> Role | None:
    """Let her go, helped her move the desk, saw her leaving; but helped her team."""
    causing, perceiving = verb in lexicon.CAUSING, verb in lexicon.PERCEIVING
    takes_object = word.after.word in _OPENS_OBJECT
    if word.word in lexicon.VERBS and (causing or perceiving or word.word not in ("take", "say")):
        return Role(word.word in words("leave find read") and not (causing or perceiving), causing)
    if word.word.endswith("ing") and verb in _PICTURING:
        has_complement = takes_object or word.after.word in words("in at with through up out")
        return Role(not has_complement, sure=False)
    if word.word.endswith("ing") and (perceiving or verb in lexicon.JUDGING or verb == "caught"):
        stem = word.word[:-3]
        if any(map(lexicon.is_verb, (stem, f"{stem}e", stem[:-1]))):
            return Role(not _ends_phrase(word.after), sure=False)
    if not (causing or perceiving):
        return None
    if word.word not in lexicon.NOUN_VERBS:
        # What is let or helped is followed by a verb, so an unknown word before "the" is one.
        unknown_verb = verb.startswith(("let", "help")) and not lexicon.ends_in_s(word.word)
        return Role(False, sure=False) if unknown_verb and takes_object else None
    if word.after.word in lexicon.VERBS or (word.after.word in lexicon.ADJECTIVES and perceiving):
        return Role(True, sure=False)
    if takes_object or verb.startswith(("let", "help")):
        return Role(False)
    bodily = words("cry laugh smile wait work look stay stop walk run fall dance talk sleep wonder")
    bodily |= words("blush scream shout yell jump stand pay sign sound change worry doubt play win")
    owned = word.word in ("work", "pay", "change") and (perceiving or not _is_manner(word.after))
    return Role(word.word not in bodily or owned, sure=False)


def _is_manner(token: Token) -> bool:
    loose = token.word in lexicon.LOOSE_ADVERBS - {"better"} or token.word == "overtime"
    return loose or _ends_phrase(token) or lexicon.is_adverb(token.word)


def _before_adjective(verb: str, word: Token) -> Role | None:
    """Made her happy, got her fired; but her happy face, her calm and steady manner."""
    phrase = _phrase(word)
    *modifiers, last = phrase
    if not all(
        token.word in lexicon.DEGREE or lexicon.is_adverb(token.word) for token in modifiers
    ):
        return None
    judged = verb in lexicon.JUDGING
    if judged and word.word in ("more", "less") and len(phrase) == 2 and last.word.endswith("ing"):
        return Role(False)
    known = last.word in lexicon.ADJECTIVES or last.word in lexicon.IRREGULAR_PAST - {"thought"}
    shaped = last.word.endswith(("ous", "ful", "less", "able", "ible")) and len(last.word) > 6
    participle = lexicon.is_participle(last.word) and not lexicon.is_verb(last.word)
    if not (known or participle or shaped):
        return None
    if last.after.word in (",", "and", "or", "but", "yet"):
        joined = last.after.after
        listed = not _ends_phrase(joined) and len(_phrase(joined)) > 1
        return Role(listed or (not judged and not _ends_phrase(joined)), sure=False)
    return Role(not judged and last.word in words("left kind good calm cold fit welcome"), judged)


def _before_object(verb: str, word: Token) -> Role | None:
    """Gave her advice, asked her questions; but gave her book to Sam, told her boss."""
    if verb not in lexicon.GIVING and verb not in lexicon.ADDRESSING:
        return None
    if word.word in ("$", "€", "£"):
        return Role(False, sure=_ends_phrase(word.after.after))  # Or: paid her $500 loan.
    if word.word in words("more less much fewer plenty lots half"):
        return Role(False)
    if verb.startswith("wish") and word.word in ("happy", "good", "all", "success", "merry"):
        return Role(False)
    phrase = _phrase(word)
    head, following = phrase[-1], phrase[-1].after
    if any(token.word in lexicon.OWN_PLURALS or token.clitic for token in phrase):
        return Role(True)
    counted = word.word in lexicon.NUMBERS or word.word[0].isdigit()
    if not (counted or head.word in lexicon.GIFTS or lexicon.ends_in_s(head.word)):
        return Role(True, sure=verb in lexicon.ADDRESSING or following.word == "to")
    recipient = following.word == "to" and not lexicon.is_verb(following.after.word)
    if head.word in words("access directions tickets keys answers") or counted:
        recipient = False
    second_object = following.word in ("a", "an", "the", "some")
    done = verb.startswith(("get", "got")) and lexicon.is_participle(following.word)
    return Role(recipient or second_object or done, sure=False)


def _before_complement(verb: str, word: Token) -> Role | None:
    """Named her captain, rated her 4 out of 5, hired her full-time."""
    if not _ends_phrase(word.after):
        return None
    if word.word in ("full-time", "part-time", "asap", "one-on-one", "face-to-face", "first-hand"):
        return Role(False)
    if word.word[0].isdigit() and verb.startswith(("rate", "rating", "rank", "score", "grade")):
        return Role(False)
    if verb.startswith(("call", "nickname")) and word.is_capitalised and not word.text.isupper():
        return Role(False, sure=False)
    appoints = verb.startswith(("name", "appoint", "elect", "mak", "made", "vot", "crown"))
    return Role(False, sure=False) if appoints and word.word in _POSTS else None


_RULES = (
    _before_time,
    _before_adverb,
    _before_verb,
    _before_adjective,
    _before_complement,
    _before_object,
)
