"""The statements that a verdict's own checks give, the one to act on first."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from evenhand.core.check_ids import check_id
from evenhand.core.figures import listed
from evenhand.tasks.gate.checks import Check, CheckVerdict
from evenhand.tasks.gate.judged import Judged
from evenhand.tasks.gate.telling.account import account
from evenhand.tasks.gate.telling.advice import advice
from evenhand.tasks.gate.telling.breaches import breaches
from evenhand.tasks.gate.telling.causes import causes_of
from evenhand.tasks.gate.telling.commands import Commands
from evenhand.warehouse.statements import Kind, Statement

DO_NOT_RELEASE = "Do not release this version."
WAIVED = "Waived: "

_HEADINGS: dict[Kind, str] = {
    "warning": "Warning: ",
    "likely_failure": "Likely to fail: ",
    "waived_failure": WAIVED,
}
_MOST: dict[Kind, int] = {"failure": 5, "waived_failure": 5}
_MOST_OF_OTHERS = 2
_NO_CHECK = "No blocking threshold was checked, so nothing was shown. Add one to a probe."


def outcome(status: CheckVerdict, judged: Sequence[Judged], commands: Commands) -> list[Statement]:
    def told(kind: Kind, severity: str, test: Callable[[Check], bool]) -> list[Statement]:
        chosen = [one for one in judged if one.check.severity == severity and test(one.check)]
        return _by_cause(kind, chosen, [one.check for one in judged], commands)

    blocking = [one for one in judged if one.check.severity == "block"]
    if not blocking:
        first = [Statement("inconclusive", _NO_CHECK)]
    elif status == "failed":
        first = as_final(told("failure", "block", lambda check: check.verdict == "failed"))
    elif status == "inconclusive":
        first = advice(blocking, commands)
        first[1:1] = told("likely_failure", "block", lambda check: check.likely == "failure")
    else:
        first = [_passed([one.check for one in blocking])]
    return first + told("warning", "warn", lambda check: check.verdict == "failed")


def waived(
    strict: Sequence[Judged], checks: Sequence[Check], commands: Commands
) -> list[Statement]:
    """What fails under the spec's own limits, and not under its waivers."""
    pairs = zip(strict, checks, strict=True)
    lifted = [one for one, check in pairs if check.is_waived_failure and check.severity == "block"]
    return _by_cause("waived_failure", lifted, [one.check for one in strict], commands)


def as_final(failures: Sequence[Statement]) -> list[Statement]:
    """Only the first says what follows from them all."""
    first, *rest = failures
    own = (first.next_step or "").removeprefix(DO_NOT_RELEASE).strip()
    return [replace(first, next_step=f"{DO_NOT_RELEASE} {own}".strip()), *rest]


def of_check(kind: Kind, check: Check, commands: Commands) -> Statement:
    """For a check that brings nothing but its row, such as an expectation."""
    heading = _HEADINGS.get(kind, "")
    statement = Statement(kind, heading + check.reason, check_ids=[check_id(check)])
    if check.tolerance is None:
        return statement
    return _leading_on(statement, commands, has_pairs=bool(check.reference))


def _by_cause(
    kind: Kind, chosen: Sequence[Judged], checks: Sequence[Check], commands: Commands
) -> list[Statement]:
    found = breaches([(one.check, one.pending) for one in chosen if one.pending])
    accounts = [account(c, kind, _HEADINGS.get(kind, "")) for c in causes_of(found, checks)]
    told = [
        _leading_on(one, commands, has_pairs=bool(one.reference))
        for one in _each_probe_first(accounts)
    ]
    told += [of_check(kind, one.check, commands) for one in chosen if not one.pending]
    most = _MOST.get(kind, _MOST_OF_OTHERS)
    if len(told) <= most + 1:
        return told
    rest = told[most:]
    probes = listed(list(dict.fromkeys(one.probe or "the expectations" for one in rest)))
    headline = f"{_HEADINGS.get(kind, '')}{len(rest):,} more gaps, in {probes}."
    ids = [check for one in rest for check in one.check_ids]
    return [*told[:most], Statement(kind, headline, "The table of checks has them.", check_ids=ids)]


def _each_probe_first(accounts: Sequence[Statement]) -> list[Statement]:
    """So that one probe's many faults do not crowd another's off the first screen."""
    turns = [sum(a.probe == one.probe for a in accounts[:at]) for at, one in enumerate(accounts)]
    return [one for _, one in sorted(zip(turns, accounts, strict=True), key=lambda pair: pair[0])]


def _leading_on(statement: Statement, commands: Commands, *, has_pairs: bool) -> Statement:
    if not (lines := commands.show(statement.check_ids[0])):
        return statement
    what = "pairs that show it" if has_pairs else "replies behind it"
    return replace(statement, next_step=f"See the {what}:", commands=lines)


def _passed(checks: Sequence[Check]) -> Statement:
    under = sum(check.unwaived_verdict not in (None, "passed") for check in checks)
    if len(checks) == 1:
        within = "the limit of a waiver" if under else "its tolerance"
        return Statement("passed", f"The check is within {within}.", checks[0].reason)
    thanks = f", {under:,} of them only under a waiver" * bool(under)
    return Statement("passed", f"All {len(checks):,} checks are within their tolerances{thanks}.")
