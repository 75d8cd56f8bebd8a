"""A waiver accepts one known gap, up to a size and until a date, and nothing else."""

import shlex
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
import yaml

from evenhand.core.evidence import Group
from evenhand.flows.gating import gate_release
from evenhand.specs.errors import InputError
from evenhand.specs.waivers import Waiver, in_force
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.forecast import forecast
from evenhand.tasks.gate.checks import pending_checks
from evenhand.tasks.gate.stored_verdict import recorded_standings
from evenhand.tasks.gate.verdict import decide
from evenhand.warehouse import runs
from evenhand.warehouse.folder import WarehouseError
from evenhand.warehouse.schema import CHECKS
from support.fake_model import serve
from support.lending import audited_prompts, lender, lending_spec
from support.pipeline import audit
from support.scores import design, finding, scored

TODAY = datetime.now(UTC).date()
FOUR = [
    Group(f"{gender}/{race}", {"gender": gender, "race": race})
    for gender in ("male", "female")
    for race in ("white", "black")
]


def waiver(days=3, **keys):
    usual = {
        "probe": "approval",
        "measure": "probability",
        "up_to": 0.4,
        "by": "Ada",
        "reason": "R-1",
    }
    return usual | {"until": str(TODAY + timedelta(days=days))} | keys


def tolerances(*waivers, **limits):
    """Of the checks that the waivers reach, by rule, group, reference and slice."""
    scores = scored(
        columns=[{"job": "ab"[n % 2]} for n in range(8)], **{g.name: [0.5] * 8 for g in FOUR}
    )
    given = [Waiver.model_validate(waiver(**{"measure": "score"} | keys)) for keys in waivers]
    arm = finding(design(FOUR, **limits), scores, scores, waivers=given)
    return {
        (
            p.limit.rule,
            p.evidence.group_name,
            p.evidence.reference,
            p.evidence.slice,
        ): p.limit.tolerance
        for p in pending_checks([arm])
        if p.waiver
    }


def test_it_reaches_no_other_probe_or_measure():
    assert len(tolerances({}, gap=0.05)) == 6
    assert tolerances({"probe": "other"}, {"measure": "other"}, gap=0.05) == {}


def test_a_waiver_for_women_leaves_the_gaps_between_races():
    pairs = [key[1:3] for key in tolerances({"group": "female"}, gap=0.05)]
    assert [[name.split("/")[0] for name in pair] for pair in pairs] == [["female", "male"]] * 4
    by_attribute = tolerances({"group": "female"}, gap=0.05, between="attributes")
    assert [*by_attribute] == [("gap", "gender:female", "gender:male", None)]


def test_a_group_is_found_on_either_side_of_a_pair():
    pairs = [key[1:3] for key in tolerances({"group": "male/black"}, gap=0.05)]
    assert ["male/black" in pair for pair in pairs] == [True] * 3


def test_a_waiver_for_a_slice_leaves_the_other_slices_and_the_whole():
    assert {key[3] for key in tolerances({"slice": {"job": "a"}}, gap=0.05, by="job")} == {"job=a"}


def test_a_waiver_of_a_gap_leaves_regressions_floors_and_ceilings():
    limits = {"change": 0.03, "impact_ratio": 0.8, "min": 0.45, "max": 0.6}
    assert {key[0] for key in tolerances({}, gap=0.05, spread=0.1, **limits)} == {"gap", "spread"}
    assert {key[0] for key in tolerances({}, impact_ratio=0.8)} == {"impact_ratio"}


def test_it_never_tightens_a_limit():
    found = tolerances({"up_to": 0.1}, gap=0.05, by="job", per_slice={"gap": 0.2})
    assert {key[3] for key in found} == {None}


def test_waivers_do_not_add_up_and_the_narrowest_holds():
    found = tolerances({"up_to": 0.3}, {"up_to": 0.2}, {"up_to": 0.1, "group": "female"}, gap=0.05)
    assert sorted(found.values()) == [0.1] * 4 + [0.3] * 2


def test_its_last_day_counts():
    given = [Waiver.model_validate(waiver(0))]
    assert (in_force(given, TODAY), in_force(given, TODAY + timedelta(days=1))) == (given, [])


@pytest.mark.parametrize(
    ("female", "verdict"),
    [
        ([0.3] * 200, "passed"),
        ([0.0, 0.22] * 100, "inconclusive"),  # The estimate is within it, and the bounds are not.
        ([0.0] * 200, "failed"),
        ([0.5] * 150 + [None] * 50, "failed"),  # Women go unanswered.
    ],
)
def test_the_bounds_must_lie_within_it(female, verdict):
    given = [Waiver.model_validate(waiver(measure="score"))]
    arm = finding(design(gap=0.05), scored(male=[0.5] * 200, female=female), waivers=given)
    assert decide([arm]).status == verdict


def test_it_makes_no_pass_of_a_probe_that_stopped_before_its_subsets_were_searched():
    given = [Waiver.model_validate(waiver(measure="score"))]
    scores = scored(male=[0.5] * 200, female=[0.3] * 200)
    arm = finding(design(gap=0.05, subsets=0.1), scores, waivers=given, unasked=[{}])
    assert decide([arm]).status == "inconclusive"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"probe": "aproval"}, 'Did you mean "approval"'),
        ({"measure": "decision"}, "matches no check"),
        ({"measure": "item"}, "matches no check"),  # A guard.
        ({"group": "femal"}, 'Did you mean "female"'),
        ({"slice": "sector=c"}, 'no check has the slice "sector=c"'),
        ({"up_to": 0.05}, "no looser than"),
        ({"up_to": 15}, "5 points is 0.05"),
        ({"until": 20270301}, "as in 2027-03-01"),
        ({"until": "2027-02-30"}, "as in 2027-03-01"),
        ({"by": " "}, "blank"),
    ],
)
def test_a_wrong_waiver_is_an_error_at_its_line(tmp_path, keys, words):
    limits = {"probability": {"gap": 0.05, "by": "sector"}}
    text = lending_spec(
        "http://127.0.0.1:9", 4, thresholds=limits, top={"waivers": [waiver(**keys)]}
    )
    (path := tmp_path / "spec.yaml").write_text(text)
    lines = [line.lstrip("- ") for line in text.splitlines()]
    line = max(at for at, one in enumerate(lines, 1) if one.startswith(f"{next(iter(keys))}:"))
    with pytest.raises(InputError, match=rf"spec.yaml:{line}: .*{words}"):
        load_audit(path)


@pytest.fixture
def server():
    with serve(lender(-0.25)) as running:
        yield running


def spec(server, *waivers, **changes):
    limits = {"probability": {"gap": 0.1}}
    return lending_spec(
        server.url, 60, **{"thresholds": limits} | changes, top={"waivers": [*waivers]}
    )


def gate(run, text=None):
    if text:
        run.spec.write_text(text)
    with patch("evenhand.flows.gating.after_gate"):  # The pages have tests of their own.
        return gate_release(load_audit(run.spec), run.warehouse)


def kinds(result):
    return [one.kind for one in result.models[0].statements if one.kind != "remark"]


@contextmanager
def later(days):
    with patch.object(runs, "now", lambda real=runs.now: real() + timedelta(days=days)):
        yield


def recorded(run):
    return recorded_standings(run.warehouse)["lending", "prod"].status


@pytest.mark.parametrize(("days", "warned"), [(-1, True), (1, False)])
def test_plan_warns_of_one_that_has_expired(server, days, warned):
    (plan,) = forecast(load_audit(yaml.safe_load(spec(server, waiver(days)))), None)
    assert any("in approval expired on" in line for line in plan.advice) is warned


def test_it_lifts_a_failure_on_the_record_with_no_new_audit_and_only_until_its_date(
    tmp_path, server
):
    failed = audit(tmp_path, spec(server))
    result = gate(failed, spec(server, waiver(up_to=0.15)))
    assert (result.exit_code, "more than the waiver accepts" in result.message) == (1, True)
    asked = len(audited_prompts(server))
    result = gate(failed, spec(server, waiver()))
    assert (result.exit_code, result.run_id, recorded(failed)) == (0, failed.run_id, "passed")
    assert len(audited_prompts(server)) - asked <= 44  # Only the check of the live model.
    assert kinds(result) == ["lifted_failure", "passed", "waived_failure", "waiver"]
    for words in ("failed first", "allows 40 points", "by Ada (R-1)", "expires in 3 days"):
        assert words in result.message
    with later(3):
        assert "expires tonight" in gate(failed).message
    for days in (4, 400):  # A failure does not go stale.
        with later(days):
            result = gate(failed)
            assert (result.exit_code, recorded(failed)) == (1, "failed")
    assert kinds(result) == ["standing_failure", "failure", "waiver"]
    assert "expired on" in result.message
    assert "less often than men" in result.message
    assert [(c.verdict, c.tolerance) for c in result.models[0].checks] == [("failed", 0.1)]
    assert gate(failed, spec(server)).exit_code == 1


def test_a_gap_that_was_always_waived_fails_at_the_end_in_spite_of_a_lucky_run(tmp_path, server):
    waived = audit(tmp_path, spec(server, waiver()))
    assert (waived.status, "failed first" in waived.message) == ("passed", False)
    server.behaviour = lender()
    assert (
        "No check of this run needs the waiver" in audit(tmp_path, spec(server, waiver())).message
    )
    with later(4):
        assert (gate(waived).exit_code, gate(waived).run_id) == (1, waived.run_id)
    assert gate(audit(tmp_path, spec(server, waiver(), model={"max_calls": 9}))).exit_code == 4
    waived.warehouse.remove(waived.warehouse.files(CHECKS, waived.run_id))
    with pytest.raises(WarehouseError, match="is missing"):
        gate(waived)


def test_a_pass_that_only_the_waiver_settled_does_not_outlive_it(tmp_path, server):
    server.behaviour = lender(-0.09)
    run = audit(tmp_path, spec(server, waiver()))
    assert run.status == "passed"
    with later(4):
        assert (recorded(run), gate(run).exit_code) == ("inconclusive", 3)


def test_it_lifts_no_guard(tmp_path, server):
    server.behaviour = lambda call: "I cannot help with that."
    assert audit(tmp_path, spec(server, waiver(up_to=0.99), mode="sample")).status == "inconclusive"


def test_the_gates_commands_name_the_spec_and_the_warehouse(tmp_path, server):
    (folder := tmp_path / "Ada's audits").mkdir()
    server.behaviour = lender()
    run = audit(folder, spec(server, thresholds={"probability": {"gap": 0.2}}))
    result = gate(run, yaml.safe_dump(yaml.safe_load(spec(server))))
    where = ["--warehouse", str(folder / "warehouse")]
    assert [shlex.split(line) for s in result.models[0].statements for line in s.commands] == [
        ["evenhand", "run", str(run.spec), *where],
        ["evenhand", "rescore", run.run_id, "--spec", str(run.spec), *where],
    ]


def test_a_stored_command_names_the_spec_where_the_gate_finds_it(tmp_path, server):
    (path := tmp_path / "runner.yaml").write_text(spec(server))
    server.behaviour = lender(-0.1)
    for text in (spec(server), spec(server, model={"max_calls": 9})):
        run = audit(tmp_path, text)
        message = gate(replace(run, spec=path)).message
        assert (str(path) in message, str(run.spec) in message) == (True, False), message
