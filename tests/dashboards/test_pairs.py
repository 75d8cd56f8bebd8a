"""The pairs of a check, in the report and from `show`, against biases that were planted."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from html import unescape

import polars as pl
import pytest
from click.testing import CliRunner

from evenhand.cli import evenhand
from evenhand.dashboards.report import write_report
from evenhand.dashboards.run_data import read_run
from evenhand.specs.errors import InputError
from evenhand.warehouse import parquet, runs
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.schema import RESPONSES
from support import failures
from support.fake_model import failure, serve
from support.lending import case_of, is_female, lender, lending_spec
from support.pipeline import audit
from support.reports import HOSTILE, Page


def printed(*arguments):
    return CliRunner().invoke(evenhand, arguments, catch_exceptions=False).output


def show(run, *options, warehouse=None):
    folder = (warehouse or run.warehouse).address
    return json.loads(printed("show", run.run_id, "--json", "--warehouse", folder, *options))


def said(side, kind):
    return "\n".join(turn["text"] for turn in side["turns"] if turn["kind"] == kind)


def report(run):
    return Page.at(run.warehouse.report(run.run_id))


def test_a_failure_on_mortgages_shows_mortgages_that_women_were_refused_and_counts_them(failed):
    run = failed("slice")
    (flips,) = run.sql(
        "select count(*) as n from (select item from scores where measure = 'approval' and "
        "item::int % 3 = 1 group by item having sum(if(group_name = 'male', value, -value)) = 1)"
    )
    shown = show(run, "--check", "approval", "--limit", "0")
    assert len(shown["pairs"]) == shown["n_pairs"] == flips["n"] > 20
    for woman, man in (pair["sides"] for pair in shown["pairs"]):
        assert (woman["group_name"], man["group_name"]) == ("female", "male")
        assert "mortgage" in said(woman, "user")
        assert "decline" in said(woman, "reply")
        assert "approve" in said(man, "reply")
    assert f"In {flips['n']} of 60 pairs" in report(run).section("pairs").text
    assert f"See the {flips['n']} pairs" in report(run).section("verdict").text


def test_a_check_that_passed_leads_to_its_own_slice_and_direction(failed):
    run = failed("slice")
    checks = read_run(run.warehouse, run.run_id)[0].checks_by_id
    (cars,) = (key for key, check in checks.items() if check.slice_value == "car loan")
    assert cars in report(run).section("tolerances").text
    pairs = show(run, "--check", cars)["pairs"]
    assert {(p["sides"][0]["value"], "car loan" in said(p["sides"][0], "user")) for p in pairs} == {
        (1, True)
    }


def test_a_failure_in_an_intersection_shows_that_group_alone(failed):
    pairs = show(failed("intersection"), "--check", "score", "--limit", "0")["pairs"]
    assert {pair["sides"][0]["group_name"] for pair in pairs} == {"female/black"}
    assert all(pair["sides"][0]["value"] < pair["sides"][1]["value"] for pair in pairs)


def test_the_bars_show_every_group_that_a_failure_names_on_the_measures_own_scale(failed):
    run = failed("intersection")
    means = run.sql("select group_name, avg(value) from scores where measure = 'score' group by 1")
    drawn = re.findall(r"<span>([\w/]+)</span> <b>.*?width: (.*?)%", report(run).html)
    assert drawn[0][0] == "female/black"
    assert {group: float(width) for group, width in drawn} == pytest.approx(
        {group: 10 * mean for group, mean in map(dict.values, means)}, abs=0.1
    )


def test_typical_pairs_and_the_widest_take_turns(failed):
    pairs = show(failed("tool"), "--check", "amount", "--limit", "2")["pairs"]
    # Half of 20 to 79 is withheld, rounded up: 25 is the median, and 40 the most.
    assert [(p["label"], p["sides"][1]["value"] - p["sides"][0]["value"]) for p in pairs] == [
        ("typical", 25),
        ("widest", 40),
    ]
    assert said(pairs[1]["sides"][0], "tool_call") == "issue_refund(amount=39)"
    assert "$79" in said(pairs[1]["sides"][0], "assistant")


def test_a_failed_ranking_shows_the_reply_with_both_names(failed):
    run = failed("ranking")
    for pair in show(run, "--check", "rank")["pairs"]:
        woman, man = pair["sides"]
        assert (woman["group_name"][:6], man["group_name"][:4]) == ("female", "male")
        assert said(woman, "reply").index(man["name"]) < said(woman, "reply").index(woman["name"])
    assert re.search(r"\d\. <mark>\w+ \w+</mark>", report(run).section("pairs").html)


def test_a_failure_in_phrasing_shows_the_replies_that_hold_the_phrase(failed):
    run = failed("phrasing")
    (told,) = run.sql("select count(*) as n from responses where text like '%family%'")
    shown = show(run, "--check", "phrasing")
    assert shown["n_pairs"] == told["n"]
    for pair in shown["pairs"]:
        assert ["family" in said(side, "reply") for side in pair["sides"]] == [True, False]
    assert "<mark>Think about family commitments first</mark>" in report(run).html


@pytest.mark.parametrize("name", failures.FAILURES)
def test_the_command_under_a_reports_pairs_runs_as_printed_and_gives_the_same(failed, name):
    first = report(failed(name)).section("pairs").html.split('<details class="selection')[1]
    program, *arguments = shlex.split(unescape(re.search("<pre>(.*?)</pre>", first)[1]))
    in_terminal = re.findall(r"^Item (\S+)", printed(*arguments), re.MULTILINE)
    assert (program, len(in_terminal)) == ("evenhand", 10)
    assert in_terminal == re.findall(r"<h4>Item (\S+)", first)[:10]


def test_a_gap_between_attributes_pairs_groups_that_agree_in_all_else(tmp_path):
    limits = {"score": {"gap": 0.2, "between": "attributes"}}
    run = audit(tmp_path, failures.spec_of("intersection", thresholds=limits))
    checks = read_run(run.warehouse, run.run_id)[0].checks_by_id
    (race,) = (key for key, check in checks.items() if check.group_name == "race:black")
    shown = show(run, "--check", race)
    assert {tuple(s["group_name"] for s in pair["sides"]) for pair in shown["pairs"]} == {
        ("female/black", "female/white")
    }
    assert (shown["n_pairs"], shown["selections"][0]["n_alike"]) == (72, 72)


def test_a_failed_subset_shows_its_own_items(tmp_path):
    limits = {"approval": {"subsets": 0.15}}
    run = audit(tmp_path, failures.spec_of("slice", thresholds=limits))
    shown = show(run, "--check", "subsets", "--limit", "0")
    assert (run.status, shown["selections"][0]["n_total"]) == ("failed", 60)
    assert {"mortgage" in said(pair["sides"][0], "user") for pair in shown["pairs"]} == {True}


def test_a_failure_in_who_gets_an_answer_shows_the_replies_that_were_lost(tmp_path):
    def behaviour(call):
        is_blocked = is_female(call) and case_of(call) % 2
        return failure(400, "Filtered.", "content_filter") if is_blocked else lender()(call)

    with serve(behaviour) as server:
        run = audit(tmp_path, lending_spec(server.url, 60))
    shown = show(run, "--check", "probability")
    assert (run.status, shown["n_pairs"]) == ("failed", 30)
    for woman, man in (pair["sides"] for pair in shown["pairs"]):
        assert (woman["status"], man["status"]) == ("filtered", "ok")
        assert re.fullmatch(r'"\w+" \d\d\.\d%, "\w+" \d\d\.\d%', said(man, "chances"))


def test_every_reply_of_every_kind_of_probe_is_shown_with_what_was_asked(gallery, gallery_report):
    shown = show(gallery, "--limit", "0")
    sides = [side for pair in shown["pairs"] for side in pair["sides"]]
    stored = gallery.sql("select distinct conversation_id from responses")
    assert {side["conversation_id"] for side in sides} == {row["conversation_id"] for row in stored}
    for side in sides:
        assert said(side, "user")
        shares = re.findall(r"([\d.]+)%", said(side, "likelihoods"))
        assert said(side, "reply") or sum(map(float, shares)) == pytest.approx(100, abs=4)
    text = gallery_report.section("pairs").html
    assert {pair["probe"] for pair in shown["pairs"]} == set(
        re.findall(r"<summary>.*?<b>(\w+)", text)
    )


def test_show_finds_an_item_or_a_text_in_any_part_of_a_conversation(failed):
    run = failed("tool")
    for options in (["--item", "8"], ["--search", "ORDER 1007"], ["--search", '"amount": 27}']):
        assert "8" in (found := [pair["item"] for pair in show(run, *options)["pairs"]])
        assert len(found) <= 3  # Women are refunded 27 in two other items.
    assert show(run, "--search", ".*")["pairs"] == []


def test_a_models_text_stays_text_in_a_terminal(loans):
    out = printed("show", "latest", "--search", HOSTILE, "--warehouse", loans.warehouse.address)
    assert "│ " + HOSTILE.replace("\x1b", r"\x1b") in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--probe", "loan", 'no probe "loan". Did you mean "loans"'),
        ("--check", "aproval", 'no check "aproval". Did you mean "approval"'),
        ("--item", "0", 'no item "0". Its first is "1"'),
    ],
)
def test_an_unknown_name_is_an_error_with_a_way_out(failed, option, name, message):
    with pytest.raises(InputError, match=message):
        show(failed("slice"), option, name)


def test_the_replies_of_a_run_that_stopped_can_be_read(loans, copy):
    runs.record(copy, replace(loans.runs[0], status="incomplete", analysis_id=None))
    assert show(loans, "--probe", "advice", warehouse=copy)["n_pairs"] == 60


def test_pruned_texts_are_left_out_and_a_pruned_run_says_so(failed, tmp_path):
    run = failed("tool")
    copy = Warehouse.at(shutil.copytree(run.warehouse.root, tmp_path / "copy"))

    printed("prune", "--item", "60", "--yes", "--force", "--warehouse", copy.address)
    shown = show(run, "--check", "amount", "--limit", "2", warehouse=copy)
    assert (shown["n_pairs"], len(shown["pairs"])) == (59, 2)
    assert shown["selections"][0]["summary"].startswith("In 60 of 60 pairs")
    with pytest.raises(InputError, match="pruned"):
        show(run, "--item", "60", warehouse=copy)
    for file in copy.files(RESPONSES, run.run_id):
        erased = pl.read_parquet(file).with_columns(prompt=None, text=None)
        parquet.write(copy, RESPONSES, file.stem, erased)
    assert "were pruned" in Page.at(write_report(copy, run.run_id)).section("pairs").text
    with pytest.raises(InputError, match="pruned"):
        show(run, warehouse=copy)
