import numpy as np

from sgsep.solvers.windows import crowded_windows


def test_the_windows_are_those_that_counting_finds():
    rng = np.random.default_rng(0)
    values = np.sort(np.r_[rng.normal(1, 0.02, 60), rng.normal(3, 0.02, 40), rng.uniform(0, 5, 90)])
    more = np.sort(np.r_[values, rng.uniform(2.7, 2.9, 60)])

    def between(among, low, high):
        return np.sum((among >= low) & (among < high))

    wanted = []
    for width in (0.04, 0.16):
        for first, start in enumerate(values):
            inside = between(values, start, start + width)
            around = between(values, start - 0.3, start + 3 * width)
            goes_on = between(more, start - 0.3, start - width / 4) > inside / 2 + 2
            if (2 * inside - around) / np.sqrt(around) >= 1.7 and not goes_on:
                wanted.append((first, inside, around))
    near, first, count, end = crowded_windows(values, more, (0.04, 0.16), 0.3, 1.7)
    assert list(zip(first, count, end - near, strict=True)) == wanted
    assert len(wanted) and values[first].max() < 2
