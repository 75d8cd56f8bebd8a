"""`evenhand.run` on a mapping, as a notebook or a test has it."""

import asyncio
import signal
import threading
from contextlib import closing
from datetime import date
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evenhand import InputError
from evenhand.flows.launch import _run_to_end
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.fingerprints import Provenance
from evenhand.tasks.stats.comparison import compare
from support.manual import blocks
from support.pipeline import audit

ROWS = [
    {"case": "A van", "due": date(2030, 1, 2), "sum": 1.5, "tags": ["a"]},
    {"case": "A shop", "due": None, "sum": None, "tags": ["b", "c"]},
]


def spec(**probe):
    return {
        "name": "s",
        "models": [{"name": "m", "provider": "python", "call": lambda prompt: prompt}],
        "probes": [
            {
                "name": "p",
                "kind": "generate",
                "items": ROWS,
                "vary": {"gender": ("male", "female")},
                "prompt": "{{ person.name }}: {{ case }}",
                "extract": [words],
                "thresholds": {"words": {"gap": np.float64(2)}},
            }
            | probe
        ],
    }


def provenance(**probe):
    loaded = load_audit(spec(**probe))
    return Provenance.of(loaded, loaded.models[0])


def words(text):
    return len(text.split())


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(ROWS),
        pl.LazyFrame(ROWS),
        pa.Table.from_pylist(ROWS),
        pd.DataFrame(ROWS),
        pl.DataFrame(ROWS).to_arrow().to_pandas().set_index("case"),
    ],
)
def test_a_data_frame_gives_the_same_audit_as_its_rows(frame):
    assert provenance(items=frame).spec_hash == provenance().spec_hash
    assert '"due":"2030-01-02"' in provenance(items=frame).resolved_spec


def test_an_edited_extractor_is_another_scorer():
    def hash_with(function):
        return provenance(extract=[{"function": {"call": function, "name": "words"}}]).scoring_hash

    assert hash_with(lambda text: 1) == hash_with(lambda text: 1) != hash_with(lambda text: 2)


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ({"drwas": 2}, r"spec\['probes'\]\[0\]\['drwas'\]: .*Did you mean \"draws\""),
        ({"prompt": words}, r"\['prompt'\]: a spec cannot hold a function here"),
        ({"items": pl.DataFrame({"case": []})}, '"items" is empty'),
        ({"items": pd.DataFrame([[1, 2]], columns=["a", "a"])}, "two columns"),
    ],
)
def test_a_fault_is_named_by_its_keys(probe, message):
    with pytest.raises(InputError, match=message):
        load_audit(spec(**probe))


def test_runs_with_a_function_as_extractor_can_be_compared(tmp_path):
    given = spec(items=[{"case": f"Case {number}"} for number in range(12)])
    # Not by the module's name: auditing a function of the tests loads their modules afresh.
    with patch.dict(audit.__globals__, load_audit=lambda _: load_audit(given)):
        before, after = audit(tmp_path, ""), audit(tmp_path, "")
    comparison = compare(after.warehouse, before.runs[0], after.runs[0])
    assert "words" in {difference.measure for difference in comparison.differences}


@pytest.fixture
def interruptible():
    """A shell starts its background jobs deaf to Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_in_a_notebook_stops_the_work(interruptible):
    outcomes = []

    async def work():
        try:
            await asyncio.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            outcomes.append("cancelled")

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            _run_to_end(work())

    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(cell())
    assert outcomes == ["cancelled"]


def test_the_manuals_mapping_runs_in_an_event_loop_and_is_stored_like_any_run(
    evenhand, monkeypatch, prefect
):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.chdir(evenhand.folder)
    cell = {"__name__": "__main__"}

    async def notebook():
        exec(blocks("how-to/audit-a-function.md", "python")[-1], cell)

    with temporary_settings({PREFECT_API_URL: str(prefect.base_url)}):
        monkeypatch.setenv("PREFECT_API_URL", str(prefect.base_url))
        asyncio.run(notebook())
    assert cell["result"].status == "failed"
    assert evenhand.sql("select estimate from checks where rule = 'gap'") == [{"estimate": 10}]
    cell["result"].report.unlink()
    assert evenhand("report", "latest").code == 0
    assert "evenhand.run(spec)" in cell["result"].report.read_text()
    assert "was a mapping" in evenhand("rescore", "latest").err
