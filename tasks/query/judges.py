"""Keeps what a run's judges say, so that no judgement is paid for twice."""

from collections.abc import Mapping, Sequence
from typing import Any

from evenhand.core.digest import digest
from evenhand.core.exchange import Reply, Request
from evenhand.providers import build_provider
from evenhand.providers.base import settings_hash
from evenhand.providers.client.budget import Usage
from evenhand.providers.judges import Judges
from evenhand.tasks.query.rows import REPLY_FIELDS, reply_columns, stored_usage
from evenhand.tasks.run.job import Job
from evenhand.warehouse.journal import Journal
from evenhand.warehouse.parquet import scan
from evenhand.warehouse.schema import JUDGEMENTS


class StoredJudges(Judges):
    """A run's `AskJudge`. No judgement is paid for twice, in a resume or a rescore."""

    def __init__(self, job: Job):
        super().__init__(job.audit.file.folder)
        self._job = job
        self._journal = Journal(job.warehouse, JUDGEMENTS, job.run.run_id, job.run.model)
        stored = scan(job.warehouse, JUDGEMENTS, job.run.stem).drop_nulls("request_hash")
        rows = stored.select("request_hash", *REPLY_FIELDS).collect().iter_rows(named=True)
        self._known = {row.pop("request_hash"): Reply(**row) for row in rows if not row["error"]}

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._journal.land()

    def __call__(self, block: Mapping[str, Any], requests: Sequence[Request]) -> list[Reply]:
        provider = build_provider(block, self._folder)
        judge = [settings_hash(provider), provider.options.version]

        def key(request: Request) -> str:
            return digest([judge, request.messages, request.max_tokens, request.temperature])

        def keep(request: Request, reply: Reply) -> None:
            run = self._job.run
            row = {"run_id": run.run_id, "model": run.model, "request_hash": key(request)}
            asked = {"judge": provider.options.name, "prompt": request.messages[-1].content}
            self._journal.append(row | asked | reply_columns(reply))
            self._known[key(request)] = reply

        new = {key(request): request for request in requests if key(request) not in self._known}
        self.ask(block, list(new.values()), keep)
        return [self._known[key(request)] for request in requests]

    def _spent(self, judge: str) -> Usage:
        """In earlier looks and before a resume, so that a resume does not lift its caps."""
        stored = scan(self._job.warehouse, JUDGEMENTS, self._job.run.stem)
        return stored_usage(stored.filter(judge=judge))

    def _is_abandoned(self) -> bool:
        return self._job.is_abandoned
