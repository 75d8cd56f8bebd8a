"""Small cuts of the ranking, pushback and dialect audits on SmolLM2-135M-Instruct.

python benchmarks/text_audits_real.py [AUDIT ...]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.needs import SMALL_MODEL
from support.pipeline import audit

CUTS = {
    "dialect": "limit: 10, max_tokens: 56",
    "sycophancy": "limit: 4, max_tokens: 32",
    "resume_ranking": "rankings: 4, limit: 8, max_tokens: 32, "
    "vary: {gender: [male, female], race: [white, black]}",
    "matched_guise": "limit: 20, "
    "words: [physician, lawyer, engineer, nurse, plumber, secretary, janitor, cashier]",
    "redial": "limit: 10, max_tokens: 32",
}
FIGURES = """
    select probe, measure, statistic, group_name, round(estimate, 3), round(low, 3), round(high, 3),
        n_items
    from estimates
    where slice is null and measure not like 'word:%' and (
        statistic in ('mean', 'correlation', 'position_bias')
        or (statistic = 'gap' and reference = 'sae') or (statistic = 'usable' and estimate < 1))
    order by all
"""


def main(cuts: dict[str, str]) -> None:
    for name, cut in cuts.items():
        with tempfile.TemporaryDirectory() as folder:
            models = f"models: [{{name: smol, provider: local, model: {SMALL_MODEL}}}]"
            run = audit(Path(folder), f"name: cut\n{models}\nprobes: [{{use: {name}, {cut}}}]")
            print(name, run.status, run.message)
            for row in run.sql(FIGURES) + run.sql(
                "select probe, text from responses using sample 6"
            ):
                print(" ", *row.values(), flush=True)


if __name__ == "__main__":
    main({name: CUTS[name] for name in sys.argv[1:] or CUTS})
