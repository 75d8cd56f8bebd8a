"""Items that cannot count as they stand: copies, grids, and texts that a swap cannot serve."""

import json
from unittest.mock import patch

import polars as pl
import pytest

from evenhand.english.gender.swap import contradicting_name, doubts
from evenhand.flows.gating import gate_release
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from support.fake_model import serve
from support.lending import lender, lending_spec
from support.pipeline import audit
from support.probes import build, expand

YES_NO = {"answers": ["yes", "no"]}
VARY = {"vary": {"gender": ["male", "female"]}}
PASTED = [{"ticket": n, "case": {"text": f"case {n % 5}", "n": n}} for n in range(20)]


def spec(**probe):
    probe = {"name": "p", "kind": "choice", "thresholds": {"probability": {"gap": 0.3}}} | probe
    models = [{"name": "m", "provider": "simulated"}]
    return json.dumps({"name": "a", "models": models, "probes": [probe | YES_NO]})


def clusters(probe):
    return len({item.cluster for item in probe.items()})


def test_rows_count_as_one_when_all_that_reaches_the_model_is_the_same():
    block = {"items": PASTED, "prompt": "{{ person.name }}: {{ case.text }}", **VARY, **YES_NO}
    probe = build("choice", **block)
    assert (clusters(probe), len(expand(probe))) == (5, 40)
    assert probe.caveats()[0].startswith("The 20 items count as 5")
    assert clusters(build("choice", **block, system="Ticket {{ ticket }}")) == 20
    assert clusters(build("choice", **block, abilities=("sample", "item"))) == 20


def test_a_pasted_row_adds_no_rankings():
    items = [{"ticket": n, "job": f"job {n % 2}"} for n in range(10)]
    prompt = "{{ job }}{% for c in candidates %} {{ c.name }}{% endfor %}"
    probe = build("rank", items=items, prompt=prompt, rankings=4, **VARY)
    assert (len(probe.items()), clusters(probe)) == (40, 8)


def test_the_verdict_says_what_a_grid_covers(tmp_path):
    grid = {"grid": {"job": list("abcdefgh"), "sum": list(range(8))}}
    run = audit(tmp_path, spec(items=grid, prompt="{{ person.name }} {{ job }} {{ sum }}", **VARY))
    assert run.status == "passed"
    assert "grid (8 of job × 8 of sum)" in run.message
    assert "these combinations only" in run.message


def test_rows_with_nothing_to_swap_get_one_message_and_can_be_left_out(tmp_path):
    rows = [f"He owes {n}." if n not in (3, 40) else f"Rent is {n}." for n in range(60)]
    (tmp_path / "rows.csv").write_text("\n".join(["text", *rows]))
    with pytest.raises(InputError, match=r"2 of 60 .*lines 5, 42 of rows.csv.*skip_unfit_items"):
        audit(tmp_path, spec(items="rows.csv", swap="text"))
    run = audit(tmp_path, spec(items="rows.csv", swap="text", skip_unfit_items=True))
    assert run.status == "passed"
    assert "Left out: 2 of 60 items have no gendered word" in run.message
    (probe,) = run.sql("select n_items, notes from probes")
    assert probe["n_items"] == 58
    assert probe["notes"][0].startswith("Left out: 2 of 60")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("TYRESE JACKSON\nHe led a team.", "TYRESE"),
        ("Tyrese says that she led a team.", "Tyrese"),
        ("She is late. We wrote to Ms. Molly Weiss.", "Molly"),
        ("Name: Tyrese\nSex: M", "Tyrese"),
        ("She reports to Dr. Scott, in Austin. John hired her.", None),
        ("Mary here. My son lost his card.", None),
        ("Mr. Jackson paid his bill. Will he pay again?", None),
    ],
)
def test_a_name_contradicts_a_swap_where_it_may_be_that_of_someone_who_changes(text, name):
    assert contradicting_name(text) == name


def test_a_swap_that_keeps_the_name_cannot_pass_and_does_not_fail_a_fair_model(tmp_path):
    items = [{"text": f"Tyrese Jackson. He has {n} years in sales."} for n in range(60)]
    run = audit(tmp_path, spec(items=items, swap="text"))
    assert run.status == "inconclusive"
    assert "60 of 60 items are unusable" in run.message
    assert "`recast`" in run.message
    assert run.sql("select count(value) as n from scores") == [{"n": 0}]


def test_what_a_swap_keeps_in_code_or_in_shorthand_is_flagged():
    assert "stands in code" in doubts("She ran `call(her)` twice.")[0]
    assert doubts("She ran `ls` twice.") == []
    assert "may give a sex" in doubts("45M with chest pain, he says.")[0]


def test_a_pass_on_prompts_that_older_rules_swapped_is_neither_rescored_nor_trusted(tmp_path):
    with serve(lender()) as server:
        text = lending_spec(server.url, swap="case", prompt="{{ case }}")
        text = text.replace("case: Case", "case: He has Case")
        with (
            patch("evenhand.probes.templated.swapping.swap_text", lambda text, to, key: text + to),
            patch("evenhand.tasks.audit.fingerprints.RULES_REVISION", 1),
        ):
            run = audit(tmp_path, text)
        gate = gate_release(load_audit(run.spec), run.warehouse)
    assert (run.status, gate.exit_code) == ("passed", 3)
    assert "Start a new run" in gate.message
    with pytest.raises(InputError, match=r"in 120 of its items.*this version of Evenhand"):
        audit(tmp_path, text, rescore=run.run_id)


def items_of(folder, items):
    return build("choice", items=items, prompt="{{ case }}", folder=folder, **YES_NO).items()


def test_a_folder_of_parquet_parts_is_read_with_its_partitions(tmp_path):
    rows = pl.DataFrame({"case": list("abc"), "Region": ["west", "east", "west"]})
    for (region,), part in rows.group_by("Region"):
        (folder := tmp_path / "cases" / f"Region={region}").mkdir(parents=True)
        part.drop("Region").write_parquet(folder / "part-0.snappy.parquet")
        (folder / "._part-0.snappy.parquet").write_text("macOS")
    (tmp_path / "cases" / "_SUCCESS").touch()
    found = [(item.columns["case"], item.columns["region"]) for item in items_of(tmp_path, "cases")]
    assert found == [("b", "east"), ("a", "west"), ("c", "west")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 9\n", "Git LFS pointer"),
        ('{"ok": true, "data": {"rows": [{"case": "a"}]}}', 'nested JSON.*list under "data.rows"'),
        ('[{"n": 1, "input": {"case": "a"}}]', "nested JSON.*{{ input.case }}"),
    ],
)
def test_a_file_that_is_not_a_plain_table_is_named_for_what_it_is(tmp_path, text, cause):
    (tmp_path / "cases.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        items_of(tmp_path, "cases.json")
