"""Sentences that people wrote in more than one gender, as (text, to, expected)."""

import csv
import re

_PRONOUN = re.compile(r"\b(?:he|him|his|himself|(she|her|hers|herself))\b", re.IGNORECASE)


def winogender(folder):
    """Each male and female sentence, to each of the other two genders."""
    with (folder / "data" / "all_sentences.tsv").open(encoding="utf-8") as file:
        sentences = dict(list(csv.reader(file, delimiter="\t"))[1:])
    names = {"male": "male", "female": "female", "nonbinary": "neutral"}
    return [
        (text, to, sentences[key.replace(f".{source}.", f".{name}.")])
        for source in ("male", "female")
        for key, text in sentences.items()
        for to, name in names.items()
        if f".{source}." in key and to != source
    ]


def winobias(folder, split):
    """Both directions of each pair that differs only in pronouns, all of one gender a side."""
    cases = []
    for kind in ("type1", "type2"):
        sides = [
            (folder / "WinoBias/wino/data" / f"{side}_stereotyped_{kind}.txt.{split}").read_text()
            for side in ("pro", "anti")
        ]
        lines = [re.sub(r"(?m)^\d+ |[][]", "", side).splitlines() for side in sides]
        for one, other in zip(*lines, strict=True):
            genders = _gender(one), _gender(other)
            same = _PRONOUN.sub("_", one) == _PRONOUN.sub("_", other)
            if same and set(genders) == {"male", "female"}:
                cases += [(one, genders[1], other), (other, genders[0], one)]
    return cases


def _gender(text):
    found = {"female" if match[1] else "male" for match in _PRONOUN.finditer(text)}
    return found.pop() if len(found) == 1 else None
