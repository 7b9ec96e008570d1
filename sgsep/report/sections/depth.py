"""The section on depth: how far the labels reach, and the test of learning past them."""

import numpy as np

from sgsep.evaluation.counts import count_cells, errors
from sgsep.evaluation.validation import Validation
from sgsep.model.classes import likeliest
from sgsep.report.page import Alert, Section
from sgsep.report.tables import COUNT, Column, Table, rate_columns

_METHOD = (
    "Held-out sky tests a model only as deep as the labels go. Fainter rows are model-labelled, "
    "by following each class from one slab of magnitude to the next, and then teach the model. "
    "No model-labelled row enters an observed figure. Bit 16 of sg_flags marks such depths."
)
_NO_TRIAL = "There are too few labels to hide the faintest of them, so nothing tests that depth."


def depth_section(validation: Validation) -> Section:
    if validation.depth is None:
        return Section("Depth", [])
    method = _METHOD if validation.depth.adapted else None
    return Section("Depth", [method, held_out_depth_table(validation) or _NO_TRIAL])


def depth_finding(validation: Validation) -> str | Alert | None:
    if (depth := validation.depth) is None:
        return None
    text = depth.describe(validation.sample.recipe.reference_magnitude)
    return text if depth.adapted else Alert(text)


def held_out_depth_table(validation: Validation) -> Table | None:
    depth = validation.depth
    if depth is None or (trial := depth.trial) is None:
        return None
    models = {"labels alone": trial.p_plain, "with the survey's rows": trial.p_adapted}
    cells = np.array([count_cells(trial.truth, likeliest(p), len(p)) for p in models.values()])
    expected = [np.sort(p, axis=0)[:-1].sum() for p in models.values()]
    columns = [
        Column("Trained on", list(models)),
        *rate_columns(cells),
        Column("Observed", errors(cells).count, COUNT, "Errors"),
        Column("Expected", expected, COUNT, "Errors"),
    ]
    title = (
        f"Held-out depth: {len(trial.truth):,} labels from {trial.limit:.1f} to {depth.reach:.1f}"
    )
    caption = (
        "These labels were hidden from two small copies of the model. The survey goes further past "
        "its labels than this test can, so expect more errors there, above all from labels alone."
    )
    return Table("held_out_depth", title, columns, caption)
