"""What is known about one catalog's columns, from their names and from its first rows."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from sgsep.catalog.reading import Catalog
from sgsep.columns import missing, names, photometry
from sgsep.columns.fills import fill_values
from sgsep.columns.missing import Validity
from sgsep.columns.options import ColumnOptions
from sgsep.columns.photometry import Magnitude
from sgsep.columns.presets import choose_preset
from sgsep.columns.preview import Preview, first_blocks
from sgsep.errors import CatalogError, OptionError
from sgsep.expressions import parse, quote

# With its partner present, such a letter is a coordinate or an axis, not a band.
_PARTNERS = {"b": ("a", "l"), "y": ("x",)}
# `match` puts this before a truth table's measurements, which only labelled rows have.
TRUTH_PREFIX = "truth_"
# What sgsep fills from labels, or from a model of them. Some bits of sg_flags follow P(star).
_FROM_LABELS = re.compile(
    "sg_(true_class|class|p_star|p_galaxy|p_quasar|psf_star|flags|match)(_.+)?", re.IGNORECASE
)


class Columns:
    """The label column is never among those recognised."""

    def __init__(self, catalog: Catalog, options: ColumnOptions) -> None:
        self.catalog = catalog
        self.preset = choose_preset(options.survey, catalog.find)
        self.label = catalog.require(options.label) if options.label else None
        self.names = [name for name in catalog.names if name != self.label]
        self._own = [name for name in self.names if not name.lower().startswith(TRUTH_PREFIX)]
        self._declared = list(filter(None, map(catalog.find, options.magnitudes)))

    def has(self, name: str) -> bool:
        return self.catalog.find(name) not in (None, self.label)

    def gives_label_away(self, name: str) -> bool:
        return bool(self.label and (name == self.label or _FROM_LABELS.fullmatch(name)))

    def meaning(self, name: str) -> str:
        """The name by which a column is recognised: its own, unless the preset explains it."""
        return self.preset.means.get(name, name)

    def resolve(self, text: str) -> str:
        """The user's column or expression as an expression, whose columns are all there."""
        if name := self.catalog.find(text):
            return quote(name)
        try:
            used = parse(text).columns
        except OptionError:
            if not re.fullmatch(r"[\w ]{1,100}", text):
                raise
            used = (text,)  # more likely a misspelt name than an expression
        for name in used:
            self.catalog.require(name)
        return text.strip()

    def present(self, expressions: Iterable[str]) -> list[str]:
        """Those of a preset's expressions that need no absent column, nor the label."""
        return [self.resolve(e) for e in expressions if all(map(self.has, parse(e).columns))]

    def readable(self, expressions: Sequence[str]) -> list[str]:
        """Those for which the first rows give values, and not an error."""
        used = [name for text in expressions for name in parse(text).columns]
        if not used:
            return []
        block, found = next(first_blocks(self.catalog, used)), []
        for text in expressions:
            with suppress(CatalogError):
                parse(text).evaluate(block)
                found.append(text)
        return found

    def used_by(self, expressions: Iterable[str]) -> list[str]:
        """The columns of some expressions, as the catalog spells them."""
        return [self.catalog.require(n) for text in expressions for n in parse(text).columns]

    def magnitude(self, expression: str) -> Magnitude:
        return Magnitude.of(expression, self.meaning("".join(self.used_by([expression])[:1])))

    def elements(self, names: Sequence[str]) -> list[list[str]]:
        """For each column, its expression, or one for each element if it is a vector."""
        self._preview.load(names)
        widths = ((quote(name), self._preview.widths[name]) for name in names)
        return [[text] if n == 1 else [f"{text}[{i}]" for i in range(n)] for text, n in widths]

    @cached_property
    def quantities(self) -> dict[str, names.Quantity]:
        return names.recognise({name: self.meaning(name) for name in self._own})

    @cached_property
    def magnitudes(self) -> list[str]:
        def is_magnitude(name: str) -> bool:
            if not photometry.may_be_magnitude(self.meaning(name)):
                return True
            is_axis = any(map(self.catalog.find, _PARTNERS.get(name.lower(), ())))
            return not is_axis and self._holds_magnitudes(name)

        return list(filter(is_magnitude, self._named_like_magnitudes))

    @cached_property
    def fluxes(self) -> list[str]:
        return list(filter(photometry.is_flux, self._own))

    def without_empty(self, magnitudes: list[Magnitude]) -> list[Magnitude]:
        """An empty band would cost its neighbours' colours. If all are empty, all are kept."""
        used = self.used_by(magnitude.text for magnitude in magnitudes)
        typical = self._typical
        typical |= self._preview.typical_values([name for name in used if name not in typical])
        empty = {name for name, values in typical.items() if not len(values)}
        return [m for m in magnitudes if empty.isdisjoint(self.used_by([m.text]))] or magnitudes

    def measured_share(self, magnitude: Magnitude) -> float:
        """Of the first rows, how many have a value in the magnitude's first column."""
        for spelling, rule in self.validity([magnitude.text], missing.MEASUREMENT).items():
            values = self._preview.numbers.get(self.catalog.require(spelling), np.empty(0))
            return np.count_nonzero(~np.isnan(rule.mask(values))) / max(len(values), 1)
        return 0.0

    def validity(self, expressions: Iterable[str], default: Validity) -> dict[str, Validity]:
        """The rule for each column of `expressions`. Unrecognised ones get `default`."""
        found = {n: self.catalog.require(n) for text in expressions for n in parse(text).columns}
        magnitudes = {*self.magnitudes, *self._declared} if found else set()
        # A flag or a run number can repeat a value any number of times.
        are_measurements = default == missing.MEASUREMENT
        self._preview.load(found.values() if are_measurements else ())
        preset_codes = {self.catalog.find(n): codes for n, codes in self.preset.missing.items()}

        def rule_of(name: str) -> Validity:
            rule, kind = default, "other" if are_measurements else ""
            if name in magnitudes:
                typical = self._typical.get(name, np.empty(0))
                rule, kind = missing.magnitude_validity(typical), "photometry"
            elif quantity := self.quantities.get(name):
                rule, kind = quantity.validity, quantity.kind.replace("colour", "photometry")
            elif are_measurements and photometry.is_flux(name):
                rule, kind = missing.FLUX, "photometry"
            rule = _with_codes(rule, preset_codes.get(name, ()))
            if kind and name in self._preview.numbers:
                values = rule.mask(self._preview.numbers[name], np.float32)
                rule = _with_codes(rule, fill_values(values, kind))
            return rule

        return {spelling: rule_of(name) for spelling, name in found.items()}

    @cached_property
    def _named_like_magnitudes(self) -> list[str]:
        tests = (photometry.is_magnitude, photometry.may_be_magnitude)
        return [name for name in self._own if any(test(self.meaning(name)) for test in tests)]

    @cached_property
    def _preview(self) -> Preview:
        preview = Preview(self.catalog)
        listed = self.used_by(self.present((*self.preset.magnitudes, *self.preset.sizes)))
        preview.load([*self._named_like_magnitudes, *self.quantities, *self._declared, *listed])
        return preview

    @cached_property
    def _typical(self) -> dict[str, np.ndarray]:
        return self._preview.typical_values([*self._named_like_magnitudes, *self._declared])

    def _holds_magnitudes(self, name: str) -> bool:
        """Tells the z band from a redshift."""
        if name not in self._typical:
            # A bad cell among numbers is to be reported when it is read, not cost the column.
            words = next(self.catalog.blocks([name])).text(name).values
            return 2 * sum(word[:1].isdigit() for word in words) >= len(words)
        values = self._typical[name]
        return bool(2 * np.count_nonzero((values > 5) & (values < 40)) >= len(values) > 0)


def _with_codes(rule: Validity, codes: tuple[float, ...]) -> Validity:
    return replace(rule, codes=tuple(dict.fromkeys(rule.codes + codes)))
