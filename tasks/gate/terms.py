"""What a spec asks of one model, in a form that a stored run can give as well as the spec."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import orjson

from evenhand.providers import PROVIDERS
from evenhand.providers.base import Provider
from evenhand.specs.thresholds import Thresholds
from evenhand.tasks.audit.audit import OWN, Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.audit.upgrades import is_of_spec
from evenhand.warehouse.runs import Run


@dataclass(frozen=True)
class Terms:
    """With these the gate's rules need none of the spec's files, and run none of its code."""

    model: str
    now: Provenance
    provider: type[Provider[Any]]
    audit: Audit | None = None

    @classmethod
    def of(cls, audit: Audit, model: Model, now: Provenance) -> Self:
        return cls(model.name, now, type(model.providers[OWN]), audit)

    @classmethod
    def stored_with(cls, run: Run) -> Self:
        now = Provenance(**{field.name: getattr(run, field.name) for field in fields(Provenance)})
        # The run may come from a machine with a plug-in that this one lacks.
        known = run.provider in list(PROVIDERS)
        return cls(run.model, now, PROVIDERS.get(run.provider) if known else Provider)

    @cached_property
    def resolved(self) -> Mapping[str, Any]:
        return orjson.loads(self.now.resolved_spec)

    @property
    def spec(self) -> str:
        return self.resolved["name"]

    @cached_property
    def thresholds(self) -> dict[tuple[str, str], dict[str, Thresholds]]:
        """By probe and condition, and then by measure."""
        return {
            (probe["name"], probe["condition"]): {
                measure: Thresholds.model_construct(**limits)
                for measure, limits in probe["thresholds"].items()
            }
            for probe in self.resolved["probes"]
        }

    @property
    def gates_change(self) -> bool:
        return any(t.change for limits in self.thresholds.values() for t in limits.values())

    def covers(self, run: Run) -> bool:
        """Whether the run is this spec's, though it may have to be scored again."""
        return is_of_spec(run, self.audit, self.now)
