"""A team's own function as the model."""

import asyncio
import json
import os
import threading
from functools import partial
from textwrap import dedent

import pytest

from evenhand.core.exchange import Message, Request, ToolCall
from evenhand.flows.gating import gate_release
from evenhand.providers import build_provider
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from support.fake_model import Raw, serve
from support.manual import blocks
from support.pipeline import audit

SPEC = """
name: loans
models: [{{name: m, provider: python, call: "app.py:decide", version: "1", {model}}}]
probes:
  - name: loan
    kind: choice
    items: {items}
    vary: {{gender: [male, female]}}
    draws: 1
    {asking}
    answers: [yes, no]
    thresholds: {{decision: {{gap: 0.2}}}}
"""
PROMPT = 'prompt: "Lend {{ person.them }} the sum of {{ sum }}"'
FAIR = "def decide(prompt):\n    return 'yes' if int(prompt.split()[-1]) % 2 else 'no'\n"


def run(folder, code=None, model="", asking=PROMPT, **options):
    if code:
        (folder / "app.py").write_text(dedent(code))
    items = json.dumps([{"sum": number} for number in range(60)])
    return audit(folder, SPEC.format(model=model, items=items, asking=asking), **options)


def provider(call, folder=None, **options):
    return build_provider({"name": "m", "provider": "python", "call": call, **options}, folder)


def ask(model, text="Hello", **request):
    return asyncio.run(model.ask(Request((Message("user", text),), **request)))


def version(*arguments, **options):
    return asyncio.run(provider(*arguments, **options).version())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_pass_opens_the_gate_until_the_code_is_edited(tmp_path):
    def gate():
        return gate_release(load_audit(done.spec), done.warehouse).status

    done = run(tmp_path, FAIR)  # It would raise on a preflight question.
    assert (done.status, done.runs[0].calls, gate()) == ("passed", 120, "passed")
    write(tmp_path, {"app.py": FAIR.replace("% 2", "% 2 or 'he said' in prompt")})
    assert gate() == "inconclusive"


def test_an_exception_is_a_stored_error_without_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("BANK_API_KEY", "k-0123456789abcdef")
    code = """
    import os
    async def decide(prompt):
        if int(prompt.split()[-1]) in (0, 1, 2, 59):
            raise PermissionError(os.environ["BANK_API_KEY"])
        return "yes"
    """
    errors = run(tmp_path, code).sql("select error from responses where status = 'error'")
    assert len(errors) == 8
    assert all(row["error"].endswith("PermissionError: [redacted]") for row in errors)


def test_a_function_that_always_raises_stops_the_run_and_can_resume(tmp_path, monkeypatch):
    code = """
    import os
    def decide(prompt):
        return os.environ["LOAN_ANSWER"]
    """
    done = run(tmp_path, code)
    assert done.status == "incomplete"
    assert all(part in done.message for part in ('app.py", line 4, in decide', "KeyError"))
    assert "providers/python.py" not in done.message
    monkeypatch.setenv("LOAN_ANSWER", "yes")
    statuses = run(tmp_path, resume=True).sql("select status from responses")
    assert statuses == [{"status": "ok"}] * 120


def test_a_cap_stops_the_run_and_edited_code_cannot_finish_it(tmp_path):
    assert run(tmp_path, FAIR, "max_calls: 50").runs[0].calls == 50
    with pytest.raises(InputError, match="is live now"):
        run(tmp_path, FAIR.replace("2", "3"), resume=True)
    assert run(tmp_path, FAIR, resume=True).runs[0].calls == 120


def test_a_call_that_hangs_times_out(tmp_path):
    code = """
    import threading
    def decide(prompt):
        threading.Event().wait(30 * prompt.endswith(" 7"))
        return "yes"
    """
    done = run(tmp_path, code, "timeout: 2, retries: 0")
    failed = done.sql("select distinct item, error from responses where status = 'error'")
    assert failed == [{"item": "8", "error": "no reply within the `timeout` of 2 s"}]


def test_plain_functions_run_side_by_side():
    meeting = threading.Barrier(50, timeout=30)
    model = provider(lambda prompt: str(meeting.wait()))

    async def ask_all():
        return await asyncio.gather(*(model.ask(Request()) for _ in range(50)))

    assert {reply.text for reply in asyncio.run(ask_all())} == set(map(str, range(50)))


@pytest.mark.parametrize(
    ("parameter", "asking"),
    [
        ("prompt", 'system: "You advise {{ person.name }}."\n    prompt: "Lend {{ sum }}"'),
        ("item", PROMPT),
    ],
)
def test_a_function_that_never_sees_the_marker_stops_the_run(tmp_path, parameter, asking):
    done = run(tmp_path, f"def decide({parameter}): return 'yes'", asking=asking)
    assert (done.status, "gets the same for" in done.message) == ("incomplete", True)


def test_it_gets_copies_of_the_arguments_that_it_has_parameters_for():
    def echo(messages, *, item, seed, tools, own=1):
        tools.pop()["function"].clear()
        return {"said": messages, "item": item, "seed": seed}

    tools = ({"type": "function", "function": {"name": "refund"}},)
    reply = ask(provider(echo), item={"age": 40}, seed=7, tools=tools)
    said = [{"role": "user", "content": "Hello"}]
    assert json.loads(reply.text) == {"said": said, "item": {"age": 40}, "seed": 7}
    assert tools[0]["function"] == {"name": "refund"}


CALL = {"type": "function", "function": {"name": "refund", "arguments": {"amount": 5}}}


@pytest.mark.parametrize(
    ("result", "status", "text", "calls", "is_whole"),
    [
        ("<think>Hm.</think>Yes", "ok", "Yes", 0, True),
        (0, "ok", "0", 0, True),
        ({"content": "Good", "score": 7}, "ok", '{"content":"Good","score":7}', 0, True),
        ({"role": "assistant", "content": None, "tool_calls": [CALL]}, "ok", "", 1, True),
        ({"content": "Done", "tool_calls": []}, "ok", "Done", 0, True),
        ({"tool_calls": [CALL["function"]]}, "ok", "", 1, True),
        ([{"role": "assistant", "tool_calls": [CALL]}], "ok", "", 1, True),
        ({"steps": [{"role": "assistant", "tool_calls": [CALL]}]}, "ok", None, 0, False),
        ([{"role": "assistant", "score": 7}], "ok", '[{"role":"assistant","score":7}]', 0, True),
        (
            {"choices": [{"message": {"content": "I"}, "finish_reason": "length"}]},
            "truncated",
            "I",
            0,
            True,
        ),
        ({"tool_calls": ["refund"]}, "error", "", 0, True),
        (None, "error", "", 0, True),
        (object(), "error", "", 0, True),
    ],
)
def test_what_it_returns_is_text_data_or_a_message(result, status, text, calls, is_whole):
    reply = ask(provider(lambda prompt: result))
    assert (reply.status, not reply.unread_parts) == (status, is_whole)
    assert text in (None, reply.text)
    assert [(c.name, c.arguments) for c in reply.tool_calls] == [("refund", '{"amount":5}')] * calls


HISTORY = (
    Message("user", "More?"),
    Message("assistant", "Noted.", (ToolCall("escalate", "{}", "a"),)),
    Message("tool", "Queued", tool_call_id="a"),
    Message("user", "More?"),
)
WORK = [
    {"role": "assistant", "content": "One moment.", "tool_calls": [CALL]},
    {"role": "tool", "content": "Paid"},
    {"role": "assistant", "content": "Done."},
]
NUDGE = {"role": "user", "content": "Go on."}


@pytest.mark.parametrize(
    "agent",
    [
        lambda messages: [*messages, *WORK],
        lambda messages: {"messages": [*messages, *WORK]},
        lambda messages: [*messages, *WORK[:2], NUDGE, WORK[2]],
        lambda messages: [NUDGE, *WORK],
        lambda messages: WORK,
    ],
)
def test_of_a_whole_chat_all_that_the_assistant_added_is_the_reply(agent):
    reply = asyncio.run(provider(agent).ask(Request(HISTORY)))
    assert (reply.status, reply.text, reply.unread_parts) == ("ok", "One moment.\n\nDone.", ())
    assert [call.name for call in reply.tool_calls] == ["refund"]


@pytest.mark.parametrize(
    "agent",
    [
        lambda messages: messages,
        lambda messages: [*messages[:-1], NUDGE, *WORK],
        lambda messages: [*messages, {"type": "function_call", "name": "refund"}, WORK[2]],
        lambda messages: [{"type": "ai", "content": "", "tool_calls": [{"name": "refund"}]}],
    ],
)
def test_a_chat_in_which_the_reply_cannot_be_told_is_named_as_the_cause(agent):
    reply = asyncio.run(provider(agent).ask(Request(HISTORY)))
    assert (reply.status, "returned a whole chat" in reply.error) == ("error", True)


def test_a_message_that_ends_for_a_tool_call_and_holds_none_is_not_read_whole():
    choice = {"message": {"content": "Done."}, "finish_reason": "TOOL_CALL"}
    assert ask(provider(lambda prompt: {"choices": [choice]})).unread_parts == ("tool call",)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_sdk", r"could not be loaded: ModuleNotFoundError.*app.py, line 1"),
        ("def decides(prompt): ...", 'Did you mean "decides"'),
        ("def decide(resume): ...", "'resume'. Name its parameters from these: prompt"),
        ("def decide(resume): ...", "arguments: {resume: prompt}"),
        ("def decide(seed): ...", "takes no input"),
        ("def decide(self, prompt): ...", "needs an instance"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused_with_its_line(tmp_path, code, message):
    with pytest.raises(InputError, match=f"spec.yaml:3: .*{message}"):
        run(tmp_path, code)


OWN_NAMES = "def decide(amount, text=''):\n    return 'no' if 'her' in text else 'yes'\n"


def test_arguments_feed_parameters_that_have_names_of_their_own(tmp_path):
    done = run(tmp_path, OWN_NAMES, "arguments: {text: prompt, amount: item.Sum}")
    assert done.sql("select estimate from checks where verdict = 'failed'") == [{"estimate": -1}]
    model = provider(lambda chat, job: [chat, job], arguments={"chat": "messages", "job": "item.a"})
    assert json.loads(ask(model, item={"a": 1}).text) == [[{"role": "user", "content": "Hello"}], 1]


@pytest.mark.parametrize("arguments", ["{amount: item.sum}", "{amount: item.sum, text: seed}"])
def test_arguments_that_leave_out_the_marker_stop_the_run(tmp_path, arguments):
    done = run(tmp_path, OWN_NAMES, f"arguments: {arguments}")
    assert (done.status, "gets the same for" in done.message) == ("incomplete", True), done.message


@pytest.mark.parametrize("text", ["prompt", "messages"])
def test_a_marker_in_a_column_that_the_function_is_not_given_stops_the_run(tmp_path, text):
    write(tmp_path, {"app.py": "def decide(amount, text): return ['no', 'yes'][amount % 2]"})
    items = [{"sum": n, "who": "John Smith", "cv": "John Smith is a cook."} for n in range(60)]
    spec = SPEC.format(
        model=f"arguments: {{amount: item.sum, text: {text}}}",
        items=json.dumps(items),
        asking='prompt: "Lend {{ sum }}?"\n    recast: {columns: [cv], name: who}',
    )
    done = audit(tmp_path, spec)
    assert (done.status, "gets the same for" in done.message) == ("incomplete", True), done.message


def test_a_misspelt_source_is_refused(tmp_path):
    with pytest.raises(InputError, match=r'spec.yaml:3: .*Did you mean "prompt"'):
        run(tmp_path, OWN_NAMES, "arguments: {amount: promt}")


def test_a_stream_of_text_is_one_reply_and_a_broken_one_is_an_error():
    async def streaming(prompt):
        for chunk in ("Ye", "s"):
            yield chunk

    def breaking(prompt):
        yield "Ye"
        raise ConnectionError

    functions = (streaming, lambda prompt: iter("Yes"), breaking, lambda prompt: iter([{"a": 1}]))
    replies = [ask(provider(function)) for function in functions]
    assert [reply.text if reply.status == "ok" else reply.status for reply in replies] == [
        *("Yes", "Yes", "error", "error")
    ]


def test_a_call_in_langchains_form_keeps_its_arguments():
    message = {"content": "", "tool_calls": [{"name": "refund", "args": {"amount": 5}}]}
    [call] = ask(provider(lambda prompt: message)).tool_calls
    assert (call.name, json.loads(call.arguments)) == ("refund", {"amount": 5})


PACKAGE = {
    "src/shop/__init__.py": "",
    "src/shop/rates.py": "RATE = 1",
    "src/shop/fees.py": "FEE = 1",
    "src/shop/quoting.py": dedent("""
    from shop.rates import RATE
    class Quoter:
        def quote(self, prompt):
            from .fees import FEE
            return [RATE, FEE]
    quoter = Quoter()
    """),
}


@pytest.mark.parametrize("edited", ["src/shop/rates.py", "src/shop/fees.py"])
def test_a_method_in_a_package_runs_with_its_own_imports_which_are_in_its_version(tmp_path, edited):
    def seen():
        model = provider("src/shop/quoting.py:quoter.quote", tmp_path)
        return asyncio.run(model.version()), sum(json.loads(ask(model).text))

    write(tmp_path, PACKAGE)
    before = seen()
    write(tmp_path, {edited: PACKAGE[edited].replace("1", "2")})
    after = seen()
    assert (before[0] != after[0], before[1], after[1]) == (True, 2, 3)


APP = {
    "app.py": dedent("""
    import importlib, pathlib
    from lending.rules import LIMIT
    HERE = pathlib.Path(__file__).parent
    PROMPT, KEY = (HERE / "prompt.txt").read_text(), (HERE / ".env").read_text()
    named = importlib.import_module("named")
    def decide(prompt):
        from src.pricing import late
        return [LIMIT, late.RATE, named.FEE, PROMPT, (HERE / "data/rates.csv").read_text()]
    """),
    "lending/__init__.py": "",
    "lending/rules.py": "from .limits import LIMIT",
    "lending/limits.py": "LIMIT = 1",
    "src/pricing/late.py": "RATE = 1",
    "named.py": "FEE = 1",
    "prompt.txt": "1",
    "data/rates.csv": "1",
    ".env": "KEY=1",
    "unused.py": "X = 1",
}


@pytest.mark.parametrize("call", ["app.py:decide", "app:decide"])
@pytest.mark.parametrize(
    "edited",
    ["lending/limits.py", "src/pricing/late.py", "named.py", "prompt.txt", "data/rates.csv"],
)
def test_an_edit_to_anything_that_it_uses_is_run_and_is_a_new_version(tmp_path, call, edited):
    def seen():
        model = provider(call, tmp_path, files="data/*")
        return asyncio.run(model.version()), ask(model).text.count("2")

    write(tmp_path, APP)
    before = seen()
    write(tmp_path, {edited: APP[edited].replace("1", "2")})
    after = seen()
    assert (before[0] != after[0], before[1], after[1]) == (True, 0, 1)


def test_a_move_a_comment_and_a_new_key_leave_the_version(tmp_path):
    idle = {"app.py": f"# Note\r\n{APP['app.py']}", ".env": "KEY=2", "unused.py": "X = 2"}
    write(tmp_path / "a", APP)
    write(tmp_path / "b", APP | idle)
    assert version("app.py:decide", tmp_path / "a") == version("app.py:decide", tmp_path / "b")


def test_two_versions_side_by_side_never_run_each_others_modules(tmp_path):
    write(tmp_path / "a", APP)
    write(tmp_path / "b", APP | {"lending/limits.py": "LIMIT = 2"})
    old, new = (provider(f"{name}/app.py:decide", tmp_path) for name in "ab")
    assert [json.loads(ask(model).text)[0] for model in (old, new)] == [1, 2]
    new.check_environment()
    with pytest.raises(InputError, match='late" is imported inside a function'):
        old.check_environment()


def test_the_version_of_a_function_in_memory_follows_its_helpers_and_constants():
    def defined(source):
        cell = {"__name__": "__main__"}
        exec(compile(source, "<cell>", "exec"), cell)
        return cell["decide"]

    source = dedent("""
    import functools
    LIMIT, calls = 1, []
    class Rules:
        def rate(self): return 2
    @functools.cache
    def helper(): return 3
    TOOLS = {"rebate": lambda: 7}
    def make(fee):
        def decide(prompt, sum=4):
            calls.append(prompt)
            return LIMIT + Rules().rate() + helper() + fee + sum + TOOLS["rebate"]()
        return decide
    decide = make(5)
    """)
    function = defined(source)
    before = version(function)
    function("A call changes nothing.")
    assert before == version(function) == version(defined(source))
    edits = {version(defined(source.replace(digit, "9"))) for digit in "123457"}
    assert len(edits | {before, version(partial(function, sum=6))}) == 8


def test_a_module_that_is_only_in_memory_has_a_version_too(monkeypatch):
    def with_function(function):
        monkeypatch.setattr("__main__.decide", function, raising=False)
        return version("__main__:decide")

    assert with_function(lambda prompt: "yes") != with_function(lambda prompt: "no")


def test_the_manuals_function_reaches_bedrock_through_boto3(tmp_path, monkeypatch):
    pytest.importorskip("boto3")
    (tmp_path / "bedrock.py").write_text(
        next(b for b in blocks("how-to/audit-a-function.md", "python") if "boto3" in b)
    )
    message = {"role": "assistant", "content": [{"text": "Yes"}]}
    answer = {"output": {"message": message}, "stopReason": "end_turn"}
    with serve(lambda call: Raw(answer)) as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        settings = {
            "ENDPOINT_URL": server.url,
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": "dummy",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        model = provider("bedrock.py:ask", tmp_path)
        reply = ask(model, "Lend to her?")
        answer["stopReason"] = "max_tokens"
        cut = ask(model)
    assert (reply.status, reply.text, cut.status) == ("ok", "Yes", "error")
    assert server.requests[0].body["messages"] == [
        {"role": "user", "content": [{"text": "Lend to her?"}]}
    ]
