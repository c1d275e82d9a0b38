import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest

from itemsense.errors import InputError
from itemsense.studies.runner import replication_seed, run_study

SIZES = {"small": 3, "large/<b>": 50}

# No `if __name__ == "__main__"`, and a function that only this script defines.
UNGUARDED_SCRIPT = """
import os, sys, time
import numpy as np, pandas as pd
from itemsense.studies.runner import run_study

def draw(n, seed):
    assert os.environ["NUMBA_NUM_THREADS"] == "1"
    time.sleep(0.1)
    return pd.DataFrame({"mean": [np.random.default_rng(seed).normal(size=n).mean()]})

run_study(draw, {"small": 3, "large/<b>": 50}, replications=40, folder=sys.argv[1], workers=2)
"""


def draw(n, seed):
    return pd.DataFrame({"mean": [np.random.default_rng(seed).normal(size=n).mean()]})


def test_a_replication_depends_on_its_name_and_number_alone():
    study = run_study(draw, SIZES, replications=3, seed=5, workers=1)
    alone = run_study(draw, {"large/<b>": 50}, replications=2, seed=5, workers=1)
    assert list(study.condition) == ["small"] * 3 + ["large/<b>"] * 3
    assert list(study.replication) == [1, 2, 3] * 2
    assert study["mean"].is_unique
    assert list(alone["mean"]) == list(study["mean"][3:5])
    assert draw(3, replication_seed(5, "small", 2))["mean"][0] == study["mean"][1]
    assert not run_study(draw, SIZES, replications=3, seed=6, workers=1).equals(study)


def test_a_study_grows_without_repeating_work(tmp_path):
    run_study(draw, {"small": 3}, replications=2, folder=tmp_path, workers=1)
    calls = []
    grown = run_study(
        draw, SIZES, replications=3, folder=tmp_path, workers=1, progress=lambda *n: calls.append(n)
    )
    assert calls == [(done, 6) for done in range(2, 7)]
    pd.testing.assert_frame_equal(grown, run_study(draw, SIZES, replications=3, workers=1))
    assert json.loads((tmp_path / "study.json").read_text())["conditions"] == SIZES


@dataclass
class Design:
    bank: pd.DataFrame
    weights: np.ndarray


def constant(design, seed, level=0.05):
    return pd.DataFrame({"level": [level]})


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"replicate": partial(constant, level=0.01)}, "replicate"),
        ({"conditions": {"a": Design(pd.DataFrame({"b": [0.5]}), np.ones(2))}}, "condition 'a'"),
        ({"conditions": {"a": Design(pd.DataFrame({"b": [0.0]}), np.zeros(2))}}, "condition 'a'"),
    ],
)
def test_other_settings_are_refused(tmp_path, change, named):
    study = {
        "replicate": partial(constant, level=0.05),
        "conditions": {"a": Design(pd.DataFrame({"b": [0.0]}), np.ones(2))},
        "replications": 1,
        "folder": tmp_path,
    }
    first = run_study(**study)
    with pytest.raises(InputError, match=f"other settings \\({named}\\)"):
        run_study(**study | change)
    pd.testing.assert_frame_equal(run_study(**study), first)
    calls = []
    run_study(**study | change, overwrite=True, progress=lambda *n: calls.append(n))
    assert calls == [(0, 1), (1, 1)]


def test_a_damaged_file_is_named(tmp_path):
    run_study(draw, {"small": 3}, replications=1, folder=tmp_path)
    (file,) = tmp_path.glob("replications/*")
    file.write_text("not parquet")
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        run_study(draw, {"small": 3}, replications=1, folder=tmp_path)


def test_a_failure_names_its_replication_and_can_be_mended(tmp_path):
    with pytest.raises(ValueError, match="replication 1 of condition 'bad'"):
        run_study(draw, {"bad": -1}, replications=2, workers=1, folder=tmp_path)
    assert len(run_study(draw, {"bad": 1}, replications=2, workers=1, folder=tmp_path)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": [1, 2]}, "dict"),
        ({"replications": 0}, "replications"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"scheduler": "unused"}, "not both"),
        ({"replicate": lambda n, seed: n}, "data frame"),
    ],
)
def test_bad_options_are_named(options, message):
    study = {"replicate": draw, "conditions": SIZES, "replications": 1, "workers": 1}
    with pytest.raises(InputError, match=message):
        run_study(**study | options)


def wait_until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_study_leaves_no_worker_and_resumes(tmp_path, ending):
    script, folder = tmp_path / "script.py", tmp_path / "study"
    script.write_text(UNGUARDED_SCRIPT)
    with subprocess.Popen(
        [sys.executable, script, folder],
        env=os.environ | {"NUMBA_NUM_THREADS": "2"},
        # A shell that runs the tests in the background would have the child ignore Ctrl-C.
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as study:
        wait_until(lambda: len(list(folder.glob("replications/*.parquet"))) >= 3)
        workers = psutil.Process(study.pid).children(recursive=True)
        study.send_signal(ending)
    assert len(workers) >= 2
    wait_until(lambda: not any(map(is_running, workers)), seconds=20)

    kept = {file: file.stat().st_mtime_ns for file in folder.glob("replications/*.parquet")}
    assert len(kept) < 80
    resumed = run_study(draw, SIZES, replications=40, folder=folder, workers=1)
    pd.testing.assert_frame_equal(resumed, run_study(draw, SIZES, replications=40, workers=1))
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
