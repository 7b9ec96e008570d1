from dataclasses import replace

import numpy as np
import pytest

from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.features.loading import load_sample
from sgsep.training import tuning
from sgsep.training.fitting import TrainingSide
from sgsep.training.options import TrainingOptions


@pytest.mark.parametrize(("wrong_share", "is_cut"), [(0, False), (0.25, True)])
def test_noisy_labels_are_tuned_on_fewer_rows(monkeypatch, wrong_share, is_cut):
    monkeypatch.setattr(tuning, "_MOST_MIXED_ROWS", 200)
    survey = simulate_survey(1200, labelled_fraction=1)
    sample = load_sample(survey, ColumnOptions(label="true_class")).labelled
    wrong = np.random.default_rng(0).random(len(sample)) < wrong_share
    sample = replace(sample, truth=sample.classes ^ wrong)
    setting = TrainingSide(sample, TrainingOptions()).stages[0].setting
    assert (len(setting.rows) < len(sample) / 2) == is_cut
    # Scores of a smaller machine must not calibrate the whole one.
    assert (setting.scores is None) == is_cut
