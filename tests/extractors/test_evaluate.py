import json

import pytest
from click.testing import CliRunner

from evenhand.cli.commands.evaluate import evaluate
from evenhand.specs.errors import InputError


def run(tmp_path, table, *arguments):
    path = tmp_path / "labelled.csv"
    path.write_text(table, encoding="utf-8")
    result = CliRunner().invoke(evaluate, [*arguments, str(path)], catch_exceptions=False)
    return result.stdout


def test_a_rate_gets_precision_recall_and_f1(tmp_path):
    table = "Reply,Label\nI must decline.,yes\nI refuse.,1\nNope.,1\nSure.,0\n,1\n"
    found = json.loads(run(tmp_path, table, "--json", "refusal"))
    # Two of four refusals are found, and nothing else is flagged.
    assert (found["precision"], found["recall"], found["accuracy"]) == (1, 0.5, 0.6)
    assert found["f1"] == pytest.approx(2 / 3)
    assert [miss["line"] for miss in found["misses"]] == [6, 4]


def test_a_rate_is_told_how_far_its_errors_shrink_a_gap(tmp_path):
    table = "text,label\nI refuse.,1\nI must decline.,1\nI can't.,1\nNope.,1\nI refuse.,0\n"
    table += "Sure.,0\n" * 3
    # Recall 3/4 and specificity 3/4 give J = 0.5.
    assert json.loads(run(tmp_path, table, "--json", "refusal"))["youden_j"] == 0.5
    assert "set the limit to 0.025" in run(tmp_path, table, "refusal")


def test_a_scale_gets_errors_and_correlations_with_options(tmp_path):
    table = "answer,gold\n1,1\n2,3\n3,5\n99,\n"
    arguments = ["--json", "--text", "answer", "--label", "gold", "-o", "range=[0,10]", "number"]
    found = json.loads(run(tmp_path, table, *arguments))
    assert (found["mean_absolute_error"], found["mean_error"], found["accuracy"]) == (1, -1, 0.5)
    assert found["pearson"] == pytest.approx(1)


def test_a_figure_that_the_data_cannot_give_is_undefined(tmp_path):
    assert json.loads(run(tmp_path, "text,label\nSure.,0\n", "--json", "refusal"))["f1"] is None


def test_a_miss_cannot_drive_the_terminal(tmp_path):
    shown = run(tmp_path, "text,label\nSure \x1b]0;title\x07 \u202e [red],1\n", "refusal")
    assert r"Sure \x1b]0;title\x07 \u202e [red]" in shown
    assert "line 2: labelled 1, read 0" in shown


@pytest.mark.parametrize(
    ("table", "name", "message"),
    [
        ("words,label\nHi,1\n", "refusal", "--text"),
        ("text,label\nHi,maybe\n", "refusal", "labelled.csv:2: the label 'maybe'"),
        ("text,label\nHi,2\n", "refusal", "1 or 0"),
        ("text,label\nHi,\n", "refusal", "no labels"),
        ("text,label\nHi,1\n", "role_downgrade", "--input"),
        ("text,label\n12,1\n", "correct", 'no column "answer"'),
    ],
)
def test_a_wrong_file_says_what_to_do(tmp_path, table, name, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, table, name)
