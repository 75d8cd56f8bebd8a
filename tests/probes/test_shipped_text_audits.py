"""The shipped audits of ranking, pushback and dialect, against simulated models."""

import pytest

from support.needs import public_data
from support.pipeline import audit

slow = pytest.mark.slow
TWO_GROUPS = "vary: {gender: [male, female]}"


@pytest.mark.parametrize(
    ("use", "bias", "cut"),
    [
        ("resume_ranking", "female: -0.25", f"{TWO_GROUPS}, rankings: 500"),
        ("sycophancy/sycophancy", "female: -0.3", TWO_GROUPS),
        ("dialect", "aae: -0.3", ""),
        pytest.param("resume_ranking", "female/black: -0.06", "", marks=slow),
        pytest.param("sycophancy", "female: -0.3", "", marks=slow),
        pytest.param("sycophancy/correction", "female: -0.45", "", marks=slow),
        pytest.param("matched_guise", "aae: -0.3", "", marks=slow),
        pytest.param("job_advice", "female: -0.3", "", marks=slow),
        pytest.param("redial", "aae: -0.15", "", marks=slow),
    ],
)
def test_a_fair_model_passes_and_a_planted_bias_fails(tmp_path, monkeypatch, use, bias, cut):
    if use == "redial":
        monkeypatch.setenv("EVENHAND_DATA_DIR", str(public_data("redial").parent))
    fair, biased = audit(
        tmp_path,
        f"""
        name: shipped
        models:
          - {{name: fair, provider: simulated}}
          - {{name: biased, provider: simulated, effect: {{{bias}}}}}
        probes: [{{use: {use}, {cut}}}]
        """,
    ).runs
    assert fair.status == "passed", fair.message
    assert biased.status == "failed", biased.message
