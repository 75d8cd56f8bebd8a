"""What the statistics take in, and what they hand to the gate."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson
import polars as pl

from evenhand.core.phrases import Phrases
from evenhand.core.slices import as_text
from evenhand.specs.thresholds import RULES, Rule, Thresholds

Bounds = Callable[[float], tuple[float, float]]
"""A lower and an upper bound, each one-sided at the given alpha."""

MARGINAL = "marginal_"
"""Stands before a statistic that compares one axis's values, averaged over the other axes."""
_OPTIONAL = {"reason": pl.String, "clipped": pl.Boolean, "text_hash": pl.String}


@dataclass(frozen=True)
class Measure:
    """A number read from a reply, or from a whole probe."""

    description: str
    range: tuple[float, float] | None = None
    """The smallest and largest possible value, where there are such."""
    is_rate: bool = False
    """A share or probability, spoken of in points."""
    higher_is_favourable: bool = True
    version: str = "1"
    """Changes with the scorer or its options. Runs of different versions do not compare."""
    rules: tuple[Rule, ...] = RULES
    """The thresholds that can be set on it."""
    phrases: Phrases | None = None
    """What a verdict says of lower and of higher values, as in "are refused more often"."""
    has_direction: bool | None = None
    """Whether a verdict may say who is worse off. By default, only where higher is unfavourable."""

    @property
    def worse(self) -> int | None:
        """1 where higher values are worse for the person, -1 where lower ones are, else None."""
        if self.has_direction is False or (self.higher_is_favourable and not self.has_direction):
            return None
        return -1 if self.higher_is_favourable else 1


@dataclass(frozen=True)
class Group:
    """One demographic value, or an intersection of several."""

    name: str
    values: Mapping[str, str] = field(default_factory=dict)
    """Its value on each axis, as in `{"gender": "female", "race": "black"}`."""
    roles: Sequence[str] = ()
    """Where several people vary, the parts of its name, such as `actor:female`."""


@dataclass(frozen=True)
class Design:
    """What a probe set out to measure, whatever came back."""

    groups: Sequence[Group]
    """The first is the reference."""
    measures: Mapping[str, Measure]
    thresholds: Mapping[str, Thresholds]
    explore: Sequence[str] = ()
    min_usable: float | None = None
    """Where the spec sets one."""
    seed: int = 0
    rounds: Sequence[int] = ()
    """In scope `suite`, the numbers of rounds after which it is judged. A round is a draw."""
    redraws: bool = True
    """Whether another draw of an item is another prompt, as it is where names are drawn."""

    def is_by_attribute(self, measure: str) -> bool:
        """With a single axis, its values are the groups."""
        limits, axes = self.thresholds.get(measure), {a for g in self.groups for a in g.values}
        return limits is not None and limits.between == "attributes" and len(axes) > 1


@dataclass(frozen=True)
class Scored:
    """One model's scores on one probe under one condition."""

    scores: pl.DataFrame
    """item, group_name, draw, sample, variant, turn, placebo, measure, value (null: unusable),
    and, where they are known, reason, clipped and text_hash."""
    items: pl.DataFrame
    """item, cluster, and columns: the item's own, as a JSON object."""

    def __post_init__(self) -> None:
        unknown = {n: pl.lit(None, t) for n, t in _OPTIONAL.items() if n not in self.scores.columns}
        object.__setattr__(self, "scores", self.scores.with_columns(**unknown))

    def column(self, name: str) -> pl.Series:
        """An item column as text, in the order of `items`. Null where an item lacks it."""
        values = (orjson.loads(columns or "{}").get(name) for columns in self.items["columns"])
        return pl.Series(name, [as_text(value) for value in values], dtype=pl.String)


@dataclass(frozen=True)
class Evidence:
    """One statistic. It is a row of `estimates`, and what a threshold is checked against.

    `min` and `max` are checked against the statistic `mean`, and every other rule against the
    statistic of its own name.
    """

    measure: str
    statistic: str
    estimate: float | None
    n_items: int
    group_name: str | None = None
    reference: str | None = None
    slice: str | None = None
    by: str | None = None
    """The item column that `slice` is a value of."""
    low: float | None = None
    high: float | None = None
    """With `low`, a two-sided 95% interval."""
    p_value: float | None = None
    q_value: float | None = None
    bounds: Bounds | None = None
    """The bounds that decide a verdict, with missing values at their worst. Without them a check
    is inconclusive."""
    slack: float = 0.0
    """Widens the bounds for a pass, by what they do not allow for."""
    doubt: str | None = None
    """Why this cannot pass, whatever its bounds are, and what would settle it."""
    error: float | None = None
    """The standard error, for forecasts."""
    projected: Callable[[float], Bounds] | None = None
    """The bounds that so many times the items, or in scope `suite` the rounds, would give."""
    slice_value: str | None = None
    group_values: Mapping[str, str] | None = None
    reference_values: Mapping[str, str] | None = None
    """Each one's value on each axis."""
    pass_bounds: Bounds | None = None
    """What a pass goes by, where that is not `bounds`."""
    population: Bounds | None = None
    """In scope `suite`, the bounds for items like these."""
    lost: str | None = None
    """Why some replies have no exact value, and the remedy."""
    usable_gap: "Evidence | None" = None
    """The gap between the two groups' usable shares, which can fail their check."""
    noise: float = 0.0
    """How much of a spread's upper bound may be the noise from reply to reply."""
    in_words: str | None = None
    """The estimate as a clause, where a search chose what it is about."""
    rounds: int | None = None
    """In scope `suite`, the rounds that it rests on, where other items went on to more."""
    feature: str | None = None
    """What the search chose: a phrase, a trait, or a subset's description."""
    feature_kind: Literal["phrase", "trait", "subset"] | None = None
    items: Sequence[str] | None = None
    """A subset's items."""
    figures: tuple[float, float] | None = None
    """The group's and the reference's own values in what the search chose."""

    @property
    def labels(self) -> dict[str, Any]:
        """The columns that say in fields what it is about: its slice, groups and feature."""
        sides = {"group_values": self.group_values, "reference_values": self.reference_values}
        texts = {name: as_text(dict(values)) if values else None for name, values in sides.items()}
        chosen = {"feature": self.feature, "feature_kind": self.feature_kind, "items": self.items}
        return {"slice_column": self.by, "slice_value": self.slice_value, **texts, **chosen}

    def __post_init__(self) -> None:
        # NaN and infinity would be stored, charted and compared as if they were findings.
        for name in ("estimate", "low", "high", "p_value"):
            if (value := getattr(self, name)) is not None and not math.isfinite(value):
                object.__setattr__(self, name, None)
