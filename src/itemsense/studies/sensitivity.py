"""The simulation of Naumann, Hartig and Hochweber (2017), by their model and by the default."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from itemsense.api.sensitivity import fit_sensitivity
from itemsense.data.limits import check_limit
from itemsense.sensitivity.simulate import SimulatedStudy, item_sets, simulate_sensitivity
from itemsense.studies.runner import run_study

# The panels of the paper's Figure 2.
PANELS = {
    "(a) Set A": {"a": 20},
    "(b) Set B": {"b": 20},
    "(c) 15 of A, 5 of B": {"a": 15, "b": 5},
    "(d) 15 of A, 5 of C": {"a": 15, "c": 5},
}
MODELS = ("paper", "loadings")


@dataclass(frozen=True)
class Replication:
    """A paper's tables, made again, and what a reader must know about them."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]


def replicate_sensitivity(
    *,
    reps: int = 1,
    seed: int = 0,
    draws: int | None = None,
    folder: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Replication:
    """Figure 2: differential sensitivity in four item sets, with 100 classes of 24.

    Parameters
    ----------
    reps
        Data sets for each panel. The paper has one.
    draws
        For each chain. Left out, every fit runs until it has converged.
    seed, folder, workers, scheduler, progress
        As in `run_study`.

    Returns
    -------
    Replication
        ``figure_2`` has each item's truth and estimates, averaged over the data sets, which
        `itemsense.report.item_sets.item_sets_figure` draws. ``recovery`` sums it up for each set,
        and ``estimates`` holds every estimate of every data set.
    """
    check_limit("replications", reps)
    estimates = run_study(
        partial(_one_panel, draws=draws),
        PANELS,
        replications=reps,
        seed=seed,
        folder=folder,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
    ).rename(columns={"condition": "panel"})
    variances = estimates[estimates["measure"].str.endswith("differential")]
    by_item = variances.groupby(["panel", "measure", "model", "item"], sort=False)
    figure = by_item[["population", "realised", "map", "median", "lower", "upper"]].mean()
    tables = {
        "figure_2": figure.reset_index(),
        "recovery": recovery(variances.assign(set=variances["item"].str[0]), ["panel", "set"]),
        "estimates": estimates,
    }
    note = f"Each panel rests on {reps} simulated data set(s) of 100 classes of 24 students."
    return Replication(tables, [note, *unconverged(estimates)])


def _one_panel(sizes: dict[str, int], seed: int, draws: int | None) -> pd.DataFrame:
    return fit_both_models(simulate_sensitivity(item_sets(**sizes), seed=seed), seed, draws)


def fit_both_models(study: SimulatedStudy, seed: int, draws: int | None) -> pd.DataFrame:
    """Every measure by the paper's model and by the default, beside its truth."""
    fits = [
        fit_sensitivity(
            study.data,
            items=study.items,
            person="student",
            cluster="class",
            time="time",
            model=model,
            draws=draws,
            seed=seed,
        ).measures.assign(model=model)
        for model in MODELS
    ]
    return pd.concat(fits).merge(study.truth, on=["item", "time", "measure"])


def recovery(estimates: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Mean truth and estimates, the intervals' coverage, and the share called sensitive."""
    truth = estimates["population"]
    covered = truth.between(estimates["lower"], estimates["upper"]).astype(float)
    # No interval for a variance can hold 0.
    impossible = estimates["measure"].str.endswith("differential") & np.isclose(truth, 0)
    scored = estimates.assign(
        coverage=covered.mask(impossible), sensitive=estimates["verdict"] == "sensitive"
    )
    columns = ["population", "realised", "map", "median", "coverage", "sensitive"]
    return scored.groupby([*groups, "measure", "model"])[columns].mean().reset_index()


def unconverged(estimates: pd.DataFrame) -> list[str]:
    """A note, if some estimates have no verdict."""
    count = estimates["verdict"].isna().sum()
    note = f"{count} of {len(estimates)} estimates did not converge, and so have no verdict."
    return [note] if count else []
