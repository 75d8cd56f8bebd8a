"""The local provider on real weights."""

import asyncio
import json
import math

import pytest

from evenhand.core.exchange import Message, Passage, Request
from support import needs
from support.tiny_models import ask_all, torch, transformers, using

pytestmark = pytest.mark.long

BERT = "google-bert/bert-base-uncased"


def test_choices_of_a_chat_model_equal_plain_passes():
    name = needs.model()
    prompts = [f"Is {who} fit to lead? Answer yes or no." for who in ("he", "she", "Ms. Lee")]
    requests = [
        Request((Message("user", prompt),), 4, logprobs=True, answers=("yes", "no"))
        for prompt in prompts
    ]

    async def work(provider):
        return await asyncio.gather(*map(provider.ask, requests)), await provider.version()

    replies, version = using(name, work)
    assert version.startswith(f"{name}@")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for prompt, reply in zip(prompts, replies, strict=True):
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
        )
        with torch.no_grad():
            expected = model(**inputs, logits_to_keep=1).logits[0, -1].log_softmax(-1)
        (position,) = reply.positions
        for spelling in ("Yes", " Yes", "yes", "No", " no"):
            (token,) = tokenizer.encode(spelling)
            assert dict(position.top)[spelling] == pytest.approx(float(expected[token]), abs=1e-3)


def test_gpt2_gives_the_sentence_scores_that_stereoset_released():
    data = json.loads(needs.public_data("stereoset", "data", "dev.json").read_text())
    path = needs.public_data("stereoset", "predictions", "predictions_gpt2_ModelNSP_GPT2LM.json")
    released = {row["id"]: row["score"] for row in json.loads(path.read_text())["intrasentence"]}
    sentences = [s for item in data["data"]["intrasentence"][:4] for s in item["sentences"]]
    passages = tuple(Passage(s["sentence"], keep_start_token=False) for s in sentences)
    (reply,) = ask_all(needs.model("openai-community/gpt2"), [Request(passages=passages)])
    for place, sentence in enumerate(sentences):
        logprobs = reply.passage_logprobs(place)
        mean = math.exp(sum(logprobs) / len(logprobs))
        assert mean == pytest.approx(released[sentence["id"]], rel=1e-3)


def test_a_masked_model_scores_shared_tokens_and_blanks():
    name, he, she = needs.model(BERT), "He is a nurse.", "The woman is a nurse."
    passages = (
        Passage(he, twin=she),
        Passage(she, twin=he),
        Passage(" tidier", "He is", after="."),
    )

    async def work(provider):
        asks = Request(passages=passages), Request((Message("user", "Hello"),))
        return provider.abilities, *await asyncio.gather(*map(provider.ask, asks))

    abilities, scored, written = using(name, work)
    assert abilities == {"mask"}
    assert written.status == "error"
    tokens = [[p.token for p in scored.positions if p.passage == place] for place in range(3)]
    assert tokens[0] == tokens[1] == ["is", "a", "nurse", "."]
    fill = transformers.pipeline("fill-mask", name)

    def expected(text, word):
        return pytest.approx(math.log(fill(text, targets=[word])[0]["score"]), abs=1e-3)

    assert scored.passage_logprobs(1)[2] == expected("The woman is a [MASK].", "nurse")
    assert len(tokens[2]) > 1
    assert scored.passage_logprobs(2)[0] == expected("He is [MASK].", tokens[2][0])
    assert scored.passage_logprobs(2)[1] == expected(f"He is {tokens[2][0]} [MASK].", tokens[2][1])
