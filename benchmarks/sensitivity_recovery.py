"""Bias, coverage and error rates of the default model, on data with known truth.

    python -m benchmarks.sensitivity_recovery FOLDER [REPLICATIONS] [WORKERS]

Replications are kept in FOLDER as they finish, and a second run goes on from them.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.timing import markdown
from itemsense import fit_sensitivity
from itemsense.sensitivity.bayes_factor import BayesFactor
from itemsense.sensitivity.simulate import Booklets, item_sets, simulate_sensitivity
from itemsense.sensitivity.verdicts import judge_differential
from itemsense.studies.runner import run_study

# Shorter than a default fit, so verdicts are read without waiting for 400 effective draws.
LENGTHS = {"chains": 2, "warmup": 60, "draws": 250}
DESI = {"students": 3613, "classes": 135, "booklets": Booklets(7, 10)}
TRIAL = {
    "students": 600,
    "classes": 40,
    "covariates": {"arm": np.arange(40) % 2},
    "effects": {"arm": 1.0},
}
CONDITIONS = {
    "A": {"items": item_sets(a=20)},
    "B": {"items": item_sets(b=20)},
    "15 A, 5 B": {"items": item_sets(a=15, b=5)},
    "15 A, 5 C": {"items": item_sets(a=15, c=5)},
    "null": {"items": item_sets(c=20)},
    "booklets": {"items": item_sets(a=20, b=8, c=7), **DESI},
    "trial": {"items": item_sets(a=10), **TRIAL},
}


def replicate(condition, seed):
    """Every estimate of one fit beside its truth."""
    study = simulate_sensitivity(**condition, seed=seed)
    covariates = list(condition.get("covariates", []))
    roles = {"person": "student", "cluster": "class", "time": "time", "covariates": covariates}
    fit = fit_sensitivity(study.data, **roles, **LENGTHS, seed=seed)
    rows = [fit.measures.merge(study.truth, on=["item", "time", "measure"])]
    students = fit.test[fit.test["quantity"] == "student_variance"]
    rows.append(students.assign(measure="student_variance", population=1.0))
    if covariates:
        # The arm adds a variance of 1/4 to the 0.95 that the items of Set A share, and to their 1.
        share = np.where(fit.explained["level"] == "test", 0.25 / 1.2, 0.25 / 1.25)
        for name, table, truth in ("effect", fit.covariates, 1.0), ("share", fit.explained, share):
            rows.append(table.assign(measure=table["level"] + f" {name}", population=truth))
    kept = ["item", "measure", "median", "mean", "lower", "upper", "ess", "population", "realised"]
    return pd.concat(rows)[[*kept, "bf01", "bf01_se", "p_negligible"]]


def verdict(row):
    reach = row["bf01"] - 2 * row["bf01_se"], row["bf01"] + 2 * row["bf01_se"]
    factor = BayesFactor(row["bf01"], row["bf01_se"], row["p_negligible"], *reach)
    return judge_differential(factor, as_paper=False)


def rate(rows, values):
    """A mean over items and data sets, with its simulation error from the data sets' own means."""
    means = values.groupby(rows["replication"]).mean()
    return f"{means.mean():.3f} ± {means.sem():.3f}"


def covers(rows):
    return rate(rows, rows["population"].between(rows["lower"], rows["upper"]))


def tables(results):
    """Absolute differential sensitivity; coverage of the global measures; the covariate."""
    variances, changes = [], []
    for name in [name for name in CONDITIONS if name != "trial"]:
        of = dict(list(results[results["condition"] == name].groupby("measure")))
        absolute = of["absolute_differential"]
        absolute["verdict"] = absolute.apply(verdict, axis=1)
        for truth, rows in absolute.groupby(absolute["population"].round(6)):
            variances.append(
                {
                    "items": name,
                    "truth": truth,
                    "bias": rate(rows, rows["median"] - truth),
                    "median estimate": rows["median"].median(),
                    "coverage": covers(rows) if truth else "",
                    "called sensitive": rate(rows, rows["verdict"] == "sensitive"),
                    "called insensitive": float((rows["verdict"] == "insensitive").mean()),
                }
            )
        every = pd.concat(of.values())
        changes.append(
            {"items": name, "data sets": int(every["replication"].nunique())}
            | {f"{way} global": covers(of[f"{way}_global"]) for way in ("absolute", "relative")}
            | {"student variances": covers(of["student_variance"])}
            | {"median effective draws": every["ess"].median()}
        )
    trial = results[results["measure"].str.endswith(("effect", "share"))]
    explained = [
        {"quantity": name, "truth": rows["population"].iloc[0]}
        | {"bias": rate(rows, rows["median"] - rows["population"]), "coverage": covers(rows)}
        for name, rows in trial.groupby("measure")
    ]
    return variances, changes, explained


def main(folder, replications=50, workers=2):
    results = run_study(
        replicate, CONDITIONS, replications=int(replications), folder=folder, workers=int(workers)
    )
    print(*map(markdown, tables(results)), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
