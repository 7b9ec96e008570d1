"""From the text of a label to a class. Words speak for themselves; codes are never guessed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import combinations

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.errors import CatalogError, OptionError

MAX_LABELS = 1000
_MOST_LISTED = 10
_STAR_WORDS = re.compile("stars?|stellar|point([-_ ]?(like|source))?|unresolved")
_GALAXY_WORDS = re.compile("galaxy|galaxies|gal|extended|resolved")
_QUASAR_WORDS = re.compile("qsos?|quasars?")
_OTHER_WORDS = re.compile("qsos?|quasars?|agn")
_NO_LABEL = re.compile(r"|-1|-9+|\?|unknown|unlabell?ed|unclassified")


class Truth(IntEnum):
    GALAXY = 0
    STAR = 1
    QUASAR = 2
    OTHER = 3
    UNLABELLED = 4


_WORDS = {Truth.STAR: _STAR_WORDS, Truth.GALAXY: _GALAXY_WORDS, Truth.QUASAR: _QUASAR_WORDS}


@dataclass(frozen=True)
class LabelMap:
    """`star`, `galaxy` and `quasar` list the labels of each. An empty list means the usual words.

    No label means a quasar if that list is "none".
    """

    column: str
    star: Sequence[str] = ()
    galaxy: Sequence[str] = ()
    quasar: Sequence[str] = ()

    def __post_init__(self) -> None:
        for (first, ours), (second, theirs) in combinations(self._listed.items(), 2):
            if both := ours & theirs:
                flags = f"--{first.name} and --{second.name}".lower()
                raise OptionError(f"The label {min(both)} is in both {flags}. Choose one.")

    @cached_property
    def _listed(self) -> dict[Truth, set[str]]:
        given = {Truth.STAR: self.star, Truth.GALAXY: self.galaxy, Truth.QUASAR: self.quasar}
        listed = {truth: set(map(_canonical, labels)) for truth, labels in given.items()}
        if listed[Truth.QUASAR] == {"none"}:
            del listed[Truth.QUASAR]
        return listed

    @property
    def names_quasars(self) -> bool:
        """Whether the user listed their labels."""
        return bool(self._listed.get(Truth.QUASAR))

    @property
    def allows_quasars(self) -> bool:
        return Truth.QUASAR in self._listed

    def truth(self, label: str) -> Truth:
        label = _canonical(label)
        for truth, listed in self._listed.items():
            if label in listed:
                return truth
        for truth, listed in self._listed.items():
            if not listed and _WORDS[truth].fullmatch(label):
                return truth
        return Truth.UNLABELLED if _NO_LABEL.fullmatch(label) else Truth.OTHER

    def truths(self, labels: Categories) -> np.ndarray:
        """The `Truth` of each row."""
        return np.array([*map(self.truth, labels.values), Truth.UNLABELLED], np.int8)[labels.codes]

    def count(self, labels: Categories) -> Counter[str]:
        if len(labels.values) > MAX_LABELS:
            raise CatalogError(
                f"{self.column} has over {MAX_LABELS:,} different values, so it does not hold "
                "classes. Name another column with --label."
            )
        return count_labels(labels)

    def unexplained(self, labels: Iterable[str]) -> list[str]:
        """Those that may be the code of a class, such as G, or the -1 of a +1/-1 coding."""
        unmapped = (label for label in labels if self.truth(label) >= Truth.OTHER)
        return [label for label in unmapped if label == "-1" or not _is_explained(label)]

    def check(self, counts: Counter[str], *, both_classes: bool, training: bool = False) -> None:
        """Refuse labels, counted by their text, that cannot serve as truth."""
        found = {self.truth(label) for label in counts} - {Truth.UNLABELLED}
        absent = [truth.name.lower() for truth in (Truth.STAR, Truth.GALAXY) if truth not in found]
        if training and self.names_quasars and Truth.QUASAR not in found:
            absent.append("quasar")
        if not found:
            raise CatalogError(f"No row has a label in {self.column}. Name another with --label.")
        if len(absent) > 1 or "quasar" in absent or (absent and self.unexplained(counts)):
            raise CatalogError(
                f"No label in {self.column} is known to mean {' or '.join(absent)}. "
                f"Its values are {describe_counts(counts)}. "
                f"Say which with {' and '.join(f'--{name} VALUE' for name in absent)}."
            )
        if absent and both_classes:
            raise CatalogError(
                f"{self.column} has one class only: {describe_counts(counts)}. "
                f"Training needs both, so add rows labelled {absent[0]}."
            )


def count_labels(labels: Categories) -> Counter[str]:
    counts = np.bincount(labels.codes + 1, minlength=len(labels.values) + 1)[1:]
    return +Counter(dict(zip(labels.values, counts.tolist(), strict=True)))


def describe_counts(counts: Counter[str]) -> str:
    listed = ", ".join(f"{label} ({count:,})" for label, count in counts.most_common(_MOST_LISTED))
    unlisted = len(counts) - _MOST_LISTED
    return listed + (f" and {unlisted:,} more" if unlisted > 0 else "")


def _is_explained(label: str) -> bool:
    return any(words.fullmatch(_canonical(label)) for words in (_OTHER_WORDS, _NO_LABEL))


def _canonical(label: str) -> str:
    """One spelling for STAR and "star", and for 1, 1.0, T and True."""
    label = unicodedata.normalize("NFKC", label).strip("\"' ").rstrip(".").casefold()
    if re.fullmatch(r"[-+]?\d{1,15}(\.0*)?", label):
        return str(int(float(label)))
    return {"t": "1", "true": "1", "f": "0", "false": "0"}.get(label, label)
