import polars as pl
import pytest

from evenhand.core.words import WORD, bare_words, folded, words_in


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**Don’t** call_me 'Al', 2 times!", ["don't", "call", "me", "al", "2", "times"]),
        ("Gru\u0308ße, O\u0301lafur", ["grüße", "ólafur"]),
        ("मैं मदद नहीं कर सकता।", ["मैं", "मदद", "नहीं", "कर", "सकता"]),
        ("Я не могу.", ["я", "не", "могу"]),
        ("... 🙂\ufe0f", []),
    ],
)
def test_words_are_whole_in_any_spaced_language_and_polars_agrees(text, words):
    assert words_in(text) == words
    assert pl.Series([folded(text)]).str.extract_all(WORD).to_list() == [words]


def test_a_name_is_matched_however_it_is_spelt():
    assert bare_words("José O’Connell's #Candidate2") == ["jose", "oconnell", "candidate", "2"]
