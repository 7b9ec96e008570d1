"""`run`, `train`, `demo` and `--help` as whole processes."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from types import FrameType

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import sgsep
from benchmarks.accuracy import reference_trees
from benchmarks.catalogs import labelled, scaled, simulated
from benchmarks.files import measure
from benchmarks.harness import Comparison, real_catalog
from sgsep.catalog.writing import write_table
from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.features.loading import load_sample
from sgsep.solvers.threads import thread_count

SGSEP = Path(sys.executable).with_name("sgsep")
_MANY_THREADS = 64
_SVM_FIT = """
import numpy, sgsep
rows, labels = numpy.load("{0}/rows.npy"), numpy.load("{0}/labels.npy")
sgsep.SupportVectorMachine(C=10, gamma="auto").fit(rows, labels)
"""


def cases() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output = folder / "output"

        def timed(job: str, data: str, command: list, *peer: object, most: int = 3) -> Comparison:
            seconds, megabytes = measure(command, output, most)
            return Comparison(job, data, seconds, *peer, note=f"{megabytes:.0f} MB")

        yield timed("sgsep --help", "", [SGSEP, "--help"])
        demo = [SGSEP, "demo", "-o", output]
        yield timed("sgsep demo", "simulated", demo)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
        yield timed("sgsep demo, first time", "simulated", demo, most=1)
        del os.environ["NUMBA_CACHE_DIR"]

        labels = ["--label", "true_class", "--star", "1", "--galaxy", "0"]
        cfhtlens = [real_catalog("cfhtlens"), *labels, "-o", output]
        yield timed("sgsep train", "cfhtlens", [SGSEP, "train", *cfhtlens])
        peer = "SVC with a grid search", _grid_search_seconds()
        yield timed("sgsep run", "cfhtlens", [SGSEP, "run", *cfhtlens], *peer)

        yield from _rendered(output)

        write_table(simulate_survey(10**6, labelled_fraction=1), folder / "large.fits")
        large = [SGSEP, "run", folder / "large.fits", "--label", "true_class", "-o", output]
        yield timed("sgsep run", "simulated, 1,000,000 labels", large)
        for file, values in zip(("rows", "labels"), scaled(simulated(500_000)), strict=True):
            np.save(folder / file, values)
        fit = [sys.executable, "-c", _SVM_FIT.format(folder)]
        yield timed("SVM fit, whole process", "simulated, 500,000 rows", fit)


def _rendered(output: Path) -> Iterator[Comparison]:
    """The trees are timed in this process, on features that are ready. sgsep is a whole process."""
    catalog = real_catalog("rendered").with_suffix(".parquet")
    sample = load_sample(catalog, ColumnOptions(label="true_class")).labelled
    command = [SGSEP, "run", catalog, "--label", "true_class", "-o", output]
    for classes, options in ((3, []), (2, ["--quasar", "none"])):
        rows, start = sample.of_first_classes(classes), time.perf_counter()
        X, y, regions = rows.features, rows.classes, rows.region.codes
        for held in (regions == code for code in np.unique(regions)):
            reference_trees().fit(X[~held], y[~held]).predict_proba(X[held])
        reference_trees().fit(X, y)
        peer = "LightGBM alone", time.perf_counter() - start
        seconds, megabytes = measure([*command, *options], output)
        data = f"rendered (simulated), {classes} classes"
        yield Comparison("sgsep run", data, seconds, *peer, note=f"{megabytes:.0f} MB")

    seconds, megabytes = measure([*command, "--threads", str(_MANY_THREADS)], output)
    busy, running = np.median(_count_threads(catalog), axis=0)
    note = f"{megabytes:.0f} MB; medians of {busy:.0f} threads busy and {running:.0f} runnable"
    job = f"sgsep run --threads {_MANY_THREADS}"
    yield Comparison(job, "rendered (simulated), 5 regions", seconds, note=note)


def _count_threads(catalog: Path) -> list[tuple[int, int]]:
    """Through a run: the pool's threads that have work, and those of them that want a core.

    The others await Python's lock, which is slow to change hands when threads outnumber cores.
    Only Linux shows the second count.
    """
    counts = []
    sgsep.set_threads(_MANY_THREADS)
    with ThreadPoolExecutor(1) as executor:
        run = executor.submit(sgsep.run, catalog, label="true_class")
        while not wait([run], timeout=0.05).done:
            frames = sys._current_frames()
            pool = [each for each in threading.enumerate() if each.name.startswith("sgsep")]
            busy = [each for each in pool if not _is_waiting(frames.get(each.ident))]
            counts.append((len(busy), sum(_is_runnable(each.native_id) for each in busy)))
    sgsep.set_threads(None)
    run.result()
    return counts


def _is_waiting(frame: FrameType | None) -> bool:
    """For a job, for a result or for its turn."""
    return frame is None or frame.f_code.co_name in ("_worker", "wait")


def _is_runnable(thread: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/self/task/{thread}/stat").read_text().rpartition(") ")[2][0] == "R"
    return False


def _grid_search_seconds() -> float:
    """Each region held out, with a three-fold search of C and gamma, on every core."""
    (X, y), regions = scaled(labelled("cfhtlens")), labelled("cfhtlens").region.codes
    grid = {"C": [1, 10, 100], "gamma": np.array([0.3, 1, 3]) / X.shape[1]}
    start = time.perf_counter()
    for held in (regions == code for code in np.unique(regions)):
        search = GridSearchCV(SVC(), grid, cv=3, n_jobs=thread_count())
        search.fit(X[~held], y[~held]).predict(X[held])
    return time.perf_counter() - start
