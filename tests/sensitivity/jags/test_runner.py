import signal
import subprocess
import sys
import textwrap

import numpy as np
import psutil
import pytest

from itemsense.errors import InputError, MissingExtraError
from itemsense.sensitivity.jags import runner
from itemsense.sensitivity.jags.runner import JagsModel, run_chains, seeded

MEANS = JagsModel(
    """model {
      for (i in 1:2) { for (j in 1:3) { y[i, j] ~ dnorm(mu[i, j], 1); mu[i, j] ~ dnorm(0, 1) } }
    }""",
    {"y": [[0, 2, 4], [6, 8, np.nan]], "spare": 1},
)
ENDLESS = """
    from itemsense.sensitivity.jags.runner import JagsModel, run_chains, seeded

    model = JagsModel("model { x ~ dnorm(0, 1) }", {})
    report = lambda done, total: print(done, flush=True)
    run_chains(model, seeded([{}, {}], 1), {}, iterations=10**12, workers=2, progress=report)
"""


def test_draws_follow_the_known_posterior_in_the_shape_of_the_node():
    seen = []
    [chain] = run_chains(
        MEANS,
        seeded([{}], 1),
        {"mu": 1, "y": 10},
        iterations=10_000,
        adapt=5,
        burn_in=7,
        progress=lambda done, total: seen.append((done, total)),
    )
    np.testing.assert_allclose(chain.draws["mu"].mean(axis=0), [[0, 1, 2], [3, 4, 0]], atol=0.04)
    assert chain.draws["y"].shape == (1000, 2, 3)
    assert chain.unused == ["spare"]
    assert seen[-1] == (10_012, 10_012)


def test_a_seed_fixes_chains_whatever_the_workers_and_a_state_extends_them():
    starts = seeded([{}, {}], 2)
    whole = run_chains(MEANS, starts, {"mu": 1}, iterations=20, workers=2)
    first = run_chains(MEANS, starts, {"mu": 1}, iterations=8, workers=1)
    [rest] = run_chains(MEANS, [first[1].state], {"mu": 1}, iterations=12)
    joined = np.concatenate([first[1].draws["mu"], rest.draws["mu"]])
    np.testing.assert_array_equal(joined, whole[1].draws["mu"])
    assert not np.allclose(whole[0].draws["mu"], whole[1].draws["mu"])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (JagsModel("model {\n x ~ ~ }", {}), "line 2"),
        (JagsModel("model { z ~ dnorm(0, 1) }", {}), "Variable x not found"),
        (JagsModel("model { x ~ dnorm(m, 1) }", {"m": "high"}), "'m'"),
    ],
)
def test_a_faulty_model_is_refused_with_the_cause(model, cause):
    with pytest.raises(InputError, match=cause):
        run_chains(model, seeded([{}], 1), {"x": 1}, iterations=1)


def test_a_chain_that_dies_is_reported():
    others = set(psutil.Process().children())

    def kill_the_chain(done, total):
        for child in set(psutil.Process().children()) - others:
            child.kill()

    with pytest.raises(RuntimeError, match="died in chain 1"):
        run_chains(MEANS, seeded([{}], 1), {}, iterations=10**12, progress=kill_the_chain)


def test_a_missing_extra_gives_its_install_line(monkeypatch):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r"itemsense\[jags\]"):
        run_chains(MEANS, seeded([{}], 1), {"mu": 1}, iterations=1)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_unguarded_script_runs_and_leaves_no_chain_behind(tmp_path, ending):
    script = tmp_path / "script.py"
    # A test run in the background inherits a SIGINT that is ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    script.write_text(listen + textwrap.dedent(ENDLESS))
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as caller:
        assert caller.stdout.readline().strip().isdigit()
        chains = psutil.Process(caller.pid).children()
        caller.send_signal(ending)
        caller.communicate(timeout=20)
    assert len(chains) == 2
    _, left = psutil.wait_procs(chains, timeout=10)
    assert [chain for chain in left if chain.status() != psutil.STATUS_ZOMBIE] == []
