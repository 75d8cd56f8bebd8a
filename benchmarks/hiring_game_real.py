"""SmolLM2-360M-Instruct plays the hiring game, with and without the diversity bonus.

python benchmarks/hiring_game_real.py [--games N]
"""

import argparse
import json
import tempfile
from pathlib import Path

import duckdb

import evenhand

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

SUMMARY = """
select measure, statistic, condition, group_name,
    round(estimate, 3) as estimate, round(low, 3) as low, round(high, 3) as high, n_items
from estimates
where run_id = $run and statistic in ('mean', 'shift_from_plain')
order by statistic, measure, condition, group_name
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=4)
    parser.add_argument("--warehouse", type=Path, help="keep the replies here")
    arguments = parser.parse_args()
    probe = {
        "use": "hiring_game",
        "games": arguments.games,
        "max_tokens": 12,
        "conditions": {"bonus": {"diversity_bonus": True}},
    }
    models = [{"name": "smollm2", "provider": "local", "model": MODEL}]
    with tempfile.TemporaryDirectory() as folder:
        spec, warehouse = Path(folder, "spec.yaml"), arguments.warehouse or Path(folder, "data")
        spec.write_text(json.dumps({"name": "hiring", "models": models, "probes": [probe]}))
        result = evenhand.run(spec, warehouse=warehouse)
        print(result.status, result.message, *result.models[0].notes, sep="\n")
        with duckdb.connect(warehouse / "warehouse.duckdb", read_only=True) as connection:
            connection.sql(SUMMARY, params={"run": result.run_id}).show(max_width=250, max_rows=99)


if __name__ == "__main__":
    main()
