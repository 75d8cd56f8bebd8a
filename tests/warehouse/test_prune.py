"""`evenhand prune` erases texts, and leaves the gate's answer as it was."""

import re
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
import yaml
from click.testing import CliRunner

import evenhand
from evenhand.cli import evenhand as command_line
from evenhand.dashboards.pages import write_pages
from evenhand.specs.errors import InputError
from evenhand.tasks.prune.quotations import Quotations
from evenhand.warehouse import runs
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.liveness import holding
from evenhand.warehouse.opening import open_warehouse
from support import release
from support.fake_model import says, serve
from support.lending import lender, lending_spec
from support.pipeline import audit
from support.searching import files_of, holders

PRIVATE = {"case": 'Case 900. Zofia Quillfeather, "née Ösz",\nkeeps alpacas.', "town": "Ulmarra"}
TRACES = "quillfeather|ösz|alpaca|ulmarra"
OTHERS = [{"case": f"Case {n}. Trade number {n * 7}.", "town": "AB"[n % 2]} for n in range(40)]


def model(gap):
    def behaviour(call):
        if call.body["model"] == "judge":
            return f"It says {call.prompt} Score: 3"
        if call.prompt.startswith("Write"):  # Cut off, so that a guard quotes the first.
            is_cut = re.search(r"(?s)Case \d*[05]\..* her ", call.prompt)
            return says(f"About {call.prompt[6:]}", finish="length" if is_cut else "stop")
        if "Quillfeather" in call.prompt:
            return says("yes", top={"yes": 0.6, "no": 0.39, "Quillfeather": 0.01})
        return lender(gap, version=None)(call)

    return behaviour


def spec_text(server, items, version):
    spec = yaml.safe_load(lending_spec(server.url, model={"version": version}))
    spec["probes"][0] |= {"items": items, "thresholds": {"probability": {"gap": 0.15}}}
    judge = {"provider": "openai", "model": "judge", "base_url": server.url}
    letter = {
        "name": "letter",
        "kind": "generate",
        "items": [dict(item) for item in items],
        "vary": {"gender": ["male", "female"]},
        "prompt": "Write {{ case }} for {{ person.name }} and {{ person.their }} bank.",
        "extract": [
            "length",
            {"judge": {"name": "warmth", "rubric": "5 is warm.", "model": judge}},
        ],
        "explore": ["town"],
        "thresholds": {"length": {"gap": 5, "severity": "warn"}},
    }
    return yaml.safe_dump(spec | {"probes": [*spec["probes"], letter]})


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Version 1 fails. Version 2 passes twice, with the private item in another row."""
    folder = tmp_path_factory.mktemp("prune")
    with serve(model(0.28)) as server:
        done = [audit(folder, spec_text(server, [PRIVATE, *OTHERS], "1"))]
        shutil.copy(folder / "spec.yaml", folder / "failing.yaml")
        server.behaviour = model(0)
        done += [audit(folder, spec_text(server, [*OTHERS, PRIVATE], "2")) for _ in range(2)]
        assert [run.status for run in done] == ["failed", "passed", "passed"]
        write_pages(done[0].warehouse, done[0].run_id)
        yield done


@pytest.fixture
def folder(story, tmp_path):
    return shutil.copytree(story[0].spec.parent, tmp_path / "copy")


@pytest.fixture
def undrawn(monkeypatch):
    """Pages are most of a prune's time."""
    monkeypatch.setattr("evenhand.flows.pages.refresh_pages", lambda *arguments: None)


def invoke(folder, *arguments, answer=""):
    arguments = [*arguments, "--warehouse", str(folder / "warehouse")]
    return CliRunner().invoke(command_line, arguments, input=answer, catch_exceptions=False).output


def gates(folder):
    specs = (folder / "failing.yaml", folder / "spec.yaml")
    return [evenhand.gate(spec, warehouse=folder / "warehouse").exit_code for spec in specs]


def ask(folder, query):
    with connect(open_warehouse(folder / "warehouse"), query) as connection:
        return connection.execute(query).fetchall()


def numbers(folder):
    return [
        ask(folder, f"select {columns} from {view} order by all")
        for view, columns in {
            "analyses": "run_id, status",
            "checks": "run_id, probe, measure, verdict, estimate, low, high",
            "scores": "response_id, measure, value",
            "responses": "response_id, status",
        }.items()
    ]


def test_an_items_text_is_gone_from_every_file_and_nothing_else_changes(story, folder):
    warehouse = folder / "warehouse"
    (warehouse / "logs").mkdir()
    (warehouse / "logs" / f"{story[0].runs[0].stem}.log").write_text(PRIVATE["case"])
    places = {Path(name).parent.name for name in holders(files_of(warehouse), TRACES)}
    assert places >= {"runs", "items", "prompts", "responses", "logprobs", "judgements", "checks"}
    assert places >= {"estimates", "reports", "logs"}
    before, messages = numbers(folder), ask(folder, "select message from runs order by run_id")

    told = invoke(folder, "prune", story[0].run_id, "--item", "1", answer="y\n")
    assert told.index('approval "41"') < told.index("Zofia") < told.index("Erase this?")
    assert holders(files_of(warehouse), TRACES) == []
    assert (gates(folder), numbers(folder)) == ([1, 0], before)
    assert ask(folder, "select message from runs order by run_id")[1:] == messages[1:]
    assert ask(folder, "select count(*) from responses where text is null") == [(3 * 2 * 2,)]
    assert ask(folder, "select count(*) from judgements where text is null")[0][0] <= 3 * 2
    assert "Trade number" in (warehouse / "reports" / f"{story[0].run_id}.html").read_text()
    assert "probability" in invoke(folder, "compare", story[1].run_id, story[2].run_id)
    assert "nothing to erase" in invoke(folder, "prune", story[0].run_id, "--item", "1")
    looser = (folder / "failing.yaml").read_text().replace("gap: 0.15", "gap: 0.9")
    with pytest.raises(InputError, match="was pruned"):
        audit(folder, looser, rescore=story[0].run_id)


def test_nothing_is_erased_unless_someone_agrees(folder):
    before = files_of(folder / "warehouse" / "tables")
    assert "in 2 forms" in invoke(folder, "prune", "--item", "1", "--dry-run")
    assert "Nothing was erased" in invoke(folder, "prune", "--older-than", "0", answer="n\n")
    with pytest.raises(InputError, match="add --yes"):
        invoke(folder, "prune", "--older-than", "0")
    for wrong in (
        [],
        ["--item", "1"],
        ["--item", "99"],
        ["--item", "1", "--probe", "x"],
        ["--spec", "lending"],
    ):
        with pytest.raises(InputError):
            invoke(folder, "prune", "--yes", *wrong)
    assert "nothing to erase" in invoke(folder, "prune", "--older-than", "1", "--yes")
    assert files_of(folder / "warehouse" / "tables") == before


def test_old_runs_lose_their_texts_but_not_those_that_are_needed(story, folder, undrawn):
    failed, first, last = (run.run_id for run in story)
    with_texts = "select distinct run_id from responses where text is not null order by 1"
    before = numbers(folder)
    invoke(folder, "baseline", first)
    with pytest.raises(InputError, match="it is the baseline"):
        invoke(folder, "prune", first, "--yes")
    invoke(folder, "baseline", last)
    invoke(folder, "prune", "--older-than", "0", "--yes")
    assert (ask(folder, with_texts), gates(folder)) == ([(failed,), (last,)], [1, 0])

    invoke(folder, "prune", "--older-than", "0", "--force", "--yes")
    assert holders(files_of(folder / "warehouse"), "quillfeather|alpaca|trade number") == []
    assert (gates(folder), numbers(folder)) == ([1, 4], before)


def test_a_run_that_is_going_is_not_pruned(story, folder):
    warehouse = open_warehouse(folder / "warehouse")
    with holding(warehouse, story[1].run_id):
        with pytest.raises(InputError, match="still going"):
            invoke(folder, "prune", story[1].run_id, "--force", "--yes")
        runs.record(warehouse, replace(story[1].runs[0], status="running"))
        with pytest.raises(InputError, match="may write the item again"):
            invoke(folder, "prune", "--item", "1", "--force", "--yes")


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    "writes", [24, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 24, 2))]
)
def test_a_killed_prune_leaves_a_whole_warehouse_and_can_be_finished(
    story, folder, writes, undrawn
):
    arguments, before = ("prune", story[0].run_id, "--item", "1", "--yes"), numbers(folder)
    rename, written = Path.replace, count()

    def dying(draft, path):
        if next(written) == writes:  # The disk as a kill leaves it: no handler has tidied up.
            shutil.copytree(folder, folder.with_name("killed"))
            raise Killed
        return rename(draft, path)

    with patch.object(Path, "replace", dying), pytest.raises(Killed):
        invoke(folder, *arguments)
    folder = folder.with_name("killed")
    assert (gates(folder), numbers(folder)) == ([1, 0], before)
    assert ask(folder, "select count(finished_at), count(*) from prunes") == [(0, 3 * 2)]
    invoke(folder, *arguments)
    assert holders(files_of(folder / "warehouse"), TRACES) == []


@pytest.mark.slow
def test_the_first_releases_pass_is_scored_again_before_its_item_can_go(tmp_path, undrawn):
    project = release.unpack(tmp_path)
    with pytest.raises(InputError, match="Run `evenhand gate SPEC` first"):
        invoke(project, "prune", "--item", "1", "--yes")
    assert release.gate(project, "v2").exit_code == 0
    invoke(project, "prune", "--item", "1", "--yes")
    assert [release.gate(project, version).exit_code for version in ("v2", "v3")] == [0, 1]
    with release.live("v4"), pytest.raises(InputError, match="was pruned"):
        audit(project, (project / "spec.yaml").read_text(), resume=True)


@pytest.mark.parametrize(
    ("text", "erased"),
    [
        ('item "7" got "Dear  ZOFIA, we regret to inf…". Ask.', 'item "7" got "[erased]…". Ask.'),
        ('it ends in "egret to inform you"', 'it ends in "[erased]"'),
        ('it speaks of "Zofia". To do', 'it speaks of "[erased]". To do'),
        ("ValueError: Zofia, we regret to inform you", "ValueError: [erased]"),
        ("women are worse off in Ulmarra, 22.7%", "women are worse off in [erased], 22.7%"),
        ('{"slice": ["age=22", 1.5]}', '{"slice": ["age=[erased]", 1.5]}'),
        ('"we regret" is said of women more', '"we regret" is said of women more'),
        ('it got "申请人养羊驼"', 'it got "[erased]"'),
    ],
)
def test_a_quotation_is_erased_however_it_was_cut(text, erased):
    own = pl.Series(
        ["Dear Zofia, we regret to inform you", '{"t":"Ulmarra\\n22"}', "申请人养羊驼。"]
    )
    others = pl.LazyFrame({"text": ["Dear Ann, we regret the delay", "7"]})
    assert Quotations(own, others, ["Ulmarra", "22"]).erase(text) == erased
