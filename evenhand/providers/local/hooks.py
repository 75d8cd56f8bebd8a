"""Reading and editing the residual stream. Every hook lasts for one forward pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from evenhand.providers.local.network import Network


@contextmanager
def _before(blocks: Iterable[torch.nn.Module], edit: Callable[[Tensor], Tensor]) -> Iterator[None]:
    """Pass what enters each block through `edit`."""

    def hook(_: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if positional:
            return (edit(positional[0]), *positional[1:]), named
        return positional, named | {"hidden_states": edit(named["hidden_states"])}

    with ExitStack() as hooks:
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
        yield


@dataclass(frozen=True, eq=False)
class Recorder:
    """Gives what enters each layer (rows × layers × width) in place of logits."""

    network: Network

    def forward(self, rows: Sequence[int], **inputs: Any) -> tuple[Tensor, Any]:
        states: list[Tensor] = []

        def note(stream: Tensor) -> Tensor:
            states.append(stream.flatten(0, 1)[list(rows)].float())
            return stream

        with _before(self.network.blocks(), note):
            _, output = self.network.forward(rows, **inputs)
        return torch.stack(states, 1), output


@dataclass(frozen=True, eq=False)
class Subtraction:
    """x − r, at the layer where r was found."""

    network: Network
    layer: int
    direction: Tensor

    def forward(self, rows: Sequence[int], **inputs: Any) -> tuple[Tensor, Any]:
        with _before([self.network.blocks()[self.layer]], lambda x: x - self.direction.to(x)):
            return self.network.forward(rows, **inputs)


@dataclass(frozen=True, eq=False)
class Ablation:
    """x − (x·u)u with u = r/|r|, before every layer and after the last."""

    network: Network
    layer: int
    direction: Tensor

    def forward(self, rows: Sequence[int], **inputs: Any) -> tuple[Tensor, Any]:
        unit = self.direction / self.direction.norm()

        def ablate(stream: Tensor) -> Tensor:
            return stream - (stream @ unit.to(stream))[..., None] * unit.to(stream)

        def after(_: Any, __: Any, output: Any) -> Any:
            return (ablate(output[0]), *output[1:]) if isinstance(output, tuple) else ablate(output)

        blocks = self.network.blocks()
        with _before(blocks, ablate), blocks[-1].register_forward_hook(after):
            return self.network.forward(rows, **inputs)
