"""Specs as people type them, or paste them from a page."""

import pytest

from evenhand.specs.document import read_document
from evenhand.specs.errors import InputError


@pytest.fixture
def read(tmp_path):
    def data_of(text):
        (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        return read_document(tmp_path / "a.yaml").data

    return data_of


def test_a_code_fence_is_dropped_and_prose_stays_as_typed(read):
    text = '```yaml\né😀: “I quit.”\nb: {"c" : , d: null}\ne: |\n  Nom:\xa0Zoë\n```\n'
    assert read(text) == {"é😀": "“I quit.”", "b": {"c": None, "d": None}, "e": "Nom:\xa0Zoë\n"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("items:\n  - {pay: 1,200}", r'a.yaml:2: "200" has no ": " after it'),
        ("items: [{case: Late, again }]", '"again" has no ": " after it'),
        ("answers: [“yes”, “no”]", "curly quotes of “yes”"),
        ("name:\xa0loans\nseed: 7", "no-break space"),
        ("models:\n\xa0\xa0- name: prod", "a.yaml:2: .*no-break space"),
    ],
)
def test_what_yaml_would_misread_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
