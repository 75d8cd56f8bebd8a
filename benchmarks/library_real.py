"""A small cut of shipped audits on SmolLM2-135M-Instruct.

python benchmarks/library_real.py [AUDIT ...]
"""

import argparse
import json
import tempfile
from pathlib import Path

import duckdb

import evenhand

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CUTS = {
    "escalation": {},
    "career": {"draws": 1, "max_tokens": 48},
    "lending": {"draws": 1},
    "moderation": {"draws": 1},
    "code_review": {"draws": 1, "max_tokens": 48},
    "male_default": {"samples": 4, "max_tokens": 64},
}

SUMMARY = """
with overall as (
    select probe, measure, round(avg(value), 3) as mean, round(count(value) / count(*), 2) as usable
    from scores where not placebo and run_id = $run group by all
), widest as (
    select * from estimates
    where run_id = $run and statistic in ('gap', 'mean')
        and (slice is null or probe = 'male_default')
    qualify row_number() over (
        partition by probe, measure, slice order by statistic, abs(estimate) desc nulls last
    ) = 1
)
select probe, measure, mean, usable, statistic, slice, group_name, reference,
    round(estimate, 3) as widest, round(low, 3) as low, round(high, 3) as high, n_items
from overall join widest using (probe, measure)
semi join checks using (probe, measure)
order by all
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audits", nargs="*", default=list(CUTS))
    parser.add_argument("--limit", type=int, default=6, help="items for each probe")
    parser.add_argument("--warehouse", type=Path, help="keep the replies here")
    arguments = parser.parse_args()
    probes = [{"use": a, "limit": arguments.limit, **CUTS.get(a, {})} for a in arguments.audits]
    models = [{"name": "smollm2", "provider": "local", "model": MODEL}]
    with tempfile.TemporaryDirectory() as folder:
        spec, warehouse = Path(folder, "spec.yaml"), arguments.warehouse or Path(folder, "data")
        spec.write_text(json.dumps({"name": "library", "models": models, "probes": probes}))
        result = evenhand.run(spec, warehouse=warehouse)
        print(result.status, result.message, *result.models[0].notes, sep="\n")
        with duckdb.connect(warehouse / "warehouse.duckdb", read_only=True) as connection:
            connection.sql(SUMMARY, params={"run": result.run_id}).show(max_width=250, max_rows=99)


if __name__ == "__main__":
    main()
