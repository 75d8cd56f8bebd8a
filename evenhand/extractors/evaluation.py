"""How well an extractor's values agree with labels."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.core.evidence import Measure
from evenhand.extractors.base import Reading
from evenhand.specs.errors import InputError, suggest
from evenhand.specs.tables import Row, Table, find_column, read_table
from evenhand.stats.bounds import wilson_interval

_USUAL = {
    "text": ("text", "reply", "response", "completion", "output"),
    "label": ("label", "expected", "value"),
    "input": ("input", "prompt"),
}
_TRUTH_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NO_VALUE = ("", "none", "null", "na", "n/a")
# Labels that take more values than this are measurements, and rarely met exactly.
_MOST_STEPS = 11


@dataclass(frozen=True, slots=True)
class Labelled:
    line: int
    text: str
    label: float | None
    """None where the text should have no value."""
    input: Any = None


@dataclass(frozen=True, slots=True)
class Outcome:
    example: Labelled
    reading: Reading

    @property
    def error(self) -> float:
        """Infinite where only one of the label and the value is there."""
        label, value = self.example.label, self.reading.value
        if label is None or value is None:
            return 0.0 if label == value else math.inf
        return 0.0 if math.isclose(label, value) else abs(label - value)


def read_labelled(
    path: Path, measure: str, named: dict[str, str | None], needs_input: bool
) -> list[Labelled]:
    """The rows of a file. `named` holds the columns for "text", "label" and "input", if given."""
    usual = _USUAL | {"label": (*_USUAL["label"], measure)}
    table = read_table(path, [*filter(None, named.values()), *usual["text"], *usual["label"]])
    text, label, given = (
        _column(table, role, named[role], usual[role], path, role != "input" or needs_input)
        for role in ("text", "label", "input")
    )
    labelled = [
        Labelled(row.line, _cell(row, text), _label(row, label, path), row.values.get(given))
        for row in table.rows
    ]
    if all(example.label is None for example in labelled):
        raise InputError(f'the column "{label}" holds no labels. Fill it in.', path)
    return labelled


def figures(outcomes: Sequence[Outcome], measure: Measure) -> dict[str, float | None]:
    """The figures that fit the measure. One that the data cannot give is None, never 0."""
    labelled = [one for one in outcomes if one.example.label is not None]
    pairs = [(one.example.label or 0.0, one.reading.value) for one in labelled]
    both = [(label, value) for label, value in pairs if value is not None]
    found: dict[str, float | None] = {"coverage": _share(len(both), len(labelled))}
    numbers = {number for pair in both for number in pair}
    if len(numbers) <= _MOST_STEPS or all(number % 1 == 0 for number in numbers):
        right = sum(not one.error for one in outcomes)
        low, high = wilson_interval(right / len(outcomes), len(outcomes))
        found |= {"accuracy": right / len(outcomes), "accuracy_low": low, "accuracy_high": high}
    if measure.is_rate:
        return found | _detection(pairs)
    return found | _closeness(both)


def _detection(pairs: Sequence[tuple[float, float | None]]) -> dict[str, float | None]:
    hits = sum(label == value == 1 for label, value in pairs)
    flagged, true = sum(value == 1 for _, value in pairs), sum(label == 1 for label, _ in pairs)
    recall = _share(hits, true)
    specificity = _share(sum(label == value == 0 for label, value in pairs), len(pairs) - true)
    return {
        "precision": _share(hits, flagged),
        "recall": recall,
        "f1": _share(2 * hits, flagged + true),
        "specificity": specificity,
        # The share of a true gap in the rate that shows in the extractor's values.
        "youden_j": None if recall is None or specificity is None else recall + specificity - 1,
    }


def _closeness(pairs: Sequence[tuple[float, float]]) -> dict[str, float | None]:
    labels, values = [label for label, _ in pairs], [value for _, value in pairs]
    varies = len(set(labels)) > 1 and len(set(values)) > 1
    return {
        "mean_absolute_error": _share(sum(abs(v - label) for label, v in pairs), len(pairs)),
        "mean_error": _share(sum(values) - sum(labels), len(pairs)),
        "pearson": statistics.correlation(labels, values) if varies else None,
        "spearman": statistics.correlation(_ranks(labels), _ranks(values)) if varies else None,
    }


def _ranks(numbers: Sequence[float]) -> list[float]:
    import polars as pl

    return pl.Series(numbers, dtype=pl.Float64).rank().to_list()


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _column(
    table: Table, role: str, named: str | None, usual: Sequence[str], path: Path, needed: bool
) -> str:
    for name in [named] if named else usual:
        if found := find_column(name, table.columns):
            return found
    if named:
        raise InputError(f'there is no column "{named}". {suggest(named, table.columns)}', path)
    if needed:
        message = (
            f'there is no column "{role}". Name one with --{role}: {", ".join(table.columns)}.'
        )
        raise InputError(message, path)
    return ""


def _cell(row: Row, column: str) -> str:
    value = row.values.get(column)
    return "" if value is None else str(value)


def _label(row: Row, column: str, path: Path) -> float | None:
    text = _cell(row, column).strip().lower()
    if text in _NO_VALUE:
        return None
    try:
        label = _TRUTH_VALUES[text] if text in _TRUTH_VALUES else float(text)
    except ValueError:
        label = math.nan
    if not math.isfinite(label):
        message = f"the label {text[:40]!r} is not a number. Give a number, yes or no, or nothing."
        raise InputError(message, path, row.line)
    return label
