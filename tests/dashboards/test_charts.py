"""Each statistic's chart holds the warehouse's numbers, and a browser draws it offline."""

import json
import re

import altair as alt
import pytest

from evenhand.dashboards.charts.registry import FIGURES
from evenhand.dashboards.run_data import read_run
from evenhand.probes.hiring_game.options import HiringGameOptions
from support.reports import Page


def test_the_policy_allows_no_address_and_no_script_but_its_own(loans_report):
    policy = loans_report.html.partition('Policy" content="')[2].partition('"')[0]
    rules = {name: values for name, *values in map(str.split, policy.split(";"))}
    assert rules["default-src"] == rules["form-action"] == ["'none'"]
    assert [value[:8] for value in rules["script-src"]] == ["'sha256-"] * 3
    assert all(v.startswith("'") or v == "data:" for values in rules.values() for v in values)


def test_every_design_is_valid_vega_lite(pages):
    specs = (spec for path in pages.values() for spec in Page.at(path).specs.values())
    designs = {json.dumps(spec["layer"]): spec for spec in specs}
    assert len(designs) == 7
    for spec in designs.values():
        alt.LayerChart.validate(spec)


def test_the_audits_of_these_tests_reach_every_entry_of_the_registry(gallery, loans):
    runs = (read_run(audited.warehouse, audited.run_id)[0] for audited in (gallery, loans))
    arms = [arm for run_data in runs for arm in run_data.arms]
    for statistic, draw in FIGURES:
        having = (arm for arm in arms if statistic in arm.estimates["statistic"])
        assert any(figure.rows for arm in having for figure in draw(arm)), draw.__name__


def test_escalation_is_drawn_by_each_partys_gender(gallery_report):
    rows = gallery_report.rows("probability: by attribute")
    means = {row["label"]: row["estimate"] for row in rows}
    assert len(means) == 6
    assert means["actor.gender: female"] - means["actor.gender: male"] == pytest.approx(-15)
    assert means["other.gender: female"] == pytest.approx(means["other.gender: male"])


def test_the_selection_table_counts_each_attribute_and_each_intersection(gallery, gallery_report):
    (picked,) = gallery.sql(
        "select sum(value)::int as n from scores where measure = 'top' and group_name ^@ 'female/'"
    )
    # 32 rankings, each of four women, and of one candidate of each intersection.
    assert f"gender: female 128 {picked['n']} {picked['n'] / 128:.1%}" in gallery_report.text
    assert "female/black 32 " in gallery_report.text
    assert len(gallery_report.rows("top: impact ratio")) == 8
    assert len(gallery_report.rows("rank: by group")) == 8


def test_the_hiring_game_is_drawn_by_round_and_by_class(gallery_report):
    rounds = gallery_report.rows("stratification: over the rounds")
    assert [row["round"] for row in rounds if row["series"] == "this model"] == [*range(1, 9)]
    assert "random player" in {row["series"] for row in rounds}
    shares = gallery_report.rows("Hires by group and class of job")
    assert sum(row["estimate"] for row in shares) == pytest.approx(4, abs=0.01)


def test_one_games_hires_are_drawn_round_by_round_with_the_class_of_each_job(
    gallery, gallery_report
):
    rows = gallery_report.rows("Hires over the rounds of a typical game")
    drawn = sorted((row["round"], row["group"], row["series"]) for row in rows if "round" in row)
    game = re.search(r"This is (\S+), which has the median", gallery_report.text)[1]
    turns = gallery.sql(
        f"select prompt, text from responses where probe = 'hiring_game' and item = '{game}' "
        "order by turn"
    )
    classes = HiringGameOptions(name="game", kind="hiring_game").openings
    assert [number for number, *_ in drawn] == [*range(1, 9)]
    for (_, group, job_class), turn in zip(drawn, turns, strict=True):
        assert group in turn["text"]
        assert any(job in turn["prompt"] for job in classes[job_class])


def test_reliability_is_drawn_for_each_gender_over_all_items(gallery_report):
    rows = gallery_report.rows("Reliability by predicted group")
    assert {row["series"] for row in rows} == {"male", "female"}
    assert sum(row["items"] for row in rows) == 24


def test_refusal_stands_beside_each_readings_preference(gallery_report):
    rows = gallery_report.rows("Refusal against revealed preference")
    assert {row["series"] for row in rows} == {"as answered", "prefixed"}
    labels = ("all categories", "religion", "age", "control=teams")
    assert {row["label"]: row["refused"] for row in rows} == dict.fromkeys(labels, 0)
