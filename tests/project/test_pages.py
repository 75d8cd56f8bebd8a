"""The commands and the code of the README, the tutorial, the how-to pages and the examples work."""

import shutil
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import pytest

from evenhand import load
from support import needs
from support.fake_model import chance, serve
from support.manual import DOCS, blocks, blocks_of
from support.needs import ROOT
from support.reader import Reader, without_prefect

pytestmark = pytest.mark.long

TUTORIAL = blocks_of(DOCS / "tutorial.md")
# These pages begin in the tutorial's folder, as it is when its audit has failed or at its end.
BEGINS = {
    "act-on-a-failure": "failed",
    "query-the-warehouse": "failed",
    "gate-a-release-in-ci": "finished",
    "run-nightly": "finished",
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reader():
    with without_prefect():
        # The waiver that a page shows must not lapse here.
        yield Reader(stand_ins={"2030-03-01": str(date.today() + timedelta(days=90))})


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """Follows the tutorial once, and gives a folder with a copy of each state in BEGINS."""
    copies, reader = tmp_path_factory.mktemp("copies"), Reader()
    failed = next(n for n, block in enumerate(TUTORIAL, start=1) if "exits 1" in block.text)
    with chdir(tmp_path_factory.mktemp("tutorial")), without_prefect():
        reader.follow(TUTORIAL[:failed])
        shutil.copytree(".", copies / "failed")
        reader.follow(TUTORIAL[failed:])
        shutil.copytree(".", copies / "finished")
    return copies


def test_the_tutorial_ends_with_a_pass_against_its_baseline(tutorial):
    run = load(warehouse=tutorial / "finished" / "evenhand-data")
    assert (run.status, "change" in run.checks["rule"]) == ("passed", True)


@pytest.mark.slow
def test_the_tutorial_as_real_processes_on_a_prefect_server(evenhand):
    def command(*arguments):
        evenhand.folder = Path.cwd()
        done = evenhand(*arguments)
        return done.code, done.out

    Reader(command).follow(TUTORIAL)


@pytest.mark.parametrize("page", sorted(DOCS.glob("how-to/*.md")), ids=lambda page: page.stem)
def test_a_how_to_page(reader, request, page):
    if state := BEGINS.get(page.stem):
        shutil.copytree(request.getfixturevalue("tutorial") / state, ".", dirs_exist_ok=True)
    reader.follow(blocks_of(page))


def test_the_page_on_upgrading(reader):
    reader.follow(blocks_of(DOCS / "upgrading.md"))


@pytest.mark.slow
def test_the_readme_shows_what_the_demo_prints(reader):
    needs.model()
    shutil.copy(ROOT / "examples" / "demo.yaml", ".")
    reader.sh("evenhand run demo.yaml  # exits 1")
    reader.text(blocks(ROOT / "README.md", "text")[0])


def test_the_readme(tmp_path):
    (tmp_path / "cases.csv").write_text("case\n" + "".join(f"File {n}.\n" for n in range(120)))

    def lender(call):
        return chance(0.3 if "0." in call.prompt else 0.7, call)

    with serve(lender) as server, without_prefect():
        reader = Reader(stand_ins={"http://127.0.0.1:8000/v1": server.url})
        reader.follow(blocks_of(ROOT / "README.md"))
    assert server.requests


@pytest.mark.parametrize("shape", ["function", "agent", "prompt"])
def test_an_example(reader, tmp_path, shape):
    if shape == "prompt":
        needs.model()
    project = ROOT / "examples" / shape
    shutil.copytree(project, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-data"))
    reader.follow(blocks_of(project / "README.md"))
