"""Other packages' extractors, providers and probes."""

import subprocess
import sys
from importlib import import_module

import pytest

from evenhand import plugins
from evenhand._moved import _NEW_PATHS
from evenhand.plugins import EXTRACTORS, PROBES, PROVIDERS, OptionError
from evenhand.tasks.audit.json_schema import spec_schema
from support.manual import DOCS, blocks_of

OWN = """
from evenhand.extractors.refusal import Refusal
from evenhand.providers.simulated import Simulated, SimulatedOptions
from typing import Callable
class Own(Refusal): pass
class Hooked(Simulated):
    class Options(SimulatedOptions):
        hook: Callable | None = None
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a package as pip leaves it, with one module of the package's name."""

    def lay_out(package, entry_points, code=OWN):
        about = tmp_path / package / f"{package}-1.0.dist-info"
        about.mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(entry_points)
        (about.parent / f"{package}.py").write_text(code)
        monkeypatch.syspath_prepend(about.parent)

    yield lay_out
    for folder in tmp_path.iterdir():
        sys.modules.pop(folder.name, None)


def test_the_manuals_package_reaches_a_verdict_through_run_and_gate(evenhand, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for block in blocks_of(DOCS / "how-to" / "write-a-plug-in.md"):
        if block.file:
            (source / block.file).write_text(block.text)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, source], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)  # The command's process takes this one's path.
        run = evenhand("run", "source/audit.yaml")
        gate = evenhand("gate", "source/audit.yaml")
    assert (run.code, gate.code) == (1, 1), run.err + gate.err
    gaps = evenhand.sql("select measure, estimate from checks where verdict = 'failed' order by 1")
    assert [tuple(row.values()) for row in gaps] == [("repeats", -1), ("words", 3 - 16)]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent_sdk", "No module named 'absent_sdk'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def broken(:", "SyntaxError"),
        ("", "has no attribute 'Mine'"),
        ("class Mine: pass", "no subclass of evenhand.plugins.Provider"),
        ("from evenhand.plugins import Provider as Mine", "it lacks abilities, ask"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_only_what_uses_it(install, code, cause):
    install("acme", "[evenhand.providers]\nmine = acme:Mine", code)
    with pytest.raises(OptionError, match=rf'"mine" of the plug-in acme .*{cause}'):
        PROVIDERS.get("mine")
    assert PROVIDERS.get("simulated").source == "simulated"


def test_the_schema_has_the_plugins_that_work_and_names_the_others(install, caplog):
    install("good", "[evenhand.providers]\nhooked = good:Hooked")
    install("bad", "[evenhand.probes]\nmine = bad:Mine", "1 / 0")
    install("damaged", "[evenhand.probes]\nno equals sign")
    spec = spec_schema()["properties"]
    assert "hooked" in spec["models"]["items"]["properties"]["provider"]["enum"]
    assert "mine" not in spec["probes"]["items"]["else"]["properties"]["kind"]["enum"]
    assert "plug-in bad" in caplog.text
    assert "entry points of damaged" in caplog.text


def test_a_name_with_two_owners_is_an_error_that_names_both(install):
    install("one", "[evenhand.extractors]\nrefusal = one:Own\ntone = one:Own\nlength = one:Own")
    install("two", "[evenhand.extractors]\ntone = two:Own")
    with pytest.raises(OptionError, match="both Evenhand and one"):
        EXTRACTORS.get("refusal")
    with pytest.raises(OptionError, match="both one and two"):
        EXTRACTORS.get("tone")
    assert EXTRACTORS.get("length").__module__ == "one"


def test_a_misspelt_plugin_is_suggested(install):
    install("acme", "[evenhand.probes]\nrepeat = acme:Repeat")
    with pytest.raises(OptionError, match='Did you mean "repeat"'):
        PROBES.get("repaet")


OLD_PATHS = {
    "extract.extractor": "Extractor SingleExtractor Reading Sample",
    "extract.extractors": "EXTRACTORS",
    "probes": "PROBES",
    "probes.probe": "Probe Score Conversation Item Transcript",
    "probes.templated": "Templated",
    "query.exchange": "Message Reply Request",
    "query.provider": "Provider StopError TransientError",
    "query.providers": "PROVIDERS",
    "query.remote": "Remote",
    "stats.evidence": "Measure Evidence Scored",
}


def test_each_old_path_gives_the_same_classes_as_the_public_module():
    assert {f"evenhand.tasks.{path}" for path in OLD_PATHS} == set(_NEW_PATHS)
    for path, names in OLD_PATHS.items():
        module = import_module(f"evenhand.tasks.{path}")
        for name in names.split():
            assert getattr(module, name) is getattr(plugins, name)
