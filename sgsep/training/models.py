"""One record for each model that can be named in --models, or compared from Python.

The command line reads this file for its help, so an estimator is imported only when it is built.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

THINNED_ROWS = 30_000
THINNING = (
    f"An SVM or core vector machine with more than {THINNED_ROWS:,} labelled rows is fitted to "
    "about that many: the hard ones, and a sample of the easy ones that is weighted to stand for "
    "the rest."
)


@dataclass(frozen=True, kw_only=True)
class Model:
    """`estimator` is a class as "module:name", built with `parameters`, or an estimator to copy.

    Options and files use `name`, and readers see `title`, or else the name.
    A methods paragraph says `in_a_paper`, and cites `papers`, which are keys of references.toml.
    A model that `can_be_saved` leaves an `expansion_` when fitted. One that is `tuned` is given
    C and gamma, and thinned rows. One that is `online` leaves a `history_`. `most_rows` bounds a
    fit whose cost grows with the square of the rows. Calibration's fits change the `brief`
    parameters, and labels with many quasars the `broad` ones.
    The machine that tuning tries `reuses_tuning_scores` for its calibration.
    One that `goes_deeper` gives log-odds, so it can be taught the survey's model-labelled rows.
    """

    name: str
    title: str = ""
    description: str
    in_a_paper: str = ""
    papers: tuple[str, ...] = ()
    estimator: Any = field(default=None, hash=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    brief: Mapping[str, Any] = field(default_factory=dict, hash=False)
    broad: Mapping[str, Any] = field(default_factory=dict, hash=False)
    most_rows: int | None = None
    can_be_saved: bool = True
    by_default: bool = False
    tuned: bool = False
    reuses_tuning_scores: bool = False
    online: bool = False
    goes_deeper: bool = False
    has_one_fit_estimates: bool = False

    @property
    def uses_labels(self) -> bool:
        return self.estimator is not None

    def thinning_notes(self, rows: int) -> list[str]:
        return [THINNING] if self.tuned and rows > THINNED_ROWS else []

    def build(self, seed: int) -> Any:
        """A new estimator. It takes `seed`, unless the user gave it one."""
        from sklearn.base import clone

        named = isinstance(self.estimator, str)
        built = resolve_name(self.estimator)(**self.parameters) if named else clone(self.estimator)
        seeds = {
            key: seed
            for key, value in built.get_params().items()
            if key.endswith("random_state") and (named or value is None)
        }
        return built.set_params(**seeds)


_MOST_KERNEL_ROWS = 150_000

DEFAULT = Model(
    name="compact",
    title="Reduced-set SVM",
    description="A reduced-set support vector machine.",
    in_a_paper="a reduced-set support vector machine, with its centres refined under logistic loss",
    papers=("cortes1995", "burges1996"),
    estimator="sgsep.estimators.compact:CompactSVM",
    brief={"n_members": 1},
    # Measured on the SDSS catalog of docs/quasars.md, where it saves one error in eighty.
    broad={"breadth": 3},
    goes_deeper=True,
    by_default=True,
)
CLUSTERING = Model(
    name="svc",
    title="Size sequences",
    description="Two sequences in size and magnitude, fitted without labels. "
    "Support vector clustering only starts the fit.",
    in_a_paper="two sequences in size and magnitude that were fitted without labels",
    can_be_saved=False,
    by_default=True,
)
MODELS = {
    model.name: model
    for model in (
        DEFAULT,
        Model(
            name="svm",
            title="Standard SVM",
            description="A support vector machine (SVM) with a Gaussian kernel and hinge loss.",
            in_a_paper="a support vector machine with a Gaussian kernel",
            papers=("cortes1995",),
            estimator="sgsep.estimators.svm:SupportVectorMachine",
            most_rows=_MOST_KERNEL_ROWS,
            by_default=True,
            tuned=True,
            reuses_tuning_scores=True,
            has_one_fit_estimates=True,
        ),
        Model(
            name="cvm",
            title="Core vector machine",
            description="A core vector machine (CVM): an SVM solved as an enclosing ball.",
            in_a_paper="a core vector machine",
            papers=("tsang2005",),
            estimator="sgsep.estimators.cvm:CoreVectorMachine",
            most_rows=_MOST_KERNEL_ROWS,
            by_default=True,
            tuned=True,
        ),
        Model(
            name="linear",
            title="Linear SVM",
            description="A linear support vector machine.",
            in_a_paper="a linear support vector machine",
            papers=("joachims2006",),
            estimator="sgsep.estimators.linear:LinearSVM",
        ),
        Model(
            name="omkc",
            title="Online multi-kernel",
            description="An online multiple-kernel classifier.",
            in_a_paper="an online multiple-kernel classifier",
            papers=("hoi2013",),
            estimator="sgsep.estimators.omkc:OnlineMultipleKernel",
            parameters={"budget": 2000},
            most_rows=100_000,
            online=True,
        ),
        Model(
            name="trees",
            title="Boosted trees",
            description="scikit-learn's histogram gradient boosting, with its default settings.",
            in_a_paper="scikit-learn's histogram gradient boosting",
            papers=("pedregosa2011",),
            estimator="sklearn.ensemble:HistGradientBoostingClassifier",
            can_be_saved=False,
        ),
        CLUSTERING,
    )
}
