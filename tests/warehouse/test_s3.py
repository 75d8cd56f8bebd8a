"""A warehouse in a bucket of a real S3 server, used from machines that share no disk."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from fsspec.implementations.arrow import ArrowFSWrapper

import evenhand
from evenhand.cli import evenhand as command_line
from evenhand.dashboards.page import chart_library
from evenhand.warehouse import runs
from evenhand.warehouse.folder import StoreError, Warehouse, WarehouseError
from evenhand.warehouse.journal import Journal
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.opening import open_warehouse
from evenhand.warehouse.s3 import claim, mirror
from evenhand.warehouse.schema import RESPONSES
from support import s3
from support.command import wait_until
from support.fake_model import HANG, serve
from support.lending import audited_prompts, lender, lending_spec
from support.pipeline import audit
from support.searching import files_of, holders

pytestmark = pytest.mark.long

N_ITEMS = 40
N_REPLIES = 2 * N_ITEMS
RUN_ID = "20260101-000000-abcdef"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    chart_library()  # Before each test moves the cache that keeps it.
    with s3.seaweedfs(tmp_path_factory.mktemp("s3")) as port:
        yield port


class Team:
    """Has a bucket, a model, and as many machines as it likes."""

    def __init__(self, port, folder, model, monkeypatch):
        self.port, self.folder, self.model, self._patch = port, folder, model, monkeypatch
        self.address, self.line = f"s3://{s3.BUCKET}/{secrets.token_hex(4)}", s3.Line(port)
        self.spec = lending_spec(model.url, N_ITEMS, thresholds={"probability": {"gap": 0.1}})
        self.move()

    def move(self, machine=None, key=s3.WRITER):
        """To another machine, whose disk is empty unless it has been used under this name."""
        self.disk = self.folder / (machine or secrets.token_hex(4))
        variables = s3.variables(self.line.port, key) | {"XDG_CACHE_HOME": str(self.disk)}
        for name, value in variables.items():
            self._patch.setenv(name, value)
        return self

    def audit(self, **options):
        return audit(self.folder, self.spec, into=self.address, **options)

    def gate(self):
        return evenhand.gate(self.folder / "spec.yaml", warehouse=self.address)

    def command(self, *arguments):
        arguments = [*arguments, "--warehouse", self.address]
        done = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    def sql(self, query):
        return [tuple(row.values()) for row in json.loads(self.command("sql", query, *AS_JSON))]

    def objects(self):
        return s3.objects(self.port, self.address)

    def assert_paid_once(self):
        assert Counter(Counter(audited_prompts(self.model)).values()) == {1: N_REPLIES}
        query = "select count(*), count(distinct response_id) from responses"
        assert self.move().sql(query) == [(N_REPLIES, N_REPLIES)]


AS_JSON = ("--format", "json")


@pytest.fixture
def team(port, tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "HEARTBEAT_SECONDS", 0.3)
    monkeypatch.setattr(mirror, "OUTAGE_SECONDS", 0)
    with serve(lender()) as model:
        team = Team(port, tmp_path, model, monkeypatch)
        yield team
        team.line.close()


@pytest.fixture
def soon_silent(monkeypatch):
    for module in (claim, mirror):
        monkeypatch.setattr(module, "SILENT_SECONDS", 1)


def cutting_the_line(team, at_call):
    def behaviour(call):
        team.line.is_cut |= call.number == at_call
        return lender()(call)

    team.model.behaviour = behaviour


def test_every_command_works_from_an_empty_disk(team):
    first, second = team.audit(), team.audit()
    team.move().command("baseline", first.run_id)
    assert team.move().sql("select run_id from baselines") == [(first.run_id,)]
    assert "passed, baseline" in team.move().command("runs")
    assert "probability" in team.move().command("compare", first.run_id, second.run_id)
    team.move().command("report")
    assert {f"reports/{second.run_id}.html", "reports/history.html"} <= team.objects().keys()
    assert "Case " in team.move().command("show", "latest")

    def fetched():
        return {path.name[: len(first.run_id)] for path in team.disk.rglob("responses/2*")}

    assert (team.move(key=s3.READER).gate().exit_code, fetched()) == (0, {second.run_id})
    team.move(key=s3.READER).command("sql", "show tables")
    assert not fetched()
    assert len(evenhand.load(first.run_id, warehouse=team.address).responses) == N_REPLIES
    assert fetched() == {first.run_id}
    report = team.command("report", first.run_id).split()[1]
    assert first.run_id in Path(report).read_text()
    with pytest.raises(WarehouseError, match="refused to let us write"):
        team.command("baseline", second.run_id)

    # DuckDB's own S3 client is a download, so it is lent pyarrow's.
    with duckdb.connect(config={"autoload_known_extensions": False}) as analyst:
        analyst.register_filesystem(ArrowFSWrapper(s3.client(team.port), protocol="s3"))
        analyst.execute(team.objects()["views.sql"].decode())
        assert analyst.sql("select run_id from latest_verdicts").fetchall() == [(second.run_id,)]


def test_a_copy_that_is_stale_or_cut_off_is_never_a_pass(team):
    team.move("ci").audit()
    assert team.gate().exit_code == 0
    for pattern in ("", "GET .*prefix=.*baselines", "(GET|HEAD) .*checks"):
        team.line.cut_at = pattern or "."
        with pytest.raises(StoreError, match="cannot be reached"):
            team.gate()
        team.line.mend()
    team.model.behaviour = lender(0.3)
    failed = team.move().audit()
    team.model.behaviour = lender()
    assert (team.move("ci").gate().exit_code, team.gate().run_id) == (1, failed.run_id)
    [checks] = (key for key in team.objects() if f"checks/{failed.run_id}" in key)
    s3.client(team.port).delete_file(f"{team.address.removeprefix('s3://')}/{checks}")
    with pytest.raises(evenhand.InputError, match="is missing"):
        team.gate()


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_are_named_and_not_shown(team, name, monkeypatch):
    monkeypatch.setenv(name, "wrong-and-private")
    with pytest.raises(WarehouseError, match=f"{team.address}.*refused.*{name}") as raised:
        team.audit()
    assert "wrong-and-private" not in str(raised.value)
    assert not team.model.requests


def test_a_missing_bucket_or_warehouse_is_named(team):
    with pytest.raises(WarehouseError, match=f"{team.address}: there is no warehouse here"):
        team.command("runs")
    team.address = "s3://no-such-bucket/x"
    with pytest.raises(WarehouseError, match="Create the bucket"):
        team.audit()


@pytest.mark.parametrize("address", ["s3://", "s3://me:secret@audits/x", "s3://audits/x?k=secret"])
def test_an_address_holds_a_bucket_and_no_password(address):
    with pytest.raises(WarehouseError, match="s3://BUCKET/FOLDER") as raised:
        Warehouse.at(address)
    assert "secret" not in str(raised.value)


def test_a_killed_run_is_resumed_on_another_machine(team, soon_silent):
    answered = N_REPLIES // 2
    team.model.behaviour = lambda call: lender()(call) if call.number <= answered else HANG
    program = (
        "import pathlib, sys; from evenhand.warehouse import journal; "
        "journal._FIRST_LANDING_SECONDS = 600; from support.pipeline import audit; "
        "audit(pathlib.Path(sys.argv[1]), sys.argv[2], into=sys.argv[3])"
    )
    paths = os.pathsep.join([str(Path(s3.__file__).parents[1]), *sys.path])
    arguments = [sys.executable, "-c", program, team.folder, team.spec, team.address]
    with subprocess.Popen(arguments, env=os.environ | {"PYTHONPATH": paths}) as process:

        def is_backed_up():
            time.sleep(0.5)
            assert process.poll() is None
            pieces = s3.objects(team.port, f"{team.address}/journals").values()
            return sum(piece.count(b"\n") for piece in pieces) == answered

        try:
            wait_until(is_backed_up, "the replies to reach the bucket")
        finally:
            process.kill()
    del team.model.requests[answered + 1 :]  # These were never answered.
    team.model.behaviour = lender()
    time.sleep(2)
    assert runs.latest(open_warehouse(team.move(key=s3.READER).address))[0].status == "incomplete"
    assert team.move().audit(resume=True).status == "passed"
    team.assert_paid_once()
    assert not [key for key in team.objects() if key.startswith(("journals", "heartbeats"))]


@pytest.mark.parametrize(
    "when", ["among the replies", pytest.param("at the verdict", marks=pytest.mark.slow)]
)
def test_paid_replies_survive_an_outage(team, when, monkeypatch):
    if when == "at the verdict":
        team.line.cut_at = "PUT .*/runs/.*-0003"
    else:
        cutting_the_line(team, N_REPLIES // 2)
    with pytest.raises(StoreError):
        team.move("nightly").audit()
    team.line.mend()
    assert team.move().sql("select count(*) from analyses") == [(0,)]
    assert team.move("nightly").audit(resume=True).status == "passed"
    team.assert_paid_once()


@pytest.mark.slow
def test_a_short_outage_is_waited_out(team, monkeypatch):
    monkeypatch.setattr(mirror, "OUTAGE_SECONDS", 60)
    cutting_the_line(team, N_REPLIES // 2)

    def mend_later():
        wait_until(lambda: team.line.is_cut, "the outage")
        time.sleep(2)
        team.line.mend()

    threading.Thread(target=mend_later, daemon=True).start()
    assert team.audit().status == "passed"
    team.assert_paid_once()


def test_two_runs_at_once_lose_nothing(team):
    meeting = threading.Barrier(2, timeout=60)

    def behaviour(call):
        if call.is_preflight:  # Neither goes on until both have begun.
            meeting.wait()
        return lender()(call)

    team.model.behaviour = behaviour
    (elsewhere := team.folder / "elsewhere").mkdir()
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(team.audit)
        wait_until(lambda: meeting.n_waiting or first.done(), "the first run")
        second = audit(elsewhere, team.spec, into=team.move().address)
    query = "select run_id, runs.status, count(*) from runs join responses using (run_id) "
    assert set(team.move().sql(f"{query} group by all")) == {
        (run.run_id, "passed", N_REPLIES) for run in (first.result(), second)
    }


def test_a_pruned_item_leaves_the_bucket_and_each_machines_copy(team):
    team.move("nightly").audit()
    its_text = r"Case 17\."
    assert holders(team.objects(), its_text)
    assert holders(files_of(team.disk), its_text)
    team.move().command("prune", "--item", "18", "--yes")
    assert holders(team.objects() | files_of(team.disk), its_text) == []
    assert team.move("nightly").sql("select count(*) from runs") == [(1,)]
    assert holders(files_of(team.disk), its_text) == []
    assert team.gate().exit_code == 0


def test_a_run_has_one_writer_and_one_that_was_put_out_adds_nothing(team, monkeypatch):
    def reply(warehouse, text):
        journal = Journal(warehouse, RESPONSES, RUN_ID, "prod")
        journal.append({"text": text, "received_at": 0})
        return journal

    first = open_warehouse(team.move("first").address, create=True)
    own_line, team.line = team.line, s3.Line(team.port)
    second = open_warehouse(team.move().address, create=True)
    with holding(first, RUN_ID):
        with (
            pytest.raises(WarehouseError, match="another machine"),
            holding(second, RUN_ID, patience=0.1),
        ):
            pass
        own_line.is_cut = True
        late = reply(first, "bought twice")
        monkeypatch.setattr(claim, "SILENT_SECONDS", 1)
        with holding(second, RUN_ID):
            reply(second, "kept")
        own_line.mend()
        with pytest.raises(StoreError, match="took over"):
            late.land()
    team.line.close()
    team.line = own_line
    assert team.move("first").sql("select text from responses") == [("kept",)]
    assert not any(first.journals.iterdir())
