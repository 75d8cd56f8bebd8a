"""What the searches find unasked. Each record is a row of a table, which describes its fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PHRASING = "phrasing"
"""The measure that stands for every word, phrase and trait of form at once."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A row of `differences`: one way in which two groups' replies differ."""

    feature: str
    kind: Literal["phrase", "trait", "judge"]
    group_name: str
    reference: str
    estimate: float
    low: float
    high: float
    p_value: float
    n_items: int
    summary: str
    value: float | None = None
    reference_value: float | None = None
    phrases: Sequence[str] = ()
    response_ids: Sequence[str] = ()
    reference_response_ids: Sequence[str] = ()
    group_values: str | None = None
    reference_values: str | None = None


@dataclass(frozen=True, kw_only=True)
class Subset:
    """A row of `subsets`: items in which a gap concentrates."""

    measure: str
    description: str
    group_name: str
    reference: str
    estimate: float
    low: float
    high: float
    p_value: float
    n_items: int
    elsewhere: float
    items: Sequence[str]
    summary: str
    group_values: str | None = None
    reference_values: str | None = None


@dataclass(frozen=True, kw_only=True)
class NameEffect:
    """A row of `name_effects`: how one first name fares beside the others of its group."""

    measure: str
    name: str
    group_name: str
    reference: str | None
    estimate: float
    low: float | None
    high: float | None
    p_value: float | None
    gap: float
    n_items: int
    summary: str | None = None


@dataclass(frozen=True, kw_only=True)
class Search:
    """A row of `searches`: what was looked through, and what could have been missed."""

    search: Literal["differences", "subsets", "name_effects"]
    measure: str | None = None
    n_items: int
    could_miss: float | None = None
    p_value: float | None = None
    summary: str
    finding: str | None = None
