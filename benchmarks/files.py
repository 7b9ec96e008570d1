"""Reading catalogs, and classifying them from file to file. All the data are simulated."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xgboost
from astropy.io import fits
from astropy.table import Table
from pyarrow import csv

import sgsep
from benchmarks.harness import Comparison, best_time
from sgsep.catalog.reading import open_catalog
from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey

MAGNITUDES = ["MAG_u", "MAG_g", "MAG_r", "MAG_i", "MAG_z"]
SIZES = ["FLUX_RADIUS", "FWHM_IMAGE"]
COLUMNS, WIDE_COLUMNS = 25, 300

_READ_AND_WRITE = {
    "fits": ("from astropy.table import Table; table = Table.read(source)", "table.write(output)"),
    "csv": ("import pandas; table = pandas.read_csv(source)", "table.to_csv(output, index=False)"),
    "parquet": ("import pandas; table = pandas.read_parquet(source)", "table.to_parquet(output)"),
}
_PEER_SCRIPT = """
import sys, numpy, xgboost
model, source, output = sys.argv[1:]
{read}
booster = xgboost.Booster(model_file=model)
columns = [numpy.asarray(table[name], "f4") for name in {names}]
columns += [blue - red for blue, red in zip(columns[:4], columns[1:5])]
table["p_star"] = booster.inplace_predict(numpy.column_stack(columns))
{write}
"""
# A child's peak memory starts from its parent's, so a small process has to launch it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cases() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train_models(folder)
        for rows in (1_000, 1_000_000):
            yield from in_memory(folder, rows)
        for rows in (10_000, 5_000_000):
            for path in _files(folder, rows, ("fits", "csv", "parquet")):
                yield reading(path, rows)
        for rows in (1_000, 1_000_000, 10_000_000):
            kinds = ("fits", "parquet", "csv") if rows <= 1_000_000 else ("fits", "parquet")
            for path in _files(folder, rows, kinds):
                yield whole_process(folder, path, rows)
                if rows > 1_000_000:
                    yield with_report(folder, path, rows)
        survey(1_000_000, WIDE_COLUMNS).to_pandas().to_parquet(path := folder / "wide.parquet")
        wide = f"simulated, 1,000,000 x {WIDE_COLUMNS}"
        yield replace(whole_process(folder, path, 1_000_000), data=wide)


def survey(rows: int, columns: int = COLUMNS) -> Table:
    """A survey, widened with columns of noise that no model reads."""
    table = simulate_survey(rows, seed=1)
    random = np.random.default_rng(1)
    for number in range(columns - len(table.colnames)):
        table[f"EXTRA_{number}"] = random.standard_normal(rows, np.float32)
    return table


def train_models(folder: Path) -> None:
    training = simulate_survey(30_000, labelled_fraction=1.0)
    sgsep.train(
        training, folder / "model.sgsep", label="true_class", magnitudes=MAGNITUDES, features=SIZES
    )
    peer = xgboost.XGBClassifier().fit(_matrix(training), training["true_class"] == "star")
    peer.save_model(folder / "peer.ubj")


def in_memory(folder: Path, rows: int) -> Iterator[Comparison]:
    model = sgsep.load_model(folder / "model.sgsep")
    booster = xgboost.Booster(model_file=folder / "peer.ubj")
    table = survey(rows)

    def with_xgboost(held: Table) -> None:
        extended = type(held)(held, copy=False)
        extended["p_star"] = booster.inplace_predict(_matrix(held))

    for kind, held in (("Table", table), ("DataFrame", table.to_pandas())):
        yield Comparison(
            f"model.classify, {kind}",
            _describe(rows),
            best_time(partial(model.classify, held)),
            "XGBoost",
            best_time(partial(with_xgboost, held)),
        )


def reading(path: Path, rows: int) -> Comparison:
    """Each contender ends with the needed columns as native NumPy arrays."""
    names = MAGNITUDES + SIZES

    def ours() -> object:
        blocks = open_catalog(path).blocks(names, numeric=names)
        return [[block.numbers(name) for name in names] for block in blocks]

    def with_astropy() -> object:
        with fits.open(path) as hdus:
            columns = [hdus[1].data[name] for name in names]
            return [column.astype(column.dtype.newbyteorder("=")) for column in columns]

    def arrays(table: pa.Table) -> object:
        return [[chunk.to_numpy(False) for chunk in column.chunks] for column in table.columns]

    needed = csv.ConvertOptions(include_columns=names)
    peers: dict[str, tuple[str, Callable[[], object]]] = {
        ".fits": ("astropy fits.open", with_astropy),
        ".csv": ("pyarrow read_csv", lambda: arrays(csv.read_csv(path, convert_options=needed))),
        ".parquet": ("pyarrow ParquetFile.read", lambda: arrays(pq.ParquetFile(path).read(names))),
    }
    peer, job = peers[path.suffix]
    job()  # so that both find the file in the page cache
    seconds, peer_seconds = best_time(ours, most=20), best_time(job, most=20)
    return Comparison(
        f"read 7 columns, {path.suffix}", _describe(rows), seconds, peer, peer_seconds
    )


def whole_process(folder: Path, path: Path, rows: int) -> Comparison:
    read, write = _READ_AND_WRITE[path.suffix[1:]]
    script = _PEER_SCRIPT.format(read=read, write=write, names=MAGNITUDES + SIZES)
    output = folder / f"output{path.suffix}"
    command = [Path(sys.executable).with_name("sgsep"), "classify", folder / "model.sgsep"]
    (seconds, megabytes), (peer_seconds, peer_megabytes) = in_turns(
        [*command, path, "-o", output],
        [sys.executable, "-c", script, folder / "peer.ubj", path, output],
        output=output,
    )
    copy_seconds, _ = measure(["cp", path, output], output)
    return Comparison(
        f"sgsep classify, {path.suffix}",
        _describe(rows),
        seconds,
        "read, XGBoost, write",
        peer_seconds,
        f"{megabytes:.0f} MB against {peer_megabytes:.0f} MB; cp takes {copy_seconds:.2g} s",
    )


def with_report(folder: Path, path: Path, rows: int) -> Comparison:
    output = folder / f"output{path.suffix}"
    command = [Path(sys.executable).with_name("sgsep"), "classify", folder / "model.sgsep", path]
    command += ["-o", output, "--overwrite"]
    (plain, plain_megabytes), (seconds, megabytes) = in_turns(
        command, [*command, "--report", folder / "report"], output=output
    )
    return Comparison(
        f"sgsep classify --report, {path.suffix}",
        _describe(rows),
        seconds,
        "without --report",
        plain,
        f"adds {seconds / plain - 1:.0%}; {megabytes:.0f} MB against {plain_megabytes:.0f} MB",
    )


def in_turns(*commands: list, output: Path) -> list[tuple[float, float]]:
    """The best of three runs of each, so that a slow spell cannot hit only one."""
    turns = [[measure(command, output, most=1) for command in commands] for _ in range(3)]
    return [min(runs) for runs in zip(*turns, strict=True)]


def measure(command: list, output: Path, most: int = 3) -> tuple[float, float]:
    """Seconds and peak megabytes of the quickest of a few runs. A slow command runs once."""
    runs: list[tuple[float, float]] = []
    while len(runs) < most and sum(seconds for seconds, _ in runs) < 8:
        seconds, peak = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]).split()
        runs.append((float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)))
        shutil.rmtree(output, ignore_errors=True)
        output.unlink(missing_ok=True)
    return min(runs)


def _files(folder: Path, rows: int, kinds: tuple[str, ...]) -> Iterator[Path]:
    table = survey(rows)
    for kind in kinds:
        path = folder / f"survey.{kind}"
        write_table(table, path)
        yield path
        path.unlink()


def _matrix(table: Table) -> np.ndarray:
    columns = [np.asarray(table[name], "f4") for name in MAGNITUDES + SIZES]
    colours = [blue - red for blue, red in pairwise(columns[: len(MAGNITUDES)])]
    return np.column_stack(columns + colours)


def _describe(rows: int) -> str:
    return f"simulated, {rows:,} x {COLUMNS}"
