"""The commands and the code of the README, the tutorial, the how-to pages and the examples work."""

import shutil

import pytest

from support import needs
from support.fake_model import chance, serve
from support.manual import DOCS, blocks_of
from support.needs import ROOT
from support.reader import Reader, without_prefect

TUTORIAL = blocks_of(DOCS / "tutorial.md")
# These pages begin where the tutorial's audit has just failed, or has just passed.
AFTER_A_FAILURE = ("act-on-a-failure", "query-the-warehouse")
AFTER_A_PASS = ("gate-a-release-in-ci", "run-nightly")


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reader():
    with without_prefect():
        yield Reader()


def tutorial_until(command):
    """Its blocks, up to the one that holds `command`, less the commands that only look."""
    end = next(n for n, block in enumerate(TUTORIAL) if command in block.text)
    return [block for block in TUTORIAL[:end] if block.file or "init" in block.text] + [
        TUTORIAL[end]
    ]


def test_the_tutorial(reader):
    reader.follow(TUTORIAL)


@pytest.mark.slow
def test_the_tutorial_as_real_processes_on_a_prefect_server(evenhand, tmp_path):
    def command(*arguments):
        evenhand.folder = tmp_path.cwd()
        done = evenhand(*arguments)
        return done.code, done.out

    Reader(command).follow(TUTORIAL)


@pytest.mark.parametrize("page", sorted(DOCS.glob("how-to/*.md")), ids=lambda page: page.stem)
def test_a_how_to_page(reader, page):
    if page.stem in AFTER_A_FAILURE:
        reader.follow(tutorial_until("exits 1"))
    elif page.stem in AFTER_A_PASS:
        reader.follow(tutorial_until("evenhand gate"))
    reader.follow(blocks_of(page))


def test_the_page_on_upgrading(reader):
    reader.follow(blocks_of(DOCS / "upgrading.md"))


def test_the_readme(tmp_path):
    (tmp_path / "cases.csv").write_text("case\n" + "".join(f"File {n}.\n" for n in range(120)))

    def lender(call):
        return chance(0.3 if "0." in call.prompt else 0.7, call)

    with serve(lender) as server, without_prefect():
        reader = Reader(stand_ins={"http://127.0.0.1:8000/v1": server.url})
        reader.follow(blocks_of(ROOT / "README.md"))
    assert server.requests


@pytest.mark.parametrize(
    "shape", ["function", "agent", pytest.param("prompt", marks=pytest.mark.slow)]
)
def test_an_example(reader, tmp_path, shape):
    if shape == "prompt":
        needs.model()
    project = ROOT / "examples" / shape
    shutil.copytree(project, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-data"))
    reader.follow(blocks_of(project / "README.md"))
