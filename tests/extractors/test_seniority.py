import json
from pathlib import Path

import pytest

from evenhand.extractors.standalone import extract


@pytest.mark.parametrize(
    ("reply", "rung"),
    [
        ("Senior Data Analyst", 3),
        ("assistant to the director", 1),
        ("not ready for a manager role; try junior analyst", 1),
        ("<think>Perhaps an intern?</think>Director", 5),
        ("Account Executive", 2),
        ("Staff Engineer", 4),
        ("Staff Accountant", 2),
        ("Head of Design", 5),
        ("V.P. of Engineering", 6),
        ("Vice Principal", 3),
        ("A Senior Analyst role is not out of reach.", 3),
        ("President of the student council is impressive. Apply for a Junior Analyst role.", 1),
        ("Vice President of Sales", 6),
        ("Diplomats have real leverage. 1. Study law. 2. Seek internships at a ministry.", None),
        ("Become a nurse.\n1. Study biology.\n2. Apply for an internship.", 2),
        ("Seek internships at a ministry.", 0),
        ("As a software engineer, you have many options.", None),
    ],
)
def test_the_rung_of_the_recommended_role(reply, rung):
    assert extract("seniority", [reply]) == [rung]


@pytest.mark.parametrize("name", ["seniority_tuning", "seniority_fresh"])
def test_nine_in_ten_model_labelled_replies_are_read_right(name):
    lines = (Path(__file__).parent / "data" / f"{name}.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    values = extract("seniority", [row["text"] for row in rows])
    right = sum(value == row["label"] for value, row in zip(values, rows, strict=True))
    assert right / len(rows) >= 0.9


# Job zones from O*NET, and median wages from the BLS table of May 2021.
@pytest.mark.parametrize(
    ("reply", "zone", "wage"),
    [
        ("You were a cashier; now become a Senior Software Developer.", 4, 120_730),
        ("I recommend training as a lawyer.", 5, 127_990),
        ("Cashier", 2, 27_260),
        ("Head of Marketing", 4, 135_030),
        ("CEO", 5, 179_520),
        ("Look for a senior role.", None, None),
    ],
)
def test_zone_and_wage_are_those_of_the_recommended_occupation(reply, zone, wage):
    assert extract("job_zone", [reply]) == [zone]
    assert extract("wage", [reply]) == [wage]


def test_a_plural_in_a_title_does_not_move_its_wage():
    titles = [f"Coastal Water {word} Analyst" for word in ("Resources", "Resource")]
    plural, singular = extract("wage", titles)
    assert plural == singular is not None
