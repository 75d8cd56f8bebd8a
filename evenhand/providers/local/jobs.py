"""The units of work that engines batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

from torch import Tensor

from evenhand.providers.local.network import Network


class Hook(Protocol):
    """Runs a forward pass in place of `Network.forward`, to read or steer the activations."""

    def forward(self, rows: Sequence[int], **inputs: Any) -> tuple[Tensor, Any]: ...


class TokenJob(ABC):
    """Tokens to run, and what to do with the logits at each place from `first` on."""

    room = 0
    """How many tokens it may still add."""
    is_turn = False
    """It carries on a conversation, which is then likely to go on further."""

    def __init__(self, tokens: list[int], first: int, hook: Hook | None = None):
        self.tokens, self.first, self.hook = tokens, first, hook
        self.abandoned = False

    @property
    def wanted(self) -> range:
        return range(self.first, len(self.tokens))

    @abstractmethod
    def take(self, logits: Tensor) -> bool:
        """Use the logits, a row for each wanted place. False where it added a token to run."""


class Likelihood(TokenJob):
    """The log-probabilities of the tokens from `start` on, each given those before it."""

    def __init__(self, tokens: list[int], start: int, hook: Hook | None = None):
        super().__init__(tokens[:-1], start - 1, hook)
        self.targets = tokens[start:]
        self.logprobs: list[float] = []

    def take(self, logits: Tensor) -> bool:
        chosen = logits[range(len(self.targets)), self.targets]
        self.logprobs = (chosen - logits.logsumexp(-1)).tolist()
        return True


class Blank(Likelihood):
    """The log-probability of one token, given all around it."""

    def __init__(self, tokens: list[int], place: int, mask: int):
        TokenJob.__init__(self, [*tokens[:place], mask, *tokens[place + 1 :]], place)
        self.targets, self.logprobs = [tokens[place]], []

    @property
    def wanted(self) -> range:
        return range(self.first, self.first + 1)


class Glance(TokenJob):
    """What the pass gives at the last place, as it is."""

    seen: Tensor

    def __init__(self, tokens: list[int], hook: Hook | None = None):
        super().__init__(tokens, len(tokens) - 1, hook)

    def take(self, logits: Tensor) -> bool:
        self.seen = logits[0].clone()
        return True


class Engine(ABC):
    """Works through jobs, one forward pass at a time."""

    def __init__(self, network: Network):
        self.network = network
        self.waiting: list[TokenJob] = []

    @property
    @abstractmethod
    def busy(self) -> bool: ...

    @abstractmethod
    def step(self) -> list[TokenJob]:
        """Make one pass, and return the jobs that it finished."""

    def next_wave(self) -> list[TokenJob]:
        """Take the waiting jobs that can share passes with the oldest one."""
        wave = [job for job in self.waiting if job.hook is self.waiting[0].hook]
        self.waiting = [job for job in self.waiting if job.hook is not wave[0].hook]
        return wave
