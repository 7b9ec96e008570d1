"""The table of counts, true class by assigned class, from which every rate derives.

Its last column is for unclassified rows, so two classes make it 2 x 3, and three 3 x 4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.features.sample import natural_order
from sgsep.model.classes import GALAXY, STAR, named_classes

CONFIDENCE = 0.683


@dataclass(frozen=True)
class Rate:
    """`count` out of `total`, element by element. It is NaN where the total is zero."""

    count: np.ndarray
    total: np.ndarray

    @property
    def value(self) -> np.ndarray:
        return self.count / np.where(self.total > 0, self.total, np.nan)

    @property
    def interval(self) -> np.ndarray:
        """The lower and upper ends of the Jeffreys interval."""
        from scipy.special import betaincinv  # slow to import, and `locus` does without

        others, tail = self.total - self.count, (1 - CONFIDENCE) / 2
        low, high = (betaincinv(self.count + 0.5, others + 0.5, end) for end in (tail, 1 - tail))
        ends = np.where(self.count > 0, low, 0), np.where(others > 0, high, 1)
        return np.where(self.total > 0, ends, np.nan)


def count_cells(truth: np.ndarray, assigned: np.ndarray, class_count: int = 2) -> np.ndarray:
    """The table of one set of rows."""
    numbers, width = _cell_numbers(truth, assigned, class_count), class_count + 1
    return np.bincount(numbers, minlength=class_count * width).reshape(class_count, width)


def classes_in(cells: np.ndarray) -> dict[str, int]:
    """The name and code of each class of a table."""
    return named_classes(cells.shape[-2])


def completeness(cells: np.ndarray, target: int) -> Rate:
    """The share of a class that was found. Unclassified members count as missed."""
    return Rate(cells[..., target, target], cells[..., target, :].sum(axis=-1))


def leak(cells: np.ndarray, target: int) -> Rate:
    """The share of the other classes that was assigned to this one."""
    others = np.delete(cells, target, axis=-2)
    return Rate(others[..., target].sum(axis=-1), others.sum(axis=(-2, -1)))


def contamination(cells: np.ndarray, target: int) -> Rate:
    """The share of the objects assigned to a class that belong to another.

    Truth that has no stars or no galaxies cannot show it.
    """
    selected = cells[..., target] * all(cells[..., code, :].any() for code in (STAR, GALAXY))
    return Rate(np.delete(selected, target, axis=-1).sum(axis=-1), selected.sum(axis=-1))


def accuracy(cells: np.ndarray) -> Rate:
    return Rate(np.trace(cells, axis1=-2, axis2=-1), cells.sum(axis=(-2, -1)))


def star_share(cells: np.ndarray) -> Rate:
    return Rate(cells[..., STAR, :].sum(axis=-1), cells.sum(axis=(-2, -1)))


def errors(cells: np.ndarray) -> Rate:
    """The share of all objects that are wrong or unclassified."""
    right = accuracy(cells)
    return Rate(right.total - right.count, right.total)


RATES = {"completeness": completeness, "contamination": contamination}


@dataclass(frozen=True)
class Counts:
    """cells[model, group, true class, assigned class]. Counts of separate rows add up."""

    groups: tuple[str, ...]
    cells: np.ndarray

    @classmethod
    def of(
        cls,
        groups: Categories,
        truth: np.ndarray,
        assigned: Sequence[np.ndarray],
        class_count: int = 2,
    ) -> "Counts":
        """Count each model's assignments. Every row must have a group."""
        size, each = len(groups.values), class_count * (class_count + 1)
        offsets = groups.codes.astype(np.intp) * each
        cells = [
            np.bincount(offsets + _cell_numbers(truth, classes, class_count), minlength=size * each)
            for classes in assigned
        ]
        shape = (len(assigned), size, class_count, class_count + 1)
        return cls(groups.values, np.reshape(cells, shape))

    def __add__(self, other: "Counts") -> "Counts":
        if self.groups == other.groups:
            return Counts(self.groups, self.cells + other.cells)
        groups = tuple(sorted({*self.groups, *other.groups}, key=natural_order))
        places = {name: place for place, name in enumerate(groups)}
        cells = np.zeros((len(self.cells), len(groups), *self.cells.shape[2:]), self.cells.dtype)
        for part in (self, other):
            cells[:, [places[name] for name in part.groups]] += part.cells
        return Counts(groups, cells)

    def occupied(self) -> "Counts":
        """Without the groups that hold no row."""
        kept = np.flatnonzero(self.cells[0].any(axis=(1, 2)))
        return Counts(tuple(self.groups[place] for place in kept), self.cells[:, kept])


def _cell_numbers(truth: np.ndarray, assigned: np.ndarray, class_count: int) -> np.ndarray:
    width = np.int8(class_count + 1)
    return truth * width + assigned + (assigned < 0) * width
