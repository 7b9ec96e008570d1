"""The accuracy tables of docs/models.md: python -m benchmarks.accuracy [--help]"""

from argparse import ArgumentParser
from collections.abc import Sequence

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.catalogs import LABELS, for_training
from benchmarks.harness import print_row
from sgsep.evaluation.holdout import choose_holdout
from sgsep.model.classes import STAR
from sgsep.morphology.seeing import without_seeing
from sgsep.solvers.threads import serial_blas
from sgsep.training.compared import compared_models
from sgsep.training.fitting import TrainingSide
from sgsep.training.models import MODELS
from sgsep.training.options import TrainingOptions

SEEDS = (0, 1, 2)
FEW_LABELS = (100, 500, 2000)
DRAWS = 3


def reference_trees() -> LGBMClassifier:
    return LGBMClassifier(
        n_estimators=600,
        learning_rate=0.03,
        num_leaves=48,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.7,
        reg_lambda=1,
        random_state=0,
        verbose=-1,
    )


def _catboost() -> object:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)


# One thread each, because the inner folds are fitted side by side.
PEERS = {"LightGBM": lambda: reference_trees().set_params(n_jobs=1), "CatBoost": _catboost}
COMPARED = ("compact", "svm", "cvm", *PEERS)


def held_out(catalogs: Sequence[str], models: Sequence[str]) -> None:
    print_row("catalog", "model", "errors", "log-loss", "AUC", "calibration error")
    for name in catalogs:
        for model in models:
            seeds = SEEDS if model == "compact" else SEEDS[:1]
            calibrated, own = zip(*(_p_star(name, model, seed) for seed in seeds), strict=True)
            _print_spread(name, model, calibrated)
            if model in PEERS:
                _print_spread(name, f"{model}, uncalibrated", own)


@serial_blas()
def _p_star(name: str, model: str, seed: int) -> np.ndarray:
    """Held-out probabilities as `run` finds them, and a peer's own from the same fits."""
    rows, is_peer = for_training(name), model in PEERS
    sample, options = rows.loaded.labelled, TrainingOptions(seed=seed)
    chosen = compared_models({model: PEERS[model]()}, ())[0] if is_peer else MODELS[model]
    holdout, p_star = choose_holdout(sample, seed=0), np.full((2, len(sample)), np.nan)
    for region, withheld in enumerate(holdout.withheld(sample)):
        side = TrainingSide(sample.take(~withheld), options, None, rows.seeing)
        fit, held = side.fit(chosen, final=False), holdout.regions.codes == region
        p_star[0, held] = fit.separator.decide_on(sample.take(held)).probabilities[STAR]
        if is_peer:
            assert side.is_unscaled(chosen)
            features = without_seeing(sample.take(held), rows.seeing).features
            p_star[1, held] = fit.estimators[0].predict_proba(features)[:, 1]
    return p_star


def _figures(is_star: np.ndarray, p_star: np.ndarray) -> list[float]:
    """Errors, log-loss, AUC, and the calibration error over ten equal bins of probability."""
    p_star = np.nan_to_num(p_star.astype(float), nan=0.5)
    gaps = np.bincount((p_star * 10).astype(int).clip(max=9), p_star - is_star)
    return [
        np.sum((p_star >= 0.5) != is_star),
        log_loss(is_star, p_star),
        roc_auc_score(is_star, p_star),
        np.abs(gaps).sum() / len(p_star),
    ]


def _print_spread(name: str, model: str, p_stars: Sequence[np.ndarray]) -> None:
    is_star = for_training(name).loaded.labelled.is_star
    runs, cells = [_figures(is_star, p_star) for p_star in p_stars], []
    for values, style in zip(np.transpose(runs), (",.0f", ".4f", ".4f", ".4f"), strict=True):
        low, mean, high = (format(f(values), style) for f in (np.min, np.mean, np.max))
        cells.append(mean if low == high else f"{mean} ({low} to {high})")
    print_row(name, model, *cells)


def few_labels(catalogs: Sequence[str]) -> None:
    print_row("catalog", *(f"{count:,} labels" for count in FEW_LABELS))
    for name in catalogs:
        print_row(name, *(_against_the_svm(name, count) for count in FEW_LABELS))


def _against_the_svm(name: str, count: int) -> str:
    """Mean held-out error rates in %, and the standard error of their difference."""
    rows, rng, rates = for_training(name), np.random.default_rng(0), []
    sample = rows.loaded.labelled
    codes = choose_holdout(sample, seed=0).regions.codes
    for held in [codes == code for code in np.unique(codes)] * DRAWS:
        drawn = np.sort(rng.choice(np.flatnonzero(~held), count, replace=False))
        side = TrainingSide(sample.take(drawn), TrainingOptions(), None, rows.seeing)
        test = sample.take(held)
        models = (side.fit(MODELS[model], final=False).separator for model in ("compact", "svm"))
        classes = (model.decide_on(test).assigned for model in models)
        rates.append([100 * np.mean(assigned != test.is_star) for assigned in classes])
    compact, svm = np.transpose(rates)
    noise = np.std(compact - svm, ddof=1) / np.sqrt(len(rates))
    return f"{compact.mean():.2f} against {svm.mean():.2f} (± {noise:.2f})"


if __name__ == "__main__":
    parser = ArgumentParser(description="Prints the accuracy tables of docs/models.md.")
    parser.add_argument("--catalogs", nargs="+", choices=list(LABELS), default=list(LABELS))
    table = parser.add_mutually_exclusive_group()
    table.add_argument("--models", nargs="+", choices=COMPARED, default=COMPARED)
    table.add_argument("--few-labels", action="store_true", help="print the second table instead")
    asked = parser.parse_args()
    if asked.few_labels:
        few_labels(asked.catalogs)
    else:
        held_out(asked.catalogs, asked.models)
