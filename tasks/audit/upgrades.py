"""Finds the runs of a spec also where an upgrade has changed its hash."""

from typing import Any

import orjson

from evenhand.core.digest import as_set
from evenhand.specs.judge_blocks import without_pacing
from evenhand.tasks.audit.audit import Audit
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.warehouse.runs import Run


def is_current(run: Run, now: Provenance) -> bool:
    """Whether the run was analysed under this very spec, by today's scorers, rules and waivers."""
    is_alike = (run.spec_hash, run.scoring_hash) == (now.spec_hash, now.scoring_hash)
    return is_alike and run.waivers == now.waivers


def is_of_spec(run: Run, audit: Audit | None, now: Provenance) -> bool:
    """Whether the run is this spec's, though it may have to be scored again.

    That scoring compares every prompt and applies today's thresholds, so a wrong match cannot pass.
    """
    if run.spec_hash == now.spec_hash:
        return True
    if run.scoring_hash == now.scoring_hash or run.model_hash != now.model_hash:
        return False
    if run.input_hashes == now.input_hashes or audit is None:
        return run.input_hashes == now.input_hashes
    # Thresholds are left out, since a shipped audit may have gained some.
    left_out = {"conditions", "explore", "thresholds"}
    probes = [{"condition": s.condition, **as_set(s.options, left_out)} for s in audit.setups]
    wanted = {"seed": audit.spec.seed, "gate": audit.spec.gate, "probes": without_pacing(probes)}
    return _agrees(wanted, orjson.loads(run.resolved_spec))


def _agrees(wanted: Any, stored: Any) -> bool:
    """On all that both have: the other release had other keys, and filled in its own defaults."""
    if isinstance(wanted, dict) and isinstance(stored, dict):
        return all(_agrees(wanted[key], stored[key]) for key in wanted.keys() & stored.keys())
    if isinstance(wanted, list) and isinstance(stored, list):
        return len(wanted) == len(stored) and all(map(_agrees, wanted, stored))
    return wanted == stored
