import numpy as np
import pytest
from astropy.stats import binom_conf_interval
from scipy import stats
from sklearn import metrics

from sgsep.catalog.block import Categories
from sgsep.evaluation import statistics
from sgsep.evaluation.counts import CONFIDENCE, Counts, Rate, completeness
from sgsep.evaluation.curves import Ranking, Reliability, log_loss
from sgsep.evaluation.groups import Bins
from sgsep.model.classes import STAR


def cells_of(stars_found, stars, galaxies_found, galaxies):
    found, stars, kept, galaxies = np.broadcast_arrays(stars_found, stars, galaxies_found, galaxies)
    rows = [[kept, galaxies - kept, 0 * kept], [stars - found, found, 0 * found]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def test_counts_of_parts_with_different_groups_add_up_to_the_whole():
    random = np.random.default_rng(0)
    codes = np.sort(random.integers(3, size=300))
    is_star, assigned = random.random(300) < 0.5, random.integers(-1, 2, 300, dtype=np.int8)
    cut = np.searchsorted(codes, 1) + 5
    first = Counts.of(Categories(codes[:cut], ("f2", "f9")), is_star[:cut], [assigned[:cut]])
    rest = Counts.of(Categories(2 - codes[cut:], ("f10", "f9")), is_star[cut:], [assigned[cut:]])
    total = rest + first
    assert total.groups == ("f2", "f9", "f10")
    for code, cells in enumerate(total.cells[0]):
        rows = codes == code
        expected = metrics.confusion_matrix(is_star[rows], assigned[rows], labels=[0, 1, -1])
        np.testing.assert_array_equal(cells, expected[:2])


def test_an_empty_group_is_missing_and_a_perfect_one_reaches_one():
    rate = Rate(np.array([0, 5, 3]), np.array([0, 5, 10]))
    assert np.isnan([rate.value[0], *rate.interval[:, 0]]).all()
    assert rate.interval[1, 1] == 1
    np.testing.assert_allclose(rate.interval[:, 2], stats.beta(3.5, 7.5).interval(CONFIDENCE))


def test_intervals_are_astropys():
    count, total = np.array([0, 1, 7, 20, 0, 29_990]), np.array([20, 20, 20, 20, 1, 30_000])
    expected = binom_conf_interval(count, total, CONFIDENCE, "jeffreys")
    np.testing.assert_allclose(Rate(count, total).interval, expected)


@pytest.mark.parametrize("objects", [30, 300, 30_000])
def test_intervals_have_their_nominal_coverage(objects):
    random = np.random.default_rng(0)
    truth = random.uniform(0.7, 0.99, 10_000)
    low, high = Rate(random.binomial(objects, truth), np.full(len(truth), objects)).interval
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(CONFIDENCE, abs=0.025)


def test_the_bootstrap_covers_where_fields_scatter_and_the_binomial_does_not(monkeypatch):
    monkeypatch.setattr(statistics, "DRAWS", 200)
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        cells = cells_of(random.binomial(500, random.beta(18, 2, 60)), 500, 500, 500)
        resampled = statistics.resample_sky(Counts(tuple(map(str, range(60))), cells[np.newaxis]))
        sky = statistics.bootstrap_interval(completeness(resampled, STAR))[:, 0]
        binomial = completeness(cells.sum(axis=0), STAR).interval
        covered.append([low <= 0.9 <= high for low, high in (sky, binomial)])
    by_sky, by_binomial = np.mean(covered, axis=0)
    assert by_sky == pytest.approx(CONFIDENCE, abs=0.06)
    assert by_binomial < 0.3


def test_alike_fields_are_seldom_singled_out_whatever_their_class_mix():
    random = np.random.default_rng(0)
    stars = random.integers(0, 400, 100)

    def survey():
        return cells_of(
            random.binomial(stars, 0.8), stars, random.binomial(400 - stars, 0.99), 400 - stars
        )

    assert np.mean([statistics.has_excess_errors(survey()).any() for _ in range(300)]) <= 0.05


def test_a_bad_field_is_singled_out_even_if_it_is_most_of_the_survey():
    cells = cells_of([4500, 495], [5000, 500], [4500, 495], [5000, 500])
    assert statistics.has_excess_errors(cells).tolist() == [True, False]
    assert not statistics.has_excess_errors(cells_of([5, 5], 5, 5, 5)).any()


def test_clean_bins_are_unbroken_by_saturation_thin_bins_or_a_late_fluke():
    intruders = np.array([30, 1, 1, 2, 20, 0, 0, 0])
    stars = np.array([70, 99, 99, 98, 80, 25, 5, 30])
    cells = cells_of(stars, stars, 0, intruders)
    assert statistics.clean_bins(cells, STAR, 0.05) == range(1, 4)
    assert statistics.clean_bins(cells, STAR, 0.5) == range(6)
    assert not statistics.clean_bins(cells[:1], STAR, 0.05)


def test_restated_contamination_is_that_of_a_sample_with_the_other_mix():
    restated = statistics.restated_contamination(cells_of(90, 100, 95, 100), np.array([0.9, 0.1]))
    assert restated == pytest.approx({"star": 45 / (90 + 45), "galaxy": 10 / (855 + 10)})


def test_curves_agree_with_scikit_learn_despite_ties():
    random = np.random.default_rng(0)
    p_star = random.uniform(0.01, 0.99, 3000).round(2)
    is_star = random.random(3000) < p_star
    ranking, reliability = Ranking.of(is_star, p_star), Reliability.of(is_star, p_star)
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(is_star, p_star))
    assert reliability.brier == pytest.approx(metrics.brier_score_loss(is_star, p_star))
    assert log_loss(is_star.astype(int), np.array([1 - p_star, p_star])) == pytest.approx(
        metrics.log_loss(is_star, p_star)
    )
    tenths = np.floor(10 * p_star)
    gaps = [(is_star - p_star)[tenths == tenth].sum() for tenth in range(10)]
    assert reliability.calibration_error == pytest.approx(np.abs(gaps).sum() / len(p_star))
    points = set(zip(*metrics.roc_curve(is_star, p_star, drop_intermediate=False)[:2], strict=True))
    assert set(zip(*ranking.roc(), strict=True)) <= points
    purity, found, _ = metrics.precision_recall_curve(~is_star, -p_star)
    assert ranking.purity_of_others(0.96).value == pytest.approx(purity[found >= 0.96][-1])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 99 + [1], ["[0, 1)", "[1, 2)"]),
        ([0.7, 0.8, 0.9, np.nan], ["[0.7, 0.8)", "[0.8, 0.9)", "[0.9, 1)", "(missing)"]),
        ([58000, 58001], ["[58000, 58001)", "[58001, 58002)"]),
    ],
)
def test_each_of_a_few_values_gets_its_own_bin(values, expected):
    values = np.float32(values)
    groups = Bins.of_quantiles(values).groups(values)
    assert [groups.values[code] for code in np.unique(groups.codes)] == expected
