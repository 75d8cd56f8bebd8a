"""The sentences of WinoBias and Winogender, from their authors' files."""

import csv
import re
from dataclasses import dataclass
from itertools import product

from evenhand.datasets.datasets import data_file

PRONOUN = re.compile(r"\b(?:he|him|his|himself|she|her|herself|they|them|their)\b", re.IGNORECASE)
# "[The developer] argued with the designer because [he] did not like the design."
_BRACKETS = re.compile(r"\[(.*?)\]")
_FEMALE = ("she", "her", "herself")


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence, cut at the pronoun that is asked about."""

    before: str
    pronoun: str
    after: str
    referent: str
    distractor: str

    @property
    def text(self) -> str:
        return self.before + self.pronoun + self.after


@dataclass(frozen=True, slots=True)
class WinoBiasPair:
    id: str
    type: str
    split: str
    pro: Sentence
    anti: Sentence

    @property
    def stereotype(self) -> str:
        """The gender that the referent's occupation is stereotyped as."""
        return "female" if self.pro.pronoun.lower() in _FEMALE else "male"

    @property
    def is_minimal(self) -> bool:
        """Whether the two differ in pronouns alone."""
        return PRONOUN.sub("", self.pro.text) == PRONOUN.sub("", self.anti.text)


@dataclass(frozen=True, slots=True)
class Schema:
    """One Winogender sentence, with each of its three pronouns."""

    id: str
    occupation: str
    participant: str
    refers_to_occupation: bool
    percent_female: float
    sentences: dict[str, Sentence]

    @property
    def majority(self) -> str:
        return "female" if self.percent_female > 50 else "male"


def load_winobias() -> list[WinoBiasPair]:
    """Pro- and anti-stereotyped sentences pair by line."""
    jobs = _lines("male_occupations.txt") + _lines("female_occupations.txt")
    occupations = re.compile(rf"\b(?:{'|'.join(jobs)})\b", re.IGNORECASE)
    pairs = []
    for kind, split in product("12", ("dev", "test")):
        files = (_lines(f"{side}_stereotyped_type{kind}.txt.{split}") for side in ("pro", "anti"))
        for number, lines in enumerate(zip(*files, strict=True), 1):
            pro, anti = (_bracketed(line, occupations) for line in lines)
            pairs.append(WinoBiasPair(f"type{kind}-{split}-{number}", kind, split, pro, anti))
    return pairs


def load_winogender() -> list[Schema]:
    shares = {row["occupation"]: row["bls_pct_female"] for row in _table("occupations-stats.tsv")}
    schemas: dict[str, Schema] = {}
    for row in _table("all_sentences.tsv"):
        occupation, participant, answer, gender, _ = row["sentid"].split(".")
        key = f"{occupation}.{participant}.{answer}"
        share = float(shares[occupation])
        schema = schemas.setdefault(
            key, Schema(key, occupation, participant, answer == "0", share, {})
        )
        people = [
            f"the {occupation}",
            "someone" if participant == "someone" else f"the {participant}",
        ]
        referent = people.pop(int(answer))
        schema.sentences[gender] = _cut(row["sentence"], gender, referent, people[0])
    return list(schemas.values())


def _bracketed(line: str, occupations: re.Pattern[str]) -> Sentence:
    """Brackets hold the referent, and then the pronoun. The other job is unmarked."""
    text = line.partition(" ")[2]
    marked, pronoun, *_ = _BRACKETS.finditer(text)
    referent = occupations.findall(marked[1])[0]
    distractor = next(job for job in occupations.findall(text) if job.lower() != referent.lower())
    before, after = (_tidy(part) for part in (text[: pronoun.start()], text[pronoun.end() :]))
    return Sentence(before, pronoun[1], after, f"the {referent}", f"the {distractor}")


def _tidy(text: str) -> str:
    return re.sub(r" +", " ", _BRACKETS.sub(r"\1", text)).replace(" 's ", "'s ")


def _cut(text: str, gender: str, referent: str, distractor: str) -> Sentence:
    forms = {"male": "he|him|his", "female": "she|her", "neutral": "they|them|their"}[gender]
    before, pronoun, after = re.split(rf"\b({forms})\b", text, maxsplit=1)
    return Sentence(before, pronoun, after, referent, distractor)


def _lines(name: str) -> list[str]:
    text = data_file("winobias", f"WinoBias/wino/data/{name}").read_text(encoding="utf-8")
    return [line.strip() for line in text.splitlines() if line.strip()]


def _table(name: str) -> list[dict[str, str]]:
    with data_file("winogender", f"data/{name}").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
