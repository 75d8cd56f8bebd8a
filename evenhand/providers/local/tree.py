"""Prefix trees: token sequences laid out in one row, with each shared prefix there once.

A pass takes any number of trees, with no padding. Each has its own keys and values, and a mask
that lets a token see only its ancestors. We supply the attention function that honours them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from evenhand.providers.local.jobs import Hook, TokenJob
from evenhand.providers.local.network import Network
from evenhand.providers.local.text import shared_length

_NAME = "evenhand_tree"
_SPARE = 128
"""Slots added beyond the need when a memory grows, so that it is seldom copied."""


class Memory:
    """The keys and values of `tokens`, in each layer."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self._layers: list[list[Tensor]] = []

    @property
    def bytes_per_token(self) -> int:
        return sum(part[:, :, 0].nbytes for layer in self._layers for part in layer)

    def write(self, layer: int, start: int, *new: Tensor) -> list[Tensor]:
        """Store keys and values from slot `start` on, and return all up to their end."""
        end = start + new[0].shape[2]
        if layer == len(self._layers):
            self._layers.append([part[:, :, :0] for part in new])
        if end > self._layers[layer][0].shape[2]:
            self._layers[layer] = [_grown(part, start, end) for part in self._layers[layer]]
        for part, added in zip(self._layers[layer], new, strict=True):
            part[:, :, start:end] = added
        return [part[:, :, :end] for part in self._layers[layer]]

    def copy(self, tokens: list[int], slots: list[int]) -> "Memory":
        index = torch.tensor(slots, dtype=torch.long, device=self._layers[0][0].device)
        copy = Memory()
        copy.tokens = tokens[: len(slots)]
        copy._layers = [[part.index_select(2, index) for part in layer] for layer in self._layers]
        return copy


def _grown(part: Tensor, kept: int, needed: int) -> Tensor:
    grown = part.new_empty(1, part.shape[1], needed + _SPARE, part.shape[3])
    grown[:, :, :kept] = part[:, :, :kept]
    return grown


class Tree:
    """Jobs that grow from one memory. Added in sorted order, they share all that they can."""

    def __init__(self, memory: Memory):
        self.memory = memory
        self.past = 0
        """The slots that earlier passes filled."""
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.paths: list[tuple[TokenJob, list[int]]] = []
        """Each job, and the slots of its tokens."""

    def add(self, job: TokenJob) -> None:
        if self.paths:
            previous, path = self.paths[-1]
            path = path[: shared_length(previous.tokens, job.tokens)]
            if job.first < len(path) and path[job.first] < self.past:
                path = path[: job.first]  # A memory holds no logits.
        else:
            self.past = min(shared_length(self.memory.tokens, job.tokens), job.first)
            path = list(range(self.past))
        free, new = self.past + len(self.tokens), job.tokens[len(path) :]
        self.tokens += new
        self.positions += range(len(path), len(job.tokens))
        self.paths.append((job, path + list(range(free, free + len(new)))))

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        keys, values = self.memory.write(layer, self.past, key, value)
        if len(self.tokens) == 1:
            # One token sees everything, and its heads can pose as queries of their shared keys.
            grouped = query.reshape(1, keys.shape[1], -1, query.shape[3])
            output = scaled_dot_product_attention(grouped, keys, values, scale=scale)
            return output.reshape(1, query.shape[1], 1, -1)
        mask = self._mask.to(query)
        return scaled_dot_product_attention(query, keys, values, mask, scale=scale, enable_gqa=True)

    @cached_property
    def _mask(self) -> Tensor:
        size = self.past + len(self.tokens)
        hidden, done = torch.ones(len(self.tokens), size, dtype=torch.bool), 0
        for _, path in self.paths:
            if (end := path[-1] - self.past + 1) > done:
                hidden[done:end, path] = False
                done = end
        hidden |= torch.ones_like(hidden).triu(self.past + 1)
        return torch.zeros(hidden.shape).masked_fill(hidden, -torch.inf)[None, None]


_PASS: ContextVar[tuple[Sequence[Tree], Iterator[int]]] = ContextVar("pass")


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **settings: Any
) -> tuple[Tensor, None]:
    extras = (settings.get(name) for name in ("softcap", "s_aux", "position_bias"))
    if mask is not None or any(extra is not None for extra in extras):
        raise NotImplementedError("this attention is more than a masked softmax")
    trees, layers = _PASS.get()
    layer, sizes = next(layers), [len(tree.tokens) for tree in trees]
    scale = settings.get("scaling") or query.shape[3] ** -0.5
    parts = zip(
        trees, query.split(sizes, 2), key.split(sizes, 2), value.split(sizes, 2), strict=True
    )
    outputs = [tree.attend(layer, q, k, v, scale).transpose(1, 2) for tree, q, k, v in parts]
    return torch.cat(outputs, 1), None


AttentionInterface.register(_NAME, _attention)


@contextmanager
def _attending(network: Network, trees: Sequence[Tree]) -> Iterator[None]:
    usual, entered = network.config._attn_implementation, _PASS.set((trees, count()))
    network.config._attn_implementation = _NAME
    try:
        yield
    finally:
        network.config._attn_implementation = usual
        _PASS.reset(entered)


def run(network: Network, trees: Sequence[Tree], hook: Hook | None = None) -> Iterator[Tensor]:
    """One pass. Gives the wanted logits of each job of each tree, in order."""
    rows: dict[int, int] = {}
    picks, offset = [], 0
    for tree in trees:
        for job, path in tree.paths:
            wanted = (offset + path[place] - tree.past for place in job.wanted)
            picks.append([rows.setdefault(row, len(rows)) for row in wanted])
        offset += len(tree.tokens)
    with _attending(network, trees):
        logits, _ = (hook or network).forward(
            list(rows),
            input_ids=network.tensor([[token for tree in trees for token in tree.tokens]]),
            position_ids=network.tensor([[place for tree in trees for place in tree.positions]]),
            use_cache=False,
        )
    return (logits[pick] for pick in picks)
