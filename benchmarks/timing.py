"""Clocks, and a table printer."""

import subprocess
import sys
import time

import pandas as pd


def seconds(function, repeats=3):
    """The best of a few runs, which leaves out compilation."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(code, **settings):
    """The last line that the code prints, as a number. `peak()` is its peak memory in GB."""
    peak = (
        "peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1e6"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", f"{peak}\n{code}"], text=True, **settings
    )
    return float(output.split()[-1])


def show(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, float_format=lambda x: f"{x:.4g}")
    print(f"\n{title}\n{table}", flush=True)
