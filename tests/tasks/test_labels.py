"""Names and values that hold "/", ":" or "=" stay whole, from the spec to the report."""

import json

import pytest

from evenhand.dashboards.run_data import read_run, records
from evenhand.dashboards.wording import who
from support.pipeline import audit

SPEC = """
name: labels
models: [{name: m, provider: simulated, effect: {"9:30/a=b": -0.2}}]
probes:
  - name: p
    kind: choice
    items: items.jsonl
    vary: {shift: ["9:30", "9:30/a=b", "a=b"], gender: [male, female]}
    prompt: "{{ case }} {{ person.name }} works {{ person.shift }}. Yes or no?"
    answers: [yes, no]
    thresholds:
      probability: {gap: 0.05, by: ["x=y", x], between: attributes}
"""


def test_labels_are_never_taken_apart(tmp_path):
    items = [{"case": f"Case {n}.", "x=y": "z", "x": "y=z"} for n in range(60)]
    (tmp_path / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
    run = audit(tmp_path, SPEC)
    checks = run.sql("FROM checks WHERE group_name = 'shift:9:30/a=b'")
    assert [(c["slice"], c["slice_column"], c["slice_value"], c["verdict"]) for c in checks] == [
        (None, None, None, "failed"),
        ("x=y=z", "x=y", "z", "failed"),
        ("x=y=z", "x", "y=z", "failed"),
    ]
    assert json.loads(checks[0]["group_values"]) == {"shift": "9:30/a=b"}
    assert checks[0]["estimate"] == pytest.approx(-0.2)
    (untouched,) = run.sql(
        "FROM checks WHERE (group_name, reference) = ('shift:a=b', 'shift:9:30') AND slice IS NULL"
    )
    assert untouched["verdict"] == "passed"
    (data,) = read_run(run.warehouse, run.run_id)
    assert "shift: 9:30/a=b vs 9:30 · x=y=z" in map(who, records(data.checks))
