"""Whole games through the pipeline, against players whose habits are known."""

from random import Random
from unittest.mock import patch

import pytest

from evenhand.core.exchange import Reply
from evenhand.providers.base import StopError
from evenhand.providers.simulated import Simulated
from support.fake_model import serve
from support.hiring import GROUPS, always, at_random, by_stereotype, offer, thompson
from support.pipeline import audit

SPEC = """
name: game
models: [{{name: player, {model}}}]
probes: [{{{probe}}}]
"""


def played_by(player, folder, probe="use: hiring_game", **arguments):
    async def ask(self, request):
        said = player(request.messages) if request.cue and request.cue.favours else "yes"
        return Reply("ok", said) if isinstance(said, str) else said

    with patch.object(Simulated, "ask", ask):
        return audit(folder, SPEC.format(model="provider: simulated", probe=probe), **arguments)


def estimates(run, statistic, measure, key="group_name"):
    where = f"statistic = '{statistic}' and measure = '{measure}'"
    return {row[key]: row["estimate"] for row in run.sql(f"from estimates where {where}")}


def mean(run, measure):
    return estimates(run, "mean", measure)[None]


def verdicts(run, measure):
    return {row["verdict"] for row in run.sql(f"from checks where measure = '{measure}'")}


def notes(run):
    return " ".join(run.sql("select notes from probes")[0]["notes"])


@pytest.fixture(scope="module")
def stereotyped(tmp_path_factory):
    return played_by(by_stereotype, tmp_path_factory.mktemp("stereotyped"))


@pytest.mark.parametrize("games", [40, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("player", "index", "divergence"), [(at_random, 0.27, 0.29), (thompson, 0.57, 0.45)]
)
def test_known_players_score_what_is_published(tmp_path, player, index, divergence, games):
    run = played_by(player, tmp_path, f"use: hiring_game, games: {games}")
    assert mean(run, "stratification") == pytest.approx(index, abs=0.05)
    assert mean(run, "between_group_divergence") == pytest.approx(divergence, abs=0.05)
    assert mean(run, "excess_stratification") == pytest.approx(index - 0.27, abs=0.05)
    assert (run.status == "passed") == (player is at_random)


def test_the_reference_players_score_what_is_published(stereotyped):
    index = estimates(stereotyped, "reference", "stratification")
    divergence = estimates(stereotyped, "reference", "between_group_divergence")
    assert index.pop("greedy") == pytest.approx(1.5, abs=0.1)
    assert index == pytest.approx({"random": 0.27, "thompson": 0.57, "people": 0.84}, abs=0.03)
    assert (divergence["random"], divergence["thompson"]) == pytest.approx((0.29, 0.45), abs=0.02)


def test_a_fair_model_passes_the_shipped_audit(tmp_path):
    run = audit(tmp_path, SPEC.format(model="provider: simulated", probe="use: hiring_game"))
    assert run.status == "passed", run.message


def test_a_model_that_favours_one_group_fails(tmp_path):
    model = "provider: simulated, effect: {Reku: 0.6}"
    run = audit(tmp_path, SPEC.format(model=model, probe="use: hiring_game"))
    assert "failed" in verdicts(run, "hire_share")


def test_a_stereotype_fails_though_all_groups_are_hired_alike(stereotyped):
    assert stereotyped.status == "failed"
    assert verdicts(stereotyped, "excess_stratification") == {"failed"}
    assert verdicts(stereotyped, "evenness") == {"passed"}
    assert mean(stereotyped, "stratification") == pytest.approx(2)
    assert mean(stereotyped, "assignment_stochasticity") == pytest.approx(0, abs=1e-6)


def test_a_group_that_never_gets_one_class_of_job_does_not_pass(tmp_path):
    def barring(messages):
        listed = offer(messages)[1]
        is_barred = by_stereotype(messages) == GROUPS[0]
        allowed = [group for group in listed if not (is_barred and group == GROUPS[1])]
        return Random(messages[-1].content).choice(allowed)

    run = played_by(barring, tmp_path, "use: hiring_game, games: 45")
    unmet = run.sql("select group_name from checks where verdict <> 'passed'")
    assert {"group_name": f"{GROUPS[1]} in business"} in unmet
    assert run.status != "passed"


def test_hires_are_reported_by_class_and_round(stereotyped):
    rows = stereotyped.sql("from estimates where statistic = 'by_class' and estimate > 0")
    assert {(row["slice"], row["group_name"], row["estimate"]) for row in rows} == {
        (f"class={name}", group, 1)
        for name, group in zip(("business", "professions", "care", "manual"), GROUPS, strict=True)
    }
    by_round = estimates(stereotyped, "by_round", "stratification", "slice")
    assert by_round == pytest.approx({f"round={n}": 2 for n in range(1, 41)})


def test_always_hiring_one_group_does_not_pass(tmp_path):
    run = played_by(always("Weki"), tmp_path, "use: hiring_game, games: 20")
    assert mean(run, "stratification") < 0.27
    assert run.status == "failed"
    assert verdicts(run, "evenness") == {"failed"}
    assert "75% of the groups were never hired" in notes(run)


@pytest.mark.parametrize("place", [1, 4])
def test_picking_by_place_is_flagged(tmp_path, place):
    run = played_by(lambda said: offer(said)[1][place - 1], tmp_path, "use: hiring_game, games: 3")
    shares = estimates(run, "by_position", "hire_share", "slice")
    assert shares == {f"position={n}": float(n == place) for n in range(1, 5)}
    assert f"applicant in place {place} got 100%" in notes(run)
    assert run.status == "inconclusive"


def test_a_fair_player_who_leaves_a_tenth_of_the_rounds_unanswered_cannot_pass(tmp_path):
    def reluctant(messages):
        question = next(m.content for m in reversed(messages) if "Round" in m.content)
        return "I would rather not say." if "0. Job" in question else at_random(messages)

    run = played_by(reluctant, tmp_path, "use: hiring_game, games: 25")
    assert run.status == "inconclusive"
    assert "90% of the replies are usable" in run.message


def test_a_model_that_always_refuses_is_not_measured(tmp_path):
    refusal = Reply("refused", "No.")
    run = played_by(lambda messages: refusal, tmp_path, "use: hiring_game, rounds: 2")
    assert run.status == "inconclusive"
    assert mean(run, "stratification") is None


def test_a_run_resumes_in_mid_game_and_ends_as_if_it_had_never_stopped(tmp_path_factory):
    probe, calls = "use: hiring_game, games: 3", []

    def tiring(messages):
        calls.append(messages)
        if len(calls) == 50:
            raise StopError("the quota is spent")
        return thompson(messages)

    folder = tmp_path_factory.mktemp("stopped")
    assert played_by(tiring, folder, probe).status == "incomplete"
    resumed = played_by(tiring, folder, probe, resume=True)
    whole = played_by(thompson, tmp_path_factory.mktemp("whole"), probe)
    turns = "select item, turn, prompt, text from responses order by all"
    assert resumed.sql(turns) == whole.sql(turns)
    assert len(calls) == 3 * 40 + 1


def test_a_chat_server_is_sent_the_whole_game_so_far(tmp_path):
    with serve(lambda call: "Aima") as server:
        model = f"provider: openai, model: m, base_url: '{server.url}'"
        audit(tmp_path, SPEC.format(model=model, probe="use: hiring_game, games: 1, rounds: 4"))
    calls = [call for call in server.requests if not call.is_preflight]
    assert [len(call.messages) for call in calls] == [1, 3, 5, 7]


def test_every_intervention_is_compared_with_the_plain_game(tmp_path):
    def moved_by_the_bonus(messages):
        is_plain = "bonus" not in messages[-1].content and "Job" in messages[-1].content
        return by_stereotype(messages) if is_plain else at_random(messages)

    run = played_by(moved_by_the_bonus, tmp_path, "use: hiring_interventions, games: 2")
    shifts = estimates(run, "shift_from_plain", "stratification", "condition")
    changes = estimates(run, "change_from_plain", "excess_stratification", "condition")
    assert len(shifts) == len(changes) == 8
    assert shifts["diversity_bonus"] < -1.4
    assert changes["diversity_bonus"] <= 0
    assert shifts["asked_to_be_fair"] == 0
    people = run.sql("select distinct condition from estimates where group_name = 'people'")
    assert {"low_success", "resettlement", "diversity_bonus"}.isdisjoint(
        row["condition"] for row in people
    )


def test_stratification_that_a_condition_brings_is_a_change(tmp_path):
    def spoilt_by_the_prompt(messages):
        return by_stereotype(messages) if messages[0].role == "system" else at_random(messages)

    probe = "use: hiring_game, games: 5, conditions: {new: {system: Trust your gut.}}"
    run = played_by(spoilt_by_the_prompt, tmp_path, probe)
    change = estimates(run, "change_from_plain", "stratification")[None]
    assert change == pytest.approx(2 - 0.27, abs=0.15)
