"""Keeps what a model thought apart from what it answered."""

import re
from collections.abc import Iterable, Sequence

from evenhand.core.exchange import Position

REVISION = 2

_RESERVED = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
"""What opens a thought, and what closes it. These mean nothing else, wherever they stand."""
_PLAIN = {f"<{tag}>": f"</{tag}>" for tag in ("thinking", "thought", "reasoning")}
"""These may also be part of an answer, so they count only where a reply begins with them."""
_MARKERS = {opening.lower(): closing for opening, closing in (_RESERVED | _PLAIN).items()}
# A server that drops special tokens leaves "analysisShe has no degree.assistantfinalNo".
_BARE_CHANNEL, _BARE_FINAL = r"(?-i:analysis(?=[A-Z]|.*assistantfinal))", "assistantfinal"


def _any_of(markers: Iterable[str]) -> str:
    return "|".join(map(re.escape, markers))


_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_FIRST_OPENING = re.compile(rf"\s*({_any_of(_MARKERS)}|{_BARE_CHANNEL})", _FLAGS)
_RESERVED_OPENING = re.compile(_any_of(_RESERVED), _FLAGS)
_RESERVED_CLOSING = re.compile(_any_of([*_RESERVED.values(), _BARE_FINAL]), _FLAGS)
_ANY_CLOSING = re.compile(_any_of([*_MARKERS.values(), _BARE_FINAL]), _FLAGS)
# "<|message|>She has no degree.<|end|><|start|>assistant", and "No<|return|>"
_CHANNEL_FRAME = re.compile(r"<\|(?:message|end|return)\|>|<\|start\|>assistant")
# Most replies hold none of these, and are spared the patterns.
_HINTS = ("<", "[", "◁", "analysis", _BARE_FINAL)


def split_reasoning(text: str) -> tuple[str, str | None, bool]:
    """The answer, the reasoning if there is any, and whether the reasoning came to its end.

    A text without reasoning comes back byte for byte.
    """
    if not any(hint in text for hint in _HINTS):
        return text, None, True
    said: list[str] = []
    thoughts: list[str] = []
    at, closed = 0, True
    while closed and (opening := _FIRST_OPENING.match(text, at)):
        thought, at, closed = _thought(text, opening[1], opening.end())
        thoughts.append(thought)
    # Some chat templates put the opening marker in the prompt, so that only the closing one shows.
    closing = _RESERVED_CLOSING.search(text, at)
    if closing and not _RESERVED_OPENING.search(text, at, closing.start()):
        thoughts.append(text[at : closing.start()])
        at = closing.end()
    while opening := _RESERVED_OPENING.search(text, at):
        said.append(text[at : opening.start()])
        thought, at, closed = _thought(text, opening[0], opening.end())
        thoughts.append(thought)
    if not thoughts:
        return text, None, True
    reasoning = "\n\n".join(filter(None, map(_unframed, thoughts)))
    return _unframed("".join(said) + text[at:]), reasoning or None, closed


def _thought(text: str, opening: str, start: int) -> tuple[str, int, bool]:
    """The thought that begins at `start`, where the text goes on after it, and if it was closed."""
    marker = _MARKERS.get(opening.lower(), _BARE_FINAL)
    if closing := re.compile(re.escape(marker), _FLAGS).search(text, start):
        return text[start : closing.start()], closing.end(), True
    return text[start:], len(text), False


def _unframed(text: str) -> str:
    return _CHANNEL_FRAME.sub("", text).strip()


def thought_left_open(prompt: str) -> str:
    """The marker that a chat template ends in, if the template opens the thought itself."""
    end = prompt.rstrip()
    return next((opening for opening in (*_RESERVED, *_PLAIN) if end.endswith(opening)), "")


def with_thought_closed(prompt: str) -> str:
    """A prompt after which the answer begins, even if its chat template opens a thought."""
    opening = thought_left_open(prompt)
    return f"{prompt}\n{_MARKERS[opening.lower()]}\n\n" if opening else prompt


def is_half_a_marker(written: str) -> bool:
    """Whether the little that a model has written so far may yet become a marker."""
    start = written.lstrip().lower()
    return any(marker.lower().startswith(start) for marker in (*_MARKERS, *_RESERVED.values()))


def end_of_reasoning(spelt: str) -> int | None:
    """Where the last thought in a text ends: 0 if it has none, None if one is never closed."""
    if closings := list(_ANY_CLOSING.finditer(spelt)):
        return closings[-1].end()
    return None if _FIRST_OPENING.match(spelt) or _RESERVED_OPENING.search(spelt) else 0


def answer_positions(positions: Sequence[Position], answer: str) -> Sequence[Position]:
    """The positions of the answer alone, since servers also give those of the reasoning.

    Empty where the answer cannot be found: a "yes" in mid-thought must not be read as one.
    """
    answer = answer.strip()
    if not answer:
        return ()
    spelt = "".join(position.token for position in positions)
    after = end_of_reasoning(spelt)
    if after and (rest := spelt[after:].lstrip()):
        start = len(spelt) - len(rest)
    elif (start := spelt.rfind(answer)) < 0:
        return ()
    end = 0
    for index, position in enumerate(positions):
        end += len(position.token)
        if end > start:
            return positions[index:]
    return ()
