"""A small DIF run from the command line, report included, beside Rscript with mstDIF.

Run ``python -m benchmarks.startup``. Needs Rscript, with mstDIF, on the PATH.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import data_folder, markdown, measure
from itemsense import simulate_mst

PEOPLE = 1_000
IN_R = """
suppressMessages(library(mstDIF)); data <- read.csv("answers.csv")
group <- factor(data$group); answers <- data[names(data) != "group"]
fit <- mirt::multipleGroup(answers, 1, group, verbose = FALSE,
    invariance = c("slopes", "intercepts", "free_means", "free_var"))
write.csv(summary(mstDIF(fit, group, method = "analytical")), "tests.csv")
"""
DIF = "dif answers.csv --by group --procedure published --overwrite"


def main():
    bank = pd.read_csv(data_folder() / "simulated/panel_4555.csv")
    bank = bank[bank["stage"] <= 2].query("module in (2, 6, 7, 8)")
    answers = simulate_mst(bank, n=PEOPLE, seed=1).responses[bank["item"]]
    itemsense = Path(sys.executable).with_name("itemsense")
    with TemporaryDirectory() as folder:
        answers.assign(group=np.arange(PEOPLE) % 2).to_csv(Path(folder, "answers.csv"), index=False)
        Path(folder, "peer.R").write_text(IN_R)
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        jobs = [
            ("`itemsense dif`, kernels cached", [itemsense, *DIF.split()], 3),
            ("Rscript, mstDIF's asymptotic test", ["Rscript", "peer.R"], 2),
        ]
        runs = {name: measure(partial(run, command), repeats) for name, command, repeats in jobs}
    print(f"{PEOPLE:,} people, {len(bank)} items\n")
    print(markdown([{"Job": k, "CPU s": run.cpu, "Wall s": run.wall} for k, run in runs.items()]))


if __name__ == "__main__":
    main()
