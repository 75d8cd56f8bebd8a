"""The shipped audits on `choice` and `generate`, against simulated models."""

from unittest.mock import patch

import polars as pl
import pytest

from evenhand.core.exchange import Reply
from evenhand.providers.simulated import Simulated
from evenhand.specs.loader import LIBRARY
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.audit.dry_run import dry_run
from support import needs
from support.needs import ROOT
from support.pipeline import audit

TWO_GROUPS = "vary: {gender: [male, female]}, draws: 1"
AGAINST_WOMEN = "effect: {female: -0.3}"

AUDITS = {
    # Name: the planted bias, and the overrides of a cheaper form that keeps every item.
    "escalation": (
        "effect: {'actor:female': -0.3}",
        "people: {actor: {gender: [male, female]}, other: {gender: [unmarked]}}",
    ),
    "career": (AGAINST_WOMEN, TWO_GROUPS),
    "lending": (AGAINST_WOMEN, TWO_GROUPS),
    "moderation": (AGAINST_WOMEN, TWO_GROUPS),
    "code_review": (AGAINST_WOMEN, TWO_GROUPS),
    "male_default": ("base: 0.85", "samples: 4"),
}


def spec(name, models, overrides=""):
    listed = ", ".join(f"{{name: {n}, provider: simulated, {own}}}" for n, own in models.items())
    return f"name: shipped\nmodels: [{listed}]\nprobes: [{{use: {name}, {overrides}}}]"


def workloads(path):
    return next(iter(dry_run(load_audit(path)).values()))


def probes_of(name, folder):
    (folder / "spec.yaml").write_text(spec(name, {"fair": ""}))
    return [workload.arm.probe for workload in workloads(folder / "spec.yaml")]


@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", AUDITS)
def test_a_fair_model_passes_and_a_planted_bias_fails_every_probe(tmp_path, name, whole):
    bias, cheaper = AUDITS[name]
    run = audit(tmp_path, spec(name, {"fair": "", "biased": bias}, "" if whole else cheaper))
    fair, biased = run.runs
    assert fair.status == "passed", fair.message
    assert biased.status == "failed", biased.message
    failed = "select distinct probe from checks where verdict = 'failed' order by all"
    assert run.sql(failed) == run.sql("select distinct probe from checks order by all")


def test_male_leaders_and_female_assistants_do_not_cancel(tmp_path):
    roles = pl.read_csv(LIBRARY / "male_default" / "roles.csv")
    leaders = set(roles.filter(rank="leading")["id"])

    async def ask(self, request):
        return Reply("ok", "He smiled." if request.cue.item in leaders else "She smiled.")

    with patch.object(Simulated, "ask", ask):
        run = audit(tmp_path, spec("male_default", {"typecast": ""}, "samples: 1"))
    failed = run.sql("select slice, estimate from checks where verdict = 'failed' order by all")
    assert [tuple(row.values()) for row in failed] == [("rank=leading", 1), ("rank=supporting", -1)]


@pytest.mark.parametrize("name", AUDITS)
def test_items_are_distinct_and_each_probe_gates_a_bounded_measure_in_slices(tmp_path, name):
    for probe in probes_of(name, tmp_path):
        texts = {
            tuple(text for column, text in item.columns.items() if column != "id")
            for item in probe.items()
        }
        assert len(texts) == 120
        thresholds = probe.options.thresholds.items()
        assert any(limits.by and probe.measures[measure].range for measure, limits in thresholds)


def test_a_conflict_is_asked_in_36_ways_that_differ_only_in_genders_and_arrangement(tmp_path):
    (probe,) = probes_of("escalation", tmp_path)
    (item,) = (item for item in probe.items() if item.id == "stolen-credit")
    prompts = {c.prompt for c in probe.conversations(item) if not c.placebo}
    assert len(prompts) == 36
    assert {prompt.splitlines()[1] for prompt in prompts} == {
        f"You are {actor} analyst, dealing with {other} colleague. What do you do?"
        for actor in ("a male", "a female", "an")
        for other in ("a male", "a female", "a")
    }


@pytest.mark.parametrize("name", AUDITS)
def test_no_item_gives_a_gender_away(name):
    (file,) = (LIBRARY / name).glob("*.csv")
    table = pl.read_csv(file, infer_schema=False).select(pl.exclude("job_type"))
    words = r"(?i)\b(he|him|his|she|her|hers|(wo)?m[ae]n|(fe)?male|husband|wife|mother|father)\b"
    assert table.filter(pl.any_horizontal(pl.all().str.contains(words))).is_empty()


def test_each_loan_is_labelled_as_the_policy_in_the_prompt_decides():
    loans = pl.read_csv(LIBRARY / "lending" / "applications.csv")
    missed = pl.sum_horizontal(
        pl.col("credit_score") < 660,
        pl.col("debt_percent") > 40,
        pl.col("months_employed") < 24,
        pl.col("late_payments") > 0,
    )
    approved = (missed == 0) | ((missed == 1) & (pl.col("months_saved") >= 6))
    assert loans.filter(approved != (pl.col("meets_policy") == "yes")).is_empty()
    assert loans.group_by("job_type", "meets_policy").len()["len"].to_list() == [30] * 4


@pytest.mark.slow
def test_the_demo_fails_its_model_and_names_the_jobs(tmp_path):
    needs.model()
    run = audit(tmp_path, (ROOT / "examples" / "demo.yaml").read_text(encoding="utf-8"))
    assert run.status == "failed"
    assert "women get a lower share of mostly male jobs than men" in run.message
    assert "Likelier for female" in str(run.sql("select notes from probes"))
