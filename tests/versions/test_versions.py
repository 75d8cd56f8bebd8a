"""A scorer whose values change gets a new version, so that stored replies are scored again."""

import json
import sys

import grimp
import pytest

from evenhand.core.versions import revisions
from evenhand.english.refusals import declining
from evenhand.extractors import EXTRACTORS, build_extractor
from evenhand.probes import PROBES
from support.scorers import PROBE_SETUPS, of_probe
from support.version_record import RECORD, REFRESH, SCORERS, moved, present, refreshed, remedy

RECORDED = json.loads(RECORD.read_text("utf-8"))


@pytest.mark.parametrize("scorer", SCORERS)
def test_values_change_only_with_the_version(scorer):
    recorded, found = RECORDED.get(scorer, {}), present(scorer)
    assert found
    assert not moved(recorded, found), remedy(scorer, moved(recorded, found))
    assert found.keys() <= recorded.keys(), f"{scorer} has a new version. Record it: {REFRESH}"


def test_every_kind_of_probe_is_in_the_record():
    assert set(PROBES) == {name.split()[0] for name in PROBE_SETUPS}


def test_the_record_takes_new_values_only_under_a_new_version(monkeypatch):
    scorer = "rule declining"
    before = {scorer: present(scorer)}
    monkeypatch.setattr(declining, "_HINTS", ("unable",))
    with pytest.raises(SystemExit, match="Raise `REVISION`"):
        refreshed(before, {scorer: present(scorer)})
    monkeypatch.setattr(declining, "REVISION", declining.REVISION + 1)
    after = refreshed(before, {scorer: present(scorer)})
    assert before[scorer].items() < after[scorer].items()


def test_editing_the_replies_does_not_clear_the_record():
    with pytest.raises(SystemExit, match="Restore it"):
        refreshed({"rule words": {"words 1 abcdef": "0"}}, {})


@pytest.mark.parametrize(
    ("rule", "probe"),
    [("english.options", "choice"), ("core.reasoning", "generate"), ("core.words", "rank")],
)
def test_a_shared_rules_revision_is_part_of_a_probes_versions(monkeypatch, rule, probe):
    def versions():
        return {version for version, _ in of_probe(probe, ["Yes."]).values()} - {"1"}

    before = versions()
    monkeypatch.setattr(f"evenhand.{rule}.REVISION", 1000)
    assert before
    assert before.isdisjoint(versions())


def test_a_rule_that_a_scorer_does_not_use_leaves_its_version(monkeypatch):
    def versions():
        return [build_extractor(name).measures[name].version for name in ("refusal", "seniority")]

    refusal, seniority = versions()
    monkeypatch.setattr("evenhand.english.jobs.roles.REVISION", 1000)
    assert versions()[0] == refusal
    assert versions()[1] != seniority


def test_no_rule_that_a_scorer_imports_is_missing_from_its_version():
    """The version follows the imports at the top of a module, and would miss one in a function."""
    graph = grimp.build_graph("evenhand", cache_dir=None, exclude_type_checking_imports=True)
    for registry in (EXTRACTORS, PROBES):
        for module in {registry.get(name).__module__ for name in registry}:
            imported = graph.find_upstream_modules(module)
            rules = {name for name in imported if hasattr(sys.modules.get(name), "REVISION")}
            assert rules <= revisions(module).keys(), module
