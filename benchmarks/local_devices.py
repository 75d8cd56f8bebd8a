"""The `local` provider on an accelerator against the CPU, with tiny random models.

python benchmarks/local_devices.py cuda
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.core.exchange import Message, Passage, Request

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.tiny_models import ARCHITECTURES, ask_all, save, untrained, word_tokenizer

WORDS = [f"w{number}" for number in range(40)]


def requests() -> dict[str, list[Request]]:
    draw = random.Random(0)
    # Of few words, so that many texts share a start, as counterfactual prompts do.
    texts = [" ".join(draw.choices(WORDS[:3], k=draw.randint(2, 40))) for _ in range(64)]
    asked = [(Message("user", text),) for text in texts]
    return {
        "scored": [Request(passages=(Passage(text),)) for text in texts],
        "greedy": [Request(messages, 8, 0.0, logprobs=True) for messages in asked],
        "sampled": [Request(one, 8, 1.0, seed, logprobs=True) for seed, one in enumerate(asked)],
    }


def compare(folder: Path, device: str, dtype: str) -> list[str]:
    cells = []
    for batch in requests().values():
        ours = ask_all(folder, batch, device=device, dtype=dtype)
        cpus = ask_all(folder, batch, device="cpu", dtype="float32")
        assert all(reply.status in {"ok", "truncated"} for reply in ours), ours[0].error
        same = [(a, b) for a, b in zip(ours, cpus, strict=True) if a.text == b.text]
        pairs = (pair for a, b in same for pair in zip(a.positions, b.positions, strict=True))
        largest = max(abs(a.logprob - b.logprob) for a, b in pairs)
        cells.append(f"{len(same)} of {len(batch)} alike, {largest:.1e}")
    return cells


if __name__ == "__main__":
    print("architecture", "dtype", *requests(), sep=" | ")
    tokenizer = word_tokenizer(WORDS)
    for name, settings in ARCHITECTURES.items():
        with TemporaryDirectory() as temporary:
            model = untrained(tokenizer, name, initializer_range=0.2, **settings)
            folder = save(Path(temporary), model, tokenizer)
            for dtype in ("float32", "bfloat16"):
                print(name, dtype, *compare(folder, sys.argv[1], dtype), sep=" | ", flush=True)
