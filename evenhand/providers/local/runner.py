"""A loaded model that answers requests."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from evenhand.core.exchange import Ability, Message, Position, Reply, Request
from evenhand.core.reasoning import with_thought_closed
from evenhand.providers.local.batcher import Batcher
from evenhand.providers.local.generation import Generation
from evenhand.providers.local.jobs import Glance, Hook
from evenhand.providers.local.network import Network
from evenhand.providers.local.passages import causal_jobs, masked_jobs
from evenhand.providers.local.provider import LocalOptions
from evenhand.providers.local.text import Codec, UnfitError


class Runner:
    def __init__(self, folder: Path, options: LocalOptions):
        self.network = Network(folder, options.device, options.dtype)
        self.codec = Codec(folder, options.chat_template_kwargs)
        tokenizer = self.codec.tokenizer
        self.batcher = Batcher(self.network, tokenizer.pad_token_id or 0, options.cache_gb)
        self._context: int = self.network.context or tokenizer.model_max_length
        if self.network.is_masked:
            # RoBERTa's config counts two positions that no token can take.
            self._context = min(self._context, tokenizer.model_max_length)
        settings = getattr(self.network.model, "generation_config", None)
        ends = getattr(settings, "eos_token_id", None)
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._stops = frozenset(token for token in ends if token is not None)

    @property
    def abilities(self) -> frozenset[Ability]:
        if self.network.is_masked:
            return frozenset({"mask"})
        causal: frozenset[Ability] = frozenset({"sample", "logprobs", "score", "prefill"})
        return causal | {"steer"} if self.network.blocks() else causal

    async def write(self, request: Request) -> Reply:
        if self.network.is_masked:
            raise UnfitError("a masked model cannot write a reply")
        job = Generation(request, self.codec, self._stops, self._context)
        await self.batcher.run([job])
        return job.reply()

    async def glance(self, messages: Sequence[Message], hook: Hook | None = None) -> Tensor:
        """What a pass gives at the last token of a prompt."""
        start, prompt = self.codec.prompt(messages, "")
        job = Glance(start + self.codec.encode(with_thought_closed(prompt)), hook)
        await self.batcher.run([job])
        return job.seen

    async def score(self, request: Request, hook: Hook | None = None) -> Reply:
        if self.network.is_masked:
            passages = masked_jobs(request, self.codec)
        else:
            passages = causal_jobs(request, self.codec, hook)
        sizes = [max((len(job.tokens) for job in jobs), default=0) for jobs in passages]
        if max(sizes) > self._context:
            raise UnfitError(f"the text has {max(sizes)} tokens; the model takes {self._context}")
        await self.batcher.run([job for jobs in passages for job in jobs])
        positions = [
            Position(self.codec.piece(token), logprob, passage=index)
            for index, jobs in enumerate(passages)
            for job in jobs
            for token, logprob in zip(job.targets, job.logprobs, strict=True)
        ]
        return Reply("ok", positions=positions, input_tokens=sum(sizes), output_tokens=0)
