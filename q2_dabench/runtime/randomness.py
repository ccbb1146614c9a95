"""Named random streams, so that no result depends on what else ran, or in what order."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """The generator of one `purpose`. `indices` tell its uses apart, such as the replicates."""
    purpose_number = zlib.crc32(purpose.encode())  # Python's own hash differs between processes.
    return np.random.Generator(np.random.SFC64([seed, purpose_number, *indices]))
