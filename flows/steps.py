"""Runs a job's stages as Prefect tasks, with an edge from each stage to the next."""

from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from typing import Any

from prefect import State, Task, allow_failure, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed

from evenhand.tasks.gate.result import EXIT_CODES
from evenhand.tasks.run.steps import Steps
from evenhand.warehouse.runs import Run, RunStatus


class PrefectSteps(Steps):
    """Runs of one stage in a row, such as batches, stand side by side after the stage before."""

    def __init__(self, after: Iterable["PrefectSteps"] = ()):
        self._stage = ""
        self._upstream: list[State] = []
        self._latest: list[State] = [state for steps in after for state in steps._latest]

    async def run(self, label: str, stage: Callable[..., Any], *arguments: Any) -> Any:
        """Arguments and results pass Prefect by: it would walk them, and could store them."""
        if stage.__name__ != self._stage:
            self._stage, self._upstream, self._latest = stage.__name__, self._latest, []
        plainly, results = super().run, []

        async def work() -> State | None:
            results.append(result := await plainly(label, stage, *arguments))
            return state_of(result.status, result.message) if isinstance(result, Run) else None

        # The report follows a gate that failed, too.
        edges = [allow_failure(state) for state in self._upstream]
        state = await _task_named(self._stage)(work, label, wait_for=edges, return_state=True)
        self._latest.append(state)
        if not results:
            await state.aresult()  # Raises what stopped the stage.
        return results[0]


def state_of(status: RunStatus, message: str | None) -> State:
    if EXIT_CODES[status] == 0:
        return Completed(message=message)
    return Failed(name=status.capitalize(), message=message)


@cache
def _task_named(name: str) -> Task[..., Any]:
    # No retries, whatever the user's default: a stage keeps its own count of what it has paid for.
    @task(
        name=name, task_run_name="{label}", cache_policy=NO_CACHE, persist_result=False, retries=0
    )
    async def run(work: Callable[[], Awaitable[State | None]], label: str) -> State | None:
        return await work()

    return run
