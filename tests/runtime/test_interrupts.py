import signal
import threading
import weakref

import numpy as np
import pytest

from q2_dabench.methods import edger, linda
from q2_dabench.runtime.threads import parallel_map, using_threads

from ..helpers import make_study, run


def test_ctrl_c_stops_a_method_on_a_helper_thread(monkeypatch):
    helper_began, blocks, most = threading.Event(), [], 3000

    def block(number):
        blocks.append(number)
        helper_began.set()
        threading.Event().wait(0.01)

    def method(*_):
        if threading.current_thread() is not threading.main_thread():
            parallel_map(block, range(most))
        helper_began.wait(60)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(edger, "test", method)
    monkeypatch.setattr(linda, "test", method)
    threads = threading.active_count()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(*make_study(), methods=["edger", "linda"], n_jobs=2)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert 0 < len(blocks) < most
    assert not any("ThreadPool" in thread.name for thread in threading.enumerate()[threads:])
    monkeypatch.undo()
    assert run(*make_study(), methods=["linda"], n_jobs=2).methods["status"][0] == "ok"


def test_a_nested_map_keeps_nothing_alive_while_the_helper_is_busy():
    busy, finished = threading.Event(), threading.Event()

    def task(_):
        if threading.current_thread() is not threading.main_thread():
            busy.set()
            return finished.wait(60)
        busy.wait(60)
        table = np.ones(3)
        parallel_map(table.__getitem__, range(3))
        watched = weakref.ref(table)
        del table
        freed = watched() is None
        finished.set()
        return freed

    with using_threads(2):
        assert parallel_map(task, range(2)) == [True, True]
