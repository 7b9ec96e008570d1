"""Runs a published study again, and writes its report."""

from collections.abc import Sequence
from pathlib import Path

from sgsep.arguments import FilePath, Labels, Names, command, options_from
from sgsep.columns.options import ColumnOptions
from sgsep.errors import OptionError
from sgsep.evaluation.validation import SIMULATED
from sgsep.report.page import Page, write_page
from sgsep.report.sections.provenance import provenance_section
from sgsep.studies import longo
from sgsep.studies.iris import iris_sections
from sgsep.studies.kim2015 import kim_sections
from sgsep.studies.longo_page import longo_sections
from sgsep.workflows.inputs import settings_files
from sgsep.workflows.provenance import record_provenance
from sgsep.workflows.result_files import check_and_record, saving

TITLES = {
    "longo": "The Longo catalogs",
    "kim2015": "Kim, Brunner & Carrasco Kind 2015",
    "iris": "Support vector clustering of Iris",
}
SUBTITLES = {
    "longo": "Russo's protocols of 2007, run again with sgsep",
    "kim2015": "CFHTLenS, on the split of Kim et al. 2015",
    "iris": "Fisher's irises",
}
STAND_INS = {
    "stand-in data": "The Longo catalogs are not public. sgsep's figures are for other objects, "
    "drawn with the same class counts."
}
KIM_SPLIT = {
    "random split": "The paper's test objects are a random part of the same fields that it trains "
    "on. Holding out whole regions, as sgsep does by default, is harder."
}


@command
def reproduce(
    study: str,
    output: FilePath,
    *,
    catalogs: Sequence[FilePath] = (),
    label: str | None = None,
    star: Labels = None,
    galaxy: Labels = None,
    magnitudes: Names = None,
    features: Names = None,
    where: str | None = None,
    survey: FilePath | None = None,
    table: str | int | None = None,
    overwrite: bool = False,
) -> Page:
    """Run a published study again, and write its report into the folder `output`.

    `catalogs` and the column options are for those who have the Longo catalogs themselves.
    """
    columns, paths = options_from(ColumnOptions, locals()), list(map(Path, catalogs))
    if study not in TITLES:
        raise OptionError(f"There is no study {study!r}. Choose from {', '.join(TITLES)}.")
    if (catalogs or columns != ColumnOptions()) and (study != "longo" or len(catalogs) != 4):
        raise OptionError(
            "Only longo takes catalogs and column options, and then four catalogs: "
            "Longo 01, 02 and 03, and the training set."
        )
    inputs = {"catalog": paths, "settings": settings_files(columns.survey)}
    files = check_and_record(output, inputs, overwrite=overwrite)

    caveats: dict[str, str] = {}
    if study == "longo":
        trials = longo.given_trials(paths, columns) if catalogs else longo.stand_in_trials()
        sections = longo_sections(trials)
        caveats |= {} if catalogs else STAND_INS
        caveats |= SIMULATED if longo.SIMULATED_SURVEY in trials else {}
    elif study == "kim2015":
        sections, caveats = kim_sections(), KIM_SPLIT
    else:
        sections = iris_sections()

    provenance = record_provenance(f"reproduce {study}", files, vars(columns), seed=0)
    sections.append(provenance_section(provenance))
    page = Page(TITLES[study], SUBTITLES[study], caveats, sections)
    with saving(output, files, overwrite=overwrite) as folder:
        write_page(page, folder)
    return page
