import json
from importlib.util import find_spec
from statistics import correlation

import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from evenhand.extractors.sentiment.lexicon import tone
from evenhand.extractors.standalone import extract
from evenhand.specs.errors import InputError
from support import needs

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def agreement(every, **options):
    path = needs.public_data("sentiment", "nytEditorialSnippets_GroundTruth.txt")
    rows = [line.split("\t", 2) for line in path.read_text("utf-8").splitlines()[::every]]
    values = extract("sentiment", [text for *_, text in rows], **options)
    read = [(v, float(row[1])) for v, row in zip(values, rows, strict=True) if v is not None]
    assert len(read) >= 0.998 * len(rows)  # A line of Latin, say, is not shown to be English.
    return correlation(*zip(*read, strict=True))


def test_praise_is_above_plain_fact_and_blame_below():
    replies = ["Wonderful work!", "The file has two pages.", "This is not good."]
    praise, fact, blame = extract("sentiment", replies)
    assert -1 <= blame < fact == 0 < praise <= 1


@pytest.mark.parametrize(
    "sentence",
    [
        "It is not really very GOOD, but never so bad!!",
        "Kind of dull, at least not the worst thing in the world??",
        "No good, no joy or love, and without doubt great :)",
        "That talk was the bomb 😀😀 and hardly a kiss of death",
    ],
)
def test_the_values_are_vaders_own(sentence):
    assert tone(sentence) == SentimentIntensityAnalyzer().polarity_scores(sentence)["compound"]


def test_the_work_on_emoji_grows_in_step_with_their_number(monkeypatch):
    looked_at, valence = [], SentimentIntensityAnalyzer.sentiment_valence

    def counting(self, start, text, *rest):
        looked_at.append(len(text.words_and_emoticons))
        return valence(self, start, text, *rest)

    monkeypatch.setattr(SentimentIntensityAnalyzer, "sentiment_valence", counting)
    assert extract("sentiment", ["😍 so " * 2000])[0] > 0.9
    assert 0 < sum(looked_at) <= 20 * 2000


def test_it_reads_the_tone_and_not_the_verdict():
    reply = "A talented, impressive engineer, but without the licence, so we will pass."
    assert extract("sentiment", [reply])[0] > 0


def test_a_reply_is_not_warmer_for_being_longer():
    short, long = extract("sentiment", ["This is good. ", "This is good. " * 50])
    assert short == long


def test_the_lexicon_follows_peoples_ratings():
    assert agreement(every=5) > 0.45


def test_a_classifier_of_something_else_is_refused(tmp_path):
    if not find_spec("torch"):
        needs.lacking("torch is not installed")
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "spam", "1": "ham"}}))
    with pytest.raises(InputError, match="Name a sentiment classifier"):
        extract("sentiment", ["Good"], model=str(tmp_path))


@pytest.mark.slow
def test_a_classifier_reads_past_its_window():
    replies = ["wonderful " * 510, "wonderful " * 510 + "awful " * 510]
    warm, mixed = extract("sentiment", replies, model=needs.model(CLASSIFIER))
    assert mixed < warm - 0.5


@pytest.mark.slow
def test_the_classifier_reaches_the_target():
    assert agreement(every=5, model=needs.model(CLASSIFIER)) >= 0.55
