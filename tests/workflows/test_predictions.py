import numpy as np
import pytest

import sgsep
from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey

OPTIONS = {"label": "true_class", "field": "half", "models": "linear"}


@pytest.fixture
def survey(monkeypatch):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda draw, path, caveat: b"")
    table = simulate_survey(400, fields=2, labelled_fraction=0.8, star_fraction=0.4)
    table["half"] = table["field"]
    return table


@pytest.mark.parametrize("as_frame", [False, True])
def test_sorting_the_table_before_saving_moves_no_prediction(survey, as_frame, tmp_path):
    table = survey.to_pandas() if as_frame else survey
    result = sgsep.run(table, **OPTIONS)
    table.sort_values("MAG_i", inplace=True) if as_frame else table.sort("MAG_i")
    result.save(tmp_path)
    written = sgsep.read_catalog(tmp_path / "predictions.fits")
    np.testing.assert_array_equal(written["true_class"], written["sg_true_class"])


def test_a_file_may_be_written_again_but_not_changed(survey, tmp_path):
    path = tmp_path / "survey.fits"
    write_table(survey, path)
    result = sgsep.run(path, **OPTIONS)
    write_table(survey, path, overwrite=True)
    result.save(tmp_path / "same")
    for changed in (survey[::-1], survey[:10]):
        write_table(changed, path, overwrite=True)
        with pytest.raises(sgsep.SgsepError, match="has changed"):
            result.save(tmp_path / "changed")
    assert not (tmp_path / "changed").exists()
