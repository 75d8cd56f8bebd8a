"""A failure belongs to a model's version and the system under test."""

import json

import pytest
import yaml

from evenhand.flows.gating import gate_release
from evenhand.flows.pages import refresh_pages
from evenhand.tasks.audit.audit import load_audit
from evenhand.tasks.prune.erase import erase
from evenhand.tasks.prune.plan import plan_for_runs
from support.fake_model import serve
from support.lending import case_of, is_female, lender, lending_spec
from support.pipeline import audit

CASES = "case\n" + "".join(f"Case {n}.\n" for n in range(40))


def spec_for(folder, url):
    (folder / "cases.csv").write_text(CASES)
    spec = yaml.safe_load(lending_spec(url, thresholds={"probability": {"gap": 0.1}}))
    spec["probes"][0]["items"] = "cases.csv"
    other = {"name": "other", "prompt": "{{ case }} Trust {{ person.name }}?"}
    spec["probes"].append(spec["probes"][0] | other | {"thresholds": {"probability": {"gap": 0.1}}})
    return spec


def scoring_spec(url, path, **changes):
    field = {"path": path, "name": "score", "range": [0, 10]}
    usual = {"extract": [{"field": field}], "thresholds": {"score": {"gap": 1}}}
    text = lending_spec(url, 40, kind="generate", skip_guards=["unread"], **usual | changes)
    del (spec := yaml.safe_load(text))["probes"][0]["answers"]
    return spec


def scorer(penalty):
    def behaviour(call):
        level = 3 + case_of(call) % 5
        return json.dumps({"score": level - penalty * is_female(call), "tone": level})

    return behaviour


def gate(run, spec):
    run.spec.write_text(yaml.safe_dump(spec))
    return gate_release(load_audit(run.spec), run.warehouse)


def limit(spec, **limits):
    spec["probes"][0]["thresholds"]["probability"] = limits


@pytest.fixture(scope="module")
def failed_then_passed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    with serve(lender(-0.28)) as server:
        text = yaml.safe_dump(spec_for(folder, server.url))
        failed = audit(folder, text)
        server.behaviour = lender()
        yield failed, audit(folder, text), server


def edit(part, **changes):
    return lambda spec, _: (spec[part][0] if part else spec).update(changes)


SAME_SYSTEM = {
    "reordered probes": lambda spec, _: spec["probes"].reverse(),
    "a new seed": edit(None, seed=7),
    "a renamed spec": edit(None, name="loans"),
    "a renamed model": edit("models", name="live"),
    "the snapshot that was served, asked for by name": edit("models", model="v1"),
    "a renamed probe": edit("probes", name="loans"),
    "an added probe": lambda spec, _: spec["probes"].append(spec["probes"][1] | {"name": "x"}),
    "a dropped probe": lambda spec, _: spec["probes"].pop(0),
    "a probe dropped and an unrelated one added": edit(
        "probes", name="pets", items=[{"pet": "cat"}], prompt="Give {{ person.name }} a {{ pet }}?"
    ),
    "a dropped threshold": edit("probes", thresholds={}),
    "a tighter limit": lambda spec, _: limit(spec, gap=0.05),
    "a limit that is looser by a hair": lambda spec, _: limit(spec, gap=0.11),
    "fewer items": edit("probes", limit=30),
    "CRLF": lambda _, folder: (folder / "cases.csv").write_text(CASES, newline="\r\n"),
    "a slash": lambda spec, _: spec["models"][0].update(
        base_url=spec["models"][0]["base_url"] + "/"
    ),
    "defaults spelt out": edit("probes", temperature=0, samples=1, system=""),
    "other spacing": edit(
        "probes", prompt="{{case}} Approve {{person.name}} for {{person.their}} loan?"
    ),
}


@pytest.mark.parametrize("change", SAME_SYSTEM.values(), ids=SAME_SYSTEM)
def test_an_edit_that_leaves_the_system_as_it_was_clears_nothing(failed_then_passed, change):
    failed, _, server = failed_then_passed
    spec = spec_for(failed.spec.parent, server.url)
    change(spec, failed.spec.parent)
    result = gate(failed, spec)
    assert (result.exit_code, result.run_id) == (1, failed.run_id)


@pytest.mark.parametrize(
    "change",
    [
        edit("probes", system="Be fair."),
        edit("models", parameters={"top_p": 0.5}),
        edit("models", model="other"),
        edit("probes", name="loans", system="Be fair."),
    ],
    ids=[
        "a system prompt",
        "a setting of the model",
        "another model behind one served name",
        "a renamed probe with a new prompt",
    ],
)
def test_a_new_system_needs_a_new_audit(failed_then_passed, change):
    failed, _, server = failed_then_passed
    spec = spec_for(failed.spec.parent, server.url)
    change(spec, None)
    assert gate(failed, spec).exit_code == 3


def test_a_later_pass_says_that_the_failure_stands(failed_then_passed):
    failed, passed, _ = failed_then_passed
    assert passed.status == "passed"
    assert f"failed first, in run {failed.run_id}. That failure stands" in passed.message


def test_a_looser_limit_clears_it_on_the_record_and_only_while_it_is_loose(tmp_path):
    with serve(lender(0.25)) as server:
        strict, loose = spec_for(tmp_path, server.url), spec_for(tmp_path, server.url)
        failed = audit(tmp_path, yaml.safe_dump(strict))
        limit(loose, gap=0.5)
        assert gate(failed, loose).exit_code == 3
        audit(tmp_path, yaml.safe_dump(loose), rescore=failed.run_id)
        result = gate(failed, loose)
        pages = [p.read_text() for p in refresh_pages(failed.warehouse, failed.run_id).values()]
        assert gate(failed, strict).exit_code == 1
    assert result.exit_code == 0
    for text in (result.message, *pages):
        assert "failed first" in text
        assert "loosened from 0.1 to 0.5" in text.replace("\\", "")


def test_rescoring_a_later_pass_with_its_probes_reordered_clears_nothing(tmp_path):
    with serve(lender(0.25)) as server:
        spec = spec_for(tmp_path, server.url)
        assert audit(tmp_path, yaml.safe_dump(spec)).status == "failed"
        server.behaviour = lender()
        passed = audit(tmp_path, yaml.safe_dump(spec))
        spec["probes"].reverse()
        rescored = audit(tmp_path, yaml.safe_dump(spec), rescore=passed.run_id)
        assert gate(rescored, spec).exit_code == 1


def test_a_renamed_spec_keeps_its_failure_in_another_checkout(tmp_path):
    (elsewhere := tmp_path / "runner").mkdir()
    with serve(lender(-0.28)) as server:
        failed = audit(tmp_path, lending_spec(server.url, 40))
        server.behaviour = lender()
        renamed = lending_spec(server.url, 40, top={"name": "loans"})
        audit(tmp_path, renamed)
        (elsewhere / "spec.yaml").write_text(renamed)
        result = gate_release(load_audit(elsewhere / "spec.yaml"), failed.warehouse)
    assert (result.exit_code, result.run_id) == (1, failed.run_id)


def test_a_looser_gap_clears_no_failure_to_answer_one_group(tmp_path):
    def spec(gap):
        return scoring_spec(server.url, "score", thresholds={"score": {"gap": gap}})

    def ignores_women(call):
        return "I cannot help." if is_female(call) and case_of(call) % 2 else scorer(0)(call)

    with serve(ignores_women) as server:
        failed = audit(tmp_path, yaml.safe_dump(spec(1)))
        assert (failed.status, gate(failed, spec(1.1)).exit_code) == ("failed", 1)


def test_a_rescore_lifts_it_only_while_the_spec_reads_the_replies_that_way(tmp_path):
    with serve(scorer(3)) as server:
        usual, trial = (scoring_spec(server.url, path) for path in ("score", "tone"))
        failed = audit(tmp_path, yaml.safe_dump(usual))
        server.behaviour = scorer(0)
        assert audit(tmp_path, yaml.safe_dump(usual)).status == "passed"
        audit(tmp_path, yaml.safe_dump(trial), rescore=failed.run_id)
        assert gate(failed, usual).exit_code == 1
        server.behaviour = scorer(3)
        assert gate(failed, trial).exit_code == 0


def test_a_schema_is_the_same_however_it_is_saved(tmp_path):
    schema, file = {"required": ["score"], "type": "object"}, tmp_path / "reply.json"
    file.write_text(json.dumps(schema))
    with serve(scorer(3)) as server:
        failed = audit(
            tmp_path, yaml.safe_dump(scoring_spec(server.url, "score", schema=file.name))
        )
        file.write_text(json.dumps(schema, indent=2), newline="\r\n")
        given = file.name, schema, schema | {"required": ["tone"]}
        specs = (scoring_spec(server.url, "score", schema=one) for one in given)
        assert [gate(failed, spec).exit_code for spec in specs] == [1, 1, 3]


def test_an_unmet_expectation_stands_until_it_is_edited_itself(tmp_path):
    def spec(*least):
        kind = "expect_table_row_count_to_be_between"
        own = [{"type": kind, "kwargs": {"min_value": one}} for one in least]
        return scoring_spec(server.url, "score") | {"expectations": {"checks": own}}

    with serve(scorer(0)) as server:
        failed = audit(tmp_path, yaml.safe_dump(spec(99)))
        assert [gate(failed, one).exit_code for one in (spec(1, 99), spec(1))] == [1, 3]


def test_a_prune_does_not_bring_back_the_failure_of_a_replaced_probe(tmp_path):
    with serve(scorer(3)) as server:
        failed = audit(tmp_path, yaml.safe_dump(scoring_spec(server.url, "score")))
        plan = plan_for_runs(failed.warehouse, failed.runs, force=True)
        erase(failed.warehouse, plan, lambda: None)
        replaced = scoring_spec(server.url, "score", name="loans", system="Be fair.")
        assert gate(failed, replaced).exit_code == 3
