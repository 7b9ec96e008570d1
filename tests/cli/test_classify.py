import gzip
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import sgsep
from sgsep.catalog.formats import source
from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey
from sgsep.model.separator import Separator
from sgsep.workflows.dask_cluster import DaskOptions, dask_client

ADDED = ["sg_class", "sg_p_star", "sg_flags", "sg_psf_star"]


@pytest.fixture(scope="module")
def survey():
    return simulate_survey(1200, fields=4, labelled_fraction=0.4)


@pytest.fixture(scope="module")
def model(survey, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.sgsep"
    sgsep.train(survey, path, label="true_class", models="svm")
    return path


@pytest.fixture(scope="module")
def expected(survey, model):
    return sgsep.load_model(model).classify(survey)


@pytest.fixture
def tiles(survey, tmp_path):
    for number, suffix in enumerate(["fits", "csv", "parquet", "fits"]):
        write_table(survey[300 * number :][:300], tmp_path / "tiles" / f"t{number}.{suffix}")
    return tmp_path / "tiles"


def assert_classified(path, expected):
    found = sgsep.read_catalog(sorted(path.glob("t*")) if path.is_dir() else path)
    for name in ("NUMBER", "sg_class", "sg_flags"):
        assert found[name].tolist() == expected[name].tolist()
    np.testing.assert_allclose(found["sg_p_star"], expected["sg_p_star"], rtol=0, atol=1e-6)


@pytest.mark.parametrize(("block_bytes", "threads"), [(20_000, 1), (1 << 20, 2)])
@pytest.mark.parametrize("suffix", ["fits", "fits.gz", "csv", "parquet"])
def test_the_result_is_the_same_for_any_format_block_size_and_threads(
    cli, tmp_path, monkeypatch, survey, model, expected, suffix, block_bytes, threads
):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    write_table(survey, path := tmp_path / f"in.{suffix.removesuffix('.gz')}")
    if suffix.endswith("gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    output = tmp_path / f"out{path.suffix}"
    printed = cli("classify", model, path, "-o", output, "--threads", threads).out
    assert_classified(output, expected)
    assert f"1,200 rows: {np.sum(expected['sg_class'] == 'star')} stars" in printed


def test_keep_and_classifying_twice(cli, tmp_path, expected, model):
    stale = expected.copy()
    stale["sg_p_star"], stale["sg_match_arcsec"] = 0.0, 0.25
    write_table(stale, path := tmp_path / "in.fits")
    printed = cli(
        "classify",
        model,
        path,
        "-o",
        tmp_path / "a.fits",
        "--keep",
        "number,sg_match_arcsec,sg_p_star",
    )
    assert "Replacing the catalog's own sg_p_star" in printed.err
    assert sgsep.read_catalog(tmp_path / "a.fits").colnames == ["NUMBER", "sg_match_arcsec", *ADDED]
    assert_classified(tmp_path / "a.fits", expected)


def test_refusals_write_nothing(cli, tmp_path, tiles, survey, model):
    write_table(survey["NUMBER", "MAG_g"], narrow := tmp_path / "narrow.csv")
    first, output = tiles / "t0.fits", tmp_path / "out.fits"
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for arguments, message in [
        ([narrow, "-o", output], "MAG_r"),
        ([first, "-o", first, "--overwrite"], "also an input"),
        ([first, "-o", tiles, "--overwrite"], "also an input"),
        ([first, "-o", narrow], "--overwrite"),
        ([first, "-o", narrow, "--resume"], "--overwrite"),
        ([first, "-o", tmp_path / "out.hdf5"], ".parquet"),
        ([first, "-o", output, "--keep", "NUMBR"], "Did you mean NUMBER"),
        ([tiles, "-o", tiles / "out"], "outside"),
        ([tmp_path / "absent.fits", "-o", output], "does not exist"),
        ([first, "-o", output, "--workers", 0], "at least 1"),
    ]:
        assert message in cli("classify", model, *arguments, status=1).err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_many_inputs_into_one_file(cli, tmp_path, tiles, model, expected):
    cli("classify", model, tiles, "-o", tmp_path / "all.parquet")
    assert_classified(tmp_path / "all.parquet", expected)


def test_one_bad_file_and_resume(cli, tmp_path, tiles, survey, model, expected):
    bad, output = tiles / "t0.fits", tmp_path / "out"
    good = bad.read_bytes()
    bad.write_bytes(good[:9000])
    printed = cli("classify", model, tiles, "-o", output, status=1)
    assert "t0.fits" in printed.err and "Wrote 3 file" in printed.out

    bad.write_bytes(good)
    resume = ("classify", model, tiles, "-o", output, "--resume")
    printed = cli(*resume).out
    assert "Skipped 3" in printed and "1,200 rows" in printed
    assert_classified(output, expected)

    os.utime(tiles / "t1.csv", (0, 0))
    (output / "t2.parquet").unlink()
    assert "Skipped 2" in cli(*resume).out
    other = tmp_path / "other.sgsep"
    sgsep.train(survey[:600], other, label="true_class", models="svm")
    assert "Skipped" not in cli("classify", other, *resume[2:]).out

    (output / "t1.csv").write_text("edited by hand")
    assert "--overwrite" in cli(*resume, status=1).err


def test_resume_spares_a_users_file_where_a_tile_failed(cli, tmp_path, tiles, survey, model):
    write_table(survey["NUMBER", "MAG_g"], tiles / "t1.csv", overwrite=True)
    (tiles / "t4.fits").symlink_to("nowhere")
    resume = ("classify", model, tiles, "-o", tmp_path / "out", "--resume")
    printed = cli(*resume, status=1)
    assert "Wrote 3 file" in printed.out and "t4.fits is a link to nowhere" in printed.err
    write_table(survey, tiles / "t1.csv", overwrite=True)
    (mine := tmp_path / "out" / "t1.csv").write_text("mine")
    assert "--overwrite" in cli(*resume, status=1).err
    assert mine.read_text() == "mine"


def test_the_python_function(tmp_path, tiles, survey, model, expected):
    loaded, stars = sgsep.load_model(model), np.sum(expected["sg_class"] == "star")
    done = sgsep.classify(loaded, survey.to_pandas(), str(tmp_path / "a.csv"), keep="NUMBER")
    assert (done.counts["star"], done.counts.total(), done.written) == (stars, len(survey), 1)
    assert_classified(tmp_path / "a.csv", expected)
    write_table(survey["NUMBER", "MAG_g"][:0], tiles / "t4.csv")
    sgsep.classify(str(model), str(tiles), tmp_path / "out", keep=["NUMBER", "MAG_r"])
    again = sgsep.classify(loaded, tiles, tmp_path / "out", keep="NUMBER,MAG_r", resume=True)
    assert (again.counts, again.skipped) == (done.counts, 5)
    with pytest.raises(sgsep.SgsepError, match="one file"):
        sgsep.classify(loaded, survey, tmp_path / "folder")


def test_a_partitioned_folder_stays_one(tmp_path, survey, model, expected):
    frame = survey.to_pandas().assign(tract=survey["NUMBER"] % 2)
    frame.to_parquet(tmp_path / "in", partition_cols=["tract"])
    sgsep.classify(model, tmp_path / "in", tmp_path / "out")
    found = pd.read_parquet(tmp_path / "out").sort_values("NUMBER")
    assert found["tract"].tolist() == frame["tract"].tolist()
    assert found["sg_class"].tolist() == expected["sg_class"].tolist()


def test_sigterm_leaves_no_partial_file(tmp_path, tiles, model):
    stopped_while_writing = (
        "import os, pyarrow.parquet as pq; from sgsep.cli.app import main;"
        "pq.ParquetWriter.write_table = lambda *_, **__: os.kill(os.getpid(), 15); main()"
    )
    arguments = ["classify", model, tiles, "-o", tmp_path / "out.parquet"]
    stopped = subprocess.run([sys.executable, "-c", stopped_while_writing, *arguments])
    assert (stopped.returncode, list(tmp_path.iterdir())) == (128 + signal.SIGTERM, [tiles])


def test_ctrl_c_leaves_the_earlier_output(cli, tmp_path, monkeypatch, tiles, model):
    score = Separator.score

    def interrupted(self, block):
        if block.start > 600:
            raise KeyboardInterrupt
        return score(self, block)

    monkeypatch.setattr(Separator, "score", interrupted)
    (output := tmp_path / "out.csv").write_text("earlier")
    printed = cli("classify", model, tiles, "-o", output, "--overwrite", status=130)
    assert "Interrupted" in printed.err
    assert sorted(tmp_path.iterdir()) == [output, tiles]
    assert output.read_text() == "earlier"


def test_resume_after_a_kill_gives_the_same_bytes(cli, tmp_path, tiles, model):
    dies_in_third_file = (
        "import os, sys, pyarrow.parquet as pq; from sgsep.cli.app import main;"
        "pq.ParquetWriter.write_table = lambda *_, **__: os.kill(os.getpid(), 9); main()"
    )
    output, arguments = tmp_path / "out", ["classify", model, tiles, "-o"]
    killed = subprocess.run([sys.executable, "-c", dies_in_third_file, *arguments, output])
    assert killed.returncode == -9 and list(output.glob(".partial*"))
    assert "Skipped 2" in cli(*arguments, output, "--resume").out
    cli(*arguments, tmp_path / "whole")
    resumed, whole = (
        {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        for folder in (output, tmp_path / "whole")
    )
    assert resumed == whole


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("to_folder", [True, False])
def test_dask_survives_a_killed_worker(cli, cluster, tmp_path, tiles, model, expected, to_folder):
    from distributed import WorkerPlugin

    tripwire = tmp_path / "tripwire"

    class DieOnce(WorkerPlugin):
        """Kills the first worker to finish a task, before it can say so."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and not tripwire.exists():
                tripwire.touch(exist_ok=False)
                os.kill(os.getpid(), 9)

    cluster.register_plugin(DieOnce(), name="die-once")
    pq.write_table(pq.read_table(tiles / "t2.parquet"), tiles / "t2.parquet", row_group_size=70)
    output = tmp_path / ("out" if to_folder else "out.fits")
    printed = cli("classify", model, tiles, "-o", output, "--scheduler", cluster.scheduler.address)
    assert tripwire.exists() and "1,200 rows" in printed.out
    assert_classified(output, expected)


@pytest.mark.parametrize("name", ["out", "out.fits"])
def test_dask_gives_the_same_report(cluster, tmp_path, tiles, model, monkeypatch, name):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda *_, **__: b"")
    here, there = (
        sgsep.classify(model, tiles, tmp_path / side / name, report=tmp_path / side, **options)
        for side, options in {"a": {}, "b": {"scheduler": cluster.scheduler.address}}.items()
    )
    pd.testing.assert_frame_equal(here.expected, there.expected)
    assert here.expected.rows[0] == 1200


def test_a_worker_with_a_disk_of_its_own_is_refused(cli, cluster, tmp_path, tiles, model):
    output = tmp_path / "local"

    def hide(folder):
        exists = Path.exists
        Path.exists = lambda path: folder not in path.parents and exists(path)

    cluster.run(hide, output)
    arguments = (model, tiles, "-o", output, "--scheduler", cluster.scheduler.address)
    assert "a disk of its own" in cli("classify", *arguments, status=1).err
    assert not list(output.iterdir())


def test_ctrl_c_does_not_reach_local_workers():
    pytest.importorskip("distributed")
    with dask_client(DaskOptions(workers=1)) as client:
        (pid,) = client.run(os.getpid).values()
        os.kill(pid, signal.SIGINT)
        assert client.submit(signal.sigpending).result() == {signal.SIGINT}
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())


@pytest.mark.filterwarnings("ignore:::lsdb", "ignore:::hats", "ignore:::nested_pandas")
def test_hats_through_lsdb_as_documented_and_through_classify(
    tmp_path, monkeypatch, survey, model, expected
):
    lsdb = pytest.importorskip("lsdb")
    lsdb.from_dataframe(
        survey.to_pandas(),
        ra_column="ALPHA_J2000",
        dec_column="DELTA_J2000",
        highest_order=2,
        margin_threshold=None,
    ).write_catalog(tmp_path / "survey", default_columns=["NUMBER", "ALPHA_J2000", "DELTA_J2000"])

    shutil.copy(model, tmp_path)
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "large-catalogs.md").read_text("utf-8")
    exec(page.split("```py\n")[1].split("```")[0], {})

    sgsep.classify(model, "survey", "whole")
    sgsep.classify(model, "survey", "narrow", keep="NUMBER")
    for name in ("classified", "whole", "narrow"):
        assert pytest.importorskip("hats.io.validation").is_valid_catalog(name, strict=True)
        found = lsdb.open_catalog(name).compute().sort_values("NUMBER")
        assert found.index.name == "_healpix_29"
        assert found["sg_class"].tolist() == expected["sg_class"].tolist()
        np.testing.assert_allclose(found["sg_p_star"], expected["sg_p_star"], rtol=0, atol=1e-6)
        read = sgsep.read_catalog(name)
        assert len(read) == len(survey)
        assert name == "narrow" or set(survey.colnames) < set(read.colnames)


def test_a_plain_job_imports_no_library_that_it_does_not_use(model, expected, tiles, tmp_path):
    code = "import sys, atexit; from sgsep.cli.app import main\n"
    code += "atexit.register(lambda: print(*sys.modules)); main()"
    command = [sys.executable, "-c", code, "classify", model, tiles, "-o", tmp_path / "out"]
    for _ in range(2):  # the first may have to compile
        printed = subprocess.check_output([*command, "--overwrite"], text=True)
    assert_classified(tmp_path / "out", expected)
    assert "numba" in printed.split()
    assert not {"pandas", "scipy.linalg", "sklearn", "matplotlib"} & set(printed.split())
