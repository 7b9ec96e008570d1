"""Puts the sections of a report in order."""

from dataclasses import replace

from sgsep.evaluation.validation import Validation
from sgsep.report.page import Page, Section
from sgsep.report.sections.delivered import delivered_section, expected_section
from sgsep.report.sections.depth import depth_section
from sgsep.report.sections.diagrams import feature_plots
from sgsep.report.sections.fields import fields_section
from sgsep.report.sections.methods import methods_section
from sgsep.report.sections.provenance import catalog_name, provenance_section
from sgsep.report.sections.ranking import ranking_section
from sgsep.report.sections.regions import regions_section
from sgsep.report.sections.trends import trend_sections
from sgsep.report.sections.truth import truth_section
from sgsep.report.sections.verdict import models_section, verdict_section


def validation_page(validation: Validation) -> Page:
    notes = (*validation.sample.notes, *validation.notes)
    sections = [
        *validation_sections(validation),
        methods_section(validation),
        provenance_section(validation.provenance, notes),
    ]
    subtitle = catalog_name(validation.provenance)
    return Page("Star/galaxy separation", subtitle, validation.caveats, sections)


def leading_sections(validation: Validation) -> list[Section]:
    """What the first screen, the terminal and a notebook all show. Each of these `leads`."""
    verdict = verdict_section(validation)
    if validation.delivery is None:
        return [verdict]
    observed = replace(verdict, title="Verdict on the labelled rows")
    return [delivered_section(validation.delivery, gives_reach=not validation.depth), observed]


def validation_sections(validation: Validation) -> list[Section]:
    first = validation.scores[0]
    return [
        *leading_sections(validation),
        *([expected_section(validation.delivery)] if validation.delivery else []),
        models_section(validation),
        *trend_sections(validation),
        depth_section(validation),
        fields_section(validation),
        regions_section(validation),
        ranking_section(validation),
        Section("Features", feature_plots(validation.sample, first.assigned, first.importance)),
        truth_section(validation),
    ]
