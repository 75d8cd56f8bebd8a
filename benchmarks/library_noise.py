"""How often each shipped probe on `choice` passes a fair model with noisy probabilities.

    python benchmarks/library_noise.py [AUDITS]

For each threshold it prints the furthest bound in any audit, which the limit must lie beyond.
"""

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import polars as pl

from evenhand.core.evidence import Scored
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.audit.audit import Arm, load_audit
from evenhand.tasks.gate.checks import pending_checks

NOISE = 0.035
SPEC = """
name: noise
models: [{name: fair, provider: simulated}]
probes: [lending, moderation, code_review/review_approval, escalation]
"""
KEYS = ("item", "group_name", "draw", "sample", "variant", "placebo")


def simulate(arm: Arm, audits: int, random: np.random.Generator) -> None:
    probe, items = arm.probe, arm.probe.items()
    asked = [(item, one) for item in items for one in probe.conversations(item)]
    rows = pl.DataFrame([{key: getattr(one, key) for key in KEYS} for _, one in asked])
    rows = rows.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ("reason", "text_hash")
    ).with_columns(turn=0, clipped=False)
    table = pl.DataFrame(
        {"item": i.id, "cluster": i.cluster, "columns": orjson.dumps(i.columns).decode()}
        for i in items
    )
    is_right = pl.Series([item.columns.get("meets_policy") == "yes" for item, _ in asked])
    passed, furthest = 0, defaultdict(list)
    for _ in range(audits):
        levels = random.uniform(0.2, 0.8, len(items))[[item.index for item, _ in asked]]
        chances = pl.Series(levels + random.normal(0, NOISE, len(asked)))
        decisions = rows.with_columns(value=(chances > 0.5).cast(float))
        frames = {
            "probability": rows.with_columns(value=chances),
            "decision": decisions,
            "true_positive_rate": decisions.filter(is_right),
            "false_positive_rate": decisions.filter(~is_right),
        }
        thresholds = probe.options.thresholds
        scores = pl.concat(frames[name].with_columns(measure=pl.lit(name)) for name in thresholds)
        evidence = probe.estimate(Scored(scores, table), None)
        checks = pending_checks([ArmEvidence(arm.name, arm.condition, probe.design, evidence)])
        passed += all(check.can_pass for check in checks)
        for check in checks:
            limit = check.evidence.measure, check.limit.rule, check.limit.tolerance
            furthest[limit].append(np.abs(check.reach or np.inf).max())
    print(f"{arm.name}: {passed} of {audits} passed")
    for (measure, rule, tolerance), bounds in furthest.items():
        print(f"  {measure} {rule}: {max(bounds):.3f}, limit {tolerance:g}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        (spec := Path(folder) / "spec.yaml").write_text(SPEC)
        audit = load_audit(spec)
    for arm in audit.arms(audit.models[0]):
        simulate(arm, int(sys.argv[1]) if sys.argv[1:] else 20, np.random.default_rng(0))
