"""Short runs on the real files. The benchmark of the same name runs them until convergence."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.sensitivity_real import RUNS
from itemsense import fit_sensitivity


@pytest.fixture
def run(shared):
    def briefly(name, **lengths):
        file, options = RUNS[name]
        lengths = {"chains": 2, "warmup": 10, "draws": 10, "seed": 1} | lengths
        return fit_sensitivity(shared / "data/real" / file, **options, **lengths)

    return briefly


def statuses(result):
    return result.measures.groupby("item", sort=False)["status"].first()


def test_the_papers_posterior_on_set_a(shared):
    result = fit_sensitivity(
        shared / "data/simulated/set_a.csv.gz",
        person="student",
        cluster="class",
        time="time",
        times="pre,post",
        model="paper",
        identification="absolute",
        chains=2,
        warmup=50,
        draws=200,
        seed=1,
    )
    reference = pd.read_csv(shared / "reference/set_a_paper_absolute.csv")
    for measure, name in ("absolute_global", "beta2"), ("absolute_differential", "phi2"):
        rows = result.measures[result.measures["measure"] == measure].reset_index()
        z = (rows["mean"] - reference[f"{name}_mean"]) / rows["sd"] * np.sqrt(rows["ess"])
        assert abs(z).max() < 4
        assert (rows["sd"] / reference[f"{name}_sd"]).mean() == pytest.approx(1, abs=0.05)


def test_the_abacus_trial_with_its_arms(run):
    result = run("abacus trial, with arms")
    assert (result.measures.query("measure == 'absolute_global'")["upper"] < 0).all()
    assert result.covariates["term"].tolist() == ["MA vs CNTL"] * 26


def test_floor_items_of_the_abacus_trial_get_a_status(run, shared):
    data = pd.read_csv(shared / "data/real/majic_prepost.csv")
    solved = data.groupby("time").sum(numeric_only=True).loc[:, "pv01":].min()
    found = statuses(run("abacus trial, all items"))
    assert len(found) == 89
    assert found.index[found == "floor"].tolist() == solved.index[solved < 3].tolist()


def test_timss_has_the_groups_perspective(run):
    result = run("TIMSS", warmup=0)
    assert (result.facts["n_items"], result.facts["n_classes"]) == (174, 276)
    assert set(result.measures["perspective"]) == {"groups"}
    assert result.measures["median"].notna().all()


def test_learning_to_learn_changes_as_its_proportions_do(run):
    result = run("learning to learn")
    change = result.measures.query("measure == 'absolute_global'")["median"]
    ppdi = result.classical.query("measure == 'ppdi'")["estimate"]
    assert len(change) == 41
    assert np.corrcoef(change, ppdi)[0, 1] < -0.6


def test_the_pathways_repeat_no_task(run):
    assert set(statuses(run("pathways"))) == {"given at one time only", "not given"}
