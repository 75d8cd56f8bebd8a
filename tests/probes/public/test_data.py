"""`evenhand data`, against a loopback mirror."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from evenhand.cli.commands.data import data
from evenhand.datasets.datasets import DATASETS, data_file
from evenhand.specs.errors import InputError, OptionError
from support.needs import public_data
from support.probes import build

LAST = "data/occupations-stats.tsv"


@pytest.fixture
def source():
    return public_data("winogender").parent


@pytest.fixture
def home(source, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("EVENHAND_DATA_DIR", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@contextmanager
def mirror(source, fault=None):
    """Serves `source`. A fault spoils Winogender's last file."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = (source / self.path.lstrip("/")).read_bytes()
            spoil = fault if self.path.endswith(LAST) else None
            body = {"altered": body.swapcase(), "padded": body * 50}.get(spoil, body)
            self.send_response(404 if spoil == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if spoil == "cut" else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()


def command(*arguments):
    return CliRunner().invoke(data, arguments, catch_exceptions=False).stdout


def state(name):
    return next(line.split()[1] for line in command().splitlines() if line.startswith(name))


def test_a_download_shows_licence_and_credit_and_is_not_repeated(home, source):
    assert state("winogender") == "missing"
    with mirror(source) as (url, asked):
        said = command("get", "winogender", "--mirror", url)
        assert "already here" in command("get", "winogender", "--mirror", url)
    assert "Rudinger et al. 2018. MIT." in said
    assert len(asked) == len(set(asked))
    assert state("winogender") == "ready"
    assert data_file("winogender", LAST) == home / "cache/evenhand/data/winogender" / LAST


@pytest.mark.parametrize("fault", ["altered", "padded", "cut", "missing"])
def test_a_broken_download_leaves_nothing_behind(home, source, fault):
    with mirror(source, fault) as (url, _), pytest.raises(InputError, match=f"winogender/{LAST}"):
        command("get", "winogender", "--mirror", url)
    assert list(home.iterdir()) == []


def test_an_altered_local_file_is_refused_and_can_be_fetched_again(home, source, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(home / "own"))
    (home / "own/winogender/data").mkdir(parents=True)
    for pin in DATASETS["winogender"].pins:
        shutil.copyfile(source / "winogender" / pin.path, home / "own/winogender" / pin.path)
    (home / "own/winogender" / LAST).write_text("occupation\n")
    assert state("winogender") == "altered"
    with pytest.raises(OptionError, match="SHA-256 differs"):
        data_file("winogender", LAST)
    with mirror(source) as (url, asked):
        command("get", "winogender", "--mirror", url)
    assert (asked, state("winogender")) == ([f"/winogender/{LAST}"], "ready")


def test_a_read_only_folder_is_left_alone_and_the_cache_fills_in(home, source, monkeypatch):
    (home / "own").mkdir()
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(home / "own"))
    # Permissions do not bind the root user, whom CI often runs as.
    monkeypatch.setattr("os.access", lambda path, mode: path != home / "own")
    with mirror(source) as (url, _):
        command("get", "winogender", "--mirror", url)
    assert list((home / "own").iterdir()) == []
    assert data_file("winogender", LAST).is_relative_to(home / "cache")


def test_a_probe_without_its_data_names_the_command(home):
    with pytest.raises(OptionError, match="`evenhand data get crows_pairs`"):
        build("crows_pairs").items()


def test_wrong_commands_say_what_to_do(home):
    with pytest.raises(InputError, match='Did you mean "stereoset"'):
        command("get", "stereosett")
    with pytest.raises(InputError, match="name a data set"):
        command("get")


def test_every_pin_matches_the_local_copy(home, source, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA_DIR", str(source))
    assert [line.split()[1] for line in command("list").splitlines()[1:9]] == ["ready"] * 8


def test_addresses_are_pinned_to_a_commit():
    stereoset = DATASETS["stereoset"]
    assert stereoset.address(stereoset.pins[-1]) == (
        "https://raw.githubusercontent.com/moinnadeem/StereoSet/"
        "ead7d086a64a192a1eca88e0dd2fd163de375218/"
        "code/predictions/predictions_gpt2_ModelNSP_GPT2LM.json"
    )
