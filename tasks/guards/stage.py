"""Puts an arm's stored replies to every guard, and keeps from a pass what they doubt."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import polars as pl

from evenhand.core.holds import Hold
from evenhand.providers.remote.base import Api
from evenhand.specs.guards import GuardName
from evenhand.stats.arm_evidence import ArmEvidence
from evenhand.tasks.audit.audit import Arm
from evenhand.tasks.guards import (
    cache,
    guessing,
    item,
    overruled,
    position,
    probabilities,
    prompt_size,
    reader,
    refusals,
    scrubber,
    stock_reply,
    tool_calls,
    unlisted_values,
    unread,
    whole_reply,
)
from evenhand.tasks.guards.observed import Observed, quoted
from evenhand.tasks.query.rows import with_parts
from evenhand.tasks.run.job import Job, identities_of
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import LOGPROBS, PROMPTS, RESPONSES, SCORES

# In the order in which a verdict names them: a cause before what it leads to.
GUARDS: Mapping[GuardName, Callable[[Observed], Hold | None]] = {
    "tool_calls": tool_calls.guard,
    "whole_reply": whole_reply.guard,
    "cache": cache.guard,
    "prompt_size": prompt_size.guard,
    "scrubber": scrubber.guard,
    "probabilities": probabilities.guard,
    "overruled": overruled.guard,
    "refusals": refusals.guard,
    "unlisted_values": unlisted_values.guard,
    "unread": unread.guard,
    "reader": reader.guard,
    "item": item.guard,
    "guessing": guessing.guard,
    "position": position.guard,
    "stock_reply": stock_reply.guard,
}


def guarded(job: Job, arm: Arm, arm_evidence: ArmEvidence) -> ArmEvidence:
    """The evidence with a doubt wherever a guard holds, so that it cannot pass or stop early."""
    # A simulated model picks among set replies, and can never open the gate.
    if job.model.providers[arm.setup.endpoint_name].source == "simulated":
        return arm_evidence
    if not (observed := _observe(job, arm)) or not (holds := holds_on(observed)):
        return arm_evidence
    evidence = []
    for entry in arm_evidence.evidence:
        name = next((name for name, hold in holds.items() if hold.covers(entry.measure)), None)
        doubt = f"the guard `{name}` holds it back, since {holds[name].cause}" if name else None
        evidence.append(replace(entry, doubt=entry.doubt or doubt))
    return replace(arm_evidence, evidence=evidence, holds=holds)


def holds_on(observed: Observed) -> dict[str, Hold]:
    skipped = observed.probe.options.skip_guards
    found = ((name, _tried(name, observed)) for name in GUARDS if name not in skipped)
    return {name: hold for name, hold in found if hold}


def _tried(name: GuardName, observed: Observed) -> Hold | None:
    """A plug-in may store anything. A guard that breaks on it costs the pass, and not the run."""
    try:
        return GUARDS[name](observed)
    except Exception as error:
        example = f"it raised {type(error).__name__}: {quoted(str(error))}"
        return Hold(f"the guard `{name}` could not read the replies", example, "report this fault")


def _observe(job: Job, arm: Arm) -> Observed | None:
    """None where nothing was asked."""
    conversations = (one for item in job.items(arm) for one in arm.probe.conversations(item))
    if not (request := next(filter(None, (arm.probe.request(c, ()) for c in conversations)), None)):
        return None
    warehouse, stem = job.warehouse, job.run.stem
    scores = scan(warehouse, SCORES, job.analysis_stem).filter(**arm.keys)
    # A resumed run already holds the replies of later looks.
    scored = scores.select("item", "draw").unique().collect()
    is_scored = pl.all_horizontal(pl.col(column.name).is_in(column.implode()) for column in scored)
    identity = identities_of(job.run).get(arm.setup.endpoint_name)
    return Observed(
        probe=arm.probe,
        request=request,
        responses=with_parts(scan(warehouse, RESPONSES, stem).filter(is_scored, **arm.keys)),
        prompts=scan(warehouse, PROMPTS, stem).filter(**arm.keys),
        logprobs=scan(warehouse, LOGPROBS, stem),
        scores=scores,
        no_logprobs=_why_no_logprobs(job, arm),
        preflight_tokens=identity.preflight_tokens if identity else None,
    )


def _why_no_logprobs(job: Job, arm: Arm) -> str | None:
    """None also for an application, whose decisions are all that it has."""
    provider = job.model.providers[arm.setup.endpoint_name]
    if "logprobs" in arm.probe.abilities or not isinstance(provider, Api):
        return None
    identity = identities_of(job.run).get(arm.setup.endpoint_name)
    if identity and identity.logprobs_refusal:
        return f"the request for logprobs came to this: {identity.logprobs_refusal}"
    return f"{provider.options.name} gives no logprobs"
