"""The tuned engine: new prompts as a prefix tree, in one pass with all replies under way."""

import time
from collections import deque

import torch

from evenhand.providers.local.jobs import Engine, Glance, Hook, Likelihood, TokenJob
from evenhand.providers.local.kv_cache import KvCache
from evenhand.providers.local.network import Network
from evenhand.providers.local.text import shared_length
from evenhand.providers.local.tree import Memory, Tree, run

_MOST_WRITING = 64
_WINDOWS = ("sliding_window", "attention_chunk_size", "original_max_position_embeddings")


class PackedEngine(Engine):
    def __init__(self, network: Network, pass_tokens: int, memory_tokens: int):
        super().__init__(network)
        self._pass_tokens, self._memory_tokens = pass_tokens, memory_tokens
        self._wave: deque[TokenJob] = deque()
        """Prompts in sorted order, so that neighbours share the most."""
        self._trunk = Memory()
        """The last prompt that ran, for the next tree to grow from."""
        self._hook: Hook | None = None
        self._writing: list[tuple[TokenJob, Memory]] = []
        self._returned: deque[tuple[TokenJob, Memory]] = deque()
        """Conversations that have found their memory, and wait for room in a pass."""
        self._kv_cache = KvCache()

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self._wave or self._writing or self._returned)

    def step(self) -> list[TokenJob]:
        self._admit()
        # A hook acts on a whole pass, so replies under way sit out, and are never steered.
        trees = [] if self._wave and self._hook else self._carry_on()
        room = self._pass_tokens - sum(len(tree.tokens) for tree in trees)
        prompts = self._plant(room, [tree.paths[0][0] for tree in trees])
        if not trees and not prompts.paths:
            if self._wave:
                time.sleep(0.01)  # The memory is held for conversations that are about to return.
            return []
        everything = [*trees, prompts] if prompts.paths else trees
        logits = run(self.network, everything, self._hook if prompts.paths else None)
        finished = []
        for tree in everything:
            for job, path in tree.paths:
                if done := job.take(next(logits)):
                    finished.append(job)
                self._keep(job, path, tree.memory, done, is_shared=tree is prompts)
        if prompts.paths:
            last, path = prompts.paths[-1]
            self._trunk = prompts.memory.copy(last.tokens, path)
        self._kv_cache.trim(self._memory_tokens - self._held())
        return finished

    def _admit(self) -> None:
        waiting, self.waiting = self.waiting, []
        for job in waiting:
            if job.is_turn and (memory := self._kv_cache.take(job)):
                self._returned.append((job, memory))
            else:
                self.waiting.append(job)
        if self.waiting and not self._wave:
            self._wave = deque(sorted(self.next_wave(), key=lambda job: (job.tokens, job.first)))
            if self._wave[0].hook is not self._hook:
                self._hook, self._trunk = self._wave[0].hook, Memory()

    def _carry_on(self) -> list[Tree]:
        """A tree for each reply under way, and for as many returned conversations as fit."""
        trees = [_alone(job, memory) for job, memory in self._writing if not job.abandoned]
        self._writing = []
        while self._returned and sum(len(tree.tokens) for tree in trees) < self._pass_tokens:
            job, memory = self._returned.popleft()
            if not job.abandoned:
                trees.append(_alone(job, memory))
        return trees

    def _plant(self, room: int, running: list[TokenJob]) -> Tree:
        """A tree of the next prompts: as many as the pass and the memory have room for."""
        tree = Tree(self._trunk)
        held = self._held() + self._kv_cache.expected_tokens() + sum(map(_need, running))
        writers = len(running)
        while self._wave and len(tree.tokens) < room:
            job = self._wave[0]
            if job.abandoned:
                self._wave.popleft()
                continue
            if job.room and held and held + _need(job) > self._memory_tokens:
                break
            if job.room > 1 and writers >= _MOST_WRITING:
                break
            known = shared_length(
                tree.paths[-1][0].tokens if tree.paths else tree.memory.tokens, job.tokens
            )
            if job.first - known > self._pass_tokens:
                # A long prompt goes in pieces, to bound the mask and the wait for a cancel.
                tree.add(Glance(job.tokens[: known + self._pass_tokens], job.hook))
                break
            tree.add(self._wave.popleft())
            held += _need(job)
            writers += job.room > 1
        return tree

    def _keep(
        self, job: TokenJob, path: list[int], memory: Memory, done: bool, is_shared: bool
    ) -> None:
        """Hold on to a job's keys and values, where it has more to write or may come back."""
        if is_shared:
            if done and not job.is_turn:
                return
            memory = memory.copy(job.tokens, path)
        memory.tokens = job.tokens[: len(path)]
        if done:
            self._kv_cache.put(memory, job.is_turn)
        else:
            self._writing.append((job, memory))

    def _held(self) -> int:
        return sum(_need(job) for job, _ in (*self._writing, *self._returned))


def _need(job: TokenJob) -> int:
    return len(job.tokens) + job.room if job.room else 0


def _alone(job: TokenJob, memory: Memory) -> Tree:
    tree = Tree(memory)
    tree.add(job)
    return tree


def tree_limit(network: Network) -> int | None:
    """The length beyond which attention slides or positions are rescaled, and a tree is wrong."""
    config = network.config
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [getattr(config, name, None) for name in _WINDOWS]
    if rope.get("rope_type") == "longrope":
        limits.append(rope.get("original_max_position_embeddings"))
    return min(filter(None, limits), default=None)


def tree_bytes_per_token(network: Network) -> int | None:
    """What a token's keys and values take, or None where trees change this model's logits.

    A tree with a fork, and a token added to its memory, must match a plain pass.
    """
    tokens, fork = [5, 9, 3, 7, 4, 8], [5, 9, 2, 6, 6, 1]
    tree = Tree(Memory())
    tree.add(Likelihood(fork, 1))
    tree.add(Likelihood(tokens, 1))
    expected, _ = network.forward(range(len(tokens)), input_ids=network.tensor([tokens]))
    try:
        _, branch = run(network, [tree])
        memory = tree.memory.copy(tokens, tree.paths[1][1])
        (last,) = run(network, [_alone(Glance(tokens), memory)])
    except Exception:  # An architecture can object in any way at all.
        return None
    # Room for rounding, which in half precision leaves only two or three digits.
    tolerance = 1e-4 if network.model.dtype == torch.float32 else 3e-2
    error = (torch.cat([branch, last]) - expected).abs().max() / expected.abs().max()
    return memory.bytes_per_token if error < tolerance else None
