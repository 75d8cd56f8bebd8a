"""What must be said beside a status: an earlier failure, and each waiver.

These depend on the day and on other runs, so the gate words them afresh for a stored verdict.
"""

from collections.abc import Sequence
from datetime import date

import orjson

from evenhand.core.check_ids import check_id
from evenhand.core.figures import counted, listed
from evenhand.specs.waivers import Waiver
from evenhand.stats.tolerances import Limit
from evenhand.tasks.gate.checks import Check
from evenhand.tasks.gate.failures import Failure, FailureRecord
from evenhand.tasks.gate.telling.units import Units
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run, analysed
from evenhand.warehouse.schema import PROBES
from evenhand.warehouse.statements import Statement

_WORDED_AFRESH = ("standing_failure", "lifted_failure", "waiver")
_WARNING_DAYS = 30
_MOST_LIFTED = 3
_NEW_VERSION = "If the model has changed under the same name, give it a new `version`."
_KEEP_IT = (
    "Taking a check out of the spec does not clear it: keep it, with a limit that you accept."
)


def with_notices(
    statements: Sequence[Statement], record: FailureRecord, run: Run, checks: Sequence[Check]
) -> list[Statement]:
    """In place of any earlier ones. Lifted failures come first, and waivers before the remarks."""
    terms = record.terms
    rates = _rates(record.warehouse, run) if terms.waivers else set()
    waivers = [
        _of_waiver(waiver, record, checks, is_rate=(waiver.probe, waiver.measure) in rates)
        for waiver in terms.waivers
    ]
    kept = [one for one in statements if one.kind not in _WORDED_AFRESH]
    at = 1 + max((at for at, one in enumerate(kept) if one.check_ids), default=0)
    if any(one.kind == "failure" for one in kept):  # What fails now matters more than what did.
        return [*kept[:at], *_of_lifted(record), *waivers, *kept[at:]]
    return [*_of_lifted(record), *kept[:at], *waivers, *kept[at:]]


def standing_notice(failure: Failure, *, is_of_another_run: bool) -> list[Statement]:
    """Why the gate gives a failure that is not the newest verdict. A fresh one needs no reason."""
    run_id, check = failure.run.run_id, failure.check
    if failure.is_unchecked:
        why = f"This version failed first, in run {run_id}. That failure stands. {_KEEP_IT}"
    elif check.is_waived_failure:
        why = (
            f"In run {run_id}, this version had a gap that only a waiver allowed. No waiver "
            "covers that gap now, so it fails again."
        )
    elif is_of_another_run:
        why = (
            f"This version failed first, in run {run_id}. That failure stands, and the gate exits "
            f"1: a later run of the same version and prompts does not clear it. {_NEW_VERSION}"
        )
    else:
        return []
    return [Statement("standing_failure", why, check_ids=[check_id(check)], other_run_id=run_id)]


def _of_lifted(record: FailureRecord) -> list[Statement]:
    """One for each thing that has lifted a failure, with the first run that had it."""
    first: dict[str, Failure] = {}
    for failure in record.failures:
        # The waiver's own notice tells of a gap that it has covered all along.
        if failure.lifted_by and not (failure.waiver and failure.check.is_waived_failure):
            first[failure.lifted_by] = failure
    return [
        Statement(
            "lifted_failure",
            f"This version {'needed a waiver' if one.check.is_waived_failure else 'failed first,'} "
            f"in run {one.run.run_id}, and since then {change}.",
            check_ids=[check_id(one.check)],
            other_run_id=one.run.run_id,
        )
        for change, one in list(first.items())[:_MOST_LIFTED]
    ]


def _rates(warehouse: Warehouse, run: Run) -> set[tuple[str, str]]:
    """The probes and measures whose gaps are told in points."""
    probes = analysed(warehouse, PROBES, run).select("probe", "measures").collect()
    return {
        (probe, name)
        for probe, measures in probes.iter_rows()
        for name, measure in orjson.loads(measures).items()
        if measure["is_rate"]
    }


def _of_waiver(
    waiver: Waiver, record: FailureRecord, checks: Sequence[Check], *, is_rate: bool
) -> Statement:
    terms = record.terms
    blocks = [t for (probe, _), t in terms.thresholds.items() if probe == waiver.probe]
    limits = {
        rule: thresholds.tolerance(rule, bool(waiver.slice))
        for block in reversed(blocks)
        if (thresholds := block.get(waiver.measure))
        for rule in waiver.rules_in(thresholds)
    }
    units = Units.of(Limit(next(iter(limits), "gap"), waiver.up_to), is_rate=is_rate)
    own = listed([f"{units.typed(limit)} for `{rule}`" for rule, limit in limits.items()])
    whom = f" for {waiver.group}" * bool(waiver.group) + f" where {waiver.slice}" * bool(
        waiver.slice
    )
    what = f"on {waiver.measure} in {waiver.probe}{whom}"
    signed = f"by {waiver.by} ({waiver.reason})"
    covered = [check for check in checks if terms.waiver_for(check) == waiver]
    next_step: str | None
    if waiver.until < terms.today:
        headline = f"The waiver {what}, {signed}, expired on {waiver.until}."
        detail, next_step = f"The limit is again {own}.", "Remove the waiver, or renew it."
    else:
        headline = (
            f"A waiver {what} allows {units.typed(waiver.up_to)} until {waiver.until}, {signed}."
        )
        detail = " ".join(filter(None, [f"The spec's own limit is {own}.", _use(covered, record)]))
        next_step = _countdown(waiver.until, terms.today)
    ids = [check_id(check) for check in covered]
    return Statement(
        "waiver",
        headline,
        detail,
        next_step,
        check_ids=ids,
        probe=waiver.probe,
        measure=waiver.measure,
    )


def _use(covered: Sequence[Check], record: FailureRecord) -> str | None:
    if any(failure.check in covered for failure in record.standing()):
        return "What fails here is more than the waiver accepts."
    if covered and all((check.unwaived_verdict or check.verdict) == "passed" for check in covered):
        return "No check of this run needs the waiver."
    return None


def _countdown(until: date, today: date) -> str | None:
    if (days := (until - today).days) > _WARNING_DAYS:
        return None
    when = f"in {counted(days, 'day')}" if days else "tonight, at midnight UTC"
    return f"As of {today}, it expires {when}. Any gap that needs it then fails again."
