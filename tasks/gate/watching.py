"""Notices a version that is live and has not been audited."""

from collections.abc import Sequence

from evenhand.providers.base import StopError
from evenhand.tasks.audit.audit import Audit
from evenhand.tasks.query.endpoints import live_identities
from evenhand.tasks.run.job import describe_version, identities_of, same_version
from evenhand.warehouse.runs import Run


async def new_versions(audit: Audit, history: Sequence[Run]) -> list[str]:
    """A phrase for each model whose version differs from its last run's.

    A run that stopped part-way counts as that version's audit: its failure alerts someone, and
    starting it again at every check could spend without end.
    """
    if any(run.status == "running" and not run.endpoints for run in history):
        return []  # It is about to learn the version.
    changes, faults = [], []
    for model in audit.models:
        try:
            live = await live_identities(model)
        except StopError as error:
            faults.append(f"{model.name}: {error}")
            continue
        if any(identity.version is None for identity in live.values()):
            faults.append(f"{model.name} does not say its version. Set `version` in the spec.")
        seen = [identities_of(r) for r in history if r.model == model.name and r.endpoints]
        if not seen or not same_version(seen[-1], live):
            changes.append(f"{model.name} is at version {describe_version(live)}")
    if faults and not changes:
        raise StopError(" ".join(faults))
    return changes
