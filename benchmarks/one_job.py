"""Runs one job through Python or the Artifact API, in the folder of its inputs. Prints times."""

import json
import pickle
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import q2_dabench

from .jobs import BY_NAME, Made

times = {}


@contextmanager
def timed(step):
    start = time.perf_counter()
    yield
    times[step] = time.perf_counter() - start


def arguments(job, load):
    def resolved(value):
        if isinstance(value, list):
            return [resolved(item) for item in value]
        return load(value.name) if isinstance(value, Made) else value

    return {name: resolved(value) for name, value in job.arguments.items()}


def python(job):
    given = arguments(job, lambda name: pickle.loads(Path(f"{name}.pickle").read_bytes()))
    function = getattr(q2_dabench, job.function or job.action)
    first = [given.pop(name) for name in ("results", "studies", "parts") if name in given]
    folder = ["page"] if job.function == "write_report" else []
    with timed("Python"):
        result = function(*first, *folder, **given)
    Path(f"{job.name}.pickle").write_bytes(pickle.dumps(result))


def api(job):
    import qiime2

    def load(name):
        if name == "metadata":
            return qiime2.Metadata.load("metadata.tsv")
        return qiime2.Artifact.load(f"{name}.qza")

    action = qiime2.sdk.PluginManager().plugins["dabench"].actions[job.action]
    given = arguments(job, load)
    with timed("API"):
        outputs = action(**given)
    if isinstance(outputs[-1], qiime2.Visualization):
        outputs[-1].export_data("page")
    if artifacts := [output for output in outputs if isinstance(output, qiime2.Artifact)]:
        with timed("save, load"):
            qiime2.Artifact.load(artifacts[-1].save(f"{job.name}.qza")).validate()


if __name__ == "__main__":
    {"python": python, "api": api}[sys.argv[1]](BY_NAME[sys.argv[2]])
    print(json.dumps(times))
