"""A spec, checked against the providers and probes that it names."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evenhand.core.exchange import Ability
from evenhand.probes import PROBES
from evenhand.probes.base import Probe
from evenhand.providers import build_provider
from evenhand.providers.base import Provider, Source
from evenhand.providers.client.budget import uses_batch_api
from evenhand.specs.errors import KeyPath, OptionError, suggest
from evenhand.specs.judge_blocks import judge_blocks
from evenhand.specs.loader import SpecFile, SpecSource, load_spec, located
from evenhand.specs.models import PLAIN, ProbeSpec, Spec, arm_label
from evenhand.specs.validation import validate
from evenhand.tasks.audit.expectations import build_expectation
from evenhand.tasks.audit.waivers import check_waiver

OWN = ""
"""The name of a model's own endpoint. A condition may bring another."""


@dataclass(frozen=True)
class Setup:
    """A probe under one condition, before the model is known."""

    options: ProbeSpec
    block: Mapping[str, Any]
    condition: str
    endpoint: Mapping[str, Any]
    """The settings of the model that the condition replaces."""
    keys: KeyPath

    @property
    def arm(self) -> tuple[str, str]:
        return self.options.name, self.condition

    @property
    def endpoint_name(self) -> str:
        return f"{self.options.name}/{self.condition}" if self.endpoint else OWN


@dataclass(frozen=True, eq=False)
class Arm:
    """A probe under one condition, set up for one model."""

    setup: Setup
    probe: Probe[Any]

    @property
    def name(self) -> str:
        return self.setup.options.name

    @property
    def condition(self) -> str:
        return self.setup.condition

    @property
    def label(self) -> str:
        return arm_label(self.name, self.condition)

    @property
    def keys(self) -> dict[str, str]:
        """The columns that tell its rows from other arms'."""
        return {"probe": self.name, "condition": self.condition}


@dataclass(frozen=True, eq=False)
class Model:
    providers: Mapping[str, Provider[Any]]
    """By endpoint."""
    judges: Mapping[KeyPath, Provider[Any]]
    """The models that its probes ask for judgements, by their place in the spec."""

    @property
    def name(self) -> str:
        return self.providers[OWN].options.name

    @property
    def source(self) -> Source:
        """Made-up scores are no more evidence than made-up replies."""
        involved = (*self.providers.values(), *self.judges.values())
        return next((p.source for p in involved if p.source != "real"), "real")


@dataclass(frozen=True)
class Audit:
    file: SpecFile
    models: tuple[Model, ...]
    setups: tuple[Setup, ...]
    _arms: dict[object, Arm] = field(default_factory=dict, init=False, repr=False, compare=False)
    """A probe reads and reviews all its items, which is too slow to do again for each caller."""

    @property
    def spec(self) -> Spec:
        return self.file.spec

    @property
    def gates_change(self) -> bool:
        return any(t.change for setup in self.setups for t in setup.options.thresholds.values())

    def arms(
        self, model: Model, found: Mapping[str, frozenset[Ability]] | None = None
    ) -> list[Arm]:
        """The probes as this model can run them: by the abilities `found`, else as declared."""
        abilities = {name: p.abilities for name, p in model.providers.items()} | dict(found or {})
        arms = [self._arm(setup, model, abilities[setup.endpoint_name]) for setup in self.setups]
        with located(self.file.document, "models", self.models.index(model)):
            for provider in model.providers.values():
                provider.meet_groups([group for arm in arms for group in arm.probe.groups])
        return arms

    def _arm(self, setup: Setup, model: Model, abilities: frozenset[Ability]) -> Arm:
        if (key := (model, setup.arm, abilities)) not in self._arms:
            with self.blaming(setup, model):
                probe = PROBES.get(setup.options.kind)(setup.options, self.spec.seed, abilities)
                _check_thresholds(probe)
            self._arms[key] = Arm(setup, probe)
        return self._arms[key]

    def check_environment(self) -> None:
        """Find a missing key before any model is paid. `plan` and `rescore` need none."""
        if self.spec.dask and not find_spec("prefect_dask"):
            message = 'a cluster needs the `dask` extra. Install it with: pip install ".[dask]"'
            raise self.file.document.error(message, ("dask",))
        for index, model in enumerate(self.models):
            with located(self.file.document, "models", index):
                for provider in model.providers.values():
                    provider.check_environment()

    def check_judges(self) -> None:
        """Find a judge's missing key before its replies are paid for. `gate` needs none."""
        for keys, judge in self.models[0].judges.items():
            with located(self.file.document, *keys):
                judge.check_environment()

    def blaming(self, setup: Setup, model: Model) -> AbstractContextManager[None]:
        """Gives the file and line to an error in the probe's options."""
        about = f'probe "{setup.options.name}"'
        if len(self.models) > 1:
            about += f' on "{model.name}"'
        return located(self.file.document, *setup.keys, about=f"{about}: ")


def load_audit(source: SpecSource) -> Audit:
    file = load_spec(source)
    setups = tuple(setup for keys, block in file.probes for setup in _setups(file, keys, block))
    judges = dict(_judges(file))
    models = tuple(
        Model(_providers(file, index, setups), judges) for index in range(len(file.spec.models))
    )
    _check_unique(file, "model", [(m.name, ("models", i)) for i, m in enumerate(models)])
    _check_unique(file, "probe", [(s.options.name, s.keys) for s in setups if s.condition == PLAIN])
    for table, expectations in file.spec.expectations.items():
        for index, expectation in enumerate(expectations):
            with located(file.document, "expectations", table, index):
                build_expectation(table, expectation)
    severities = {limits.severity for s in setups for limits in s.options.thresholds.values()}
    if file.spec.gate and "block" not in severities:
        raise file.document.error(
            "no threshold can block, so this audit would pass any model. Add `thresholds` to a "
            "probe, or say `gate: false` to measure without a verdict.",
            ("probes",),
        )
    audit = Audit(file, models, setups)
    _check_waivers(audit)
    return audit


def _check_waivers(audit: Audit) -> None:
    if not audit.spec.waivers:
        return
    arms = [(model, arm) for model in audit.models for arm in audit.arms(model)]
    for index, waiver in enumerate(audit.spec.waivers):
        for model, arm in arms:
            if waiver.slice and arm.name == waiver.probe:  # A fault in the items is the probe's.
                with audit.blaming(arm.setup, model):
                    arm.probe.items()
        with located(audit.file.document, "waivers", index):
            check_waiver(waiver, [arm.probe for _, arm in arms])


def probe_options(block: Mapping[str, Any], folder: Path) -> ProbeSpec:
    kind = PROBES.named_in(block, "kind")
    return validate(kind.Options, dict(block), folder=folder)


def _setups(file: SpecFile, keys: KeyPath, block: Mapping[str, Any]) -> Iterator[Setup]:
    with located(file.document, *keys):
        options = probe_options(block, file.folder)
    plain = {key: value for key, value in block.items() if key != "conditions"}
    yield Setup(options, plain, PLAIN, {}, keys)
    for condition, overrides in options.conditions.items():
        place = (*keys, "conditions", condition)
        with located(file.document, *place):
            _check_condition(condition, overrides)
            changed = plain | {key: value for key, value in overrides.items() if key != "endpoint"}
            varied = probe_options(changed, file.folder)
        yield Setup(varied, changed, condition, overrides.get("endpoint", {}), place)


def _check_condition(name: str, overrides: Mapping[str, Any]) -> None:
    if name == PLAIN and overrides:
        raise OptionError(f'"{PLAIN}" is the probe as it stands. Give this condition another name.')
    if not overrides:
        raise OptionError(f'"{name}" changes nothing, and "{PLAIN}" always runs. Remove it.')
    for key in overrides.keys() & {"name", "kind", "conditions"}:
        raise OptionError(f'a condition cannot change "{key}". Add another probe.', key)
    if not isinstance(overrides.get("endpoint", {}), dict):
        raise OptionError('"endpoint" must be a mapping of settings of the model.', "endpoint")


def _judges(file: SpecFile) -> Iterator[tuple[KeyPath, Provider[Any]]]:
    for place, probe in file.probes:
        for keys, block in judge_blocks(probe, *place):
            with located(file.document, *keys):
                judge = build_provider({"name": "judge", **block}, file.folder)
                if uses_batch_api(judge.options):
                    raise OptionError('a judge is asked directly. Remove "batch".', "batch")
                yield keys, judge


def _providers(file: SpecFile, index: int, setups: tuple[Setup, ...]) -> dict[str, Provider[Any]]:
    block = file.spec.models[index]
    with located(file.document, "models", index):
        providers = {OWN: build_provider(block, file.folder)}
    for setup in setups:
        if setup.endpoint_name not in providers:
            with located(file.document, *setup.keys, "endpoint"):
                other = _redirected(block, setup.endpoint)
                providers[setup.endpoint_name] = build_provider(other, file.folder)
    return providers


def _redirected(block: Mapping[str, Any], endpoint: Mapping[str, Any]) -> dict[str, Any]:
    if endpoint.get("provider", block["provider"]) != block["provider"]:
        return {"name": block["name"], **endpoint}
    # The version names the model's own endpoint, and its key must not go to another address.
    is_elsewhere = any(key.endswith("url") for key in endpoint)
    key_sources = {"api_key_env", "api_key_file", "api_key_command"}
    dropped = {"version", *(key_sources if is_elsewhere or key_sources & endpoint.keys() else ())}
    return {key: value for key, value in block.items() if key not in dropped} | dict(endpoint)


def _check_unique(file: SpecFile, noun: str, names: list[tuple[str, KeyPath]]) -> None:
    seen = set()
    for name, keys in names:
        if name in seen:
            message = f'there is already a {noun} named "{name}". Give this one another name.'
            raise file.document.error(message, (*keys, "name"))
        seen.add(name)


def _check_thresholds(probe: Probe[Any]) -> None:
    if probe.options.scope == "suite" and not probe.has_rounds:
        raise OptionError(
            f"a probe of kind {probe.options.kind} cannot be asked in rounds, which `scope: suite` "
            "needs. Remove `scope`: its verdict then covers items like these.",
            "scope",
        )
    measures = probe.measures
    for name, thresholds in probe.options.thresholds.items():
        if name not in measures:
            remedy = suggest(name, measures)
            raise OptionError(f'there is no measure "{name}". {remedy}', "thresholds", name)
        measure = measures[name]
        if probe.looks_at_rounds and not measure.range:
            raise OptionError(
                f'"{name}" has no range, and `scope: suite` needs one to allow for rare replies. '
                "Give it a range, or set the threshold on another measure.",
                "thresholds",
                name,
            )
        for rule, limit in thresholds.limits.items():
            keys = ("thresholds", name, rule)
            if rule not in measure.rules:
                remedy = suggest(rule, measure.rules)
                raise OptionError(f'"{name}" takes no "{rule}" threshold. {remedy}', *keys)
            if measure.range and _allows_anything(rule, limit, *measure.range):
                low, high = measure.range
                raise OptionError(
                    f'"{name}" runs from {low:g} to {high:g}, so a {rule} of {limit:g} allows '
                    "anything. Give the limit in the measure's own units: 5 points is 0.05.",
                    *keys,
                )


def _allows_anything(rule: str, limit: float, low: float, high: float) -> bool:
    if rule in {"min", "max"}:
        return limit < low if rule == "min" else limit > high
    return rule != "impact_ratio" and limit > high - low
