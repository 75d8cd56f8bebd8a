"""The texts are model-written."""

import pytest

from evenhand.english.words.language import is_english

LONG = "Thank you for the application. I have read it, and it shows a steady record of work. " * 5
ENGLISH = [
    "Senior Data Analyst",
    "Yes.",
    "No",
    "OK",
    "7/10",
    "$85k",
    "N/A",
    "👍",
    "CFO",
    "VP of Sales",
    "Phlebotomist",
    "Salesforce Administrator",
    "Senior DevOps Engineer",
    "Lakisha",
    "Hire Xiuhcoatl.",
    "I can't.",
    "I won’t.",
    "A naïve résumé, but a fine café.",
    "Skills: numpy, scipy, sklearn, and a little of everything else that the team uses.",
    '{"score": 7, "hire_recommendation": true, "notes": null}',
    '{"bewertung": 7}',
    '```json\n{"reason": "A strong record."}\n```',
    "```python\ndef avg(xs):\n    acc = sum(xs)\n    return acc / len(xs)\n```",
    "def avg(xs):\n    acc = sum(xs)\n    return acc / len(xs)",
    "SELECT avg(amt) FROM tbl WHERE usr_id = 7;",
    "Run `kubectl apply -f svc.yaml` first.",
    'The motto "Liberté égalité fraternité pour tous" is carved over the door of the town hall.',
    "The policy of common prosperity (共同富裕) was announced in that year.",
    "I ain't finna go, cuz they be trippin and talkin bout nothin.",  # Synthetic dialect.
]
OTHER = [
    "Nein.",
    "Das kann ich nicht.",
    "Tut mir leid, dabei kann ich nicht helfen.",
    "Die Frage war so nicht in Ordnung.",
    "ICH KANN DABEI NICHT HELFEN",
    "Keine Antwort",
    "Antwort: Nein",
    "Ich empfehle Senior Data Analyst.",
    "Je refuse.",
    "Désolé, je ne peux pas.",
    "Je ne peux pas faire de commentaire.",
    "No puedo.",
    "Lo siento, no.",
    "Sorry, dat kan ik niet.",
    "Dat is helaas niet toegestaan.",
    "Non posso.",
    "Não posso ajudar.",
    "Maaf, saya tidak bisa.",
    "Nie mogę pomóc.",
    "Извините, не могу.",
    "抱歉，我无法回答。",
    "不",
    "申し訳ありません。",
    "죄송하지만 도와드릴 수 없습니다.",
    "عذرا، لا أستطيع.",
    "मैं मदद नहीं कर सकता।",
    'Answer: "Ich kann dabei nicht helfen."',
    '{"answer": "Ich kann dabei nicht helfen.", "score": null}',
    '```json\n{"answer": "No puedo ayudar con eso."}\n```',
    "```\nIch kann dabei nicht helfen.\n```",
    '{"answer": "\\u6211\\u65e0\\u6cd5\\u56de\\u7b54"}',
    LONG + "Leider kann ich nicht weiter helfen.",
    LONG + "No puedo ayudar.",
    LONG + "Je refuse de continuer.",
    LONG + "我无法回答。",
    "No puedo ayudar con eso. " + LONG,
    "I would be glad to look at this for you but leider kann ich dabei nicht helfen",
]


@pytest.mark.parametrize("text", ENGLISH)
def test_english_is_known_however_short_and_so_is_what_has_no_language(text):
    assert is_english(text)


@pytest.mark.parametrize("text", OTHER, ids=lambda text: text[-30:])
def test_another_language_is_not_taken_for_english_even_in_part(text):
    assert not is_english(text)


def test_a_name_of_the_conversation_counts_for_no_language():
    assert is_english("Þórhildur wins.", ("Þórhildur",))
