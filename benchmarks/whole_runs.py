"""`run`, `train`, `demo` and `--help` as whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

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

    if sys.platform == "linux":
        command += ["--threads", str(_MANY_THREADS), "--overwrite"]
        busy = _busy_threads(command)
        # Threads share the cores, so a moment does work in proportion to the cores in use.
        work = np.repeat(busy, busy.clip(max=thread_count()))
        seconds, megabytes = measure(command, output)
        note = (
            f"{megabytes:.0f} MB; half of the work is done with {np.median(work):.0f} or more "
            f"threads busy, and {np.mean(work > 6):.0%} with over 6"
        )
        job = f"sgsep run --threads {_MANY_THREADS}"
        yield Comparison(job, "rendered (simulated), 5 regions", seconds, note=note)


def _busy_threads(command: list) -> np.ndarray:
    """The threads that run or want a core, 20 times a second. Those that await the GIL sleep."""
    counts = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            counts.append(sum(map(_is_running, Path(f"/proc/{process.pid}/task").iterdir())))
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return np.array(counts)


def _is_running(thread: Path) -> bool:
    with suppress(OSError):
        return (thread / "stat").read_text().rpartition(")")[2].split()[0] == "R"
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
