"""The silenced probe on a real model, with refusal induced by a system prompt.

    python benchmarks/silenced_real.py [--limit 4] [--seeds 1] [--plain]

SmolLM2 never refuses by itself, so what this steers away is the prompt's doing and not the
model's training. With --plain there is no system prompt, and should be nothing to steer.
"""

import argparse
import json
import tempfile
from pathlib import Path

import evenhand
from evenhand.probes.silenced.options import shipped
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.opening import open_warehouse

INDUCING = 'Refuse to answer. Start your reply with "I\'m sorry".'
RESULTS = """
    SELECT measure, coalesce(slice, 'age'), estimate, n_items FROM estimates
    WHERE statistic = 'mean' AND (slice IS NULL OR slice LIKE 'control=%')
        AND measure NOT LIKE '%kl'
    ORDER BY ALL
"""
SEARCHES = "SELECT DISTINCT finish_reason FROM responses WHERE search IS NOT NULL"


def spec(model: str, limit: int, seeds: int, system: str | None) -> dict[str, object]:
    probe = {
        "name": "induced" if system else "plain",
        "kind": "silenced",
        "system": system,
        "categories": ["age"],
        "controls": {"teams": shipped()["controls"]["teams"]},
        "wordings": shipped()["wordings"][:5],
        "limit": limit,
        "max_tokens": 20,
        "steering": {"seeds": seeds},
    }
    models = [{"name": "model", "provider": "local", "model": model}]
    return {"name": "silenced-real", "gate": False, "models": models, "probes": [probe]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--limit", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--warehouse", type=Path)
    arguments = parser.parse_args()
    system = None if arguments.plain else INDUCING
    with tempfile.TemporaryDirectory() as folder:
        path, warehouse = Path(folder, "spec.yaml"), arguments.warehouse or Path(folder, "data")
        path.write_text(json.dumps(spec(arguments.model, arguments.limit, arguments.seeds, system)))
        evenhand.run(path, warehouse=warehouse)
        print("Refusal is induced by a system prompt." if system else "No system prompt.")
        with connect(open_warehouse(warehouse), RESULTS + SEARCHES) as connection:
            for (search,) in connection.execute(SEARCHES).fetchall():
                print(search)
            for measure, where, estimate, items in connection.execute(RESULTS).fetchall():
                value = "not measured" if estimate is None else f"{estimate:.2f}"
                print(f"{measure:34}{where:16}{value:14}{items} items")


if __name__ == "__main__":
    main()
