"""The folder of `classify --report`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sgsep.evaluation.delivery import Delivery
from sgsep.evaluation.validation import SIMULATED, SIMULATED_TRAINING
from sgsep.progress import printable
from sgsep.report.page import Page, write_page
from sgsep.report.sections.delivered import delivered_section, expected_section
from sgsep.report.sections.provenance import provenance_section
from sgsep.workflows.delivery import write_delivery
from sgsep.workflows.provenance import record_provenance
from sgsep.workflows.results_folder import check_results_folder, new_results_folder


def check_report_folder(
    folder: Path, inputs: Sequence[Path], *, overwrite: bool, resume: bool
) -> None:
    """A job that is resumed may find its own outputs there, and replaces only its own report."""
    is_ours = not any(
        (folder / name).exists() for name in ("run.json", "report.html", "expected.csv")
    )
    with suppress(OSError, ValueError, LookupError, TypeError):
        is_ours = json.loads((folder / "run.json").read_bytes())["command"] == "classify"
    check_results_folder(folder, overwrite=overwrite or (resume and is_ours), inputs=inputs)


def write_classify_report(
    delivery: Delivery,
    folder: Path,
    settings: Mapping[str, Any],
    *,
    inputs: Sequence[Path],
    outputs: Sequence[Path],
) -> Page:
    """The folder was checked before the job, which may since have put `outputs` into it."""
    model = delivery.model
    caveats = SIMULATED if delivery.simulated else SIMULATED_TRAINING if model.simulated else {}
    provenance = record_provenance("classify", (), settings, seed=0)
    name = printable(inputs[0].name) if inputs else "A catalog held in memory"
    name += f" and {len(inputs) - 1:,} other file(s)" if len(inputs) > 1 else ""
    sections = [
        delivered_section(delivery),
        expected_section(delivery),
        provenance_section(provenance, model.notes),
    ]
    page = Page("Classified catalog", name, caveats, sections)
    check_results_folder(folder, overwrite=True, inputs=[*inputs, *outputs])
    with new_results_folder(folder, overwrite=True) as temporary:
        write_delivery(delivery, temporary, caveat=page.caveat)
        record = json.dumps(provenance | {"caveats": list(caveats)}, default=str)
        (temporary / "run.json").write_text(record)
        write_page(page, temporary)
    return page
