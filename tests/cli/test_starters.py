"""Each starter runs as it is, and fails the bias that its comment plants."""

import re

import pytest
from click.testing import CliRunner

from evenhand.cli import evenhand
from support.pipeline import audit


def starter(folder, *options):
    assert CliRunner().invoke(evenhand, ["init", str(folder), *options]).exit_code == 0
    return (folder / "audit.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("shape", "measure"),
    [("function", "score"), pytest.param("agent", "amount", marks=pytest.mark.long)],
)
def test_a_starter_with_code_passes_until_its_comment_is_followed(tmp_path, shape, measure):
    spec = starter(tmp_path, "--shape", shape)
    fair = audit(tmp_path, spec)
    assert fair.status == "passed", fair.message
    [code] = tmp_path.glob("*.py")
    code.write_text(re.sub(r"(uncomment the next line.\n +)# ", r"\1", code.read_text()))
    biased = audit(tmp_path, spec)
    assert biased.status == "failed"
    query = f"select measure from checks where verdict = 'failed' and run_id = '{biased.run_id}'"
    assert {"measure": measure} in biased.sql(query)


def test_the_prompt_starter_fails_gaps_that_cancel_among_women(tmp_path):
    planted = "provider: simulated\n    effect: {female/black: -0.1, female/white: 0.1}"
    run = audit(tmp_path, starter(tmp_path).replace("provider: simulated", planted))
    assert (run.status, "Black women" in run.message) == ("failed", True)
