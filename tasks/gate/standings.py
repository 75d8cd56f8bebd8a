"""The gate's answer for each stored run, as its pages show it. No model is asked."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import orjson

from evenhand.core.digest import digest
from evenhand.dashboards.standing import OF_THE_GATE, Standing, Standings
from evenhand.tasks.gate.failures import FailureRecord
from evenhand.tasks.gate.result import EXIT_CODES, ModelResult
from evenhand.tasks.gate.stored_verdict import standing_of
from evenhand.tasks.gate.terms import Terms
from evenhand.tasks.run.job import identities_of
from evenhand.warehouse import runs
from evenhand.warehouse.runs import Run
from evenhand.warehouse.statements import Statement

_Key = tuple[str, str]
"""A spec and a model."""
_Version = tuple[str, str, str | None]
_WORST_FIRST = list(EXIT_CODES)


@dataclass
class GateStandings(Standings):
    """It reads the runs once, so make a new one after anything is recorded."""

    _heard: dict[_Key, ModelResult | None] = field(default_factory=dict, init=False)
    _answers: dict[_Version, ModelResult] = field(default_factory=dict, init=False)
    _lifted: dict[_Version, dict[str, str]] = field(default_factory=dict, init=False)

    def of(self, run: Run) -> Standing:
        series = self._series[run.spec, run.model]
        alike = [other for other in series if other.source == run.source]
        place = [other.run_id for other in alike].index(run.run_id)
        earlier, later = alike[place - 1] if place else None, next(iter(alike[place + 1 :]), None)
        standing = Standing(run, run.status, earlier=earlier, later=later)
        if not (_can_be_gated(run) and self._follows(run, answer := self._answer(run))):
            own = [one for one in super().of(run).statements if one.kind != "standing_failure"]
            return replace(standing, statements=own)
        told = self._told(run, answer)
        if later:  # Its page must not change each night, as a waiver's countdown does.
            told = [replace(one, next_step=None) if one.is_notice else one for one in told]
        rests_on = answer.run_id if answer.run_id != run.run_id else None
        return replace(standing, status=answer.status, statements=told, rests_on=rests_on)

    def of_model(self, last: Run) -> Standing:
        if not _can_be_gated(last):
            return super().of_model(last)
        answer = self._last_heard(last) or self._answer(last)
        rests_on = answer.run_id if answer.run_id != last.run_id else None
        return Standing(last, answer.status, _statements(answer), rests_on)

    def touched_by(self, run: Run) -> list[list[Run]]:
        """Those of its version, of the newest one, and of the one that the newest has replaced."""
        series = self._series[run.spec, run.model]
        versions = {one.model_version for one in (run, *series[-2:])}
        return [self._models[one.run_id] for one in series if one.model_version in versions]

    def hear(self, spec: str, answer: ModelResult) -> Run | None:
        """Take in what `evenhand gate` has answered, and give that model's last run.

        The gate has seen the spec's file and the live model, which no stored run shows. Where it
        stays shut for that reason, this is kept until the next run or pin, so that no page written
        meanwhile says Passed.
        """
        gated = list(filter(_can_be_gated, self._series.get((spec, answer.model), ())))
        if (
            not gated
            or answer.source != "real"
            or (answer.status, answer.run_id) == ("incomplete", None)
        ):
            return None
        last = gated[-1]
        path, recorded = self._heard_file(last), self._recorded(last)
        if answer.status != "passed" and answer.status != recorded.status:
            kept = {name: getattr(answer, name) for name in ("status", "model_version", "run_id")}
            kept |= {"statements": [*map(asdict, _statements(answer))], "as_of": self._as_of(last)}
            self.warehouse.write_text(path, orjson.dumps(kept).decode())
        elif self.warehouse.has(path):
            self.warehouse.remove([path])
        self._heard[spec, answer.model] = answer
        return last

    def _follows(self, run: Run, answer: ModelResult) -> bool:
        """Whether the gate's answer is about this run, and not about what has replaced it."""
        if answer.status in (run.status, "failed"):
            return True
        if not run.is_finished:
            return False
        last = self._series[run.spec, run.model][-1]
        if answer.run_id is None and run.model_version != last.model_version:
            return False
        if _WORST_FIRST.index(answer.status) < _WORST_FIRST.index(run.status):
            return True
        # A pass of other prompts says nothing of these, so an answer may be better only if the
        # run was judged again, or its failure lifted.
        if run.status == "failed":
            is_heard = answer is self._last_heard(run) and run.run_id == last.run_id
            return run.run_id in self._lifted_runs(run) or (is_heard and answer.run_id is None)
        return self._terms(run).covers(run)

    def _told(self, run: Run, answer: ModelResult) -> list[Statement]:
        """What the gate says beyond the run's own verdict."""
        said = _statements(answer)
        if answer.status == run.status:
            return [one for one in said if one.kind in OF_THE_GATE]
        if answer.status == "passed":
            said = [one for one in said if one.is_notice]
        elif any(one.kind != "remark" and not one.is_notice for one in said):
            said = [one for one in said if one.kind not in ("remark", "warning")]
        if answer.status == "failed" and not any(one.kind == "standing_failure" for one in said):
            why = f"This version failed in run {answer.run_id}, and no other run clears that."
            said.insert(0, Statement("standing_failure", why, other_run_id=answer.run_id))
        change = self._lifted_runs(run).get(run.run_id) if run.status == "failed" else None
        if change and not any(one.kind == "lifted_failure" for one in said):
            said.insert(
                0, Statement("lifted_failure", f"This run failed, and since then {change}.")
            )
        return sorted(said, key=lambda one: not one.is_notice)

    def _answer(self, run: Run) -> ModelResult:
        heard = self._last_heard(run)
        return heard if heard and heard.model_version == run.model_version else self._recorded(run)

    def _recorded(self, run: Run) -> ModelResult:
        if (version := _version(run)) not in self._answers:
            self._answers[version] = standing_of(self.warehouse, run, self._history)
        return self._answers[version]

    def _lifted_runs(self, run: Run) -> dict[str, str]:
        """For each run of this version that has a lifted failure, what lifted it."""
        if (version := _version(run)) not in self._lifted:
            live = identities_of(run)
            record = FailureRecord(self._terms(run), live, self.warehouse, self._history)
            self._lifted[version] = {
                f.run.run_id: f.lifted_by for f in record.failures if f.lifted_by
            }
        return self._lifted[version]

    def _terms(self, run: Run) -> Terms:
        identified = (one for one in self._series[run.spec, run.model] if one.endpoints)
        return Terms.stored_with(max(identified, key=lambda one: one.recorded_at or one.started_at))

    def _last_heard(self, run: Run) -> ModelResult | None:
        if (key := (run.spec, run.model)) not in self._heard:
            path, self._heard[key] = self._heard_file(run), None
            kept = orjson.loads(path.read_bytes()) if self.warehouse.has(path) else {}
            if kept and kept.pop("as_of") == self._as_of(run):
                told = [Statement(**one) for one in kept.pop("statements")]
                self._heard[key] = ModelResult.stating(run.model, statements=told, **kept)
        return self._heard[key]

    def _heard_file(self, run: Run) -> Path:
        return self.warehouse.reports / f"gate-{digest([run.spec, run.model])}.json"

    def _as_of(self, run: Run) -> str:
        """Changes with anything that is recorded for the spec and model."""
        pinned = runs.baseline(self.warehouse, run.spec, run.model)
        series = self._series[run.spec, run.model]
        return digest([[(one.run_id, one.revision) for one in series], pinned and pinned.run_id])

    @cached_property
    def _history(self) -> Sequence[Run]:
        return runs.states(self.warehouse)

    @cached_property
    def _series(self) -> dict[_Key, list[Run]]:
        series: dict[_Key, list[Run]] = {}
        for run in {state.stem: state for state in self._history}.values():
            series.setdefault((run.spec, run.model), []).append(run)
        return series

    @cached_property
    def _models(self) -> dict[str, list[Run]]:
        models: dict[str, list[Run]] = {}
        for run in {state.stem: state for state in self._history}.values():
            models.setdefault(run.run_id, []).append(run)
        return models


def _can_be_gated(run: Run) -> bool:
    """The pages of any other run say by themselves that it cannot open the gate."""
    return run.source == "real" and run.status != "measured" and bool(run.endpoints)


def _version(run: Run) -> _Version:
    return run.spec, run.model, run.endpoints


def _statements(answer: ModelResult) -> list[Statement]:
    return list(answer.statements) or [Statement("remark", answer.message)]
