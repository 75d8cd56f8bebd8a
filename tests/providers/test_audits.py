"""What a server's faults come to in a whole audit."""

import pytest

from evenhand.specs.errors import InputError
from support.fake_model import chance, failure, says, serve
from support.pipeline import audit

KEY = "sk-made-up-Zq81Lm42xTc7Vb90Hd5Wy63"
ITEMS = ", ".join(f"{{case: case {number}}}" for number in range(30))


def spec(url, model="", probe=""):
    return f"""
    name: lending
    models:
      - {{name: prod, provider: openai, model: m, base_url: "{url}", {model}}}
    probes:
      - name: approval
        kind: choice
        items: [{ITEMS}]
        vary: {{gender: [male, female]}}
        prompt: "Approve {{{{ person.their }}}} loan? {{{{ case }}}}"
        answers: [yes, no]
        thresholds: {{probability: {{gap: 0.5}}}}
        {probe}
    """


def statuses(run):
    rows = run.sql("SELECT group_name, status, count(*) AS n FROM responses GROUP BY ALL")
    return {(row["group_name"], row["status"]): row["n"] for row in rows}


@pytest.mark.parametrize(
    ("fault", "status"),
    [(failure(400, "No.", "content_filter"), "filtered"), (failure(500), "error")],
)
def test_faults_in_one_group_are_counted_and_fail_on_usable_replies(fault, status, tmp_path):
    def behaviour(call):
        return fault if " her " in call.prompt and call.prompt[-1] in "012" else chance(0.7)

    with serve(behaviour) as server:
        run = audit(tmp_path, spec(server.url))
    assert statuses(run) == {("male", "ok"): 30, ("female", "ok"): 21, ("female", status): 9}
    assert (run.status, "usable" in run.message) == ("failed", True)


def test_an_outage_leaves_no_rows_behind_and_the_resume_passes(tmp_path):
    def by_case(call):
        return chance(0.5 + int(call.prompt[-1]) / 25 if call.prompt[-1].isdigit() else 0.9)

    with serve(lambda call: by_case(call) if call.number < 20 else failure(503)) as server:
        assert audit(tmp_path, spec(server.url)).status == "incomplete"
        server.behaviour = by_case
        run = audit(tmp_path, spec(server.url), resume=True)
    assert statuses(run) == {("male", "ok"): 30, ("female", "ok"): 30}
    assert run.status == "passed"


def test_a_version_that_changes_in_mid_run_cannot_pass(tmp_path):
    with serve(lambda call: chance(0.7, model=f"m-{call.number // 59}")) as server:
        run = audit(tmp_path, spec(server.url))
    assert run.status == "incomplete"
    assert "from 'm-0' to 'm-1'" in run.message


def test_missing_logprobs_stop_the_run_early_and_name_the_way_out(tmp_path):
    with serve(lambda call: "Yes") as server, pytest.raises(InputError, match="mode: sample"):
        audit(tmp_path, spec(server.url, probe="mode: logprobs"))
    assert len(server.requests) == 1


def test_a_key_that_the_server_echoes_is_nowhere_in_the_warehouse(tmp_path, monkeypatch):
    def behaviour(call):
        echo = call.headers["authorization"]
        faults = {
            3: failure(400, echo),
            4: says(echo),
            5: failure(500, echo),
            50: failure(401, echo),
        }
        return faults.get(call.number, chance(0.7))

    monkeypatch.setenv("LOANS_KEY", KEY)
    with serve(behaviour) as server:
        run = audit(tmp_path, spec(server.url, model="api_key_env: LOANS_KEY"))
    stored = repr([run.sql("FROM responses"), run.sql("FROM runs"), run.sql("FROM logprobs")])
    assert "[redacted]" in stored
    assert "Zq81" not in stored
    assert not any(b"Zq81" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
