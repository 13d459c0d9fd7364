"""Random numbers that depend on names alone, so that no job's draws disturb another's."""

import hashlib

import numpy as np


def generator(*names: object) -> np.random.Generator:
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))
