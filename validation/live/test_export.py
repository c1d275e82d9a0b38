"""An exported fit, run by Rscript, against the same fit by the JAGS engine."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from itemsense import fit_sensitivity
from itemsense.compat.runjags import export_to_r
from itemsense.sensitivity.simulate import item_sets, simulate_sensitivity

AWKWARD = {"A01": 'a"); q("', "A02": "NA", "B01": "größe, 2", "B02": "007"}


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (2, {"cluster": "class", "covariates": "arm"}),
        (3, {"cluster": "class", "model": "paper"}),
        (1, {"cluster": "class"}),
        (2, {"model": "paper", "identification": "relative"}),
    ],
)
def test_r_repeats_the_measures_of_the_jags_engine(tmp_path, times, options):
    study = simulate_sensitivity(
        item_sets(a=2, b=2, times=times),
        students=60,
        classes=6,
        covariates={"arm": np.arange(6) % 2},
        seed=1,
    )
    fit = fit_sensitivity(
        study.data.rename(columns=AWKWARD),
        items=list(AWKWARD.values()),
        person="student",
        time="time" if times > 1 else None,
        engine="jags",
        chains=2,
        warmup=60,  # JAGS would start tuning at 50
        draws=30,
        thin=2,
        seed=5,
        **options,
    )
    found = []
    for script in export_to_r(fit, tmp_path):
        subprocess.run(["Rscript", script.name], cwd=script.parent, check=True)
        found.append(pd.read_csv(script.with_name("measures.csv"), dtype=str, na_filter=False))
    ours = fit.measures.fillna({"time": ""}).set_index(["item", "time", "measure"])
    theirs = pd.concat(found).set_index(ours.index.names).loc[ours.index]
    for column in ("mean", "median", "lower", "upper"):
        np.testing.assert_allclose(theirs[column].astype(float), ours[column], atol=1e-6)
