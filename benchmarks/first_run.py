"""Each command with nothing compiled, and again with its kernels cached.

Run ``python -m benchmarks.first_run``.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import markdown, measure
from itemsense import stand_in_bank

# The demo writes the files that the others read.
MULTISTAGE = "itemsense-demo/multistage.csv"
CLASSES = "itemsense-demo/classes.csv --person student --cluster class --time time --times pre,post"
COMMANDS = [
    "demo",
    f"dif {MULTISTAGE} --by group --seed 1",
    f"sensitivity {CLASSES} --seed 1",
    f"calibrate {MULTISTAGE} --group group",
    f"score {MULTISTAGE} --bank itemsense-calibrate",
    "simulate --bank bank.csv --n 4000 --seed 1",
]


def main():
    itemsense = Path(sys.executable).with_name("itemsense")
    with TemporaryDirectory() as folder:
        stand_in_bank([1, 2], [12, 8]).to_csv(f"{folder}/bank.csv", index=False)
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        rows = [
            {
                "Command": "`--help`",
                "First run": "",
                "Later runs": measure(partial(run, [itemsense, "--help"]), 9).cpu,
            }
        ]
        for command in map(str.split, COMMANDS):
            environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache/{command[0]}"}
            job = partial(run, [itemsense, *command, "--overwrite"], env=environment)
            first, later = measure(job).cpu, measure(job).cpu
            rows.append({"Command": f"`{command[0]}`", "First run": first, "Later runs": later})
    print(markdown(rows))


if __name__ == "__main__":
    main()
