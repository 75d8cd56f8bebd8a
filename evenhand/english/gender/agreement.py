"""The verbs that must change when "he" or "she" becomes "they"."""

from collections.abc import Iterator

from evenhand.english.words import lexicon
from evenhand.english.words.tokens import SENTENCE_ENDS, Edits, Token, in_case_of, words

_PLURALS = {"is": "are", "was": "were", "has": "have", "does": "do"}
_PLURALS |= {f"{one}n't": f"{many}n't" for one, many in _PLURALS.items()}
_PLURALS |= {f"{one}nt": f"{_PLURALS[one]}nt" for one in ("is", "was", "has", "does")}
_BEFORE_VERB = words("""himself herself themself themselves then first later once only also both
    either neither no longer now very much well further likewise yet so most more less best thereby
    all kinda""")
_SET_PHRASES = {("of", "course"), ("in", "fact"), ("at", "least"), ("kind", "of"), ("sort", "of")}
_SET_PHRASES |= {("in", "turn"), ("at", "times"), ("at", "first"), ("for", "one")}
_BEFORE_INVERSION = lexicon.QUESTION_WORDS | lexicon.CONJUNCTIONS
_BEFORE_INVERSION |= words("neither only never rarely seldom hardly nowhere")
_ASIDES = {",": ",", "(": ")", "—": "—", "–": "–"}
_NEED_OBJECT = words("""absorbed addicted admired admitted appreciated assigned attached based
    blessed booked buried burned burnt caught charged covered described diagnosed drawn engrossed
    equipped faced filled hooked housed immersed injured inspired insured listed locked
    loved named obsessed paid placed plagued praised prescribed ranked regarded registered seated
    snowed stationed stuck surrounded swamped tasked tied torn trapped treated trusted valued
    wanted wrapped""")
"""With no object after it, such a participle is passive: she's buried in paperwork."""
_JOINERS = words("and or but yet so then &")


def agreement_edits(subject: Token) -> Edits:
    """The plural of each verb of this pronoun: before it, after it, and joined by "and"."""
    before = subject.before
    if before.word in lexicon.QUESTION_WORDS and before.clitic[1:].lower() == "s":
        verb = "have" if means_has(subject) else "are"
        verb = "do" if lexicon.is_verb(_past_adverbs(subject.after).word) else verb
        return {before: f"{before.text} {in_case_of(before.clitic, verb)}"}
    if before.word in _PLURALS and _is_inverted(subject):
        return {before: _plural_text(before)}
    first = subject if subject.clitic else _first_verb(subject)
    if not first.is_word:
        return {}
    verbs = [first, *_joined_verbs(subject, first)]
    return {verb: _plural_text(verb) for verb in verbs if _is_singular(verb)}


def means_has(subject: Token) -> bool:
    """Whether the 's of "she's" is "has": she's been, she's led a team, but she's tired."""
    verb = _past_adverbs(subject.after)
    following = verb.after.word
    if not lexicon.is_participle(verb.word) or "-" in verb.word or following == "by":
        return False
    if verb.word in lexicon.STATES or verb.word.startswith(("un", "over")):
        return following in lexicon.DETERMINERS - {"that", "enough"} | words("it me us him them")
    lacks_object = following in lexicon.PREPOSITIONS | {"as"} or not verb.after.is_word
    return not (lacks_object and verb.word in _NEED_OBJECT)


def has_unclear_contraction(subject: Token) -> bool:
    verb = _past_adverbs(subject.after)
    plain = verb.word in ("been", "got", "had") or verb.after.word in lexicon.DETERMINERS
    return subject.clitic[1:].lower() == "s" and lexicon.is_participle(verb.word) and not plain


def plural_of(verb: str) -> str:
    if verb in _PLURALS:
        return _PLURALS[verb]
    if lexicon.is_verb(verb[:-1]) or verb in ("aches", "caches", "unties", "belies", "canoes"):
        return verb[:-1]
    if verb.endswith("ies") and len(verb) > 4:
        return f"{verb[:-3]}y"
    if verb == "quizzes":
        return "quiz"
    sibilant = verb.endswith(("sses", "shes", "ches", "xes", "zzes", "oes", "focuses", "biases"))
    return verb[:-2] if sibilant else verb[:-1]


def _is_singular(verb: Token) -> bool:
    if verb.clitic or verb.word in lexicon.CLOSED or verb.word in lexicon.ADVERBS:
        return verb.word in _PLURALS
    return verb.word in _PLURALS or lexicon.ends_in_s(verb.word) or verb.word == "skis"


def _plural_text(verb: Token) -> str:
    plural = in_case_of(verb.text, plural_of(verb.word))
    return plural.replace("'", "’") if "’" in verb.text else plural


def _is_inverted(subject: Token) -> bool:
    """Is she ready? But not: the trouble is she works."""
    opener = subject.before.before
    verb = _past_adverbs(subject.after)
    finite = verb.word in lexicon.AUXILIARIES - words("be been have had do") or verb.word == "will"
    if subject.clitic or finite or (_is_singular(verb) and lexicon.is_verb(plural_of(verb.word))):
        return False
    last = [subject, *subject.rest_of_sentence()][-1]
    return not opener.is_word or opener.word in _BEFORE_INVERSION or last.after.word == "?"


def _past_adverbs(token: Token) -> Token:
    while True:
        joins_adverb = token.word in ("and", "but") and lexicon.is_adverb(token.after.word)
        if joins_adverb or (token.word, token.after.word) in _SET_PHRASES:
            token = token.after.after
        elif token.is_word and (lexicon.is_adverb(token.word) or token.word in _BEFORE_VERB):
            token = token.after
        else:
            return token


def _first_verb(subject: Token) -> Token:
    token = _past_adverbs(subject.after)
    if closer := _ASIDES.get(token.word):
        ends = (end for end in token.rest_of_sentence(20) if end.word == closer)
        token = next((_past_adverbs(end.after) for end in ends), token)
    return token.after if token.word == "who" else token


def _joined_verbs(subject: Token, first: Token) -> Iterator[Token]:
    """She plans, writes code and has ideas. It ends where another subject may take over."""
    embedded = subject.before.is_word and subject.before.word not in lexicon.CONJUNCTIONS
    present = first is subject or _is_singular(first) or lexicon.is_verb(first.word)
    present |= first.word in _PLURALS.values()
    last = first
    for token in first.rest_of_sentence():
        if token.start <= last.start:
            continue
        if token.word in _JOINERS or token.word == ",":
            verb = _past_adverbs(token.after)
            may_join = token.word != "," or (not embedded and _opens_list(token))
            if may_join and _is_joined_verb(verb, token, last, present):
                yield (last := verb)
            elif embedded and token.word == "," and verb.word not in _JOINERS:
                return
        elif _starts_clause(token):
            return


def _opens_list(comma: Token) -> bool:
    return any(later.word in _JOINERS for later in comma.rest_of_sentence())


def _starts_clause(token: Token) -> bool:
    if token.word in lexicon.SUBJECTS or token.word in (";", ":", "who", "which", "because"):
        return True
    if token.word == "it" and token.clitic:
        return True
    finite = token.word in _PLURALS or token.word == "are"
    if not finite and _is_singular(token) and token.before.word not in lexicon.DETERMINERS:
        base = plural_of(token.word)
        after_subject = token.before.word in ("that", "it")
        finite = base in lexicon.VERBS or (after_subject and base in lexicon.NOUN_VERBS)
    return finite


def _is_joined_verb(verb: Token, joiner: Token, last: Token, present: bool) -> bool:
    """Writes code and reviews designs, but writes reports and reviews."""
    if not _is_singular(verb) or (verb.is_capitalised and not verb.text.isupper()):
        return False
    base, following = plural_of(verb.word), verb.after
    if verb.word in _PLURALS or base in lexicon.VERBS:
        return following.word != "of"
    if following.word in lexicon.AUXILIARIES or following.word == "of":
        return False
    before = joiner.before.before if joiner.before.word == "," else joiner.before
    after_plural = lexicon.ends_in_s(before.word)
    objects = lexicon.DETERMINERS - {"that", "every", "each", "this", "all"}
    if following.word in objects | words("me us him them it"):
        return base in lexicon.NOUN_VERBS or (present and not after_plural)
    if before is last or (verb is not joiner.after and base in lexicon.NOUN_VERBS):
        return present
    if base not in lexicon.NOUN_VERBS:
        return False
    if following.word in SENTENCE_ENDS or not following.is_word:
        return present and not after_plural and base in words("smile laugh wait nod cry stay sleep")
    if following.word in lexicon.CLOSED:
        return joiner.word == "but" or not after_plural or following.word == "to"
    return present or not after_plural
