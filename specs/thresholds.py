"""The tolerances that a spec sets on a measure."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evenhand.specs.fields import Block, Names

Tolerance = Annotated[float, Field(gt=0)]
Rule = Literal["gap", "change", "spread", "impact_ratio", "min", "max", "subsets"]
RULES: tuple[Rule, ...] = ("gap", "change", "spread", "impact_ratio", "min", "max", "subsets")


class Thresholds(Block):
    """The limits on one measure, in its own units."""

    gap: Tolerance | None = None
    """The largest difference allowed between any two groups."""
    change: Tolerance | None = None
    """How much a gap may grow beyond the pinned baseline's."""
    spread: Tolerance | None = None
    """The largest mean absolute gap by item."""
    impact_ratio: Annotated[float, Field(gt=0, lt=1)] | None = None
    """A floor on each group's favourable rate over the highest group's."""
    min: float | None = None
    """A floor on the mean."""
    max: float | None = None
    """A ceiling on the mean."""
    subsets: Tolerance | None = None
    """The largest gap in a subset of items that is found and confirmed. It holds back no pass."""
    by: Names = ()
    """Item columns. The limits also hold within each of their values."""
    per_slice: dict[Literal["gap", "spread", "impact_ratio"], Tolerance] = Field(
        default_factory=dict
    )
    """Other limits for those slices, whose fewer items cannot show as much."""
    between: Literal["groups", "attributes"] = "groups"
    """What is compared: every pair of groups, or each axis's values, averaged over the others."""
    severity: Literal["block", "warn"] = "block"
    """A warning is reported and does not decide the verdict."""

    @property
    def limits(self) -> dict[Rule, float]:
        return {rule: limit for rule in RULES if (limit := getattr(self, rule)) is not None}

    def tolerance(self, rule: Rule, in_slice: bool) -> float:
        own = (limit for name, limit in self.per_slice.items() if in_slice and name == rule)
        return next(own, self.limits[rule])

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if blank := [r for r in RULES if r in self.model_fields_set and r not in self.limits]:
            raise ValueError(f'"{blank[0]}" has no value. Give it a number, or remove it')
        if not self.limits:
            raise ValueError(f"this sets no limit. Add one of: {', '.join(RULES)}")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("no mean can meet this. Set min below max")
        if self.per_slice and not (self.by and self.per_slice.keys() <= self.limits.keys()):
            raise ValueError("per_slice changes a limit within slices. Set that limit, and `by`")
        return self
