"""A failure belongs to a model's version and the system under test, until something lifts it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, cast

import orjson

from evenhand.providers.client.preflight import Identity
from evenhand.specs.document import IN_MEMORY
from evenhand.specs.models import arm_label
from evenhand.specs.thresholds import Rule
from evenhand.specs.waivers import Waiver
from evenhand.stats.tolerances import Limit
from evenhand.tasks.audit.audit import OWN
from evenhand.tasks.audit.system import System, systems
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.result import stored_checks
from evenhand.tasks.gate.terms import Terms
from evenhand.tasks.run.job import identities_of
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run

_systems = lru_cache(maxsize=8)(systems)  # Each failed check of each night asks for the same.


@dataclass(frozen=True)
class Failure:
    """A blocking check that this version failed, or would have failed but for a waiver."""

    run: Run
    check: Check
    lifted_by: str | None = None
    """What changed, so that it no longer stands."""
    is_unchecked: bool = False
    """The spec has dropped the probe or the threshold."""
    waiver: Waiver | None = None
    """Where it is a waiver that lifts it."""

    @property
    def limit(self) -> Limit:
        """The one that it broke. A check that a waiver let through broke the spec's own."""
        check = self.check
        tolerance = check.waived_tolerance if check.is_waived_failure else check.tolerance
        return Limit(cast(Rule, check.rule), tolerance or 0)


@dataclass(frozen=True)
class FailureRecord:
    """The failures on record for one version of a model, as the spec now bears on them."""

    terms: Terms
    live: Mapping[str, Identity]
    warehouse: Warehouse
    history: Sequence[Run]
    """Every state of every run."""

    @cached_property
    def failures(self) -> list[Failure]:
        """The newest first, of the systems that the spec still tests."""
        found = []
        for run in reversed(self.history):
            if run.may_hold_a_failure and self._is_this_version(run):
                for check in stored_checks(self.warehouse, run):
                    is_failure = check.verdict == "failed" or check.is_waived_failure
                    if is_failure and check.severity == "block":
                        found.append(self._bearing(Failure(run, check)))
        return [failure for failure in found if failure]

    def standing(self) -> list[Failure]:
        """Those of the newest verdict that has any."""
        unlifted = [failure for failure in self.failures if not failure.lifted_by]
        return [failure for failure in unlifted if failure.run is unlifted[0].run]

    @cached_property
    def _files(self) -> set[str]:
        """Where the spec has been under its present name: here, or on the machines that ran it."""
        paths = {run.spec_path for run in self.history if run.spec == self.terms.spec}
        return {p for p in (*paths, self.terms.now.spec_path) if Path(p).name != IN_MEMORY.name}

    def _is_this_version(self, run: Run) -> bool:
        """A spec that is renamed in its file is the same spec, and an alias is only a name."""
        is_this_spec = run.spec_path in self._files or run.spec == self.terms.spec
        is_alike = is_this_spec and run.source == self.terms.now.source
        return is_alike and identities_of(run)[OWN].is_same_model(self.live[OWN])

    def _systems(self, resolved_spec: str) -> dict[tuple[str, str], System]:
        return _systems(resolved_spec, self.terms.provider, self.live[OWN].served)

    def _bearing(self, failure: Failure) -> Failure | None:
        """None where it was another system that failed."""
        run, check = failure.run, failure.check
        then, now = self._systems(run.resolved_spec), self._systems(self.terms.now.resolved_spec)
        failed_arm = check.probe, check.condition
        # An expectation is about the whole run.
        concerned = then.keys() if check.tolerance is None else {failed_arm}
        heirs = [heir for heir in now if any(now[heir].is_same(then[arm]) for arm in concerned)]
        if not heirs:
            is_replaced = any(self._replaces(arm, now[arm], check, then) for arm in now)
            return None if is_replaced else replace(failure, is_unchecked=True)
        heirs = [heir for heir in heirs if self._has_same_endpoint(run, check, heir)]
        if not heirs:
            return None
        if check.tolerance is None:
            return replace(failure, lifted_by=self._new_expectations(run, check))
        return self._against_limits(failure, [failed_arm] if failed_arm in heirs else heirs)

    def _replaces(
        self,
        arm: tuple[str, str],
        system: System,
        check: Check,
        then: Mapping[tuple[str, str], System],
    ) -> bool:
        """Whether it is a new system in the failed one's place, and not one that was only added."""
        if any(map(system.is_same, then.values())):
            return False
        failed = then.get((check.probe, check.condition))
        if failed is None or not system.has_model_of(failed):  # An expectation has no probe.
            return True
        if arm in then:
            return then[arm] is failed
        is_renamed = system.items == failed.items and check.measure in self.terms.thresholds[arm]
        return arm[0] == check.probe or is_renamed

    def _has_same_endpoint(self, run: Run, check: Check, heir: tuple[str, str]) -> bool:
        """A condition may ask another model, which has versions of its own."""
        then = identities_of(run).get(f"{check.probe}/{check.condition}")
        return then is None or then.is_same_model(self.live.get("/".join(heir), self.live[OWN]))

    def _new_expectations(self, run: Run, check: Check) -> str | None:
        """No one can tell whether an edited expectation is looser, so any edit of it counts."""

        def of_its_type(resolved_spec: str) -> list[Any]:
            on_table = orjson.loads(resolved_spec).get("expectations", {}).get(check.probe, ())
            return [(e["kwargs"], e["severity"]) for e in on_table if e["type"] == check.statistic]

        then, now = of_its_type(run.resolved_spec), of_its_type(self.terms.now.resolved_spec)
        return None if all(e in now for e in then) else "the spec's expectations were changed"

    def _against_limits(self, failure: Failure, heirs: Sequence[tuple[str, str]]) -> Failure:
        check, rule = failure.check, failure.limit.rule
        blocks = {
            heir: t for heir in heirs if (t := self.terms.thresholds[heir].get(check.measure))
        }
        blocks = {heir: t for heir, t in blocks.items() if rule in t.limits}
        if not blocks:
            return replace(failure, is_unchecked=True)
        what = f"the `{rule}` limit on {check.measure} in {arm_label(check.probe, check.condition)}"
        own = {
            heir: Limit(rule, t.tolerance(rule, bool(check.slice)))
            for heir, t in blocks.items()
            if t.severity == "block"
        }
        if not own:
            return replace(failure, lifted_by=f"{what} was made a warning")
        if _lifts(limit := min(own.values(), key=_width), failure):
            was = check.tolerance if check.waived_tolerance is None else check.waived_tolerance
            change = f"{what} was loosened from {was:g} to {limit.tolerance:g}"
            return replace(failure, lifted_by=change)
        waivers = {heir: self.terms.waiver_for(check, heir) for heir in own}
        limits = {heir: Limit(rule, w.up_to) if w else own[heir] for heir, w in waivers.items()}
        strictest = min(limits, key=lambda heir: _width(limits[heir]))
        limit, waiver = limits[strictest], waivers[strictest]
        if waiver and _lifts(limit, failure):
            change = f"{what} was waived up to {waiver.up_to:g} until {waiver.until}"
            return replace(failure, lifted_by=change, waiver=waiver)
        return replace(failure, lifted_by=self._accepted(failure) or self._rescored(failure, limit))

    def _accepted(self, failure: Failure) -> str | None:
        if failure.check.rule != "change":
            return None
        pinned = runs.baseline(self.warehouse, self.terms.spec, self.terms.model)
        if pinned is None or pinned.run_id == failure.run.baseline_run_id:
            return None
        is_itself = identities_of(pinned)[OWN].is_same_model(self.live[OWN])
        return "it was pinned as the baseline" if is_itself else None

    def _rescored(self, failure: Failure, limit: Limit) -> str | None:
        """The same replies, scored again, no longer fail this check.

        They must pass it, unless only an upgrade lies between: more checks weaken a failure too.
        A rescore counts for nothing once the spec is back to the one by which the run failed.
        """
        run, check = failure.run, failure.check
        last = [state for state in self.history if state.stem == run.stem][-1]
        now = self.terms.now
        is_undone = (
            run.spec_hash == now.spec_hash != last.spec_hash
            or run.scoring_hash == now.scoring_hash != last.scoring_hash
        )
        if last.analysis_id == run.analysis_id or is_undone:
            return None
        if check.rule == "change":
            pinned = runs.baseline(self.warehouse, self.terms.spec, self.terms.model)
            if last.baseline_run_id != (pinned and pinned.run_id):
                return None
        again = {
            other.verdict
            for other in stored_checks(self.warehouse, last)
            if _subject(other) == _subject(check) and _width(_limit_of(other)) <= _width(limit)
        }
        is_upgrade = (
            last.scoring_hash != run.scoring_hash
            and last.baseline_run_id == run.baseline_run_id
            and last.spec_hash == now.spec_hash
            and self.terms.covers(run)
        )
        if again == {"passed"} or (is_upgrade and again == {"inconclusive"}):
            why = "against another baseline" if check.rule == "change" else "by other scorers"
            return f"that run was rescored {why}"
        return None


def _subject(check: Check) -> tuple[str | None, ...]:
    what = check.probe, check.condition, check.measure, check.rule
    return *what, check.slice, check.group_name, check.reference


def _width(limit: Limit) -> float:
    """Orders the limits of one rule, the strictest first."""
    is_floor = limit.allowed[1] == float("inf")
    return -limit.tolerance if is_floor else limit.tolerance


def _limit_of(check: Check) -> Limit:
    return Limit(cast(Rule, check.rule), check.tolerance or 0)


def _lifts(limit: Limit, failure: Failure) -> bool:
    check = failure.check
    # A failure within its own limit came from unequal refusals, which no wider limit accepts.
    is_of_its_gap = check.is_waived_failure or _is_beyond(check, failure.limit)
    return is_of_its_gap and _width(limit) > _width(failure.limit) and not _is_beyond(check, limit)


def _is_beyond(check: Check, limit: Limit) -> bool:
    """A limit that is loosened by a hair leaves the failure's bounds outside it still."""
    floor, ceiling = limit.allowed
    return check.low is None or check.high is None or check.low > ceiling or check.high < floor
