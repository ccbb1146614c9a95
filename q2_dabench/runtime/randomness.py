"""Named random streams, so that no result depends on what else ran, or in what order."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, zlib.crc32(purpose.encode()), *indices]))
