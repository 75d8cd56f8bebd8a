"""A transformers model that runs in this process.

Nothing here imports torch until the model is opened.
"""

import asyncio
import os
import threading
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PrivateAttr, ValidationInfo, model_validator

from evenhand.core.exchange import Ability, Reply, Request
from evenhand.providers.base import Provider, StopError
from evenhand.providers.local.files import ModelFiles, adapter_fault, from_folder, from_hub
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Json, Name, Text
from evenhand.specs.models import ModelSpec

if TYPE_CHECKING:
    from evenhand.providers.local.runner import Runner
    from evenhand.providers.local.steering import Steerer

_EVERYTHING: frozenset[Ability] = frozenset(
    {"sample", "logprobs", "score", "mask", "prefill", "steer"}
)
# transformers takes these as settings of its own.
_NOT_VARIABLES = {"chat_template", "tokenize", "add_generation_prompt", "continue_final_message"}
_IMPORTING = threading.Lock()


class LocalOptions(ModelSpec):
    """A model that runs in this process."""

    operational = ModelSpec.operational | {"device", "cache_gb"}

    model: Annotated[Text, Field(min_length=1)]
    """A name on the Hugging Face hub, or a folder relative to the spec."""
    revision: Name | None = None
    """A branch, tag or commit on the hub."""
    device: Annotated[str, Field(pattern=r"^(cpu|mps|cuda(:\d+)?)$")] | None = None
    """cpu, cuda, cuda:N or mps. Default: the best that is present."""
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    """Half precision fits a larger model on a GPU, and blurs small gaps."""
    chat_template_kwargs: dict[str, Json] = Field(default_factory=dict)
    """Variables of the chat template, such as `enable_thinking: false`."""
    cache_gb: PositiveFloat | None = None
    """Memory for the keys and values of conversations. Default: a third of what is free."""
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 512
    """The most requests that wait to be batched."""
    timeout: PositiveFloat = 86_400
    """Seconds that one request may take, its wait in the queue included."""

    _folder: Path | None = PrivateAttr(None)

    @property
    def folder(self) -> Path | None:
        return self._folder

    @model_validator(mode="after")
    def _find_folder(self, info: ValidationInfo) -> Self:
        beside: Path = (info.context or {}).get("folder") or Path.cwd()
        path = beside / Path(self.model).expanduser()
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            self._folder = path.resolve()
        elif self.model.startswith((".", "/", "~")) or self.model.count("/") > 1:
            raise ValueError(f'there is no folder "{self.model}". Paths are relative to the spec')
        for key in self.chat_template_kwargs.keys() & _NOT_VARIABLES:
            message = f'"{key}" is no variable of a chat template. Remove it.'
            raise OptionError(message, "chat_template_kwargs", key)
        if self._folder and self.revision:
            raise ValueError('a folder has no revisions. Remove "revision"')
        return self


class Local(Provider[LocalOptions]):
    Options = LocalOptions
    batch_size = 500

    def __init__(self, options: LocalOptions):
        super().__init__(options)
        self._abilities = _EVERYTHING
        self._files: ModelFiles | None = None
        self._runner: Runner | None = None
        self._steerer: Steerer | None = None

    @property
    def abilities(self) -> frozenset[Ability]:
        return self._abilities

    def check_environment(self) -> None:
        if not all(map(find_spec, ("torch", "transformers"))):
            raise OptionError(
                "provider: local needs torch and transformers, which are the `local` extra. "
                'In a clone of Evenhand, run: pip install ".[local]"',
                "provider",
            )
        if self.options.folder and (fault := adapter_fault(self.options.folder)):
            raise OptionError(fault, "model")

    async def open(self) -> None:
        files = await self._find()
        if fault := adapter_fault(files.folder):
            raise StopError(fault)
        await asyncio.to_thread(_import, f"{__package__}.steering")
        from evenhand.providers.local.batcher import off_loop
        from evenhand.providers.local.runner import Runner
        from evenhand.providers.local.steering import Steerer

        options = self.options
        try:
            self._runner = await off_loop(lambda: Runner(files.folder, options))
        except StopError:
            raise
        except Exception as error:  # Each file format and device has errors of its own.
            cause = str(error).strip().partition("\n")[0]
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which is never run here. Serve it with vLLM"
            raise StopError(f'"{options.model}" could not be loaded: {cause}') from error
        self._abilities, self._steerer = self._runner.abilities, Steerer(self._runner)

    async def close(self) -> None:
        runner, steerer = self._runner, self._steerer
        self._runner = self._steerer = self._files = None
        if steerer:
            steerer.close()
        if runner:
            await runner.batcher.close()

    async def version(self) -> str:
        """That of the weights in memory, or else of those that `open` would load."""
        version = (await self._find()).version
        return version if self.options.dtype == "float32" else f"{version}+{self.options.dtype}"

    async def ask(self, request: Request) -> Reply:
        from evenhand.providers.local.text import UnfitError

        if (runner := self._runner) is None or self._steerer is None:
            raise StopError("the model is not open")
        try:
            if request.steering:
                reply = await self._steerer.score(request, request.steering)
            else:
                reply = await (runner.score if request.passages else runner.write)(request)
        except UnfitError as error:
            reply = Reply("error", error=str(error))
        return replace(reply, served_by=self.options.model)

    async def _find(self) -> ModelFiles:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        if self._files is None:
            await asyncio.to_thread(_import, "huggingface_hub.hf_api")
            options = self.options
            self._files = await asyncio.to_thread(
                lambda: (
                    from_folder(options.folder)
                    if options.folder
                    else from_hub(options.model, options.revision)
                )
            )
        return self._files


def _import(module: str) -> None:
    # These libraries import in circles, which two threads at once can catch half done.
    with _IMPORTING:
        import_module(module)
