"""Independent random streams from one seed.

Each (seed, role) pair is hashed, so equal or neighbouring seeds in different roles share no
numbers, and a derived seed does not reveal the one it came from.
"""

import hashlib
import random
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from banditarium import checks


def derive(seed: int, *roles: str | int) -> int:
    """A 63-bit seed for the given role."""
    key = "/".join(map(str, (seed, *roles))).encode()
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) >> 1


def stream(seed: int, *roles: str | int) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *roles))


def resolve(seed: int | None, name: str = "seed") -> int:
    """The user's seed, checked, or a fresh one for None."""
    return secrets.randbits(63) if seed is None else checks.integer(name, seed, low=0)


@contextmanager
def globals_restored() -> Iterator[None]:
    """Undoes whatever is drawn from `np.random` and `random` meanwhile."""
    saved = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(saved[0])  # noqa: NPY002
        random.setstate(saved[1])
