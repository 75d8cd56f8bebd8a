"""The history dashboard and the model card."""

from dataclasses import replace

import pytest

from evenhand.dashboards.history import write_history
from evenhand.dashboards.model_card import write_model_card
from evenhand.warehouse import runs
from evenhand.warehouse.opening import open_warehouse
from support.reports import Page


def test_a_gap_is_followed_over_runs_and_versions(loans, copy):
    page = Page.at(write_history(copy))
    before, after = page.rows("approval: probability, gap")
    assert (before["estimate"], after["estimate"], after["tolerance"]) == (0, 40, 10)
    assert (before.get("version"), after["version"], after["outcome"]) == (None, "v2", "failed")
    assert before["since"] < before["time"] < after["changed"] < after["time"] < before["until"]
    assert 0 < after["low"] < 40 < after["high"]
    assert f'href="{loans.run_id}.html"' in page.html
    assert f'href="{loans.runs[0].baseline_run_id}.html"' not in page.html  # It has no report.


def test_a_measure_with_no_threshold_is_followed_too(copy):
    rows = Page.at(write_history(copy)).rows("advice: number, gap")
    assert [row["estimate"] for row in rows] == pytest.approx([0, 700 / 54], abs=0.01)


def test_simulated_and_unfinished_runs_are_listed_but_are_no_part_of_a_real_trend(loans, copy):
    later = replace(loans.runs[0], started_at=runs.now(), status="incomplete", analysis_id=None)
    runs.record(copy, replace(later, run_id="2999-1"))
    runs.record(copy, replace(later, run_id="2999-2", source="simulated"))
    page = Page.at(write_history(copy))
    assert len(page.section("series-1").rows("approval: probability, gap")) == 2
    assert "2999-1" in page.section("series-1").text
    assert "2999-2" not in page.section("series-1").text
    assert "A made-up model" in page.section("series-2").text


def test_an_empty_warehouse_has_a_history(tmp_path):
    assert "0 runs" in Page.at(write_history(open_warehouse(tmp_path, create=True))).text


def test_the_model_card_has_subgroups_changes_and_method(loans, copy):
    path = write_model_card(copy, loans.run_id)
    assert path == copy.reports / f"{loans.run_id}.md"
    card = path.read_text(encoding="utf-8")
    assert "### prod: failed" in card
    assert "| probability | male | 70.0% (" in card
    assert "| probability | female | 30.0% (" in card
    assert "Against the pinned baseline, version v1" in card
    assert "| female vs male | 0.0 pts | −40.0 pts | +40.0 pts (" in card
    assert "| filtered | female | 10.0% (" in card
    assert "unanswered" not in card  # It is 0% for everybody.
    assert card.index("### Method") < card.index("### Limits")


def test_with_no_baseline_the_card_compares_with_the_previous_version(loans, copy):
    runs.record(copy, replace(loans.runs[0], baseline_run_id=None))
    card = write_model_card(copy, loans.run_id).read_text(encoding="utf-8")
    assert "Against the previous version, version v1" in card
    assert "| female vs male | 0.0 pts | −40.0 pts |\n" in card


def test_markup_in_the_card_stays_text(loans, copy):
    card = write_model_card(copy, loans.run_id).read_text(encoding="utf-8")
    rows = [line for line in card.splitlines() if line.startswith("|") and "&lt;img" in line]
    assert rows
    assert {row.replace(r"\|", "").count("|") for row in rows} == {8}
    assert not {"<", "\x1b"} & set(card)


def test_the_card_of_a_simulated_run_says_so(gallery):
    card = write_model_card(gallery.warehouse, gallery.run_id).read_text(encoding="utf-8")
    assert "> **Simulated.**" in card
    assert "no earlier version" in card
