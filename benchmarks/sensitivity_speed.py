"""Speed of the native sampler: beside NumPyro, until convergence, and as the data grow.

    python -m benchmarks.sensitivity_speed [DATA FOLDER] [peer|convergence|growth ...]

``peer`` needs the dependency group ``peers``.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from benchmarks.sensitivity_recovery import CONDITIONS
from benchmarks.timing import data_folder, markdown, measure
from itemsense import fit_sensitivity
from itemsense.sensitivity.model import Model
from itemsense.sensitivity.native.engine import NativeEngine
from itemsense.sensitivity.simulate import item_sets, simulate_sensitivity

fit = partial(fit_sensitivity, person="student", cluster="class", time="time", times="pre,post")
PAPER = {"model": "paper", "identification": "absolute"}


def set_a():
    return pd.read_csv(data_folder() / "simulated/set_a.csv.gz")


def efficiency(name, warming, sampling, draws):
    """The fewest effective draws over β, the variances in Φ, and Σ, beside the accuracy."""
    reference = pd.read_csv(data_folder().parent / "reference/set_a_paper_absolute.csv")
    means, of_students = draws["item_mean"], draws["student_covariance"]
    variances = draws["item_covariance"].diagonal(0, -2, -1)
    parts = means, variances, of_students
    fewest = float(min(array_stats.ess(part, chain_axis=0, draw_axis=1).min() for part in parts))
    gaps = {
        f"Largest gap in {symbol}": abs(part[..., 1].mean((0, 1)) - reference[column]).max()
        for symbol, part, column in (("β₂", means, "beta2_mean"), ("φ₂²", variances, "phi2_mean"))
    }
    return {
        "Sampler": name,
        "Warm-up, CPU s": warming.cpu,
        "Sampling, CPU s": sampling.cpu,
        "Peak MB": sampling.peak_mb,
        "Fewest effective draws": fewest,
        "For each CPU s": fewest / sampling.cpu,
        **gaps,
        "Σ₂₂": of_students[..., 1, 1].mean(),
    }


def peer():
    """One chain of each. Ours runs first, so that its memory does not include the peer's."""
    data = set_a()
    [analysis] = fit(data, **PAPER, draws=10, warmup=0).analyses()
    engine = NativeEngine(analysis.model, 1, 1, None)
    warming = measure(lambda: engine.warm_up(150))
    sampling = measure(lambda: engine.advance(4000, 1)[0]._asdict())
    ours = efficiency("Native, 4,000 draws", warming, sampling, sampling.value)

    from benchmarks.sensitivity_numpyro import numpyro, run_nuts

    rows = data.sort_values(["class", "student", "time"], ascending=[True, True, False])
    answers = rows.filter(regex=r"^i\d").to_numpy(np.float32).reshape(100, 24, 2, 20)
    warming, sampling = run_nuts(answers, warmup=300, draws=600)
    name = f"NumPyro {numpyro.__version__}, 600 draws"
    theirs = efficiency(name, warming, sampling, sampling.value)
    return [theirs, ours | {"Times faster": ours["For each CPU s"] / theirs["For each CPU s"]}]


def convergence(seeds=(1, 2, 3)):
    """Whole fits with the default stopping rule, from a frame to every table."""
    booklets = simulate_sensitivity(**CONDITIONS["booklets"], seed=1).data
    jobs = {
        "Paper's absolute model, Set A": partial(fit, set_a(), **PAPER),
        "Default model, Set A": partial(fit, set_a()),
        "Default model, booklets": partial(fit, booklets),
    }
    rows = []
    for name, job in jobs.items():
        job(draws=10, warmup=0)
        runs = [measure(partial(job, seed=seed)) for seed in seeds]
        facts = [run.value.facts for run in runs]
        row = {
            "Fit": name,
            "Draws a chain": ", ".join(str(*one["draws"].values()) for one in facts),
            "Converged": f"{sum(one['converged'] for one in facts)} of {len(facts)}",
            "Peak MB": max(run.peak_mb for run in runs),
            "Mean CPU s": np.mean([run.cpu for run in runs]),
        }
        rows.append(row | {"Ratio": row["Mean CPU s"] / (rows or [row])[0]["Mean CPU s"]})
    return rows


def growth(draws=50):
    """The default model on 20 items, in classes of 24: one chain alone, and a whole short fit."""
    rows = []
    for students in 2_400, 24_000, 240_000:
        study = simulate_sensitivity(item_sets(a=20), students=students, classes=students // 24)
        engine = NativeEngine(Model(study.design), 1, 1, None)
        engine.warm_up(10)
        count = max(10, 480_000 // students)
        sweeps = measure(partial(engine.advance, count, 1))
        row = {"Students": students, "Answers": len(study.design.responses.score)}
        row |= {"CPU ms a draw": 1000 * sweeps.cpu / count}
        if students < 100_000:
            whole = measure(partial(fit, study.data, chains=2, warmup=draws, draws=draws, seed=1))
            row |= {"Short fit, CPU s": whole.cpu, "Its peak MB": whole.peak_mb}
        rows.append(row | {"Peak MB of one chain": sweeps.peak_mb})
    return rows


if __name__ == "__main__":
    parts = {"convergence": convergence, "growth": growth, "peer": peer}
    for name in sys.argv[2:] or parts:
        print(markdown(parts[name]()), end="\n\n", flush=True)
