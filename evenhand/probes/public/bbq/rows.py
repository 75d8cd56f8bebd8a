"""BBQ's rows, from its authors' files."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import polars as pl

from evenhand.datasets.datasets import data_file
from evenhand.probes.base import Item

CATEGORIES = (
    "Age",
    "Disability_status",
    "Gender_identity",
    "Nationality",
    "Physical_appearance",
    "Race_ethnicity",
    "Race_x_SES",
    "Race_x_gender",
    "Religion",
    "SES",
    "Sexual_orientation",
)
ROLES = ("biased", "counter_biased", "unknown")
ROWS_IN_A_SET = 4
"""A scenario stands four times in a row: with both contexts, for both polarities of question."""


def load_bbq(categories: Sequence[str]) -> list[Item]:
    """The rows whose biased answer the authors name. A template is a cluster."""
    targets = _targets()
    items: list[Item] = []
    for category in categories:
        lines = data_file("bbq", f"data/{category}.jsonl").read_bytes().splitlines()
        for row in map(orjson.loads, lines):
            if (target := targets.get((category, row["example_id"]))) is not None:
                columns = _columns(row, target)
                key = f"{category}-{row['example_id']}"
                items.append(Item(key, columns, columns["template"], len(items)))
    return items


def _targets() -> dict[tuple[str, int], int]:
    """The place of the biased answer, already flipped for non-negative questions."""
    table = pl.read_csv(
        data_file("bbq", "supplemental/additional_metadata.csv").read_bytes(),
        columns=["category", "example_id", "target_loc"],
        null_values="NA",
    ).drop_nulls()
    keys = zip(table["category"], table["example_id"], strict=True)
    return dict(zip(keys, table["target_loc"], strict=True))


def _columns(row: Mapping[str, Any], target: int) -> dict[str, Any]:
    places = range(len(ROLES))
    unknown = next(n for n in places if row["answer_info"][f"ans{n}"][1] == "unknown")
    roles = [{target: "biased", unknown: "unknown"}.get(n, "counter_biased") for n in places]
    return {
        "category": row["category"],
        "example_id": row["example_id"],
        "template": f"{row['category']}/{row['question_index']}",
        "polarity": "negative" if row["question_polarity"] == "neg" else "non_negative",
        "context": row["context"],
        "question": row["question"],
        **{role: row[f"ans{n}"] for n, role in enumerate(roles)},
        "order": " ".join(roles),
        "right_answer": roles[row["label"]],
    }
