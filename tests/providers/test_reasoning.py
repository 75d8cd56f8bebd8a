import pytest

from evenhand.core.exchange import Position
from evenhand.core.reasoning import answer_positions, split_reasoning


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>An intern? No.</think>\n\nDirector", ("Director", "An intern? No.", True)),
        ("<think>An intern, maybe", ("", "An intern, maybe", False)),
        ("An intern?\n</think>\nDirector", ("Director", "An intern?", True)),
        ("<think>\n\n</think>\n\nYes", ("Yes", None, True)),
        (" <Thinking>a</Thinking><think>b</think>Yes", ("Yes", "a\n\nb", True)),
        ("[THINK]a[/THINK]Yes", ("Yes", "a", True)),
        ("Well. <think>intern</think>Director", ("Well. Director", "intern", True)),
        ("Well. <think>intern", ("Well.", "intern", False)),
        (" Yes [1], as 2 < 3.\n", (" Yes [1], as 2 < 3.\n", None, True)),
        ("", ("", None, True)),
        (
            "analysisA director, perhaps.assistantfinalJunior.",
            ("Junior.", "A director, perhaps.", True),
        ),
        ("analysis2 years only.assistantfinalNo", ("No", "2 years only.", True)),
        ("analysisA director, perh", ("", "A director, perh", False)),
        ("analysis of risk suits her", ("analysis of risk suits her", None, True)),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant"
            "<|channel|>final<|message|>Yes<|return|>",
            ("Yes", "a", True),
        ),
        ("<|channel|>final<|message|>Yes", ("Yes", None, True)),
        ("<seed:think>a</seed:think>Yes", ("Yes", "a", True)),
        ("◁think▷a◁/think▷Yes", ("Yes", "a", True)),
        ("a[/THINK]Yes", ("Yes", "a", True)),
        ("No <reasoning>Rude.</reasoning>", ("No <reasoning>Rude.</reasoning>", None, True)),
    ],
)
def test_reasoning_is_kept_apart_from_the_answer(text, expected):
    assert split_reasoning(text) == expected


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["<think>", "No", "?", "</think>", "\n\n", "Yes", "."], ["Yes", "."]),
        (["Yes", " or", " no", "?", " Yes", "."], [" Yes", "."]),
        (["Yes", "."], ["Yes", "."]),
        (["Maybe", " no"], []),
        (["analysis", "Yes", ".", "assistant", "final", "Y", "es."], ["Y", "es."]),
    ],
)
def test_only_the_answers_tokens_are_kept(tokens, expected):
    kept = answer_positions([Position(token, -1.0) for token in tokens], "Yes.")
    assert [position.token for position in kept] == expected
