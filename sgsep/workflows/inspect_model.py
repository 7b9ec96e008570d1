"""What a saved model is: the `inspect` command, when it is given one."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sgsep.model.classes import named_classes
from sgsep.run_record import recorded_files
from sgsep.workflows.receipts import file_checksum

# Reading a model needs Numba, which a look at a catalog should not wait for.
if TYPE_CHECKING:
    from sgsep.model.separator import Separator


@dataclass(frozen=True)
class ModelInspection:
    """`labels_to` is the magnitude at which its labels end, if it knows."""

    name: str
    sha256: str
    simulated: bool
    classes: tuple[str, ...]
    columns: tuple[str, ...]
    features: tuple[str, ...]
    reference_magnitude: str | None
    labels_to: float | None
    max_contamination: dict[str, float]
    min_completeness: dict[str, float]
    notes: tuple[str, ...]
    model: "Separator" = field(repr=False, compare=False)


def is_model(paths: Sequence[Path]) -> bool:
    """A model under any name, a damaged one under its own, or a folder of results with one."""
    if len(paths) != 1:
        return False
    if (path := paths[0]).is_dir():
        return any(file.suffix == ".sgsep" for file in recorded_files(path))
    with suppress(OSError, zipfile.BadZipFile):
        if path.is_file() and path.suffix.lower() != ".sgsep":
            with zipfile.ZipFile(path) as archive:
                from sgsep.model.storage import INDEX

                return INDEX in archive.namelist()
    return path.suffix.lower() == ".sgsep"


def inspect_model(path: Path) -> ModelInspection:
    from sgsep.model.storage import load_model, model_file

    model = load_model(path)
    return ModelInspection(
        name=model.name,
        sha256=file_checksum(model_file(path)),
        simulated=model.simulated,
        classes=tuple(named_classes(model.class_count)),
        columns=model.columns,
        features=model.recipe.names,
        reference_magnitude=model.recipe.reference_magnitude,
        labels_to=model.reach if np.isfinite(model.reach) else None,
        max_contamination=dict(model.selection.contamination),
        min_completeness=dict(model.selection.completeness),
        notes=(*model.notes, *model.describe_selection()),
        model=model,
    )
