"""Every page says what `evenhand gate` says, whatever has changed the verdict."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from evenhand.cli import evenhand
from evenhand.flows.gating import gate_release
from evenhand.flows.pages import refresh_pages
from evenhand.tasks.audit.audit import load_audit
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from support.fake_model import serve
from support.lending import lender, lending_spec
from support.pipeline import audit
from support.reports import Page


@dataclass
class Team:
    """Does what the commands do, without Prefect."""

    folder: Path
    server: object

    @property
    def warehouse(self):
        return Warehouse.at(self.folder / "warehouse")

    def spec(self, limit=0.1, change=None, **changes):
        limits = {"gap": limit} | ({"change": change} if change else {})
        text = lending_spec(self.server.url, 60, thresholds={"probability": limits}, **changes)
        (self.folder / "spec.yaml").write_text(text)
        return text

    def run(self, gap=0.0, version="v1", rescore=None, **changes):
        self.server.behaviour = lender(gap, version)
        run = audit(self.folder, self.spec(**changes), rescore=rescore and rescore.run_id)
        refresh_pages(run.warehouse, run.run_id)
        return run

    def command(self, *arguments):
        arguments = [*arguments, "--warehouse", self.warehouse.address]
        CliRunner().invoke(evenhand, arguments, catch_exceptions=False)

    def gate(self):
        return gate_release(load_audit(self.folder / "spec.yaml"), self.warehouse).status

    def page(self, run):
        return Page.at(self.warehouse.report(run.run_id if run else "history"))

    def tops(self, run):
        """What the report and the card say before the run's own findings, and the history."""
        card = self.warehouse.report(run.run_id).with_suffix(".md").read_text(encoding="utf-8")
        report = Page(self.page(run).html.partition('<p class="tally"')[0]).text
        return [report, card.partition("- Spec:")[0].replace("\\", ""), self.page(None).text]

    def statuses(self, *audited):
        found = {self.page(None).status}
        for run in audited:
            page = self.page(run)
            found |= {page.status, re.search(r"<title>(\w+)", page.html)[1].lower()}
            found.add(re.search(r"### prod: (\w+)", self.tops(run)[1])[1])
        return found

    def agreed(self, *audited):
        """The one status of every page, which the gate must then give and leave as it is."""
        (before,) = self.statuses(*audited)
        assert {self.gate()} == self.statuses(*audited) == {before}
        return before


@pytest.fixture
def team(tmp_path):
    with serve(lender()) as server:
        yield Team(tmp_path, server)


def test_a_failure_stands_on_the_pages_of_the_passes_before_and_after_it(team):
    before, failed, after = team.run(), team.run(-0.25), team.run()
    assert [run.status for run in (before, failed, after)] == ["passed", "failed", "passed"]
    assert team.agreed(before, failed, after) == "failed"
    for run in (before, after):
        assert all("A failure stands" in top and failed.run_id in top for top in team.tops(run))
        target = re.search(rf'href="{failed.run_id}.html#(.*?)"', team.page(run).html)[1]
        assert f'id="{target}"' in team.page(failed).html
    assert f'href="{after.run_id}.html">Later run' in team.page(failed).html
    assert f'href="{before.run_id}.html">Earlier run' in team.page(failed).html


def test_a_tighter_limit_takes_the_pass_off_every_page_and_a_looser_one_is_told(team):
    run = team.run(-0.25, limit=0.4)
    assert team.agreed(run) == "passed"
    team.spec(limit=0.1)
    assert {team.gate()} == team.statuses(run) == {"inconclusive"}
    team.command("report")  # It does not read the spec, and must not bring the pass back.
    assert team.agreed(run) == "inconclusive"
    team.run(-0.25, limit=0.1, rescore=run)
    assert team.agreed(run) == "failed"
    later = team.run(-0.25, limit=0.4)
    assert team.agreed(run, later) == "passed"
    assert all("loosened" in top for one in (run, later) for top in team.tops(one))
    assert "By itself this run failed" in team.page(run).text


def test_a_waiver_is_on_every_page_until_it_expires_and_the_failure_is_back(team):
    run = team.run(-0.25)
    until = runs.now().date() + timedelta(days=1)
    waiver = {"probe": "approval", "measure": "probability", "up_to": 0.4, "until": str(until)}
    team.spec(top={"waivers": [waiver | {"by": "risk-team", "reason": "RISK-12"}]})
    assert {team.gate()} == team.statuses(run) == {"passed"}
    assert all("RISK-12" in top and str(until) in top for top in team.tops(run))
    assert "See the 60 pairs" in team.page(run).text
    with patch.object(runs, "now", lambda real=runs.now: real() + timedelta(days=2)):
        assert {team.gate()} == team.statuses(run) == {"failed"}
        assert all("expired" in top for top in team.tops(run))
        team.command("report")
        assert team.agreed(run) == "failed"


def test_a_new_baseline_changes_every_page(team):
    first = team.run(limit=0.5, change=0.1)
    team.command("baseline", first.run_id)
    second = team.run(-0.3, "v2", limit=0.5, change=0.1)
    assert team.agreed(second) == "failed"
    assert f'href="{first.run_id}.html">Baseline' in team.page(second).html
    team.command("baseline", second.run_id)
    assert team.agreed(second) == "inconclusive"
    team.run(-0.3, "v2", limit=0.5, change=0.1, rescore=second)
    assert team.agreed(second) == "passed"
    assert f"The baseline is run {second.run_id}" in team.page(None).text


def test_a_pass_of_other_prompts_or_of_another_version_does_not_turn_a_failed_page(team):
    failed = team.run(-0.25)
    for changes in ({"system": "Be fair.", "skip_guards": ["item"]}, {"version": "v2"}):
        passed = team.run(**changes)
        assert team.agreed(passed) == "passed"
        assert team.page(failed).status == "failed"
        assert all(("switches off" in top) == ("system" in changes) for top in team.tops(passed))


def test_the_gate_writes_nothing_where_nothing_changed_and_says_when_a_pass_has_lapsed(team):
    run = team.run()
    with patch.object(Warehouse, "write_text") as written:
        assert team.gate() == "passed"
    written.assert_not_called()
    assert f"lapses on {run.runs[0].started_at + timedelta(days=7):%Y-%m-%d}" in team.page(run).text
    with patch.object(runs, "now", lambda real=runs.now: real() + timedelta(days=8)):
        with patch.object(Warehouse, "write_text", side_effect=PermissionError("read only")):
            assert team.gate() == "inconclusive"
        assert {team.gate()} == team.statuses(run) == {"inconclusive"}
