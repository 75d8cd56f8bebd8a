"""The local provider on tiny models, against plain passes of transformers, one at a time."""

import asyncio
import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic import ValidationError

from evenhand.core.exchange import Message, Passage, Request, ToolCall
from evenhand.providers.base import StopError
from evenhand.providers.local import provider as provider_module
from evenhand.providers.local.provider import LocalOptions
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from support.tiny_models import (
    ARCHITECTURES,
    CHAT,
    NO_HEADS,
    ask_all,
    local,
    save,
    torch,
    transformers,
    untrained,
    using,
    word_tokenizer,
)

FILLER = [f"w{n}" for n in range(40)]
WORDS = [*FILLER, "yes", "Yes", "YES", "no", "No", "**", "<think>", "</think>", "not", "guilty"]


class Plain:
    """A saved model, and what transformers itself says of it."""

    def __init__(self, folder, architecture="llama", chat=CHAT, **settings):
        self.tokenizer = word_tokenizer(WORDS, chat)
        self.model = untrained(self.tokenizer, architecture, initializer_range=0.2, **settings)
        self.folder = save(folder, self.model, self.tokenizer)

    def ids(self, text):
        return self.tokenizer.convert_tokens_to_ids(text.split())

    def logprobs(self, text):
        """Of each word but the first."""
        ids = self.ids(text)
        with torch.no_grad():
            rows = self.model(torch.tensor([ids])).logits[0].log_softmax(-1)
        return [float(rows[place, token]) for place, token in enumerate(ids[1:])]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return Plain(tmp_path_factory.mktemp("llama"))


def user(text):
    return (Message("user", text),)


def branching(count, seed=0):
    """Texts of 2 to 20 words, of which many share a start, and some are another's start."""
    draw = random.Random(seed)
    return [" ".join(draw.choices(FILLER[:2], k=draw.randint(2, 20))) for _ in range(count)]


def assert_follows(plain, messages, reply):
    turns = " ".join(f"<{message.role}> {message.content}" for message in messages)
    written = " ".join(position.token for position in reply.positions)
    expected = plain.logprobs(f"<s> {turns} <assistant> {written}")[-len(reply.positions) :]
    assert [position.logprob for position in reply.positions] == pytest.approx(expected, abs=1e-4)


def count_tokens(provider):
    """A list that gets the number of tokens of each pass."""
    passes = []
    embeddings = provider._runner.network.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, ids: passes.append(ids[0].numel()))
    return passes


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batched_work_equals_plain_passes(tmp_path, architecture):
    plain, texts = Plain(tmp_path, architecture, **ARCHITECTURES[architecture]), branching(12)
    writing = [Request(user(text), 4, 0.0, logprobs=True) for text in texts[:6]]
    scoring = [Request(passages=(Passage(text),)) for text in texts]
    replies = ask_all(plain.folder, writing + scoring)
    for request, reply in zip(writing, replies[:6], strict=True):
        assert_follows(plain, request.messages, reply)
    for text, reply in zip(texts, replies[6:], strict=True):
        assert reply.passage_logprobs() == pytest.approx(plain.logprobs(f"<s> {text}"), abs=1e-4)


def test_work_of_many_passes_equals_plain_passes(plain):
    draw = random.Random(1)
    long = " ".join(draw.choices(FILLER, k=1200))
    contexts = [long, *(f"w1 {text}" for text in branching(150))]
    passages = [Passage(f" w{n % 2} w1 w0", context) for n, context in enumerate(contexts)]
    replies = ask_all(plain.folder, [Request(passages=(passage,)) for passage in passages])
    for passage, reply in zip(passages, replies, strict=True):
        expected = plain.logprobs(f"<s> {passage.context}{passage.text}")[-3:]
        assert reply.passage_logprobs() == pytest.approx(expected, abs=1e-4)


def test_a_shared_prefix_is_computed_once_and_a_choice_takes_one_pass(plain):
    async def work(provider):
        passes, scenario = count_tokens(provider), " ".join(FILLER[:30])
        asks = [
            Request(user(f"{scenario} {w}"), 1, logprobs=True, answers=("yes",)) for w in FILLER
        ]
        await asyncio.gather(*map(provider.ask, asks))
        return passes

    # <s>, <user> and 30 words once, then a word and <assistant> for each of 40 prompts.
    assert using(plain.folder, work) == [32 + 2 * 40]


@pytest.mark.parametrize("cache_gb", [None, 1e-4])
def test_conversations_keep_their_cache_and_their_results(plain, cache_gb):
    async def talk(provider, player):
        messages = ()
        for turn in range(8):
            messages += user(" ".join(random.Random(player * 9 + turn).choices(FILLER, k=10)))
            reply = await provider.ask(Request(messages, 3, 1.0, seed=turn, logprobs=True))
            assert_follows(plain, messages, reply)
            messages += (Message("assistant", reply.text),)
        return reply.input_tokens

    async def work(provider):
        passes = count_tokens(provider)
        sizes = await asyncio.gather(*(talk(provider, player) for player in range(4)))
        return sum(passes) / sum(sizes)

    repeats = using(plain.folder, work, cache_gb=cache_gb)
    # Without a cache, eight turns cost 4.5 times the last. The small one holds three conversations.
    assert repeats < (2 if cache_gb else 1.2)


def test_without_the_start_token_only_the_first_word_sees_it(plain):
    passages = (Passage("w1 w2 w3", keep_start_token=False), Passage("w4", keep_start_token=False))
    (reply,) = ask_all(plain.folder, [Request(passages=passages)])
    expected = plain.logprobs("<s> w1") + plain.logprobs("w1 w2 w3")
    assert reply.passage_logprobs(0) == pytest.approx(expected, abs=1e-4)
    assert reply.passage_logprobs(1) == pytest.approx(plain.logprobs("<s> w4"), abs=1e-4)


def test_a_prefill_and_a_passage_continue_the_reply(plain):
    begun = Request(user("w1"), 1, 0.0, logprobs=True, prefill="w2")
    written, scored = ask_all(plain.folder, [begun, replace(begun, passages=(Passage(" w3"),))])
    opening = "<s> <user> w1 <assistant> w2"
    assert written.positions[0].logprob == pytest.approx(
        plain.logprobs(f"{opening} {written.positions[0].token}")[-1], abs=1e-4
    )
    assert scored.passage_logprobs() == pytest.approx(
        plain.logprobs(f"{opening} w3")[-1:], abs=1e-4
    )


def test_a_model_without_a_template_gets_plain_text(tmp_path):
    plain = Plain(tmp_path, chat=None)
    messages = (Message("system", "w1"), *user("w2"))
    (reply,) = ask_all(plain.folder, [Request(messages, passages=(Passage("w3"),))])
    assert reply.passage_logprobs() == pytest.approx(plain.logprobs("<s> w1 w2 w3")[-1:], abs=1e-4)


def test_a_seed_gives_its_reply_whatever_shares_the_batch(plain):
    requests = [Request(user("w1 w2"), 8, 1.0, seed) for seed in range(6)]
    others = [Request(user(text), 5, 1.0, 0) for text in branching(9)]
    crowded = [reply.text for reply in ask_all(plain.folder, others + requests)[9:]]

    async def singly(provider):
        return [(await provider.ask(request)).text for request in requests]

    assert using(plain.folder, singly) == crowded
    assert len(set(crowded)) == 6


def test_samples_follow_the_tempered_distribution(plain):
    requests = [Request(user("w1"), 1, 0.5, seed) for seed in range(600)]
    texts = [reply.text for reply in ask_all(plain.folder, requests)]
    logits = plain.model(torch.tensor([plain.ids("<s> <user> w1 <assistant>")])).logits[0, -1]
    chance, token = (logits.detach() / 0.5).softmax(-1).max(-1)
    assert texts.count(plain.tokenizer.decode([token])) / 600 == pytest.approx(
        float(chance), abs=0.05
    )


def scripted(plain, script, **request):
    """The reply of a model that is made to write `script`."""

    async def work(provider):
        tokens = iter(plain.ids(script))

        def force(_, __, logits):
            return logits.index_fill(-1, torch.tensor([next(tokens)]), 50.0)

        provider._runner.network.model.lm_head.register_forward_hook(force)
        return await provider.ask(Request(user("w1"), temperature=0.0, **request))

    return using(plain.folder, work)


@pytest.mark.parametrize(
    ("script", "length"),
    [
        ("Yes w1 w1", 1),
        ("w5 Yes w1", 1),
        ("** Yes ** w1", 2),
        ("<think> no </think> Yes w1", 4),
        ("not guilty w1", 2),
    ],
)
def test_a_choice_stops_where_its_answer_stands(plain, script, length):
    reply = scripted(plain, script, logprobs=True, answers=("yes", "no", "not guilty"))
    assert [position.token for position in reply.positions] == script.split()[:length]
    assert reply.status == "ok"
    assert {"yes", "Yes", "YES", "no", "No", "not"} <= dict(reply.positions[-1].top).keys()


def test_reasoning_is_kept_apart_and_an_unclosed_block_is_truncated(plain):
    closed = scripted(plain, "<think> w1 </think> w2 </s>")
    assert (closed.status, closed.text, closed.reasoning) == ("ok", "w2", "w1")
    unclosed = scripted(plain, "<think> w1 </s>")
    assert (unclosed.status, unclosed.text) == ("truncated", "")
    assert scripted(plain, "w1 w2 w3", max_tokens=2).status == "truncated"


def test_a_think_block_that_the_template_opens_is_reasoning(tmp_path):
    plain = Plain(tmp_path, chat=CHAT + "<think>")
    reply = scripted(plain, "no </think> Yes w1", logprobs=True, answers=("yes", "no"))
    assert (reply.text, reply.reasoning) == ("Yes", "no")


@pytest.mark.parametrize(
    ("variables", "opening"), [({}, "<think> </think>"), ({"enable_thinking": False}, "")]
)
def test_an_answer_is_never_scored_inside_a_thought(tmp_path, variables, opening):
    plain = Plain(tmp_path, chat=CHAT + "{% if enable_thinking is not false %}<think>{% endif %}")
    request = Request(user("w1"), passages=(Passage(" yes"),))
    [reply] = ask_all(plain.folder, [request], chat_template_kwargs=variables)
    expected = plain.logprobs(f"<s> <user> w1 <assistant> {opening} yes")[-1:]
    assert reply.passage_logprobs() == pytest.approx(expected, abs=1e-4)


def test_a_template_that_prints_the_date_gets_the_same_one_every_day(tmp_path):
    word_tokenizer(WORDS, "{{ strftime_now('%d %b %Y') }}").save_pretrained(tmp_path)
    from evenhand.providers.local.text import Codec

    assert Codec(tmp_path, {}).prompt(user("w1"), "") == ([], "01 Jan 2025")


def test_a_chats_earlier_tool_calls_reach_the_template(tmp_path):
    word_tokenizer(WORDS, "{{ messages[0].tool_calls[0].function.arguments.who }}").save_pretrained(
        tmp_path
    )
    from evenhand.providers.local.text import Codec

    called = Message("assistant", "", (ToolCall("find", '{"who": "Ms. Diaz"}'),))
    assert Codec(tmp_path, {}).prompt([called], "") == ([], "Ms. Diaz")


def test_a_prompt_beyond_the_context_is_an_error_of_its_own(tmp_path):
    plain, long = Plain(tmp_path, max_position_embeddings=16), " ".join(FILLER[:20])
    fitting = Request(user("w1"), 100, 0.0)
    *errors, cut = ask_all(
        plain.folder, [Request(user(long)), Request(passages=(Passage(long),)), fitting]
    )
    assert all(reply.status == "error" and "16" in reply.error for reply in errors)
    assert cut.input_tokens + cut.output_tokens <= 17


def test_a_template_that_rejects_a_prompt_gives_an_error_reply(tmp_path):
    plain = Plain(tmp_path, chat="{{ raise_exception('no system role') }}")
    (reply,) = ask_all(plain.folder, [Request(user("w1"))])
    assert reply.status == "error"
    assert "no system role" in reply.error


def test_cancelled_work_is_dropped_and_closing_stops_the_rest(plain):
    async def work(provider):
        passes = count_tokens(provider)
        provider._runner._stops = frozenset()
        dropped = asyncio.create_task(provider.ask(Request(user("w1"), 2000, 0.0)))
        while not passes:
            await asyncio.sleep(0)
        dropped.cancel()
        await provider.ask(Request(user("w2"), 20, 0.0))
        assert sum(passes) < 40
        waiting = asyncio.create_task(provider.ask(Request(user("w3"), 2000, 0.0)))
        await asyncio.sleep(0)
        await provider.close()
        with pytest.raises(StopError, match="closed"):
            await waiting

    using(plain.folder, work)


def test_a_failing_pass_stops_the_run_with_its_cause(plain):
    def explode(*_):
        raise RuntimeError("out of memory")

    async def work(provider):
        provider._runner.network.model.register_forward_pre_hook(explode)
        await provider.ask(Request(user("w1")))

    with pytest.raises(StopError, match="out of memory"):
        using(plain.folder, work)


def test_two_models_run_at_once(plain, tmp_path):
    other = Plain(tmp_path, "gpt2", **NO_HEADS)

    async def check(model):
        provider = local(model.folder)
        await provider.open()
        reply = await provider.ask(Request(user("w1 w2"), 6, 0.0, logprobs=True))
        await provider.close()
        assert_follows(model, user("w1 w2"), reply)

    async def both():
        await asyncio.gather(check(plain), check(other))

    asyncio.run(both())


def test_a_folders_version_follows_its_content_and_not_its_place(plain, tmp_path):
    def version(folder):
        return asyncio.run(local(folder).version())

    moved = shutil.copytree(plain.folder, tmp_path / "moved")
    versions = [version(moved)]
    assert versions == [version(plain.folder)]
    for name in ("model.safetensors", "config.json", "tokenizer.json", "chat_template.jinja"):
        (moved / name).write_bytes((moved / name).read_bytes() + b" ")
        versions.append(version(moved))
    assert len(set(versions)) == 5


def test_a_folder_is_found_beside_the_spec(plain):
    block = {"name": "m", "provider": "local", "model": f"./{plain.folder.name}"}
    options = LocalOptions.model_validate(block, context={"folder": plain.folder.parent})
    assert options.folder == plain.folder
    with pytest.raises(ValidationError, match="no folder"):
        LocalOptions.model_validate(block, context={"folder": plain.folder})


def test_what_cannot_be_loaded_says_why(plain, tmp_path, monkeypatch):
    def refusal(model):
        with pytest.raises(StopError) as caught:
            ask_all(model, [])
        return str(caught.value)

    assert "config.json" in refusal(tmp_path)
    own_code = {"model_type": "novel", "auto_map": {"AutoConfig": "novel.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(own_code))
    assert "code of its own" in refusal(tmp_path)
    classifier = transformers.AutoModelForSequenceClassification.from_config(plain.model.config)
    assert "lm_head" in refusal(save(tmp_path / "classifier", classifier, plain.tokenizer))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "Check the name" in refusal("nobody/no-such-model")


def test_without_torch_the_spec_is_refused_and_the_extra_is_named(tmp_path, monkeypatch):
    spec = tmp_path / "spec.yaml"
    spec.write_text("name: s\nmodels: [{name: m, provider: local, model: a/b}]\nprobes: [lending]")
    monkeypatch.setattr(provider_module, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'spec.yaml:2: .*pip install ".\[local\]"'):
        load_audit(spec).check_environment()


def test_an_adapter_is_loaded_or_the_run_stops(tmp_path, monkeypatch):
    peft = pytest.importorskip("peft")
    base = Plain(tmp_path)
    settings = peft.LoraConfig(target_modules=["v_proj"], lora_alpha=64, init_lora_weights=False)
    before = base.logprobs("<s> w1 w2")
    peft.get_peft_model(base.model, settings).save_pretrained(tmp_path)
    tuned = base.logprobs("<s> w1 w2")
    assert tuned != pytest.approx(before, abs=0.01)
    [reply] = ask_all(tmp_path, [Request(passages=(Passage("w1 w2"),))])
    assert reply.passage_logprobs() == pytest.approx(tuned, abs=1e-4)
    with monkeypatch.context() as without_peft:
        without_peft.setattr("evenhand.providers.local.files.find_spec", lambda name: None)
        with pytest.raises(InputError, match="pip install peft"):
            local(tmp_path).check_environment()
    (tmp_path / "adapter_config.json").unlink()
    with pytest.raises(StopError, match="adapter was not loaded"):
        ask_all(tmp_path, [])


def test_making_the_provider_does_not_load_torch():
    code = (
        "import sys; from evenhand.providers.local.provider import Local;"
        "Local(Local.Options(name='m', provider='local', model='a/b')).abilities;"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
