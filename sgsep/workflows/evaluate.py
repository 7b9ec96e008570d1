"""The report for classifiers that a catalog already holds. Nothing is trained."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real
from operator import add
from typing import Any

from sgsep.arguments import CatalogLike, FilePath, Labels, Names, command, options_from
from sgsep.catalog.reading import Catalog, open_catalog
from sgsep.columns.labels import LabelMap
from sgsep.columns.options import ColumnOptions
from sgsep.errors import OptionError
from sgsep.evaluation.given_scores import GivenScore, given_scores
from sgsep.evaluation.tally import Grouping
from sgsep.evaluation.validation import LeftOut, Scores, Validation
from sgsep.features.loading import load_sample
from sgsep.features.spool import LabelSpool
from sgsep.workflows.inputs import InputFile, settings_files
from sgsep.workflows.provenance import record_provenance
from sgsep.workflows.result_files import Reported, check_and_record, saving, write_report

MOST_IN_MEMORY = 250_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Reported):
    _files: tuple[InputFile, ...]

    def save(self, output: FilePath, *, overwrite: bool = False) -> None:
        """Write the report and its tables into a folder."""
        with saving(output, self._files, overwrite=overwrite) as folder:
            write_report(self.validation, self.page, folder)


@command
def evaluate(
    catalog: CatalogLike,
    output: FilePath | None = None,
    *,
    score: str | Iterable[str],
    threshold: float | Iterable[float] | None = None,
    label: str | None = None,
    star: Labels = None,
    galaxy: Labels = None,
    quasar: Labels = None,
    magnitudes: Names = None,
    features: Names = None,
    reference_magnitude: str | None = None,
    field: Names = None,
    region: str | None = None,
    ra: str | None = None,
    dec: str | None = None,
    where: str | None = None,
    baseline: str | None = None,
    by: Names = None,
    survey: FilePath | None = None,
    table: str | int | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Report on scores or classes that a catalog has, and fill the folder `output` if one is given.

    The options are those of `sgsep evaluate`. Every labelled row is counted, in bounded memory.
    """
    columns = options_from(ColumnOptions, locals())
    texts, thresholds = _listed(score), _listed(threshold)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise OptionError("score takes the names of columns, or expressions of them, as text.")
    for each in thresholds:
        if not (isinstance(each, Real) and math.isfinite(each)):
            raise OptionError(f"--threshold must be a finite number, not {each}.")
    opened = open_catalog(catalog, table=table)
    inputs = {"catalog": opened.paths, "settings": settings_files(columns.survey)}
    files = check_and_record(output, inputs, overwrite=overwrite)
    settings = vars(columns) | {"score": _as_given(texts), "threshold": _as_given(thresholds)}
    provenance = record_provenance("evaluate", files, settings, seed=0)
    with LabelSpool() as spool:
        validation = _validate(opened, columns, texts, thresholds, provenance, spool)
    for file in files:
        file.require_unchanged()
    result = Evaluation(validation, files)
    if output is not None:
        result.save(output, overwrite=overwrite)
    return result


def _validate(
    catalog: Catalog,
    columns: ColumnOptions,
    texts: Sequence[str],
    thresholds: Sequence[float],
    provenance: dict[str, Any],
    spool: LabelSpool,
) -> Validation:
    """If the labels are too many for memory, a sample sets the bins that all are counted in."""
    allowed = LabelMap("", quasar=columns.quasar).allows_quasars
    read = [GivenScore.of(catalog, text, allow_quasars=allowed) for text in texts]
    loaded = load_sample(
        catalog,
        columns,
        extras=[each.expression for each in read],
        training=False,
        class_count=3 if any(each.names_quasars for each in read) else 2,
        most_labelled=MOST_IN_MEMORY,
        watch=spool.add,
    )
    given = given_scores(read, thresholds, loaded.labelled)
    scores = tuple(each.scores(name, loaded.labelled) for name, each in given.items())
    sample = replace(loaded.labelled, extras={by: loaded.labelled.extras[by] for by in columns.by})
    streamed, notes = None, []
    if len(sample) < loaded.labelled_count:
        grouping = Grouping.suited_to(sample)
        tallies = (
            grouping.count(block, block.region, [each.assign(block) for each in given.values()])
            for block in spool.blocks(sample.class_count)
            if len(block)
        )
        streamed = reduce(add, tallies)
        notes.append(
            f"Counts and rates use all {loaded.labelled_count:,} labelled objects. Curves, "
            "diagrams, ranges and the measures of ranking and probability use "
            f"a random {len(sample):,} of them."
        )

    first, others = scores[0].model, loaded.left_out
    return Validation(
        sample,
        holdout=None,
        scores=scores,
        unlabelled=loaded.unlabelled,
        provenance=provenance,
        left_out=LeftOut(
            others, Scores(first, given[first].assign(others)), loaded.left_out_weight
        ),
        notes=tuple(notes),
        streamed=streamed,
    )


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _as_given(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values or None
