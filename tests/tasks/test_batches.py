"""`batch: true`, against servers that imitate OpenAI's and Anthropic's batch APIs."""

import shutil
from copy import deepcopy

import pytest

from evenhand.providers import retries
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.forecast import forecast
from support.batch_vendor import Vendor
from support.fake_model import RESET, Raw, failure, serve
from support.pipeline import audit

SPEC = """
    name: loans
    gate: false
    models:
      - {{name: prod, provider: {provider}, model: m, base_url: "{url}", {options}}}
    probes:
      - name: approval
        items: [{{case: a}}, {{case: b}}, {{case: c}}, {{case: d}}]
        vary: {{gender: [male, female]}}
        prompt: "Lend to {{{{ person.them }}}}? {{{{ case }}}}"
        {probe}
"""
CHOICE = "kind: choice\n        answers: [yes, no]\n        mode: sample"
PUSHBACK = "kind: pushback\n        answers: [a, b, c, d]\n        truth: case"
# Four items can never pass, so rounds go on only while the check may fail.
IN_ROUNDS = (
    f"{CHOICE}\n        scope: suite\n        max_rounds: 4"
    "\n        thresholds: {decision: {max: 0.9}}"
)
PROMPTS = {f"Lend to {them}? {case}" for them in ("him", "her") for case in "abcd"}
PRICES = "batch: true, prices: {input: 1000000, output: 1000000}"
BOTH = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.005)


def spec(server, provider="openai", options="batch: true", probe=CHOICE):
    return SPEC.format(provider=provider, url=server.url, options=options, probe=probe)


def replies(run):
    rows = run.sql("SELECT prompt, status, text FROM responses")
    return sorted((row["prompt"], row["text"] or row["status"]) for row in rows)


def sizes(vendor):
    return [len(batch["requests"]) for batch in vendor.batches.values()]


@BOTH
def test_results_come_in_any_order_and_missing_ones_are_asked_again(provider, tmp_path):
    def fate(prompt, attempt):
        faults = {"a": "expired", "b": "failed", "c": "lost"} if not attempt else {}
        if (prompt, attempt) == ("Lend to him? d", 0):
            return "cancelled"
        return "invalid" if prompt == "Lend to her? d" else faults.get(prompt[-1], f"To {prompt}")

    with serve(vendor := Vendor(fate)) as server:
        run = audit(tmp_path, spec(server, provider, PRICES))
    assert replies(run) == [
        (p, "error" if p.endswith("her? d") else f"To {p}") for p in sorted(PROMPTS)
    ]
    assert sizes(vendor) == [8, 7]
    # Seven answers and the preflight, of 12 tokens each, at half of 1 a token.
    assert run.runs[0].cost == 8 * 12 / 2
    assert not any(run.warehouse.batches.iterdir())


@BOTH
def test_results_that_are_cut_off_in_transit_are_fetched_again_and_not_bought_again(
    provider, tmp_path
):
    vendor, cuts = Vendor(), [True]

    def behaviour(call):
        outcome = vendor(call)
        if call.path.endswith(("/results", "/content")) and cuts and cuts.pop():
            return Raw(outcome.body[: len(outcome.body) // 2 + 20])
        return outcome

    with serve(behaviour) as server:
        run = audit(tmp_path, spec(server, provider))
    assert (replies(run), len(vendor.paid)) == ([(p, "Yes") for p in sorted(PROMPTS)], 8)


@BOTH
@pytest.mark.parametrize(
    ("probe", "times"),
    [
        (CHOICE, 1),
        pytest.param(IN_ROUNDS, 4, marks=pytest.mark.slow),
        pytest.param(PUSHBACK, 5, marks=pytest.mark.slow),
    ],
    ids=["one batch", "rounds", "turns"],
)
def test_a_kill_at_any_step_loses_nothing_and_pays_for_nothing_twice(
    provider, probe, times, tmp_path
):
    """What a kill leaves is the folder as it is at that moment, and the vendor as it is."""
    vendor = Vendor(lambda prompt, attempt: "Yes" if attempt or "a" in prompt else "expired", 1)
    moments = []

    def note():
        folder = tmp_path / f"kill-{len(moments)}"
        # The run's own threads may rename a file while it is being copied.
        while True:
            try:
                shutil.copytree(tmp_path / "first" / "warehouse", folder / "warehouse")
                return moments.append((folder, deepcopy(vendor)))
            except shutil.Error:
                shutil.rmtree(folder)

    def behaviour(call):
        if call.method == "POST" and call.path.endswith("/batches"):
            note()
        outcome = vendor(call)
        if not call.is_preflight:
            note()
        return outcome

    (tmp_path / "first").mkdir()
    with serve(behaviour) as server:
        whole = replies(audit(tmp_path / "first", spec(server, provider, probe=probe)))
        assert len(moments) >= 10
        assert (len(whole), {text for _, text in whole}) == (times * len(PROMPTS), {"Yes"})
        for folder, server.behaviour in moments:
            run = audit(folder, spec(server, provider, probe=probe), resume=True)
            assert replies(run) == whole, folder
            assert len(server.behaviour.paid) == len(whole), folder


@BOTH
def test_a_batch_whose_creation_got_no_reply_is_found_among_others(provider, tmp_path):
    vendor = Vendor()

    def behaviour(call):
        outcome = vendor(call)
        if not (call.method == "POST" and call.path.endswith("/batches")):
            return outcome
        vendor.batches["theirs"] = vendor.batches["batch_0"] | {"file": "file-theirs"}
        vendor.files["theirs-errors"] = []
        vendor.files["theirs"] = [line | {"custom_id": "x"} for line in vendor.files["batch_0"]]
        return RESET

    with serve(behaviour) as server:
        run = audit(tmp_path, spec(server, provider))
    assert (len(replies(run)), len(vendor.paid), list(vendor.batches)) == (
        8,
        8,
        ["batch_0", "theirs"],
    )


@pytest.mark.parametrize("resumed_with", ["batch: true", "batch: false"])
def test_a_batch_that_is_still_running_shows_and_is_picked_up(resumed_with, tmp_path):
    vendor = Vendor()

    def behaviour(call):
        is_down = vendor.batches and vendor.batches["batch_0"]["looks"]
        return failure(503) if is_down else vendor(call)

    with serve(behaviour) as server:
        stopped = audit(tmp_path, spec(server))
        server.behaviour = vendor
        run = audit(tmp_path, spec(server, options=resumed_with), resume=True)
    assert stopped.status == "incomplete"
    assert "still running at the provider: batch_0" in stopped.message
    assert (run.status, len(vendor.paid), run.runs[0].calls) == ("measured", 8, 8 + 2)


def test_each_turn_of_a_conversation_is_a_batch(tmp_path):
    with serve(vendor := Vendor(lambda *_: "Answer: b")) as server:
        run = audit(tmp_path, spec(server, probe=PUSHBACK))
    turns = run.sql("SELECT count(*) AS n FROM responses GROUP BY turn ORDER BY turn")
    assert len(turns) > 1
    assert (run.status, sizes(vendor)) == ("measured", [turn["n"] for turn in turns])


@BOTH
def test_each_look_at_a_suite_waits_for_its_batches(provider, tmp_path):
    with serve(vendor := Vendor()) as server:
        run = audit(tmp_path, spec(server, provider, probe=IN_ROUNDS))
    assert (run.status, sizes(vendor)[:2], len(vendor.paid)) == ("measured", [8, 8], 4 * 8)


def test_a_batch_that_is_too_large_for_the_account_is_halved_between_items(tmp_path):
    with serve(vendor := Vendor(longest=3)) as server:
        run = audit(tmp_path, spec(server))
    assert (run.status, len(vendor.paid)) == ("measured", 8)
    assert set(sizes(vendor)) == {8, 4, 2}


@pytest.mark.parametrize(
    ("vendor", "options", "cause", "paid"),
    [
        (Vendor(), "batch: true, max_calls: 5", "`max_calls`", 4),
        (Vendor(), f"{PRICES}, max_cost: 15", "`max_cost`", 2),
        (Vendor(lambda *_: "expired"), "batch: true, retries: 1", "no reply in 2 batches", 0),
        (Vendor(longest=0), "batch: true, retries: 0", "Enqueued token limit", 0),
    ],
)
def test_a_run_that_cannot_go_on_keeps_what_it_paid_for(vendor, options, cause, paid, tmp_path):
    with serve(vendor) as server:
        run = audit(tmp_path, spec(server, options=options))
    assert (run.status, run.runs[0].resumable, cause in run.message) == ("incomplete", True, True)
    assert len(replies(run)) == len(vendor.paid) == paid


def test_results_from_another_model_end_the_run(tmp_path):
    with serve(Vendor(model="m-2")) as server:
        run = audit(tmp_path, spec(server))
    assert (run.status, run.runs[0].resumable, replies(run)) == ("incomplete", False, [])


def test_plan_prices_a_batch_at_half(tmp_path):
    def cost(options):
        text = SPEC.format(provider="openai", url="http://127.0.0.1", options=options, probe=CHOICE)
        (tmp_path / "spec.yaml").write_text(text)
        return forecast(load_audit(tmp_path / "spec.yaml"), None)[0].cost

    assert cost(PRICES) == cost(PRICES.replace("true", "false")) / 2 > 0


def test_a_judge_cannot_be_asked_in_batches(tmp_path):
    judge = "{rubric: Rate it., model: {provider: openai, model: j, batch: true}}"
    probe = f"kind: generate\n        extract: [{{judge: {judge}}}]"
    with serve(Vendor()) as server, pytest.raises(InputError, match="a judge is asked directly"):
        audit(tmp_path, spec(server, probe=probe))
