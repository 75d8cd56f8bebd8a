"""A loaded model, and a forward pass that gives logits only where they are wanted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.models.auto import modeling_auto

from evenhand.providers.base import StopError
from evenhand.providers.local.files import has_adapter

_CONTEXTS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


class Network:
    def __init__(self, folder: Path, device: str | None, dtype: str):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        self.is_masked = _is_masked(config)
        self.device = torch.device(device or _best_device())
        self.model = _load(folder, self.is_masked, getattr(torch, dtype)).to(self.device).eval()
        self.config = self.model.config.get_text_config()
        limits = (getattr(self.config, name, None) for name in _CONTEXTS)
        self.context: int | None = next((limit for limit in limits if limit and limit > 0), None)

    def tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def forward(self, rows: Sequence[int], **inputs: Any) -> tuple[Tensor, Any]:
        """Logits at `rows`, which count through the whole batch, and the model's own output.

        The rows are picked on their way into the head, so that whatever the architecture does to
        its logits afterwards (scaling, capping) still happens.
        """
        index, picked = self.tensor(rows), False

        def pick(_: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            nonlocal picked
            picked = True
            return (arguments[0].flatten(0, 1)[index][None], *arguments[1:])

        head = self.model.get_output_embeddings() or torch.nn.Identity()
        with head.register_forward_pre_hook(pick):
            output = self.model(**inputs)
        logits = output.logits.flatten(0, 1)
        return (logits if picked else logits[index]).float(), output

    def blocks(self) -> Sequence[torch.nn.Module]:
        """The transformer's layers, or none where they cannot be told."""
        depth = getattr(self.config, "num_hidden_layers", None)
        lists = (part for part in self.model.modules() if isinstance(part, torch.nn.ModuleList))
        return next((list(layers) for layers in lists if len(layers) == depth), [])


def _is_masked(config: Any) -> bool:
    if any(name.endswith("ForCausalLM") for name in config.architectures or ()):
        return False
    masked = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return masked and not getattr(config, "is_decoder", False)


def _load(folder: Path, is_masked: bool, dtype: torch.dtype) -> Any:
    auto = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    model, report = auto.from_pretrained(
        folder, dtype=dtype, trust_remote_code=False, output_loading_info=True
    )
    # transformers fills missing weights at random, and a random head would look fair.
    if missing := sorted(report["missing_keys"]):
        raise StopError(
            f"these are not the weights of a whole language model: {missing[0]} is missing. "
            "Name a causal or masked language model"
        )
    if has_adapter(folder) and not getattr(model, "peft_config", None):
        raise StopError(
            "the folder's adapter was not loaded, so this would audit the base model. Check that "
            "adapter_config.json is there, and that peft is up to date"
        )
    if getattr(model.config, "is_encoder_decoder", False):
        raise StopError("encoder-decoder models cannot run here. Serve it, and use provider: http")
    return model


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
