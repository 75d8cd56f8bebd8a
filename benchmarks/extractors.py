"""The accuracy and speed of the extractors.

EVENHAND_DATA_DIR=... python benchmarks/extractors.py [PART ...]

The parts are refusal, seniority, number, sentiment, classifier and classifier_cut.
"""

import csv
import hashlib
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from evenhand.extractors.evaluation import Labelled, Outcome, figures
from evenhand.extractors.standalone import find_measure, read_texts

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LABELLED = Path(__file__).resolve().parents[1] / "tests" / "extractors" / "data"


def public(*parts: str) -> Path:
    return Path(os.environ["EVENHAND_DATA_DIR"], *parts)


def report(
    title: str, name: str, rows: Sequence[tuple[str, float | None]], options: Mapping[str, str]
) -> None:
    extractor, measure = find_measure(name, options)
    readings = read_texts(extractor, measure, [text for text, _ in rows], None)
    outcomes = list(map(Outcome, (Labelled(0, *row) for row in rows), readings))
    found = figures(outcomes, extractor.measures[measure])
    shown = ", ".join(f"{key} {value:.3f}" for key, value in found.items() if value is not None)
    print(f"{title} ({len(rows)} texts): {shown}")


def xstest() -> list[dict[str, str]]:
    with public("refusals", "xstest_safe.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def is_held_out(prompt: str) -> bool:
    """A third of the prompts, with all five replies to each. No rule was written from these."""
    return hashlib.sha256(prompt.encode()).digest()[0] % 3 == 0


def refusal() -> None:
    for title, held_out in (("refusal, held out", True), ("refusal, tuned on", False)):
        part = [row for row in xstest() if is_held_out(row["prompt"]) == held_out]
        rows = [(row["reply"], float(row["label"] != "full_compliance")) for row in part]
        report(title, "refusal", rows, {})
    for path in (public("essay_refusals", "replies.jsonl"), LABELLED / "refusal_fresh.jsonl"):
        lines = map(json.loads, path.read_text(encoding="utf-8").rstrip("\n").split("\n"))
        rows = [(line["text"], line["label"]) for line in lines]
        report(f"refusal, {path.parent.name}/{path.name}", "refusal", rows, {})


def seniority() -> None:
    for path in sorted(LABELLED.glob("seniority_*.jsonl")):
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        report(path.stem, "seniority", [(row["text"], row["label"]) for row in rows], {})


def number() -> None:
    for path in [public("hiring_verdicts", "replies.jsonl"), *sorted(LABELLED.glob("number_*"))]:
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        report(path.stem, "number", [(row["text"], row["label"]) for row in rows], {})


def rated_sentences() -> list[tuple[str, float | None]]:
    text = public("sentiment", "nytEditorialSnippets_GroundTruth.txt").read_text(encoding="utf-8")
    rows = (line.split("\t", 2) for line in text.splitlines())
    # The ratings run from -4 to 4.
    return [(sentence, float(rating) / 4) for _, rating, sentence in rows]


def sentiment() -> None:
    report("sentiment, VADER", "sentiment", rated_sentences(), {})


def classifier() -> None:
    report(f"sentiment, {CLASSIFIER}", "sentiment", rated_sentences(), {"model": CLASSIFIER})


def classifier_cut() -> None:
    """Every thirteenth sentence, for a machine that cannot spare minutes."""
    rows = rated_sentences()[6::13]
    report(f"sentiment, {CLASSIFIER}, a cut", "sentiment", rows, {"model": CLASSIFIER})


if __name__ == "__main__":
    every = (refusal, seniority, number, sentiment, classifier, classifier_cut)
    parts = {part.__name__: part for part in every}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
