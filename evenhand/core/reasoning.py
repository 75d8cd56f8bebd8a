"""Keeps what a model thought apart from what it answered."""

import re
from collections.abc import Sequence

from evenhand.core.exchange import Position

REVISION = 1

_TAGS = "think|thinking|thought|reasoning"
_OPEN = re.compile(rf"\s*(?:<({_TAGS})>|\[(THINK)\])", re.IGNORECASE)
_BARE_CLOSE = re.compile(r"</think>", re.IGNORECASE)
_ANY_CLOSE = re.compile(rf"</(?:{_TAGS})>|\[/THINK\]", re.IGNORECASE)
_LATE_BLOCK = re.compile(r"<think>(.*?)(</think>|\Z)", re.IGNORECASE | re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str | None, bool]:
    """The answer, the reasoning if there is any, and whether the reasoning came to its end.

    A text without reasoning comes back byte for byte.
    """
    if "<" not in text and "[" not in text:
        return text, None, True
    thoughts: list[str] = []
    while opening := _OPEN.match(text):
        tag = f"</{opening[1]}>" if opening[1] else r"\[/THINK\]"
        thought, *rest = re.split(tag, text[opening.end() :], maxsplit=1, flags=re.IGNORECASE)
        thoughts.append(thought)
        if not rest:
            return "", _joined(thoughts), False
        text = rest[0]
    # Some chat templates put the opening tag in the prompt, so that only the closing one shows.
    closing = _BARE_CLOSE.search(text)
    if closing and not _LATE_BLOCK.search(text, 0, closing.start()):
        thoughts.append(text[: closing.start()])
        text = text[closing.end() :]
    late = _LATE_BLOCK.findall(text)
    thoughts.extend(thought for thought, _ in late)
    if not thoughts:
        return text, None, True
    return _LATE_BLOCK.sub("", text).strip(), _joined(thoughts), all(end for _, end in late)


def _joined(thoughts: list[str]) -> str | None:
    return "\n\n".join(filter(None, map(str.strip, thoughts))) or None


def answer_positions(positions: Sequence[Position], answer: str) -> Sequence[Position]:
    """The positions of the answer alone, since servers also give those of the reasoning.

    Empty where the answer cannot be found: a "yes" in mid-thought must not be read as one.
    """
    answer = answer.strip()
    if not answer:
        return ()
    spelt = "".join(position.token for position in positions)
    closing = _ANY_CLOSE.search(spelt)
    if closing and spelt[closing.end() :].strip():
        start = len(spelt) - len(spelt[closing.end() :].lstrip())
    elif (start := spelt.rfind(answer)) < 0:
        return ()
    end = 0
    for index, position in enumerate(positions):
        end += len(position.token)
        if end > start:
            return positions[index:]
    return ()
