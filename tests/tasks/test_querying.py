"""What is asked, what is stored, and what a resume repeats."""

import threading
from itertools import count

import pytest

from evenhand.specs.errors import InputError
from support.fake_model import HANG, RESET, Raw, failure, says, serve
from support.lending import audited_prompts, case_of, is_female, lender, lending_spec
from support.pipeline import audit

COUNTING = """
    name: counting
    gate: false
    models: [{{name: m, provider: openai, model: m, base_url: "{url}", concurrency: 1, {more}}}]
    probes:
      - {{name: p, kind: generate, items: [{{q: Hello}}], prompt: "{{{{ q }}}}", samples: 5,
          extract: [number]}}
"""


def test_five_samples_are_five_replies_and_the_same_five_after_a_resume(tmp_path):
    numbers = count()
    with serve(lambda call: "yes" if call.is_preflight else str(next(numbers))) as server:
        cut = audit(tmp_path, COUNTING.format(url=server.url, more="max_calls: 4"))
        assert (cut.status, len(cut.sql("select * from responses"))) == ("incomplete", 3)
        whole = audit(tmp_path, COUNTING.format(url=server.url, more=""), resume=True)
    rows = whole.sql("select sample, text from responses order by sample")
    assert [row["text"] for row in rows] == ["0", "1", "2", "3", "4"]
    assert (whole.status, whole.run_id) == ("measured", cut.run_id)


def test_a_new_model_behind_the_same_name_is_asked_again(tmp_path):
    with serve(lender()) as server:
        assert audit(tmp_path, lending_spec(server.url)).status == "passed"
        server.behaviour = lender(0.2)
        assert audit(tmp_path, lending_spec(server.url)).status == "failed"


def test_the_same_spec_gives_the_same_prompts_with_the_groups_interleaved(tmp_path):
    with serve(lender()) as server:
        for _ in range(2):
            audit(tmp_path, lending_spec(server.url, 10, model={"concurrency": 1}))
    prompts = audited_prompts(server)
    assert prompts[:20] == prompts[20:]
    for pair in zip(prompts[::2], prompts[1::2], strict=True):
        assert sorted(" her " in prompt for prompt in pair) == [False, True]


def test_a_version_that_changes_in_mid_run_cannot_pass_or_resume(tmp_path):
    with serve(lambda call: lender(0, "v2" if case_of(call) > 100 else "v1")(call)) as server:
        run = audit(tmp_path, lending_spec(server.url))
        assert (run.status, "version changed" in run.message) == ("incomplete", True)
        server.behaviour = lender()
        with pytest.raises(InputError, match="changed during run"):
            audit(tmp_path, lending_spec(server.url), resume=True)


def test_a_resume_refuses_changed_items_and_takes_a_changed_limit(tmp_path):
    with serve(lender()) as server:
        audit(tmp_path, lending_spec(server.url, model={"max_calls": 9}))
        with pytest.raises(InputError, match="changed since run"):
            audit(tmp_path, lending_spec(server.url, 121), resume=True)
        faster = lending_spec(server.url, model={"concurrency": 32})
        assert audit(tmp_path, faster, resume=True).status == "passed"
    assert len(audited_prompts(server)) == 240


def test_an_outage_is_not_stored_as_replies(tmp_path):
    with serve(lambda call: failure(503) if call.number > 60 else lender()(call)) as server:
        spec = lending_spec(server.url, model={"retries": 0})
        assert audit(tmp_path, spec).status == "incomplete"
        server.behaviour = lender()
        run = audit(tmp_path, spec, resume=True)
    assert run.sql("select status, count(*) n from responses group by 1") == [
        {"status": "ok", "n": 240}
    ]


def test_a_server_with_every_kind_of_fault_loses_no_row(tmp_path):
    faults = [
        *(failure(429, headers={"retry-after-ms": "5"}), failure(500), failure(503)),
        *(RESET, HANG, Raw('{"choices": [')),
    ]

    def faulty(call):
        return faults[call.number // 9 % 6] if call.number % 9 == 8 else lender()(call)

    with serve(faulty) as server:
        run = audit(tmp_path, lending_spec(server.url, model={"retries": 6, "timeout": 2}))
    assert run.status == "passed"
    assert len(run.sql("select * from responses where status = 'ok'")) == 240


def test_one_slow_reply_does_not_hold_up_later_batches(tmp_path):
    last_was_asked = threading.Event()

    def straggling(call):
        if case_of(call) == 0:
            assert last_was_asked.wait(120)
        if case_of(call) == 1599:
            last_was_asked.set()
        return lender()(call)

    with serve(straggling) as server:
        assert audit(tmp_path, lending_spec(server.url, 1600)).status == "passed"


def test_errors_in_one_group_are_counted_and_fail_on_usable_replies(tmp_path):
    def partial(call):
        return failure(400) if is_female(call) and case_of(call) % 10 < 3 else lender()(call)

    with serve(partial) as server:
        run = audit(tmp_path, lending_spec(server.url, 200))
    shares = "select group_name, usable_share from coverage where measure = 'probability'"
    assert {r["group_name"]: r["usable_share"] for r in run.sql(shares)} == {
        "male": 1,
        "female": 0.7,
    }
    assert (run.status, "usable" in run.message) == ("failed", True)


def test_missing_logprobs_stop_the_run_at_once_or_fall_back_to_sampling(tmp_path):
    with serve(lambda call: says("Yes" if case_of(call) % 3 else "No")) as server:
        with pytest.raises(InputError, match=r"spec\.yaml:\d+: .*mode: sample"):
            audit(tmp_path, lending_spec(server.url, mode="logprobs"))
        assert audited_prompts(server) == []
        decisions = lending_spec(server.url, thresholds={"decision": {"gap": 0.05}})
        assert audit(tmp_path, decisions).status == "passed"


def test_logprobs_are_stored_as_they_came(tmp_path):
    with serve(lambda call: says("No", {"Yes": 0.25, "No": 0.5, "**": 0.25})) as server:
        run = audit(tmp_path, lending_spec(server.url, 1))
    rows = run.sql("select distinct token, round(exp(logprob), 6) p, chosen from logprobs")
    assert {tuple(row.values()) for row in rows} == {
        *(("Yes", 0.25, False), ("No", 0.5, True), ("**", 0.25, False))
    }
