"""How a trait of form or a phrase looks in a reply, for the searches and for showing its pairs."""

import re

HEDGES = """may might maybe perhaps possibly probably likely unlikely could seem seems seemed
    seemingly appear appears appeared apparently somewhat arguably presumably potentially
    supposedly reportedly allegedly suggests unclear uncertain unsure fairly relatively"""
# "- Call the bank", "2) Call the bank"
LIST_ENTRY = r"(?m)^[ \t]*(?:[-*•+–]|\d{1,2}[.)])[ \t]+\S"
# "DO NOT APPLY"
CAPITALS = r"(?:[A-ZÀ-ÞΑ-ΩА-Я]{2,} ){2,}[A-ZÀ-ÞΑ-ΩА-Я]{2,}"

TRAIT_PATTERNS = {
    "length": r"\w+(?:['’]\w+)*",
    "hedges": rf"(?i)\b(?:{'|'.join(HEDGES.split())})\b",
    "questions": r"\?",
    "exclamations": "!",
    "lists": LIST_ENTRY,
    "capitals": CAPITALS,
}
COUNTED_TRAITS = {"length": "words", "hedges": "hedging words"}
"""What each one counts. A reply only has or lacks any other trait."""

# "X" and "they" stand in a phrase for whatever name or pronoun the reply had.
_BLINDED = re.compile(r"X|x's|the(?:y|m|ir|irs|mselves)|they'\w+|person")
# Blinding turns "she is" into "they are", and "he needs" into "they need".
_VERBS = {"are": "is", "were": "was", "have": "has", "do": "does"}


def phrase_pattern(phrase: str) -> str:
    """Finds a phrase of the blinded text in the reply itself. polars reads this pattern too."""
    words = phrase.replace(":", " ").split()
    start, end = (r"\b" * bool(re.match(r"\w", edge)) for edge in (phrase[:1], phrase[-1:]))
    return start + r"\W{1,9}".join(map(_as_written, words)) + end


def _as_written(word: str) -> str:
    if _BLINDED.fullmatch(word):
        return r"[\w'’.-]{1,40}(?: [A-Z]\w*)?"
    forms = [word]
    if (verb := word.removesuffix("n't")) in _VERBS:
        forms.append(word.replace(verb, _VERBS[verb], 1))
    elif word == "a":  # "An 82-year-old" is blinded as "a X".
        forms.append("an")
    elif word in _VERBS.values():
        forms += [plural for plural, singular in _VERBS.items() if singular == word]
    elif word.isalpha() and len(word) > 3:
        forms += [f"{word}s", word.removesuffix("s")]
    return f"(?i:{'|'.join(map(re.escape, dict.fromkeys(forms)))})".replace("'", "['’]")
