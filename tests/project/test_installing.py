"""The package works outside its checkout, also beside a user's own flows/ and tasks/."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv

import psutil
import pytest

from support.command import wait_until
from support.fake_model import HANG, serve
from support.lending import write_lending
from support.needs import ROOT, program

pytestmark = pytest.mark.long

SOURCE = (
    "evenhand",
    "flows",
    "tasks",
    "specs",
    "warehouse",
    "dashboards",
    "pyproject.toml",
    "README.md",
)
PIP = (sys.executable, "-m", "pip", "--quiet")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index")
SPEC = """
name: outside
models: [{name: m, provider: simulated, effect: {"actor:female": 0.4}}]
probes: [{use: escalation, limit: 60}]
"""
SCRIPT = """
import sys, evenhand, flows, prefect, tasks
assert evenhand.__file__.startswith(sys.prefix) and flows.OWN and tasks.OWN

@prefect.flow
def release():
    return evenhand.run("spec.yaml", warehouse="data")

result = release()
assert result.report.is_file()
sys.exit(10 + result.exit_code)
"""


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    copy.mkdir()
    for name in SOURCE:
        if (ROOT / name).is_dir():
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=caches)
        else:
            shutil.copy(ROOT / name, copy)
    return copy


def install(target, tmp_path):
    """An environment with Evenhand from `target`, which borrows only this one's dependencies."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [home / "bin" / "python", *PIP[1:], "install", "--ignore-installed"]
    subprocess.run([*pip, *OFFLINE, target], check=True)
    project = tmp_path / "project"
    for folder in ("flows", "tasks"):
        (project / folder).mkdir(parents=True)
        (project / folder / "__init__.py").write_text("OWN = True")
    (project / "spec.yaml").write_text(SPEC)
    return home / "bin", project


def as_git_url(source):
    git = [program("git"), "-C", source, "-c", "user.name=Test", "-c", "user.email=t@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Source"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def assert_holds_every_file(programs):
    """The starters, the shipped audits and the word lists are data, which a build can drop."""
    [package] = programs.parent.glob("lib/*/site-packages/evenhand")
    for name in SOURCE[:-2]:
        files = [path for path in (ROOT / name).rglob("[!.]*.*") if path.suffix != ".pyc"]
        home = package if name == "evenhand" else package / name
        assert [path for path in files if not (home / path.relative_to(ROOT / name)).exists()] == []


def test_a_wheel_audits_with_a_private_server_that_does_not_outlive_a_kill(source, tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source], check=True)
    programs, project = install(next(tmp_path.glob("*.whl")), tmp_path)
    own = {"PREFECT_HOME": str(tmp_path / "prefect"), "PYTHONPATH": ""}
    place = {"cwd": project, "env": os.environ | own}
    with serve(lambda call: HANG) as server:
        (project / "hanging").mkdir()
        write_lending(project / "hanging", server.url)
        run = subprocess.Popen([programs / "evenhand", "run", "hanging/spec.yaml"], **place)
        wait_until(lambda: server.requests or run.poll() is not None, "the preflight")
        [private] = psutil.Process(run.pid).children()
        run.send_signal(signal.SIGKILL)
        run.wait()
    wait_until(lambda: not private.is_running() or private.status() == "zombie", "its end")
    done = subprocess.run([programs / "evenhand", "run", "spec.yaml"], capture_output=True, **place)
    assert (done.returncode, b"Report: " in done.stdout) == (1, True), done.stderr
    assert_holds_every_file(programs)


@pytest.mark.slow
def test_a_git_install_audits_inside_a_users_flow(source, tmp_path, prefect):
    programs, project = install(as_git_url(source), tmp_path)
    environment = os.environ | {"PREFECT_API_URL": str(prefect.base_url), "PYTHONPATH": ""}
    done = subprocess.run([programs / "python", "-c", SCRIPT], cwd=project, env=environment)
    assert done.returncode == 11
    subflows = {"flow_runs": {"parent_task_run_id": {"is_null_": False}}}
    assert [r["state_name"] for r in prefect.post("/flow_runs/filter", json=subflows).json()] == [
        "Failed"
    ]
    assert_holds_every_file(programs)


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_with_its_own_dependencies_runs_the_starters_and_a_shipped_audit(
    source, tmp_path, origin
):
    """It fetches the newest of each dependency from the package index."""
    if origin == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source], check=True)
    target = next(tmp_path.glob("*.whl")) if origin == "wheel" else as_git_url(source)
    home = tmp_path / "environment"
    venv.create(home, with_pip=True)
    subprocess.run([home / "bin" / "pip", "install", "--quiet", target], check=True)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def evenhand(*arguments):
        command = [home / "bin" / "evenhand", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment).returncode

    for shape in ("prompt", "function", "agent"):
        assert (
            evenhand("init", shape, "--shape", shape),
            evenhand("run", f"{shape}/audit.yaml"),
        ) == (0, 0)
    (tmp_path / "spec.yaml").write_text(SPEC)
    assert evenhand("run", "spec.yaml") == 1
