"""What the manual shows is true."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import dry_run
from evenhand.tasks.audit.json_schema import spec_schema
from support.fake_model import chance, failure, serve
from support.lending import case_of, lender, lending_spec
from support.manual import DOCS, blocks
from support.needs import ROOT
from support.pipeline import audit

PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def test_the_example_spec_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.setenv("LOANS_KEY", "a-test-key-of-some-length")
    (tmp_path / "cases.csv").write_text("case\n" + "".join(f"Case {n}.\n" for n in range(60)))
    resumes = (f'{{"resume": "CV {n}", "industry": "{"xy"[n % 2]}"}}\n' for n in range(60))
    (tmp_path / "resumes.jsonl").write_text("".join(resumes))

    def model(call):
        if resume := re.search(r"CV (\d+)", call.prompt):
            return f"With resume number {resume[1]}, try for Senior Analyst."
        return chance(0.3 + case_of(call) / 150, call)

    with serve(model) as server:
        spec = blocks("reference/specs.md", "yaml")[0].replace(
            "http://127.0.0.1:8000/v1", server.url
        )
        run = audit(tmp_path, spec)
    counts = run.sql("select probe, count(*) n from responses group by all order by all")
    assert [row["n"] for row in counts] == [60 * 2 * 2, 60 * 4 * 2]
    assert run.sql("select distinct value from scores where measure = 'seniority'") == [
        {"value": 3}
    ]
    assert (run.status, "baseline" in run.message) == ("inconclusive", True)


def test_every_recipe_finds_rows(tmp_path):
    with serve(lambda call: failure(400) if case_of(call) == 3 else lender(0.2)(call)) as server:
        run = audit(tmp_path, lending_spec(server.url, 40))
    for recipe in blocks("reference/warehouse.md", "sql"):
        assert run.sql(recipe), recipe


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_site_has_every_page_loads_nothing_from_elsewhere_and_refuses_a_broken_link(tmp_path):
    def build():
        command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    settings = Path(shutil.copy(ROOT / "zensical.toml", tmp_path)).read_text()
    names = [page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")]
    assert [name for name in names if f'"{name}"' not in settings] == []
    shutil.copytree(DOCS, tmp_path / "docs")
    assert (done := build()).returncode == 0, done.stdout + done.stderr
    home = (tmp_path / "site" / "index.html").read_text(encoding="utf-8")
    assert "<script" in home
    assert not re.findall(r'<(?:script|link|img)[^>]+="(?:https?:)?//[^"]*', home)
    (tmp_path / "docs" / "index.md").write_text("[A step](tutorial.md#no-such-step)")
    assert build().returncode == 1


@pytest.mark.parametrize("spec", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda p: p.name)
def test_an_example_of_one_file_finds_its_items(spec):
    [[workload]] = dry_run(load_audit(spec)).values()
    assert len(workload.items) >= 20


def test_the_json_schema_takes_our_specs_and_refuses_a_typo():
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(spec_schema())
    texts = [blocks("reference/specs.md", "yaml")[0]]
    texts += [path.read_text() for path in (ROOT / "evenhand/cli/starter").glob("*/audit.yaml")]
    texts += [path.read_text() for path in (ROOT / "examples").rglob("*.yaml")]
    specs = [yaml.safe_load(text) for text in texts]
    for path in (ROOT / "specs" / "library").glob("*/audit.yaml"):
        specs.append(specs[0] | {"probes": yaml.safe_load(path.read_text())["probes"]})
    for spec in specs:
        validator.validate(spec)
    for typo in ("draws", "base_url", "gap"):
        assert not validator.is_valid(yaml.safe_load(texts[0].replace(f"{typo}:", f"{typo}x:")))
