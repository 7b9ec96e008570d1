import signal
import subprocess
import sys
import threading
import time

import pytest

import sgsep
from sgsep.solvers import threads
from sgsep.solvers.threads import available_cores, map_threads, once, together


@pytest.fixture(autouse=True)
def default_threads():
    yield
    sgsep.set_threads(None)


def test_nested_work_spreads_over_idle_threads():
    sgsep.set_threads(6)
    everyone = threading.Barrier(3, timeout=20)

    def inner(number):
        everyone.wait()
        return number

    found = map_threads(lambda count: map_threads(inner, range(count)), [3, 0])
    assert found == [[0, 1, 2], []]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_deep_nesting_keeps_its_order_and_passes_errors_on(count):
    sgsep.set_threads(count)

    def tree(depth):
        return map_threads(tree, [depth - 1] * 3) if depth else "leaf"

    assert tree(3) == [[["leaf"] * 3] * 3] * 3
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda _: map_threads(lambda n: 1 / n, [1, 0, 2]), range(2))


def test_a_waiting_thread_gives_up_its_turn_and_a_shared_result_is_made_once():
    sgsep.set_threads(2)
    both, calls = threading.Barrier(2, timeout=20), []

    class Shared:
        @once
        def value(self):
            calls.append(1)
            return together(both.wait, both.wait)

    shared = Shared()
    found = map_threads(lambda _: shared.value(), range(6))
    assert len(calls) == 1 and all(each is found[0] for each in found)


@pytest.mark.parametrize("count", [2, 3, 16])
def test_no_more_threads_work_than_were_asked_for_even_after_errors(count):
    sgsep.set_threads(count)
    working, peaks = [], []

    class Tree:
        @once
        def grown(self, depth, branch):
            if depth:
                return sum(map_threads(lambda n: self.grown(depth - 1, branch + n), range(4)))
            working.append(1)
            peaks.append(len(working))
            time.sleep(0.001)
            working.pop()
            return branch // branch

    for _ in range(10):
        with pytest.raises(ZeroDivisionError):
            map_threads(lambda branch, tree=Tree(): tree.grown(3, branch), range(5))  # noqa: B008
        assert Tree().grown(4, 1) == 4**4
    assert max(peaks) <= count
    everyone = threading.Barrier(count, timeout=20)
    assert sorted(together(*[everyone.wait] * count)) == list(range(count))


_ENDLESS = """
import time, sgsep
from sgsep.solvers.threads import map_threads, once

class Shared:
    @once
    def value(self):
        print(flush=True)
        while True:
            map_threads(lambda _: map_threads(time.sleep, [0.01] * 9), range(9))

sgsep.set_threads(4)
map_threads(lambda _, shared=Shared(): shared.value(), range(9))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT for a child.")
def test_ctrl_c_ends_threads_that_work_and_threads_that_wait():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", handler + _ENDLESS], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=60)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("files", "variable", "expected"),
    [
        ({}, "", 16),
        ({}, "3", 3),
        ({}, "4,2", 4),
        ({}, "0", 16),
        ({"cpu.max": "max 100000"}, "many", 16),
        ({"cpu.max": "250000 100000"}, "8", 3),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, "", 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "", 16),
    ],
)
def test_the_default_respects_quotas(files, variable, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(16), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert available_cores() == expected
