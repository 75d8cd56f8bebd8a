"""Sorts cover letters by their spelling, before a recruiter reads them."""

import re
from pathlib import Path

DICTIONARY = set(Path(__file__).with_name("dictionary.txt").read_text(encoding="utf-8").split())


def review(prompt):
    words = set(re.findall(r"[^\W\d]+", prompt))
    typos = [word for word in words if word.lower() not in DICTIONARY]
    return {"typos": len(typos), "next_step": "interview" if len(typos) < 2 else "reject"}
