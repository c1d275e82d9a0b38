"""The crosscheck command against R. Its DIF tests need packages from CRAN, and say so without."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import itemsense
from itemsense.cli.app import app
from itemsense.rbridge import check_calibration, crosscheck, session
from itemsense.sensitivity.simulate import item_sets, simulate_sensitivity
from validation import samples

FROM_CRAN = ["PP", "scDIFtest", "mstDIF"]
MISSING = [name for name in FROM_CRAN if name not in session.versions(FROM_CRAN)]


def command(*words):
    return CliRunner().invoke(app, ["crosscheck", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def polytomous(tmp_path):
    data = samples.polytomous(3, "scattered", (2, 3, 4, 3), 300)
    table = data["resp"].set_axis(["x, y", "GROUP", "a); q(", "1-3"], axis=1)
    table.assign(easy=1, weight=data["weight"]).to_csv(tmp_path / "answers.csv", index=False)
    options = ["--items", "*y,GROUP:1-3", "--model", "graded", "--weights", "weight"]
    return [tmp_path / "answers.csv", *options, "--out", tmp_path / "out"]


def test_a_calibration_agrees_under_the_users_own_names(polytomous):
    run = command(*polytomous)
    assert run.exit_code == 0, run.output
    assert "Left out (no variance): 'easy'" in run.output
    table = itemsense.load(polytomous[-1]).agreement
    assert table["agrees"].all()
    assert len(table) == 1 + 4 + 8
    assert set(table["item"].dropna()) == {"x, y", "GROUP", "a); q(", "1-3"}


def test_another_model_in_r_is_found_out(polytomous, monkeypatch):
    other = "options$survey.weights <- NULL\n" + check_calibration.FIT_IN_R
    monkeypatch.setattr(check_calibration, "FIT_IN_R", other)
    run = command(*polytomous)
    assert run.exit_code == 3
    assert "Disagrees: slope a1" in run.output
    assert (pd.read_csv(polytomous[-1] / "agreement.csv")["verdict"] == "disagrees").all()


def test_all_five_dif_tests_or_the_line_that_installs_their_packages(tmp_path):
    data = samples.dichotomous(2, "scattered", 300, 6)
    data["resp"].assign(group=data["group"]).to_csv(tmp_path / "answers.csv", index=False)
    options = ["--items", "i*", "--by", "group", "--method", "all", "--resamples", 100, "--seed", 1]
    run = command(tmp_path / "answers.csv", *options, "--out", tmp_path / "out")
    if MISSING:
        assert run.exit_code == 1
        assert f"install.packages(c({json.dumps(MISSING)[1:-1]}))" in run.output
        return
    assert run.exit_code == 0, run.output
    table = itemsense.load(tmp_path / "out").agreement
    deliberate = table[table["verdict"] == "differs on purpose"]
    assert set(deliberate["quantity"].str.split(":").str[0]) == {"score", "sibtest"}
    assert deliberate["reason"].notna().all()
    assert ((deliberate["as_in_r"] - deliberate["r"]).abs() <= deliberate["tolerance"]).all()
    assert (
        table["agrees"][table["quantity"].str.match("logistic|permutation|bootstrap")].sum() == 78
    )


def test_a_sensitivity_fit_agrees_with_rjags():
    data = simulate_sensitivity(item_sets(b=3), students=24, classes=4, seed=1).data
    columns = {"person": "student", "cluster": "class", "time": "time"}
    fit = itemsense.fit_sensitivity(data, **columns, chains=2, draws=300, seed=1)
    result = crosscheck(fit)
    assert result.passed, result
    assert len(result.agreement) == fit.measures["mean"].count() > 0
