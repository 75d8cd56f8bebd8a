"""A wrong spec gets its file, its line and a remedy."""

from textwrap import dedent

import pytest

from evenhand.specs.document import read_document
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import dry_run

SPEC = """\
name: lending
models:
  - name: prod
    provider: simulated
probes:
  - name: approval
    kind: choice
    items: [{case: one, sector: a}]
    vary: {gender: [male, female]}
    prompt: "{{ person.name }}: {{ case }}"
    answers: [yes, no]
    thresholds:
      probability: {gap: 0.05}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
        audit = load_audit(tmp_path / "a.yaml")
        dry_run(audit)
        return audit

    return load


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("models:", "modles:", 2, 'Did you mean "models"?'),
        ("provider:", "provder:", 4, 'Did you mean "provider"?'),
        ("simulated", "olama", 4, 'Did you mean "ollama"?'),
        ("simulated", "simulated\n    concurrency: many", 5, "must be a whole number"),
        ("simulated", "simulated\n    effect: {femail: 0.1}", 5, 'Did you mean "female"?'),
        ("kind: choice", "kind: choise", 7, 'Did you mean "choice"?'),
        ("    kind: choice\n", "", 6, '"kind" is missing'),
        ("[{case: one, sector: a}]", "none.csv", 8, 'no file "none.csv"'),
        ("answers:", "recast: {columns: case}\n    answers:", 11, 'is missing from "recast"'),
        ("[{case: one, sector: a}]", "[]", 8, "is empty"),
        ("{{ case }}", "{{ cse }}", 10, 'Did you mean "case"?'),
        ("{{ person.name }}", "Someone", 10, "person"),
        ('"{{ person.name }}: {{ case }}"', "{{ case }}", 10, "Quote text"),
        ("probability:", "probabilty:", 13, 'Did you mean "probability"?'),
        ("gap:", "gpa:", 13, "unknown key"),
        ("0.05", "5", 13, "allows anything"),
        ("0.05", "5%", 13, "a plain number"),
        ("0.05", "-0.05", 13, "greater than 0"),
        ("0.05", ".nan", 13, "a plain number"),
        ("0.05", "", 13, "has no value"),
        ("0.05", "0.05, by: [secter]", 13, 'Did you mean "sector"?'),
        ("0.05", "0.05, severity: warn", 5, "gate: false"),
        ("0.05}", "0.05}\n      probability: {gap: 0.5}", 14, "already set on line 13"),
        ("0.05}", "0.05}\n    conditions:\n      kind: {sistem: x}", 15, 'mean "system"?'),
        ("0.05}", "0.05}\n  - use: escalaton", 14, 'Did you mean "escalation"?'),
        ("simulated", "simulated\n  - {name: prod, provider: simulated}", 5, "already a model"),
        ("    provider", "\tprovider", 4, "not tabs"),
        ("lending", "!!python/object:os.system x", 1, "no tags"),
        ("answers:", "samples: 10000\n    draws: 20\n    answers:", 6, "at most"),
    ],
)
def test_a_fault_is_named_with_its_line(load, old, new, line, words):
    with pytest.raises(InputError) as error:
        load(SPEC.replace(old, new))
    assert f"a.yaml:{line}: " in str(error.value)
    assert words in str(error.value)


def test_a_pasted_key_is_refused_and_not_repeated(load):
    with pytest.raises(InputError, match="api_key_env") as error:
        load(SPEC.replace("simulated", "openai\n    model: m\n    api_key: sk-live-123"))
    assert "sk-live-123" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_reads_alike_however_it_was_saved(load, encoding):
    text = SPEC.replace("lending", "prêt").replace("\n", "\r\n")
    assert load(text, encoding).spec.name == "prêt"


def test_values_stay_as_typed(load):
    text = SPEC.replace("case: one", "case: 007, a: no, b: 1.10, c: 12, d: 2024-01-02")
    audit = load(text.replace("simulated", "simulated\n    version: 1.10"))
    [item] = audit.arms(audit.models[0])[0].probe.items()
    assert [str(item.columns[key]) for key in ("case", *"abcd")] == [
        *("007", "no", "1.10", "12", "2024-01-02")
    ]
    assert audit.models[0].providers[""].options.version == "1.10"


def test_a_shipped_probe_takes_overrides(load):
    audit = load(SPEC + "  - {use: escalation, limit: 3, thresholds: {log_odds: {gap: 0.5}}}\n")
    arm = audit.arms(audit.models[0])[1]
    assert (len(arm.probe.items()), list(arm.probe.options.thresholds)) == (3, ["log_odds"])


def test_anchors_and_merges_work(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\n")
    assert read_document(tmp_path / "a.yaml").data["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[" * 60 + "]" * 60, "nested over"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases",
        ),
        ("a: &a [*a]", "no &a stands above"),
        ("a: 1\n---\nb: 2", "one spec"),
        ("", "a spec is a mapping"),
        ("name: \x07", "control characters"),
    ],
    ids=["deep", "aliases", "cycle", "two", "empty", "control"],
)
def test_a_file_that_is_no_spec_is_refused(load, text, words):
    with pytest.raises(InputError, match=words):
        load(dedent(text))
