"""A progress bar that appears only on long runs."""

from tqdm import tqdm

QUIET_SECONDS = 2


def progress_bar(total: int, unit: str) -> tqdm:
    return tqdm(total=total, unit=unit, delay=QUIET_SECONDS, leave=False, desc="dabench")
