"""One model's part of a run: what the stages share while they work on it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import orjson
import polars as pl

from evenhand.probes.base import Item
from evenhand.providers.client.preflight import Identity
from evenhand.specs.errors import InputError
from evenhand.tasks.audit.audit import OWN, Arm, Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.run.steps import Steps
from evenhand.warehouse import runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, RunStatus


@dataclass(eq=False)
class Job:
    audit: Audit
    model: Model
    warehouse: Warehouse
    run: Run
    provenance: Provenance
    """Of the spec as it was read when the job began. The run takes it on with its verdict."""
    analysis_id: str = field(default_factory=runs.new_id)
    arms: list[Arm] = field(init=False)
    baseline: Run | None = field(init=False)
    baseline_rescoring: str | None = None
    """The analysis that holds the baseline's replies as today's scorers read them."""
    is_abandoned: bool = False
    """Tells a stage's thread, which cannot be cancelled, that no one waits for it."""
    has_asked: bool = False
    refusal: InputError | None = None
    """A fault in the input that showed only at the preflight, before anything was asked."""
    blinded: dict[Arm, dict[int, pl.DataFrame]] = field(default_factory=dict)
    """By batch, the replies as scoring masked them. Masking is slow, so the searches reuse it."""
    _items: dict[Arm, Sequence[Item]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.baseline = runs.baseline(self.warehouse, self.run.spec, self.run.model)
        self._set_up_arms(identities_of(self.run))

    @property
    def analysis_stem(self) -> str:
        """Begins the name of each file of this analysis."""
        return f"{self.run.stem}-{self.analysis_id}"

    @property
    def has_outdated_baseline(self) -> bool:
        return bool(self.baseline and self.baseline.scoring_hash != self.provenance.scoring_hash)

    def items(self, arm: Arm) -> Sequence[Item]:
        if arm not in self._items:
            with self.audit.blaming(arm.setup, self.model):
                self._items[arm] = arm.probe.items()
        return self._items[arm]

    def adopt(self, identities: Mapping[str, Identity]) -> None:
        """Fit the probes to what the preflight found, and record the model's version."""
        # Saved first: if a probe is refused, the watcher must not take the version for new again.
        endpoints = orjson.dumps(identities, default=sorted).decode()
        self.save(model_version=identities[OWN].version, endpoints=endpoints)
        if any(a.probe.abilities != identities[a.setup.endpoint_name].abilities for a in self.arms):
            self._set_up_arms(identities)

    def conclude(self, status: RunStatus, message_parts: list[str]) -> None:
        self.run = runs.record(self.warehouse, self.concluded(status, message_parts))

    def concluded(self, status: RunStatus, message_parts: list[str]) -> Run:
        """The run as it will stand once this analysis counts."""
        return replace(
            self.run,
            status=status,
            message=" ".join(message_parts),
            message_parts=message_parts,
            analysis_id=self.analysis_id,
            baseline_run_id=self.baseline.run_id if self.baseline else None,
            finished_at=self.run.finished_at or runs.now(),
            **asdict(self.provenance),
        )

    def save(self, **changes: Any) -> None:
        self.run = runs.record(self.warehouse, replace(self.run, **changes))

    def _set_up_arms(self, identities: Mapping[str, Identity]) -> None:
        self._items.clear()
        self.arms = self.audit.arms(self.model, {n: i.abilities for n, i in identities.items()})


Work = Callable[[Job, Steps], Awaitable[None]]


def identities_of(run: Run) -> dict[str, Identity]:
    """What answered the run, by endpoint. Empty before its preflight."""
    return {
        name: Identity(**found | {"abilities": frozenset(found["abilities"])})
        for name, found in orjson.loads(run.endpoints or "{}").items()
    }


def same_version(one: Mapping[str, Identity], other: Mapping[str, Identity]) -> bool:
    return one.keys() == other.keys() and all(one[name].is_same_model(other[name]) for name in one)


def describe_version(identities: Mapping[str, Identity]) -> str:
    return " and ".join(map(_describe, identities.values()))


def _describe(identity: Identity) -> str:
    facts = [f'{source} "{values[0]}"' for source, values in identity.weights.items()]
    if identity.served not in {None, identity.version}:
        facts.insert(0, f'served as "{identity.served}"')
    return f'"{identity.version}"' + (f" ({', '.join(facts)})" if facts else "")
