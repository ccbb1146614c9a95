"""A progress bar that appears only on long runs."""

from tqdm import tqdm


def progress_bar(total: int, unit: str) -> tqdm:
    return tqdm(total=total, unit=unit, delay=2, leave=False, desc="dabench")
