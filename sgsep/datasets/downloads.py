"""Public labelled catalogs: downloaded, checked against their hashes and assembled."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
from astropy.table import Table

from sgsep.datasets.public import public_catalog
from sgsep.errors import CatalogError
from sgsep.progress import track

REGISTRY = Path(__file__).with_name("downloads.txt")
_OFFLINE = "To work offline, set SGSEP_DATA to a folder that holds a copy of the files."

Files = dict[str, Path]


def fetch_catalog(name: str) -> Table:
    """From the folder that SGSEP_DATA names, or else downloaded and cached."""
    public_catalog(name)  # refuses an unknown name
    return Table.from_pandas(_ASSEMBLERS[name](_fetch_files(name)))


def _fetch_files(name: str) -> Files:
    pooch.get_logger().setLevel("WARNING")
    copy = os.environ.get("SGSEP_DATA")
    store = pooch.Pooch(Path(copy or pooch.os_cache("sgsep")).expanduser(), base_url="")
    store.load_registry(REGISTRY)
    files = {file: store.abspath / file for file in store.registry if file.startswith(f"{name}/")}
    for file, path in track(files.items(), f"Fetching {name}"):
        if not copy:
            _download(store, file)
        elif not path.is_file() or pooch.file_hash(str(path)) != store.registry[file]:
            # The folder is the user's, so nothing in it is replaced.
            raise CatalogError(
                f"{path} is missing or differs from the published file. "
                "Copy it again, or unset SGSEP_DATA to download it."
            )
    return {path.name: path for path in files.values()}


def _download(store: pooch.Pooch, file: str) -> None:
    address = store.get_url(file)
    try:
        store.fetch(file)
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"error {status}" if status else error.strerror or "no connection"
        raise CatalogError(f"Cannot download {address}: {reason}. {_OFFLINE}") from error
    except ValueError as error:
        raise CatalogError(f"{address} is not the published file. {_OFFLINE}") from error


def _assemble_cfhtlens(files: Files) -> pd.DataFrame:
    """Each column of each split is a file of its own."""
    splits = []
    for split in ("train", "test"):
        table = pd.read_csv(files[f"clens_{split}_id.txt"])
        table["field"] = table["id"].str.partition("_")[0]
        table["region"], table["split"] = table["field"].str[:2], split
        table["true_class"] = np.loadtxt(files[f"truth_{split}.dat"], dtype=np.int16)
        table["FLUX_RADIUS"] = np.loadtxt(files[f"flux_radius.{split}.dat"])
        for band in "ugriz":
            imputed = files.get(f"mag_{band}_imputed.{split}.dat")
            values = pd.Series(np.loadtxt(imputed or files[f"mag_{band}.{split}.dat"]))
            # The authors filled each gap with one value, which is therefore the commonest.
            table[f"MAG_{band}"] = values.mask(values == values.mode()[0]) if imputed else values
        splits.append(table)
    return pd.concat(splits, ignore_index=True)


def _assemble_splus(files: Files) -> pd.DataFrame:
    """Five overlapping samples. Some repeat a column, which the inner join leaves out."""
    samples = [pd.read_csv(path, sep=" ") for path in files.values()]
    table = pd.concat(samples, join="inner").drop_duplicates("ID").sort_values("ID")
    along_stripe = (table["RA_1"] + 180) % 360
    return table.assign(region=_strips(along_stripe.groupby(table["FIELD"]).transform("median")))


def _assemble_sdss(files: Files) -> pd.DataFrame:
    table = pd.read_csv(files["sdss_small.csv"])
    return table.assign(region=_strips(table["ra"]))


def _strips(position: pd.Series) -> pd.Series:
    """Five strips with about equal numbers of rows."""
    return "strip" + (pd.qcut(position, 5, labels=False) + 1).astype(str)


_ASSEMBLERS = {"cfhtlens": _assemble_cfhtlens, "splus": _assemble_splus, "sdss": _assemble_sdss}
