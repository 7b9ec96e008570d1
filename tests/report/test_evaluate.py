import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sgsep import run
from sgsep.catalog.reading import open_catalog
from sgsep.cli.tables import print_validation
from sgsep.errors import CatalogError, OptionError, OutputError
from sgsep.evaluation.holdout import choose_holdout
from sgsep.report.contents import validation_page
from sgsep.report.sections.baseline import baseline_finding
from sgsep.workflows import evaluate as workflow
from sgsep.workflows.predictions import ScoredRows
from sgsep.workflows.result_files import write_results

HOSTILE = [
    "<script>alert(1)</script>",
    r"$\frac{a$ \input{x} 5% &_",
    "[/bold] :star:",
    "=1+1",
    "星",
]


def catalog(rows=400, **columns):
    random = np.random.default_rng(0)
    is_star = random.random(rows) < 0.4
    p_star = np.clip(0.25 + 0.5 * is_star + random.normal(0, 0.2, rows), 0, 1)
    magnitude = random.uniform(18, 22, rows)
    truth = np.where(is_star, "star", "galaxy")
    return pd.DataFrame({"truth": truth, "p": p_star, "MAG_r": magnitude} | columns)


def evaluate(source, folder, score="p", threshold=None, overwrite=False, **columns):
    options = {"score": score, "threshold": threshold, "overwrite": overwrite, **columns}
    return workflow.evaluate(source, folder, label="truth", **options).validation


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.real_data
def test_the_errors_of_the_sdss_type_on_splus(cli, real_data, tmp_path, no_drawing):
    arguments = ["--label", "class_2", "--score", "type == 6", "-o", str(tmp_path)]
    cli("evaluate", real_data / "catalogs" / "splus.csv", *arguments)
    stars = pd.read_csv(tmp_path / "metrics.csv").iloc[0]
    assert (stars["class"], stars.scope, stars.fp, stars.fn) == ("star", "all", 122, 251)


@pytest.mark.parametrize("field", [None, "tile"])
def test_streaming_gives_the_same_metrics(tmp_path, monkeypatch, no_drawing, field):
    rows = np.arange(900)
    table = catalog(900, tile=rows // 50, ra=rows / 30, dec=rows % 7, region=rows // 400)
    table = table if field else table.drop(columns="tile")
    paths = [tmp_path / f"{part}.csv" for part in range(3)]
    for part, path in enumerate(paths):
        table[310 * part : 310 * (part + 1)].to_csv(path, index=False)
    options = {"field": field, "baseline": "p > 0.7"}
    whole = evaluate(paths, tmp_path / "whole", **options)
    monkeypatch.setattr(workflow, "MOST_IN_MEMORY", 700)
    monkeypatch.setattr("sgsep.features.spool._MOST_BYTES_IN_MEMORY", 20_000)
    streamed = evaluate(paths, tmp_path / "streamed", **options)

    assert (len(whole.sample), len(streamed.sample)) == (900, 700)
    metrics = [(tmp_path / name / "metrics.csv").read_text() for name in ("whole", "streamed")]
    assert metrics[0] == metrics[1]
    assert "a random 700" in page(tmp_path / "streamed")


def test_a_column_of_words_is_a_classifier(tmp_path, no_drawing):
    table = catalog(5).assign(
        truth=["star"] * 5, given=["STAR", "Galaxy", "unclassified", "", "star"]
    )
    validation = evaluate(table, tmp_path, "given")
    assert validation.scores[0].assigned.tolist() == [1, 0, -1, -1, 1]


def test_a_score_that_is_no_probability_needs_a_threshold(tmp_path, no_drawing):
    with pytest.raises(OptionError, match="Give --threshold"):
        evaluate(catalog(), tmp_path / "out", "10 * p")
    with pytest.raises(CatalogError, match="missing for every labelled row"):
        evaluate(catalog(blank=np.nan), tmp_path / "out", "blank")
    assert not (tmp_path / "out").exists()
    scores = evaluate(catalog(), tmp_path / "out", "10 * p", threshold=7).scores[0]
    assert scores.p_star is None
    np.testing.assert_array_equal(scores.assigned, catalog().p >= 0.7)


@pytest.mark.parametrize(("score", "cut", "wins"), [(0.9, 0.5, True), (0.5, 0.9, False)])
def test_the_page_says_when_the_cut_wins(tmp_path, no_drawing, score, cut, wins):
    table = catalog().assign(size=lambda table: table.p.where(table.index >= 100))
    evaluate(table, tmp_path, f"p > {score}", baseline=f"size > {cut}")
    shared = table[100:]
    wrong = [((shared.p > each) != (shared.truth == "star")).sum() for each in (cut, score)]
    assert f"makes {wrong[0]} errors and p &gt; {score} makes {wrong[1]}." in page(tmp_path)
    assert ("The baseline wins" in page(tmp_path)) == wins


@pytest.mark.parametrize(
    ("score", "said"), [("p > 0.5", "nothing to compare"), ("p > 0.9", "two cuts on one score")]
)
def test_a_score_does_not_lose_to_itself(tmp_path, no_drawing, score, said):
    finding = baseline_finding(evaluate(catalog(), tmp_path, score, baseline="p > 0.5"))
    assert said in finding


def test_a_purity_target_is_not_judged_by_errors():
    table = catalog().assign(size=lambda table: table.p)
    options = {"features": "p", "baseline": "size > 0.5", "max_contamination": "star=0.05"}
    finding = baseline_finding(run(table, label="truth", models="linear", **options).validation)
    dirt = (table.truth[table.p > 0.5] == "galaxy").mean()
    assert "aim at your target" in finding
    assert f"the baseline {dirt:.2%} at" in finding


def test_a_baseline_from_another_survey_says_so(tmp_path, no_drawing):
    table = catalog(F660_auto=20.0, type=np.resize([3, 6], 400))
    validation = evaluate(table, tmp_path, baseline="type==6")
    assert validation.titles == ["p", "Baseline (SDSS)"]
    assert "SDSS's own classification, not S-PLUS's" in baseline_finding(validation)


def test_limiting_magnitudes_give_both_ends_and_say_where_the_truth_ends(tmp_path, no_drawing):
    """Stars are taken for galaxies under 19, and nothing is called a star past 21."""
    magnitude, is_star = np.linspace(18, 21.99, 800), np.arange(800) % 2 == 0
    called = is_star & (magnitude >= 19) & (magnitude < 21)
    truth = np.where(is_star, "star", "galaxy")
    evaluate(catalog(800, truth=truth, MAG_r=magnitude, p=called * 1.0), tmp_path)
    limits = pd.read_csv(tmp_path / "tables/limiting_magnitudes.csv", dtype=str, index_col="class")
    assert limits.loc["star", ["within_5%_bright", "within_5%_faint"]].tolist() == ["19", "21"]
    assert limits.loc["galaxy", ["within_5%_bright", "within_5%_faint"]].tolist() == ["19", "21"]
    evaluate(catalog(800, truth=truth, MAG_r=magnitude, p=is_star * 1.0), tmp_path, overwrite=True)
    limits = pd.read_csv(tmp_path / "tables/limiting_magnitudes.csv", index_col="class")
    assert limits.loc["star", ["within_1%_bright", "within_1%_faint"]].tolist() == ["< 18", "> 22"]


def test_other_labels_are_reported(tmp_path, no_drawing):
    table = catalog()
    table.loc[:9, ["truth", "p"]] = "QSO", 0.9
    evaluate(table, tmp_path)
    other = pd.read_csv(tmp_path / "tables" / "other_labels.csv").iloc[0]
    assert (other.label, other.objects_scored, other.assigned_star) == ("QSO", 10, 1)


def test_a_random_split_says_so_everywhere(tmp_path, no_drawing, capsys):
    validation = evaluate(catalog(), tmp_path / "first")
    validation = replace(validation, holdout=choose_holdout(validation.sample, seed=0))
    (tmp_path / "out").mkdir()
    scored = ScoredRows(open_catalog(catalog()), validation.sample.rows, ())
    write_results(validation, validation_page(validation), scored, tmp_path / "out")
    print_validation(validation)
    assert "Random split" in capsys.readouterr().out
    for path in (tmp_path / "out").rglob("*.*"):
        assert (
            b"random 1" if path.suffix == ".fits" else b"random split"
        ) in path.read_bytes().lower()


def test_names_stay_text(tmp_path, capsys):
    names, column = np.resize(HOSTILE, 400), "<i>$\\frac$</i>"
    table = catalog(field=names, region=names, **{column: np.arange(400) % 3})
    print_validation(evaluate(table, tmp_path, by=[f"`{column}`"]), verbose=True)

    terminal = capsys.readouterr().out
    assert "[/bold] :star:" in terminal
    assert "&lt;script&gt;alert(1)" in page(tmp_path)
    assert "<script>alert" not in page(tmp_path)
    assert "<i>" not in page(tmp_path)
    latex = (tmp_path / "tables" / "fields_score.tex").read_text(encoding="utf-8")
    assert r"\$\textbackslash{}frac\{a\$ \textbackslash{}input\{x\} 5\% \&\_ &" in latex
    assert "\n{[}/bold{]}" in latex
    for path in (tmp_path / "metrics.csv", tmp_path / "tables" / "fields_score.csv"):
        cells = {cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row}
        assert {*HOSTILE, "'=1+1"} - cells == {"=1+1"}


def test_thousands_of_fields_stay_in_bounds(tmp_path, no_drawing, capsys):
    print_validation(
        evaluate(catalog(6000, field=np.arange(6000) // 3), tmp_path, baseline="p > 0.6")
    )
    assert len(capsys.readouterr().out.splitlines()) < 40
    assert len(page(tmp_path)) < 1e6
    assert (pd.read_csv(tmp_path / "metrics.csv").scope == "field").sum() == 2 * 2 * 2000


def test_the_terminal_counts_every_magnitude_and_puts_the_bad_field_first(
    tmp_path, cli, no_drawing
):
    table = catalog(3000, field=np.arange(3000) % 300, MAG_r=np.linspace(12, 23.99, 3000))
    table.loc[table.field == 250, "p"] = 1 - table.p
    table.to_csv(tmp_path / "a.csv", index=False)
    command = "evaluate", tmp_path / "a.csv", "--label=truth", "--score=p", "--overwrite", "-o"
    command += (tmp_path / "out",)
    lines = [line.split() for line in cli(*command).out.splitlines()]
    assert lines[4][:2] == ["250", "*"]
    bins = [line for line in lines if line[1:2] == ["to"]]
    assert (bins[0][0], bins[-1][:3]) == ("12", ["23", "to", "24"])
    for low, _, high, objects, *_, wrong in bins:
        rows = table[table.MAG_r.astype("f4").between(int(low), int(high), "left")]
        assert objects == f"{len(rows):,}"
        assert int(wrong) == ((rows.p >= 0.5) != (rows.truth == "star")).sum()

    starts = {line.partition(" ")[0] for line in cli(*command, "--verbose").out.splitlines()}
    assert starts >= set(map(str, range(300)))
    assert cli(*command, "--quiet") == ("", "")


@pytest.mark.real_data
def test_a_default_run_on_splus_is_short_and_credits_the_data(cli, real_data, tmp_path, no_drawing):
    printed = cli("run", real_data / "catalogs/splus.csv", "--label=class_2", "-o", tmp_path)
    assert len((printed.out + printed.err).splitlines()) <= 60
    assert "Nakazono" in (tmp_path / "sgsep_methods.tex").read_text()


def test_three_stars_and_nothing_else_make_a_report(tmp_path):
    table = catalog(3, field="a", ra=0.0, dec=0.0, FLUX_RADIUS=2.0).assign(truth="star")
    evaluate(table, tmp_path)
    galaxies = pd.read_csv(tmp_path / "metrics.csv").query("`class` == 'galaxy'")
    assert galaxies.completeness.isna().all()
    assert ">nan" not in page(tmp_path)


def test_overwriting_removes_the_earlier_tables_and_no_others(tmp_path, no_drawing):
    evaluate(catalog(field=np.arange(400) % 2), tmp_path)
    assert (tmp_path / "tables" / "fields_score.csv").exists()
    (tmp_path / "tables" / "mine.csv").write_text("kept")
    evaluate(catalog(), tmp_path, overwrite=True)
    assert not list(tmp_path.glob("tables/fields_*"))
    assert (tmp_path / "tables" / "mine.csv").read_text() == "kept"
    assert (tmp_path / "tables" / "overall.csv").exists()


def test_results_never_replace_an_input(tmp_path):
    catalog().to_csv(tmp_path / "metrics.csv")
    with pytest.raises(OutputError, match="is also an input"):
        evaluate(tmp_path / "metrics.csv", tmp_path, overwrite=True)
    assert len(pd.read_csv(tmp_path / "metrics.csv")) == 400


def test_the_terminal_sets_supervised_models_side_by_side(tmp_path, no_drawing, capsys):
    table = catalog(4, field="a").assign(truth=["star", "galaxy"] * 2, p=[1, 1, 1, 0])
    validation = evaluate(table, tmp_path)
    first = validation.scores[0]
    scores = first, replace(first, model="svm", title="", assigned=np.int8([1, 0, 0, 0]))
    print_validation(replace(validation, scores=scores), verbose=True)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[1:3] == [["Stars", "by", "field"], ["p", "svm"]]
    assert lines[4] == ["a", "2", "100.00%", "33.33%", "50.00%", "0.00%"]


@pytest.mark.parametrize(
    ("labels", "options"),
    [(["star", "G"], {}), ([1, -1], {"star": "1"}), (["star", "galaxy"], {"galaxy": "galxy"})],
)
def test_a_class_under_an_unknown_code_is_not_passed_over(tmp_path, labels, options):
    with pytest.raises(CatalogError, match="Say which with --galaxy VALUE"):
        evaluate(catalog(2).assign(truth=labels), tmp_path, **options)


@pytest.mark.parametrize("words", [["STAR", "G"], ["S", "G"]])
def test_a_score_in_unknown_words_needs_a_test(tmp_path, words):
    with pytest.raises(OptionError, match="given == 'VALUE'"):
        evaluate(catalog(2, given=words), tmp_path, "given")


def test_results_inside_an_input_folder_are_not_read_as_catalogs(tmp_path, no_drawing):
    catalog().to_csv(tmp_path / "night1.csv")
    evaluate(tmp_path, tmp_path / "out")
    assert len(evaluate(tmp_path, tmp_path / "again").sample) == 400


@pytest.mark.parametrize("most", [400, 100])
def test_several_scores_share_one_report(tmp_path, no_drawing, cli, monkeypatch, most):
    monkeypatch.setattr(workflow, "MOST_IN_MEMORY", most)
    table = catalog()
    table.to_csv(tmp_path / "a.csv", index=False)
    cuts = {"p": 0.5, "10 * p": 0.7, "p > 0.2": 0.2}
    common = ("evaluate", tmp_path / "a.csv", "--label", "truth", *(f"--score={s}" for s in cuts))
    cli(*common, "--threshold", 7, "-o", tmp_path / "out")
    stars = pd.read_csv(tmp_path / "out/metrics.csv").query("scope == 'all' and `class` == 'star'")
    expected = {score: (table.p >= cut).sum() for score, cut in cuts.items()}
    assert dict(zip(stars.model, stars.tp + stars.fp, strict=True)) == expected
    refused = cli(*common, "--threshold", 7, "--threshold", 1, "-o", tmp_path / "no", status=1)
    assert "cannot be shared" in refused.err
