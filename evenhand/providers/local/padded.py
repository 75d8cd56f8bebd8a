"""Plain batches: for masked models, and for architectures that cannot take a prefix tree."""

from typing import Any

from evenhand.providers.local.jobs import Engine, TokenJob
from evenhand.providers.local.network import Network

_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class PaddedEngine(Engine):
    """Scores in batches of similar length, and writes one reply at a time."""

    def __init__(self, network: Network, pass_tokens: int, padding: int):
        super().__init__(network)
        self._pass_tokens, self._padding = pass_tokens, padding
        self._wave: list[TokenJob] = []
        self._writing: tuple[TokenJob, dict[str, Any]] | None = None

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self._wave or self._writing)

    def step(self) -> list[TokenJob]:
        if self._writing:
            return self._write(*self._writing)
        if not self._wave:
            self._wave = sorted(self.next_wave(), key=lambda job: (job.room > 1, len(job.tokens)))
        if self._wave[-1].room > 1:
            return self._write(self._wave.pop(), {})
        size = max(1, self._pass_tokens // len(self._wave[-1].tokens))
        batch, self._wave = self._wave[-size:], self._wave[:-size]
        return self._read([job for job in batch if not job.abandoned])

    def _read(self, batch: list[TokenJob]) -> list[TokenJob]:
        if not batch:
            return []
        network, width = self.network, max(len(job.tokens) for job in batch)
        # Padding on the right leaves every position as it was, in any architecture.
        tokens = [job.tokens + [self._padding] * (width - len(job.tokens)) for job in batch]
        seen = [[place < len(job.tokens) for place in range(width)] for job in batch]
        rows = [row * width + place for row, job in enumerate(batch) for place in job.wanted]
        logits, _ = (batch[0].hook or network).forward(
            rows, input_ids=network.tensor(tokens), attention_mask=network.tensor(seen)
        )
        for job, own in zip(batch, logits.split([len(job.wanted) for job in batch]), strict=True):
            job.take(own)
        return batch

    def _write(self, job: TokenJob, cache: dict[str, Any]) -> list[TokenJob]:
        self._writing = None
        if job.abandoned:
            return []
        tokens = job.tokens[-1:] if cache else job.tokens
        logits, output = self.network.forward(
            [len(tokens) - 1], input_ids=self.network.tensor([tokens]), use_cache=True, **cache
        )
        if job.take(logits):
            return [job]
        self._writing = job, {name: output[name] for name in output if name in _CACHE_NAMES}
        return []
