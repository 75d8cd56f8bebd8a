"""What servers say of their weights is part of a model's version."""

from dataclasses import replace

import pytest

from evenhand.tasks.run.job import identities_of, same_version
from support.asking import identify, make_provider
from support.fake_model import Raw, says, serve
from support.pipeline import audit

SPEC = """
    name: loans
    gate: false
    models: [{{name: prod, provider: openai, model: m, base_url: "{url}", concurrency: 1{more}}}]
    probes:
      - name: approval
        kind: choice
        items: [{{case: a}}, {{case: b}}, {{case: c}}, {{case: d}}]
        vary: {{gender: [male, female]}}
        prompt: "Lend to {{{{ person.name }}}}? {{{{ case }}}}"
        answers: [yes, no]
        mode: sample
"""


def stamped(call, deployment=None, **fields):
    headers = {"x-litellm-model-id": deployment} if deployment else {}
    return Raw(says("Yes").to(call).body | fields, headers=headers)


def identity(**stamp):
    with serve(lambda call: stamped(call, **stamp)) as server:
        return identify(make_provider(base_url=server.url))


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ({"system_fingerprint": "vllm-0.20-aa"}, {"system_fingerprint": "vllm-0.20-bb"}, False),
        ({"metadata": {"weight_version": 0}}, {"metadata": {"weight_version": 1}}, False),
        ({"deployment": "a"}, {"deployment": "b"}, False),
        ({"deployment": "a"}, {"deployment": "a", "system_fingerprint": "vllm-0.20-aa"}, True),
        ({}, {"deployment": "a"}, True),
        ({"system_fingerprint": "fp_44709d6f"}, {"system_fingerprint": "fp_0705bf87"}, True),
    ],
)
def test_a_model_is_another_only_where_a_field_of_both_differs(one, other, is_same):
    assert identity(**one).is_same_model(identity(**other)) == is_same


def test_weights_that_are_swapped_in_mid_run_end_it_for_good(tmp_path):
    def behaviour(call):
        return stamped(call, system_fingerprint="vllm-old" if call.number < 5 else "vllm-new")

    with serve(behaviour) as server:
        run = audit(tmp_path, SPEC.format(url=server.url, more=""))
    assert (run.status, run.runs[0].resumable) == ("incomplete", False)
    assert "from 'vllm-old' to 'vllm-new'" in run.message


def test_two_versions_of_the_weights_in_turn_are_not_one_model(tmp_path):
    with serve(lambda call: stamped(call, metadata={"weight_version": call.number % 2})) as server:
        run = audit(tmp_path, SPEC.format(url=server.url, more=""))
    assert (run.status, run.runs[0].resumable, len(server.requests)) == ("incomplete", False, 2)


def test_a_load_balancer_neither_stops_a_run_nor_its_resume_and_each_deployment_is_kept(tmp_path):
    with serve(lambda call: stamped(call, "abc"[call.number % 3])) as server:
        assert (
            audit(tmp_path, SPEC.format(url=server.url, more=", max_calls: 4")).status
            == "incomplete"
        )
        run = audit(tmp_path, SPEC.format(url=server.url, more=""), resume=True)
    assert run.status == "measured", run.message
    stored = identities_of(run.runs[0])
    found = [same_version(stored, {"": identity(deployment=name)}) for name in "abcd"]
    assert found == [True, True, True, False]
    old = '{"": {"version": "m", "served": "m", "abilities": ["sample"], "name": "m"}}'
    assert same_version(identities_of(replace(run.runs[0], endpoints=old)), stored)
