import numpy as np
import pytest

from sgsep.catalog.arrays import to_arrow


@pytest.mark.parametrize(
    "cells", [[], ["F01", "F02"], ["F01", "F2", ""], ["a b", "é c"], ["ab\x7f", "abc"]]
)
@pytest.mark.parametrize("kind", ["<U", ">U", "S"])
def test_text_keeps_its_cells_whatever_their_lengths_and_letters(cells, kind):
    stored = np.array([cell.encode() for cell in cells] if kind == "S" else cells, kind)
    assert to_arrow(stored).to_pylist() == cells
    assert to_arrow(stored[::-1]).to_pylist() == cells[::-1]
    masked = np.ma.MaskedArray(stored, np.arange(len(cells)) == 0)
    assert to_arrow(masked).to_pylist() == [None, *cells[1:]][: len(cells)]
