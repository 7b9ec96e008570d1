"""Labelled rows set aside as they are read, so that counting them needs no second reading."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import Self

from sgsep.features.extraction import split_by_truth
from sgsep.features.sample import Sample

_MOST_BYTES_IN_MEMORY = 64 << 20


class LabelSpool:
    """Without their features, rows take about 50 bytes each. Many go to a scratch file."""

    def __enter__(self) -> Self:
        self._file, self._blocks = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY), 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, rows: Sample) -> None:
        labelled = split_by_truth(replace(rows, features=rows.features[:, :0]), class_count=3)[0]
        if len(labelled):
            pickle.dump(replace(labelled, label=None), self._file, pickle.HIGHEST_PROTOCOL)
            self._blocks += 1

    def blocks(self, class_count: int) -> Iterator[Sample]:
        self._file.seek(0)
        for _ in range(self._blocks):
            yield pickle.load(self._file).of_first_classes(class_count)
