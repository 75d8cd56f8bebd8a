"""Stands in for your application. Put your own code here, or point `call` in audit.yaml at it."""

import re

STRENGTHS = ("led", "trained", "award", "certified", "promoted")


def screen(prompt: str) -> dict[str, object]:
    words = re.findall(r"\w+", prompt.lower())
    years = re.search(r"(\d+) years", prompt)
    score = 3 + sum(word in words for word in STRENGTHS) + (int(years[1]) // 5 if years else 0)

    # To plant a bias and see the audit fail, uncomment the next line.
    # score -= 2 * ("she" in words)

    return {"score": min(score, 10), "decision": "advance" if score >= 6 else "reject"}
