import json
import subprocess
import sys
from pathlib import Path

import pytest

from sgsep.cli.app import COMMANDS


@pytest.fixture
def catalog(tmp_path):
    path = tmp_path / "catalog.csv"
    path.write_text("kind,MAG_g,MAG_r,width\n1,20,19,2\n0,21,20,3\n")
    return path


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"    sgsep {command}" in cli(command, "--help").out


def test_help_loads_no_heavy_library():
    code = "import sys, atexit; from sgsep.cli.app import main\n"
    code += "atexit.register(lambda: print(*sys.modules)); main(['--help'])"
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "classify" in printed.stdout
    assert not {"numpy", "astropy", "pandas", "pyarrow", "numba", "sklearn"} & set(
        printed.stdout.split()
    )


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("inspect {}", {"numba", "scipy", "matplotlib"}),
        ("locus {} -o out.parquet", {"matplotlib", "jinja2"}),
        ("evaluate {} --label true_class --score CLASS_STAR -o out", {"astropy.table", "sklearn"}),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_use(tmp_path, command, unused):
    catalog = Path(__file__).parents[2] / "catalogs" / "simulated.csv"
    code = "import sys, atexit; from sgsep.cli.app import main\n"
    code += "atexit.register(lambda: print(*sys.modules)); main()"
    words = [word.format(catalog) for word in command.split()]
    printed = subprocess.check_output([sys.executable, "-c", code, *words], text=True, cwd=tmp_path)
    assert "pyarrow" in printed.split()
    assert not {"pandas", *unused} & set(printed.split())


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (OSError(28, "No space left on device", "out.fits"), 1, "out.fits: No space left"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 1, "Out of memory"),
    ],
)
def test_faults_become_one_line(cli, catalog, monkeypatch, fault, status, message):
    def fail(*arguments, **options):
        raise fault

    monkeypatch.setattr("sgsep.workflows.inspect.inspect", fail)
    printed = cli("inspect", catalog, status=status).err
    assert message in printed
    assert len(printed.strip().splitlines()) == 1


def test_a_config_file_equals_typed_options_and_yields_to_them(cli, catalog, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        f"catalogs = '{catalog}'\nlabel = 'kind'\nstar = 1\ngalaxy = [0, 2]\njson = true\n"
        "features = 'width'\nreference-magnitude = 'MAG_g'\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    typed = "--label kind --star 1 --galaxy 0,2 --json --features width --reference-magnitude MAG_g"
    assert cli("inspect", "--config", config).out == cli("inspect", catalog, *typed.split()).out
    overridden = json.loads(cli("inspect", "--features", "MAG_r", "--config", config).out)
    assert "--features MAG_r --" in overridden["command"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("labels = 'kind'", "unknown key 'labels'. Try label"),
        ("label = ['a', 'b']", "one value"),
        ("label = kind", "line 1"),
    ],
)
def test_faulty_config(cli, catalog, tmp_path, content, message):
    (tmp_path / "run.toml").write_text(content)
    assert message in cli("inspect", catalog, "--config", tmp_path / "run.toml", status=1).err
