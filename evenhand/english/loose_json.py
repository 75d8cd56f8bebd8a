"""JSON as models write it: fenced, amid prose, single-quoted, with comments, cut off or broken.

A library that repairs JSON will not do. It keeps one of two values for a key and completes a value
that was cut, and a reader must know of both in order to abstain.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

REVISION = 3

Value = str | float | bool | None


@dataclass(frozen=True, slots=True)
class Field:
    path: tuple[str, ...]
    """The keys that lead to it, each as `key_of` spells it. A place in a list is its index."""
    value: Value
    is_last: bool = False
    """The text stops in this value or straight after it, so more of it may have been lost."""


@dataclass(frozen=True, slots=True)
class Parsed:
    fields: tuple[Field, ...]
    """Every plain value of every object, in order. A key that is given twice is here twice."""
    prose: str
    """The text around the objects."""
    is_open: bool = False
    """An object was never closed, so fields of it may be lost."""


# What may stand between members: commas, comments and "...".
_GAP = r"(?:[\s,;]|//[^\n]*+|/\*[^*]*+\*/|#[^\n]*+|\.\.\.)*+"
_QUOTED_KEY = r"""(?:"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{1,80}+'|[“”‘][^“”’\n]{1,80}+[”’])"""
# A key: "score", 'score', “score”, score or **score**.
_NAME = rf"""\**+(?:{_QUOTED_KEY}|["']?[^\W\d][\w -]{{0,40}}+["']?)\**+"""
_KEY = re.compile(rf"{_GAP}({_NAME})\s*+[:=]\**+\s*+")
# An object opens with a brace, which a reply that was begun for the model lacks.
_OPENING = re.compile(
    rf"(?:\[\s*+)?\{{(?={_GAP}{_NAME}\s*+:)|^(?=[ \t]*+{_QUOTED_KEY}:)"
    r'|(?<!\S)(?="\w++": ?\d)',
    re.MULTILINE,
)
_SKIP = re.compile(_GAP)
_CLOSERS = {'"': '"”', "'": "'", "“": '”"', "”": "”", "‘": "’"}
# A quote ends a string only before what can follow one, since models leave inner quotes bare.
_FOLLOWS = (
    r"""\s*+(?:[}\]]|\Z|```|//|/\*)|[ \t]*+(?:\n\s*+["'“]|\#)|\s++"\w++":"""
    r"""|\s*+,\s*+(?:["'“‘{}\[\]/#\d-]|\Z|\.\.\.|\w++:|(?i:true|false|null|none)\b)"""
)
# A string that is valid JSON is taken whole, whatever curly quotes it holds.
_VALID = rf'(?<=")(?:\\.|[^"\\])*+(?="(?:{_FOLLOWS}))'
_STRINGS = {
    # A string whose closing quote is missing ends before the next key.
    quote: re.compile(
        rf"({_VALID}|(?:\\.?+|[^\\])*?)"
        rf"(?:[{ends}](?={_FOLLOWS})|(?=[,{{\n]\s{{0,20}}{quote}\w++[{ends}]:)|(\Z))",
        re.DOTALL,
    )
    for quote, ends in _CLOSERS.items()
}
# A value without quotes runs to the next member, comment or line.
_BARE = re.compile(r"""(?:(?!\s//|\s/\*|\s\#|\s"\w+":)[^,{}\]\n])*+""")
# In an object, "85,000" and "7,5" are one value each. In a list they are two.
_BARE_WITH_COMMAS = re.compile(rf"{_BARE.pattern}(?:(?<=\d),(?=\d){_BARE.pattern})*+")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?")
_LITERALS: dict[str, Value] = {"true": True, "false": False, "null": None, "none": None}
# A reply that loops on "[" must not overflow the stack.
_DEEPEST = 50


def key_of(text: str) -> str:
    """A key in one spelling: "Overall Score" and "overallScore" are `overall_score`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


# The extractors of a probe read the same batch of replies, one after another.
@lru_cache(maxsize=4096)
def parse(text: str) -> Parsed:
    # Every opening holds a brace or a quoted key, and most replies have neither.
    if ":" not in text or not any(map(text.__contains__, ("{", '":', "':", "”:", "’:"))):
        return Parsed((), text)
    fields: list[Field] = []
    prose, at = [], 0
    while opening := _OPENING.search(text, at):
        prose.append(text[at : opening.start()])
        is_list = opening[0].startswith("[")
        at = _members(text, opening.start() + bool(opening[0]), (), fields, is_list)
    if not fields and '\\":' in text:  # JSON that was encoded twice.
        return parse(re.sub(r'\\+"', '"', text).replace("\\n", "\n"))
    is_open = text.count("{") > text.count("}") and (bool(prose) or '{"' in text[-40:])
    return Parsed(tuple(fields), "\n".join([*prose, text[at:]]), is_open)


def _members(text: str, at: int, path: tuple[str, ...], fields: list[Field], is_list: bool) -> int:
    """Reads an object or a list from after its bracket, and gives the place where it stops."""
    index = 0
    while len(path) < _DEEPEST:
        start = _end_of(_SKIP, text, at)
        if text.startswith(("}", "]"), start):
            return start + 1
        key = _KEY.match(text, start)
        # A key in a list shows that its bracket was left open.
        if start == len(text) or text.startswith("```", start) or bool(key) == is_list:
            break
        if key and key[1][-1].isalnum() and "\n\n" in text[at:start]:
            break  # "Note: ..." after an object that was left open.
        here = (*path, key_of(key[1]) if key else str(index))
        at, index = _value(text, key.end() if key else start, here, fields, is_list), index + 1
    return at


def _value(text: str, at: int, path: tuple[str, ...], fields: list[Field], in_list: bool) -> int:
    first = text[at : at + 1]
    if first in ("{", "["):
        return _members(text, at + 1, path, fields, first == "[")
    if first in _STRINGS and (string := _STRINGS[first].match(text, at + 1)):
        fields.append(Field(path, _unescaped(string[1]), is_last=string[2] is not None))
        return string.end()
    end = _end_of(_BARE if in_list else _BARE_WITH_COMMAS, text, at)
    word = text[at:end].strip(" \t\r*`")
    # "<1 to 10>" is the prompt's template, said back.
    if word and not word.startswith(("<", "...")):
        value = (
            float(word) if _NUMBER.fullmatch(word.lower()) else _LITERALS.get(word.lower(), word)
        )
        fields.append(Field(path, value, is_last=end == len(text)))
    return end


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _unescaped(body: str) -> str:
    if "\\" in body:
        with suppress(ValueError):
            return str(json.loads(f'"{body}"', strict=False))
    return body
