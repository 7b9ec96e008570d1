"""Rebuilds every report in this folder: python reports/regenerate.py

It downloads the public catalogs, unless SGSEP_DATA names a copy.
"""

import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
REPORTS = {
    "demo": "demo",
    "cfhtlens": "run cfhtlens.fits --label true_class --star 1 --galaxy 0",
    "splus": "run splus.fits --label class_2 --baseline 'type == 6'",
    "longo": "reproduce longo",
    "kim2015": "reproduce kim2015",
    "iris": "reproduce iris",
}
# A page holds its own tables and figures. A study has no metrics.csv, so its tables are kept.
KEPT = ("report.html", "metrics.csv", "run.json")
KEPT_OF_A_STUDY = ("report.html", "tables/*.csv")


def sgsep(command: str, folder: str) -> None:
    subprocess.run(["sgsep", *shlex.split(command)], cwd=folder, check=True)


def drop_dead_links(page: Path) -> None:
    def if_kept(link: re.Match[str]) -> str:
        return link[0] if (page.parent / link[1]).exists() else ""

    text = re.sub(r'<a href="([^"#:]+)">[^<]*</a>', if_kept, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


with tempfile.TemporaryDirectory() as scratch:
    for catalog in ("cfhtlens", "splus"):
        sgsep(f"fetch {catalog} -o {catalog}.fits", scratch)
    for name, command in REPORTS.items():
        sgsep(f"{command} -o {name}", scratch)
        shutil.rmtree(HERE / name, ignore_errors=True)
        for pattern in KEPT_OF_A_STUDY if command.startswith("reproduce") else KEPT:
            for file in Path(scratch, name).glob(pattern):
                kept = HERE / file.relative_to(scratch)
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, kept)
        drop_dead_links(HERE / name / "report.html")
