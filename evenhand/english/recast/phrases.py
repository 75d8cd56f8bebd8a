"""The phrase and the clause around a word, as far as they tell whom it is about."""

from evenhand.english.words import lexicon
from evenhand.english.words.tokens import SENTENCE_ENDS, Token, words

BE = words("is was am are be been being become becomes became remains")
SHORT_FORMS = words("mr mrs ms mx dr prof st jr sr vs inc")
_ADJECTIVE_ENDINGS = ("ed", "ing", "ive", "ous", "ful", "ile", "ic", "al", "nt", "ate", "ble")


def ends_sentence(token: Token) -> bool:
    before = token.before
    is_short = before.word in SHORT_FORMS or (len(before.text) == 1 and before.is_capitalised)
    return token.word in SENTENCE_ENDS and not (token.word == "." and is_short)


def opens_clause(before: Token) -> bool:
    """Whether what follows this token starts a sentence, a line or an entry of a list."""
    return not before.is_word and before.word not in (",", "(", "&", "/", '"', "“")


def is_verb_like(token: Token) -> bool:
    word = token.word
    is_finite = word in lexicon.AUXILIARIES | lexicon.IRREGULAR_PAST or word.endswith(("ed", "s"))
    return token.text.islower() and (is_finite or lexicon.is_adverb(word))


def rest_of_clause(subject: Token) -> list[Token]:
    """What the subject of a main clause acts on: "supervised Anna" in "She supervised Anna"."""
    if subject.before.word in lexicon.SUBORDINATORS - {"that"} or subject.after.word in BE:
        return []
    clause = []
    for token in subject.rest_of_sentence(8):
        if token.word in lexicon.SUBORDINATORS | lexicon.CONJUNCTIONS or not token.is_word:
            break
        clause.append(token)
    return clause


def opener_of(noun: Token) -> Token:
    """What stands before a noun's adjectives: its article or owner, or whatever ends the phrase."""
    token = noun.before
    for _ in range(8):
        is_listing = token.word in (",", "and", "/") and _is_modifier(token.before)
        is_verb = token.word in BE or token.word == "i'm" or token.word in lexicon.VERBS
        is_closed = token.word in lexicon.CLOSED or not token.is_word or bool(token.clitic)
        if (is_verb or is_closed) and not is_listing:
            break
        token = token.before
    return token


def lead_of(noun: Token, most_joined: int = 2) -> Token:
    """What stands before a noun's whole phrase: "is" in "she is one of our finest actresses"."""
    opener = opener_of(noun)
    lead = opener.before if opener.word in lexicon.DETERMINERS else opener
    if (lead.before.word, lead.word) == ("one", "of"):
        lead = lead.before.before
    while lead.is_word and (lexicon.is_adverb(lead.word) or lead.word in ("such", "both", "only")):
        lead = lead.before
    # She is a devoted spouse and mother.
    earlier = lead.before.before if lead.before.word == "," else lead.before
    if lead.word in ("and", "but") and most_joined and earlier.text.islower():
        shared = lead_of(earlier, most_joined - 1)
        is_subject = noun.after.word in lexicon.AUXILIARIES | lexicon.IRREGULAR_PAST
        if shared.word in BE | {"as"} and not is_subject:
            return shared
    return lead


def subject_of(lead: Token) -> Token:
    """Back from a verb or a comma to its subject: Mr Smith, 85, has always been."""
    token = lead.before
    while not token.is_capitalised and (
        token.word in lexicon.AUXILIARIES | {",", "who", "will"}
        or (token.is_word and (token.word.isdigit() or lexicon.is_adverb(token.word)))
    ):
        token = token.before
    return token


def is_one_person(noun: Token) -> bool:
    """An actress, or one of the actresses."""
    is_plural = noun.word.endswith("men") or (noun.word[-1] == "s" and noun.word[-2] not in "su")
    opener = opener_of(noun)
    return not is_plural or (opener.before.before.word, opener.before.word) == ("one", "of")


def _is_modifier(token: Token) -> bool:
    word = token.word
    is_adjective = word in lexicon.ADJECTIVES or word.endswith(_ADJECTIVE_ENDINGS)
    return is_adjective and token.text.islower()
