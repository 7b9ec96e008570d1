"""A paragraph for a paper's methods, written from the run's own settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from sgsep.datasets.public import PublicCatalog, recognise_catalog
from sgsep.evaluation.statistics import DRAWS, FEWEST_BLOCKS
from sgsep.evaluation.validation import Validation
from sgsep.features.sample import Sample
from sgsep.model.classes import STAR
from sgsep.model.separator import Separator
from sgsep.report.page import Section
from sgsep.report.references import Cite, Methods
from sgsep.report.sections.baseline import describe_baseline
from sgsep.training.models import DEFAULT, MODELS, THINNING

Pieces = list[str | Cite]

_SURVEY_PAPERS = {"SDSS": "york2000", "S-PLUS": "mendesdeoliveira2019"}
_KINDS = {"magnitude": "magnitude", "colour": "colour", "size": "size", "other": "other feature"}
_MOST_NAMED = 6
_ADVICE = "This paragraph is for a paper. Add the citations that your data's owners ask for."


def methods_section(validation: Validation) -> Section:
    sample, cells = validation.sample, validation.tally.overall[0]
    public = recognise_catalog(sample.roles.label, cells[STAR].sum())
    pieces = [
        *_data(sample, validation.provenance, f"{cells.sum():,} labelled objects", public),
        *_classifiers(validation),
        *_training(validation),
        *_scoring(validation),
    ]
    return Section("Methods", [_ADVICE, Methods(pieces)])


def label_free_methods_section(
    sample: Sample, model: Separator, validation: Validation | None, provenance: Mapping[str, Any]
) -> Section:
    """`model` was fitted to `sample`. A `validation` only scored it."""
    pieces: Pieces = [
        *_data(sample, provenance, f"{len(sample):,} objects"),
        "No label entered the fit.",
        _features(sample),
        "A mixture of skewed Student's t distributions was fitted in size and magnitude, starting "
        "from the most compact clump that support vector clustering",
        Cite(["benhur2001"]),
        "found.",
        *model.notes,
        f"The classifier, fitted to the model-labelled rows, was {DEFAULT.in_a_paper}",
        Cite(DEFAULT.papers),
        ".",
        "Expected completeness and contamination are sums of its probabilities.",
    ]
    if validation:
        scored = f"It was then scored on {validation.tally.overall[0].sum():,} labelled objects."
        pieces += [scored, *_scoring(validation)]
    return Section("Methods", [_ADVICE, Methods(pieces)])


def _data(
    sample: Sample, provenance: Mapping[str, Any], objects: str, public: PublicCatalog | None = None
) -> Pieces:
    roles, opening = sample.roles, f"We used sgsep {provenance['versions']['sgsep']} on {objects}"
    pieces: Pieces = [opening]
    if sample.simulated:
        pieces += ["of a simulated catalog"]
    elif public:
        pieces = [f"{opening}: {public.credit.removesuffix('.')}", Cite(public.papers)]
    elif roles.survey in _SURVEY_PAPERS:
        pieces += [f"of {roles.survey}", Cite([_SURVEY_PAPERS[roles.survey]])]
    return [*pieces, ".", f"Only rows with {roles.where} were used." if roles.where else ""]


def _classifiers(validation: Validation) -> Pieces:
    pieces: Pieces = []
    for place, scores in enumerate(validation.scores):
        lead = ("The classifier was", "We compared it with")[place] if place < 2 else ","
        if place > 1 and place == len(validation.scores) - 1:
            lead = "and"
        model = MODELS.get(scores.model)
        if model and not scores.reads:
            pieces += [lead, model.in_a_paper or model.name, Cite(model.papers)]
        else:
            pieces += [lead, validation.titles[place]]
        if place == 0 and scores.reads:
            pieces += [", as given in the catalog.", *scores.notes]
        elif place in (0, len(validation.scores) - 1):
            pieces += ["."]
    return pieces


def _training(validation: Validation) -> Pieces:
    if validation.holdout is None:
        return []
    sample = validation.sample
    pieces: Pieces = [_features(sample)]
    if any(THINNING in scores.notes for scores in validation.scores):
        pieces += [THINNING]
    if "quasar" in validation.classes:
        pieces += ["One such classifier told stars from galaxies, and a second quasars from both."]
    if sample.seeing is not None:
        pieces += ["Radii were corrected for each field's seeing."]
    pieces += [
        "Scores were turned into probabilities by a sigmoid",
        Cite(["platt1999"]),
        "fitted to out-of-fold scores.",
    ]
    if callable(validation.sky_mix):
        pieces += [
            "They were restated for the survey's class mix in bins of magnitude, estimated from "
            "its rows without their labels",
            Cite(["saerens2002"]),
            ".",
        ]
    elif validation.sky_mix:
        pieces += [f"They were restated for a star fraction of {validation.sky_mix:g}."]
    pieces += _depth(validation)
    if aims := validation.delivery and validation.delivery.model.selection.describe():
        pieces += [aims, "An object that failed its class's threshold was left unclassified."]
    else:
        pieces += ["Each object was given its likeliest class."]
    return pieces


def _features(sample: Sample) -> str:
    kinds = {noun: sample.recipe.of_kind(kind) for kind, noun in _KINDS.items()}
    features = [_counted(noun, names) for noun, names in kinds.items() if names]
    return f"The features were {_listed(features)}."


def _depth(validation: Validation) -> Pieces:
    if (depth := validation.depth) is None:
        return []
    pieces: Pieces = [depth.describe_reach(validation.sample.recipe.reference_magnitude)]
    if not depth.adapted:
        return [*pieces, "The classifier did not learn from those rows, and is untested there."]
    pieces += [
        "Those rows were model-labelled, by following a mixture of Student's t distributions for "
        "each class from one slab of magnitude to the next. The classifier was then refitted to "
        "them and to the labels, and its own log-odds replaced the sigmoid. No model-labelled row "
        "enters a measured rate."
    ]
    if depth.trial:
        pieces += [f"We tested this by hiding the labels fainter than {depth.trial.limit:.1f}."]
    return pieces


def _scoring(validation: Validation) -> Pieces:
    holdout = validation.holdout
    pieces: Pieces = [
        holdout.description if holdout else "",
        "Completeness and contamination are measured at the labels' class mix, with 68.3% "
        "Jeffreys intervals",
        Cite(["brown2001"]),
    ]
    if (blocks := validation.tally.blocks) and len(blocks.groups) >= FEWEST_BLOCKS:
        pieces += [f", and overall also with {DRAWS:,} bootstrap draws of whole blocks of sky"]
    pieces += ["."]
    if validation.sample.roles.baseline:
        pieces += [describe_baseline(validation), "Errors were compared with it by an exact test"]
        pieces += [Cite(["mcnemar1947"]), "."]
    return pieces


def _counted(noun: str, names: Sequence[str]) -> str:
    text = f"{len(names)} {noun}{'s' * (len(names) > 1)}"
    return text if noun == "colour" or len(names) > _MOST_NAMED else f"{text} ({', '.join(names)})"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
