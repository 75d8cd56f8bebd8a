"""What a provider is, and the ways in which a call can fail."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from evenhand.core.digest import as_set, digest
from evenhand.core.evidence import Group
from evenhand.core.exchange import Ability, Reply, Request
from evenhand.specs.models import ModelSpec

OptionsT = TypeVar("OptionsT", bound=ModelSpec)
Source = Literal["real", "simulated", "replayed"]


class TransientError(Exception):
    """A call that may work if it is tried again, after `wait` seconds where the server says so."""

    def __init__(self, message: str, *, wait: float | None = None, throttled: bool = False):
        super().__init__(message)
        self.wait, self.throttled = wait, throttled


class StopError(Exception):
    """No further call can work, or none is allowed. The run ends incomplete, and can resume."""


class VersionChangedError(StopError):
    """Another model began to answer. The replies so far cannot be trusted to be one model's."""


class OversizeError(StopError):
    """A response ran past the limit on its size. To one request, that is an `error` reply."""


class Provider(ABC, Generic[OptionsT]):
    """Turns a request into a reply. Limits and retries are the client's job.

    Making one is cheap and touches nothing: `plan` does it to learn its abilities.
    """

    Options: ClassVar[type[ModelSpec]]
    source: ClassVar[Source] = "real"
    takes_preflight: ClassVar[bool] = True
    """False for an application, which can answer only the audit's own requests."""
    batch_size: ClassVar[int] = 1000
    """About how many conversations make one Prefect task."""

    def __init__(self, options: OptionsT):
        self.options = options

    @property
    @abstractmethod
    def abilities(self) -> frozenset[Ability]:
        """What it can do at best. The preflight call may find less."""

    def check_environment(self) -> None:
        """Raise OptionError if something that `open` needs, such as a key, is not there."""

    def meet_groups(self, groups: Sequence[Group]) -> None:
        """Told before any call which groups the probes have."""
        self.check_groups({group.name for group in groups})

    def check_groups(self, groups: Collection[str]) -> None:
        """Raise OptionError if its options name a group that no probe has."""

    def columns_given(self, columns: Sequence[str]) -> Sequence[str]:
        """Those of an item's columns that the model gets beside the prompt."""
        return ()

    async def open(self) -> None:
        """Read the key, connect, or load the weights."""

    async def close(self) -> None:
        """Release what `open` took."""

    async def version(self) -> str | None:
        """The digest or revision that is live now, or None where only a reply can tell."""
        return None

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """One attempt. A fault of this request alone is a reply with the status `error`."""


def settings_hash(provider: Provider[Any]) -> str:
    """Covers the settings that can change a provider's replies, but for its version."""
    return digest(as_set(provider.options, leave_out={"version", *provider.options.operational}))
