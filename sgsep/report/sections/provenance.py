"""The section on what was run, with which settings, on which files."""

from collections.abc import Mapping, Sequence
from typing import Any

from sgsep.report.page import Section
from sgsep.report.tables import Column, Table


def provenance_section(provenance: Mapping[str, Any], notes: Sequence[str] = ()) -> Section:
    """The choices that were made, and a record from `record_provenance`."""
    settings = {**provenance["settings"], "seed": provenance["seed"]}.items()
    given = [f"{name} = {_text(value)}" for name, value in settings if value not in (None, (), [])]
    record = {
        "Command": f"sgsep {provenance['command']}",
        "Settings": "; ".join(given),
        "Versions": ", ".join(" ".join(pair) for pair in provenance["versions"].items()),
    }
    files = provenance["inputs"]
    columns = [
        Column("File", [file["name"] for file in files]),
        Column("Role", [file["role"].replace("_", " ") for file in files]),
        Column("SHA-256", [file["sha256"] for file in files]),
    ]
    inputs = Table("inputs", "Input files", columns) if files else None
    return Section("Provenance", [list(notes), record, inputs])


def catalog_name(provenance: Mapping[str, Any]) -> str:
    if provenance["command"] == "demo":
        return "The built-in simulated survey"
    names = [file["name"] for file in provenance["inputs"] if file["role"] in ("catalog", "test")]
    names = names or ["A catalog held in memory"]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1:,} other files"


def _text(setting: Any) -> str:
    return ", ".join(map(str, setting)) if isinstance(setting, tuple | list) else str(setting)
