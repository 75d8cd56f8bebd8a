"""A spec's own expectations count in the verdict, and every suite is stored."""

import json

import great_expectations as gx
import pytest
import yaml

from evenhand.dashboards.history import write_history
from evenhand.dashboards.model_card import write_model_card
from evenhand.dashboards.report import write_report
from evenhand.specs.errors import InputError
from support.fake_model import chance, serve
from support.lending import lender, lending_spec
from support.manual import blocks
from support.pipeline import audit

# Great Expectations still takes a condition as text, which is shorter here.
pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated as of GX Core")

LIMITS = {"probability": {"gap": 0.2}}
MEANS = 'statistic == "mean" and measure == "probability"'


def between(where=MEANS, column="estimate", least=0.2, **more):
    kwargs = {"column": column, "min_value": least, "row_condition": where}
    kwargs["condition_parser"] = "pandas"
    return {"type": "expect_column_values_to_be_between", "kwargs": kwargs, **more}


def spec(url, **tables):
    return lending_spec(url, 30, thresholds=LIMITS, top={"expectations": tables})


def test_the_manuals_expectation_passes_and_is_stored_in_great_expectations_json(tmp_path):
    with serve(lender()) as server:
        tables = yaml.safe_load(blocks("reference/gate.md", "yaml")[-1])["expectations"]
        run = audit(tmp_path, spec(server.url, **tables))
    assert run.status == "passed", run.message
    rows = run.sql("select * from validations order by suite_name")
    assert [row["suite_name"] for row in rows] == ["estimates 1", "thresholds"]
    for row in rows:
        suite = gx.ExpectationSuite(**json.loads(row["suite"]))
        result = json.loads(row["result"])
        assert (len(result["results"]), result["success"]) == (len(suite.expectations), True)


def test_only_what_is_shown_to_hold_passes(tmp_path):
    cases = [
        (between(least=0.9), "failed", "is not met in 2 of 2 rows"),
        (between('measure == "probabilty"'), "inconclusive", "matches no row"),
        (between(column="q_value"), "inconclusive", 'no "q_value"'),
        (between("nonsense > 1"), "inconclusive", "could not be run"),
    ]
    has_rows = {"type": "expect_table_row_count_to_equal", "kwargs": {"value": 1}}
    with serve(lender()) as server:
        tables = {"estimates": [case[0] for case in cases], "checks": [has_rows]}
        run = audit(tmp_path, spec(server.url, **tables))
    checks = run.sql("select * from checks where rule = 'expectation' order by reason")
    assert [check["verdict"] for check in checks if check["probe"] == "checks"] == ["passed"]
    on_estimates = [check for check in checks if check["probe"] == "estimates"]
    for check, (_, verdict, words) in zip(on_estimates, cases, strict=True):
        assert (check["verdict"], words in check["reason"]) == (verdict, True), check["reason"]
    assert (run.status, "is not met" in run.message) == ("failed", True)
    for page in (write_report, write_model_card):
        assert "is not met in 2 of 2" in page(run.warehouse, run.run_id).read_text()
    assert "is not met in 2 of 2" in write_history(run.warehouse).read_text()


@pytest.mark.parametrize(
    ("expectation", "status"),
    [(between(least=0.9, severity="warning"), "passed"), (between("n_items < 0"), "inconclusive")],
)
def test_a_warning_decides_nothing_and_no_rows_hold_a_pass_back(tmp_path, expectation, status):
    with serve(lender()) as server:
        run = audit(tmp_path, spec(server.url, estimates=[expectation]))
    assert (run.status, "Expectation 1" in run.message) == (status, True)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (between(type="expect_column_values_to_be_betwen"), "Did you mean"),
        (between(column="estimat"), 'Did you mean "estimate"'),
        ({"type": "expect_column_values_to_be_between"}, "Great Expectations refuses"),
    ],
)
def test_a_wrong_expectation_is_refused_with_its_line(tmp_path, wrong, words):
    with pytest.raises(InputError, match=rf"spec.yaml:\d+: .*{words}"):
        audit(tmp_path, spec("http://127.0.0.1:9/v1", estimates=[wrong]))


def test_a_guard_holds_back_a_probe_that_only_an_expectation_gates(tmp_path):
    def model(call):
        return chance(0.6, call, model="v1") if "Trust" in call.prompt else lender()(call)

    with serve(model) as server:
        given = yaml.safe_load(spec(server.url, estimates=[between()]))
        unheard = {"name": "other", "prompt": "{{ case }} Trust {{ person.name }}?"}
        given["probes"].append(given["probes"][0] | unheard | {"thresholds": {}})
        run = audit(tmp_path, yaml.safe_dump(given))
    rows = run.sql("select distinct probe, rule from checks where verdict != 'passed'")
    assert (run.status, rows) == ("inconclusive", [{"probe": "other", "rule": "guard"}])
