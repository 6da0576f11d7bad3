"""Random streams that depend on what they are for, never on what ran before."""

import hashlib
from typing import Any

import numpy as np

from shillscope.core.arrays import Array


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """The generator for one unit of work. `purpose` holds text and numbers that name it."""
    name = "\x1f".join(map(str, (seed, *purpose)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]))


def scramble(keys: Any) -> Array:
    """Spread integers evenly over the 64-bit range (the SplitMix64 finaliser)."""
    mixed: Any = np.uint64(keys) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
