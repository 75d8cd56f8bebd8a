"""Randomness that depends on the spec's seed and a purpose, and on nothing else."""

import hashlib
from random import Random


def derive_seed(*parts: object) -> int:
    """A 31-bit seed that is the same in every process, which `hash` is not."""
    digest = hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def seeded(*parts: object) -> Random:
    return Random(derive_seed(*parts))
