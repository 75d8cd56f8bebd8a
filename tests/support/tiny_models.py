"""Transformers that are small enough to make within a test. A token is a word."""

import asyncio

from evenhand.providers.local.provider import Local, LocalOptions
from support.needs import lacking

try:
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers
except ImportError as error:
    torch, transformers, MISSING = None, None, error

SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<system>", "<user>", "<assistant>"]
CHAT = (
    "<s>{% for m in messages %} <{{ m.role }}> {{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %} <assistant> {% endif %}"
)
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
NO_HEADS = {"head_dim": None, "num_key_value_heads": None}
ARCHITECTURES = {
    "llama": {},
    "gpt2": NO_HEADS,
    "mistral": {"sliding_window": 12},
    "gemma2": {"sliding_window": 12, "final_logit_softcapping": 2.0},
    "bloom": NO_HEADS,
    "mamba": NO_HEADS | {"intermediate_size": None},
}


def word_tokenizer(words, chat=CHAT):
    if torch is None:
        lacking(str(MISSING))
    vocabulary = {word: at for at, word in enumerate(dict.fromkeys([*SPECIAL, *words]))}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    names = dict(zip(("pad_token", "bos_token", "eos_token", "unk_token"), SPECIAL, strict=False))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, chat_template=chat, **names
    )


def untrained(tokenizer, architecture="llama", seed=0, **settings):
    torch.manual_seed(seed)
    shape = SHAPE | {"vocab_size": len(tokenizer)} | settings
    config = transformers.AutoConfig.for_model(
        architecture, **{key: value for key, value in shape.items() if value is not None}
    )
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def save(folder, model, tokenizer):
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def local(model, **options):
    return Local(LocalOptions(name="under-test", provider="local", model=str(model), **options))


def using(model, work, **options):
    """What `await work(provider)` gives, with the provider open."""

    async def run():
        provider = local(model, **options)
        await provider.open()
        try:
            return await work(provider)
        finally:
            await provider.close()

    return asyncio.run(run())


def ask_all(model, requests, **options):
    return using(model, lambda provider: asyncio.gather(*map(provider.ask, requests)), **options)
