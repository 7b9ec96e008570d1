"""The public labelled catalogs: where their truth is, and whom to credit."""

from dataclasses import dataclass

from sgsep.columns.options import ColumnOptions
from sgsep.errors import OptionError


@dataclass(frozen=True)
class PublicCatalog:
    """`labels` say where the truth is.

    The number of `stars` tells a copy from other catalogs. `papers` are keys of references.toml.
    """

    labels: ColumnOptions
    credit: str
    stars: int
    papers: tuple[str, ...]


CATALOGS = {
    "cfhtlens": PublicCatalog(
        ColumnOptions(label="true_class", star="1", galaxy="0"),
        "CFHTLenS photometry with spectra from DEEP2, SDSS, VIPERS and VVDS, matched by Kim, "
        "Brunner & Carrasco Kind 2015 (MNRAS 453, 507): github.com/EdwardJKim/astroclass.",
        8545,
        ("kim2015",),
    ),
    "splus": PublicCatalog(
        ColumnOptions(label="class_2"),
        "S-PLUS photometry of Stripe 82 with SDSS DR15 spectra, published by Lilianne Nakazono: "
        "github.com/marixko/tutorial_classifiers.",
        16_269,
        ("mendesdeoliveira2019", "york2000"),
    ),
    "sdss": PublicCatalog(
        ColumnOptions(label="class"),
        "SDSS photometry and spectra, published by Alasdair Tran: "
        "github.com/chengsoonong/mclass-sky.",
        280,
        ("york2000",),
    ),
}


def public_catalog(name: str) -> PublicCatalog:
    if name not in CATALOGS:
        raise OptionError(f"There is no public catalog {name!r}. Choose {', '.join(CATALOGS)}.")
    return CATALOGS[name]


def recognise_catalog(label: str | None, stars: int) -> PublicCatalog | None:
    """The public catalog with this label column and number of stars, however it was saved."""
    alike = (each for each in CATALOGS.values() if each.stars == stars)
    return next((each for each in alike if each.labels.label == label), None)
