import pytest

from evenhand.tasks.query import retries


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.002)
