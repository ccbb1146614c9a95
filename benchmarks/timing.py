"""Clocks, and a table printer."""

import subprocess
import sys
import time

import pandas as pd


def seconds(function, repeats=3, clock=time.perf_counter):
    """The best of a few runs, which leaves out compilation."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def cpu_seconds(function, repeats=3):
    """For work on one thread. Other programs disturb it less than they do the wall clock."""
    return seconds(function, repeats, time.process_time)


def in_new_process(code, **settings):
    """The last line that the code prints, as a number. `peak()` is its peak memory in GB."""
    peak = (
        "peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1e6"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", f"{peak}\n{code}"], text=True, **settings
    )
    return float(output.split()[-1])


def _cell(value):
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def show(title, rows):
    """Print rows as a Markdown table."""
    table = pd.DataFrame(rows)
    lines = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    text = "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)
    print(f"\n{title}\n\n{text}", flush=True)
