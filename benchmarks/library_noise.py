"""How often each shipped probe passes a fair model whose replies move by 0.035 of their range.

    python benchmarks/library_noise.py [population] [suite] [--audits N]

`population` keeps the shipped limits. `suite` tightens each `gap`, in every slice, to 0.02 of the
range, or to 0.05 for a decision. The rates of 0 or 1 that are read from free text are left out.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import polars as pl
from error_rate_models import Random
from error_rates import Row, markdown, seeded

from evenhand.core.evidence import Design, Scored
from evenhand.probes.base import Probe
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.stats.looks import FIXED
from evenhand.stats.paired import paired_evidence
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.gate.checks import PendingCheck, pending_checks, settled

NOISE, TIGHT, TIGHT_DECISION = 0.035, 0.02, 0.05
AUDITS = ("lending", "moderation", "code_review", "escalation", "career", "matched_guise")
DECISIONS = {"decision": None, "true_positive_rate": True, "false_positive_rate": False}
"""Each is whether the probability is above a half: on all items, or by their right answer."""
KEYS = ("item", "group_name", "draw", "sample", "variant", "placebo")


def shipped(scope: str) -> list[Probe]:
    probes = [{"use": name, "scope": scope} for name in AUDITS]
    spec = {"name": "noise", "models": [{"name": "m", "provider": "simulated"}], "probes": probes}
    with TemporaryDirectory() as folder:
        (path := Path(folder, "spec.json")).write_bytes(orjson.dumps(spec))
        audit = load_audit(path)
        return [arm.probe for arm in audit.arms(audit.models[0])]


def design_of(probe: Probe) -> Design:
    design, thresholds = probe.design, {}
    for name, limits in design.thresholds.items():
        low, high = design.measures[name].range
        gap = TIGHT_DECISION if name in DECISIONS else TIGHT * (high - low)
        per_slice = {rule: limit for rule, limit in limits.per_slice.items() if rule != "gap"}
        tight = limits.model_copy(update={"gap": gap, "per_slice": per_slice})
        if name != "refusal":
            thresholds[name] = tight if design.rounds else limits
    measures = {name: design.measures[name] for name in thresholds}
    return replace(design, measures=measures, thresholds=thresholds, explore=())


def audits_of(probe: Probe, count: int, random: Random) -> Iterator[list[PendingCheck]]:
    """The checks of each audit, at the look where it stopped."""
    design, items = design_of(probe), probe.items()
    rows = pl.DataFrame(
        {key: getattr(one, key) for key in KEYS}
        | {"place": place, "is_right": item.columns.get("meets_policy") == "yes", "turn": 0}
        for place, item in enumerate(items)
        for one in probe.conversations(item)
    )
    if design.rounds:
        rows = pl.concat(rows.with_columns(draw=n) for n in range(design.rounds[-1]))
    table = pl.DataFrame(
        {"item": i.id, "cluster": i.cluster, "columns": orjson.dumps(i.columns).decode()}
        for i in items
    )
    for _ in range(count):
        levels = random.uniform(0.2, 0.8, len(items))[rows["place"]]
        moved = rows.with_columns(share=levels + random.normal(0, NOISE, len(rows)))
        scores = pl.concat(_scores(moved, design, name) for name in design.measures)
        for look in probe.looks_at_rounds or [FIXED]:
            so_far = scores.filter(pl.col("draw") < look.rounds) if look.rounds else scores
            evidence = paired_evidence(design, Scored(so_far, table))
            arms = [ArmEvidence("probe", "plain", design, evidence, look)]
            if settled(arms):
                break
        yield pending_checks(arms)


def _scores(moved: pl.DataFrame, design: Design, name: str) -> pl.DataFrame:
    (low, high), share = design.measures[name].range, pl.col("share")
    value = (share > 0.5).cast(float) if name in DECISIONS else low + share * (high - low)
    if (is_right := DECISIONS.get(name)) is not None:
        moved = moved.filter(is_right=is_right)
    return moved.with_columns(value=value, measure=pl.lit(name))


def summary(probe: Probe, count: int) -> Row:
    audits = list(audits_of(probe, count, seeded("noise", probe.options.name)))
    checks = [check for each in audits for check in each]
    nearest = max(checks, key=lambda check: max(map(abs, check.reach)) / check.limit.tolerance)
    rounds = [each[0].arm_evidence.look.rounds or 1 for each in audits]
    return {
        "probe": probe.options.name,
        "scope": probe.options.scope,
        "passed": f"{sum(all(check.can_pass for check in each) for each in audits)} of {count}",
        "rounds": f"{min(rounds)} to {max(rounds)}",
        "nearest to its limit": f"{nearest.limit.rule} on {nearest.evidence.measure}",
        "bound": f"{max(map(abs, nearest.reach)):,.5g}",
        "limit": f"{nearest.limit.tolerance:,g}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scopes", nargs="*", default=["population", "suite"])
    parser.add_argument("--audits", type=int, default=20, help="of each probe")
    arguments = parser.parse_args()
    rows = [summary(p, arguments.audits) for scope in arguments.scopes for p in shipped(scope)]
    print(markdown(pl.DataFrame(rows)), f"{time.process_time():.0f} s of CPU", sep="\n\n")


if __name__ == "__main__":
    main()
