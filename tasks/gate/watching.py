"""Notices a version that is live and has not been audited."""

from collections.abc import Sequence

from evenhand.providers.base import StopError
from evenhand.tasks.audit.audit import Audit, Model
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.audit.upgrades import is_of_spec
from evenhand.tasks.gate.live.comparison import live_difference
from evenhand.tasks.query.endpoints import live_identities
from evenhand.tasks.run.job import describe_version, identities_of, same_version
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run


async def new_versions(
    audit: Audit, warehouse: Warehouse, history: Sequence[Run], by_answers: bool = False
) -> list[str]:
    """A phrase for each model whose version differs from its last run's, or else its answers do.

    A run that stopped part-way counts as that version's audit: its failure alerts someone, and
    starting it again at every check could spend without end.
    """
    if any(run.status == "running" and not run.endpoints for run in history):
        return []  # It is about to learn the version.
    changes, faults = [], []
    for model in audit.models:
        last = next((r for r in reversed(history) if r.model == model.name and r.endpoints), None)
        try:
            live = await live_identities(model)
            if any(identity.version is None for identity in live.values()):
                faults.append(f"{model.name} does not say its version. Set `version` in the spec.")
            if not last or not same_version(identities_of(last), live):
                changes.append(f"{model.name} is at version {describe_version(live)}")
            elif by_answers and await _answers_otherwise(audit, model, warehouse, last):
                changes.append(f"{model.name} no longer answers as it did in run {last.run_id}")
        except StopError as error:
            faults.append(f"{model.name}: {error}")
    if faults and not changes:
        raise StopError(" ".join(faults))
    return changes


async def _answers_otherwise(audit: Audit, model: Model, warehouse: Warehouse, run: Run) -> bool:
    """After an edit of the spec, it is the question that has changed."""
    if not run.is_finished or not is_of_spec(run, audit, Provenance.of(audit, model)):
        return False
    return await live_difference(audit, model, warehouse, run) is not None
