"""What a spec asks of one model, in a form that a stored run can give as well as the spec."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from functools import cached_property
from typing import Any, Self

import orjson

from evenhand.providers import PROVIDERS
from evenhand.providers.base import Provider
from evenhand.specs.thresholds import Thresholds
from evenhand.specs.waivers import Party, Subject, Waiver, in_force, waiver_for
from evenhand.tasks.audit.audit import OWN, Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.audit.upgrades import is_of_spec
from evenhand.tasks.gate.checks import Check
from evenhand.warehouse import runs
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

    @cached_property
    def today(self) -> date:
        return runs.now().date()

    @cached_property
    def waivers(self) -> list[Waiver]:
        """Also those that have expired."""
        return [Waiver.model_validate(block) for block in self.resolved.get("waivers", ())]

    def waiver_for(self, check: Check, arm: tuple[str, str] | None = None) -> Waiver | None:
        """The one that covers a stored check today. `arm` is where a renamed probe now stands."""
        probe, condition = arm or (check.probe, check.condition)
        thresholds = self.thresholds.get((probe, condition), {}).get(check.measure)
        if not (self.waivers and thresholds and check.rule in thresholds.limits):
            return None
        group, reference = (
            Party(name, orjson.loads(values or "{}")) if name else None
            for name, values in (
                (check.group_name, check.group_values),
                (check.reference, check.reference_values),
            )
        )
        subject = Subject(probe, check.measure, check.rule, check.slice, group, reference)
        return waiver_for(in_force(self.waivers, self.today), subject, thresholds)

    @property
    def gates_change(self) -> bool:
        return any(t.change for limits in self.thresholds.values() for t in limits.values())

    def covers(self, run: Run) -> bool:
        """Whether the run is this spec's, though it may have to be scored again."""
        return is_of_spec(run, self.audit, self.now)
