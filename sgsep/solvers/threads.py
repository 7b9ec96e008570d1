"""One pool of threads for compiled code that releases the GIL.

Numba's own `parallel=True` is avoided: it can abort under fork or inside Dask's threads.
"""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from operator import call
from pathlib import Path
from typing import Any, TypeVar, cast

from sgsep.arguments import command
from sgsep.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])
_Task = tuple[Future, Callable[[], Any]]

_CGROUP = Path("/sys/fs/cgroup")
# A waiting thread is replaced, so there can be many more threads than are at work.
_MOST_THREADS = 100_000

_requested: int | None = None
_this_thread = threading.local()
_limiting_blas = threading.Lock()


@command
def set_threads(count: int | None) -> None:
    """Use `count` threads from now on, or every available core for None."""
    global _requested
    if count is not None and count < 1:
        raise OptionError(f"--threads must be at least 1, not {count}.")
    _requested = count


def thread_count() -> int:
    """The threads that the caller may use. A thread of the pool has itself and the idle ones."""
    if hasattr(_this_thread, "pool"):
        return 1 + _this_thread.pool.idle
    return _requested or available_cores()


def available_cores() -> int:
    """The least of what the machine, a container's quota and OMP_NUM_THREADS allow."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(filter(None, [cores, _quota(_CGROUP), int(asked) if asked.isdecimal() else None]))


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order. Calls nested inside it share whatever threads are idle."""
    return list(stream_threads(function, items))


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """The result of each of several different jobs."""
    return map_threads(call, jobs)


def stream_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map_threads`, but each result is yielded once it is ready."""
    jobs, is_nested = list(items), hasattr(_this_thread, "pool")
    if is_nested and _this_thread.abandoned.is_set():
        raise CancelledError
    if len(jobs) < 2 or (not is_nested and thread_count() == 1):
        yield from map(function, jobs)
        return
    pool = _this_thread.pool if is_nested else _pool(thread_count(), os.getpid())
    abandoned = _this_thread.abandoned if is_nested else threading.Event()

    def run(job: Item) -> Result:
        _this_thread.pool, _this_thread.abandoned = pool, abandoned
        return function(job)

    # A thread of the pool does the first job itself, and then any that no other has started.
    futures = {n: pool.submit(partial(run, jobs[n])) for n in range(is_nested, len(jobs))}
    try:
        own = {
            number: function(job)
            for number, job in enumerate(jobs)
            if is_nested and (number == 0 or pool.take_back(futures[number]))
        }
        for number in range(len(jobs)):
            yield own[number] if number in own else _result(futures[number])
    finally:
        for future in futures.values():
            pool.take_back(future)
        if not is_nested:
            # After Ctrl-C or an error, jobs still running stop at their next nested call.
            abandoned.set()


def once(method: Method) -> Method:
    """Remembers a method's results. If several threads ask for one, the later ones wait for it.

    Python 3.11's `cached_property` has one lock for all instances, and later ones have none.
    """

    @wraps(method)
    def remembered(self: Any, *arguments: Any, **options: Any) -> Any:
        new: Future = Future()
        key = (method, *arguments, *options.items())
        future = vars(self).setdefault("_remembered", {}).setdefault(key, new)
        if future is new:
            _settle(future, partial(method, self, *arguments, **options))
        return _result(future)

    return cast(Method, remembered)


def _settle(future: Future, job: Callable[[], Any]) -> None:
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)


def _result(future: Future[Result]) -> Result:
    if hasattr(_this_thread, "pool") and not future.done():
        _this_thread.pool.stand_aside(future)
    return future.result()


class _Pool:
    """At most `size` threads have a turn to work. One that must wait gives its turn to another.

    The oldest job goes first, so work is divided no more finely than keeps every turn in use.
    """

    def __init__(self, size: int) -> None:
        self.idle, self._lock = size, threading.Lock()
        self._executor = ThreadPoolExecutor(_MOST_THREADS, "sgsep")
        self._queued: OrderedDict[Future, Callable[[], Any]] = OrderedDict()
        self._resuming: deque[threading.Event] = deque()

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            if self.idle:
                self._executor.submit(self._work, (future, job))
                self.idle -= 1
            else:
                self._queued[future] = job
        return future

    def take_back(self, future: Future) -> bool:
        """Whether the job had not started. If so, it never will."""
        with self._lock:
            return self._queued.pop(future, None) is not None

    def stand_aside(self, future: Future) -> None:
        """Give up the caller's turn until `future` is done."""
        turn = threading.Event()

        def resume(_: Future) -> None:
            with self._lock:
                if self.idle:
                    self.idle -= 1
                    turn.set()
                else:
                    self._resuming.append(turn)

        future.add_done_callback(resume)
        while task := self._pass_turn():
            try:
                self._executor.submit(self._work, task)
                break
            except RuntimeError as error:  # Python is exiting, and would wait for the job's owner.
                task[0].set_exception(error)
        turn.wait()

    def _work(self, task: _Task | None) -> None:
        while task:
            _settle(*task)
            task = self._pass_turn()

    def _pass_turn(self) -> _Task | None:
        """To a thread that has waited, or else to the job that is returned, or else to nobody."""
        with self._lock:
            if self._resuming:
                self._resuming.popleft().set()
            elif self._queued:
                return self._queued.popitem(last=False)
            else:
                self.idle += 1
        return None


@cache
def _quota(cgroup: Path) -> int | None:
    """The cores that a Linux control group allows, under version 2 or version 1."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(
                int, " ".join((cgroup / name).read_text() for name in names).split()
            )
            return -(-quota // period) if quota > 0 else None
    return None


@contextmanager
def serial_blas() -> Iterator[None]:
    """Our matrices are small: BLAS's own threads would only spin against the pool's.

    The limit is the whole process's. Only one caller at a time sets it, or the last to leave would
    restore another's limit.
    """
    if not _limiting_blas.acquire(blocking=False):
        yield
        return
    try:
        with _libraries("blas").limit(limits=1):
            yield
    finally:
        _limiting_blas.release()


@contextmanager
def serial_openmp() -> Iterator[None]:
    """The same for other people's estimators. This limit is the calling thread's alone."""
    with _libraries("openmp").limit(limits=1):
        yield


@cache
def _libraries(kind: str) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=kind)


@cache
def _pool(size: int, process: int) -> _Pool:
    # Keyed by process, because a forked child inherits the pool but none of its threads.
    return _Pool(size)
