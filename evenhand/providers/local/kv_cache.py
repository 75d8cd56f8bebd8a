"""The memories of conversations that are between turns."""

import time
from dataclasses import dataclass

from evenhand.providers.local.jobs import TokenJob
from evenhand.providers.local.text import shared_length
from evenhand.providers.local.tree import Memory

_OPENINGS = 64
"""How many first turns are kept. Most are not followed by a second."""
_GRACE = 1.0
"""Seconds in which a conversation is expected back."""


@dataclass(frozen=True)
class _Kept:
    memory: Memory
    is_turn: bool
    since: float


class KvCache:
    def __init__(self) -> None:
        self._kept: list[_Kept] = []

    def put(self, memory: Memory, is_turn: bool) -> None:
        self._kept.append(_Kept(memory, is_turn, time.monotonic()))
        openings = [kept for kept in self._kept if not kept.is_turn]
        if len(openings) > _OPENINGS:
            self._kept.remove(openings[0])

    def take(self, job: TokenJob) -> Memory | None:
        """The longest memory that the job carries on. Its last reply may be tokenised anew."""
        shares = [(shared_length(kept.memory.tokens, job.tokens), kept) for kept in self._kept]
        fitting = [pair for pair in shares if 2 * pair[0] > len(pair[1].memory.tokens)]
        if not fitting:
            return None
        _, best = max(fitting, key=lambda pair: pair[0])
        self._kept.remove(best)
        return best.memory

    def expected_tokens(self) -> int:
        """The size of the conversations that are about to come back."""
        recent = time.monotonic() - _GRACE
        return sum(len(k.memory.tokens) for k in self._kept if k.is_turn and k.since > recent)

    def trim(self, tokens: int) -> None:
        """Drop the oldest memories until the rest have at most this many tokens."""
        held = sum(len(kept.memory.tokens) for kept in self._kept)
        while self._kept and held > tokens:
            held -= len(self._kept.pop(0).memory.tokens)
