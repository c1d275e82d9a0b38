"""Seeded chains of any JAGS model, side by side in processes of their own."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, Any

import numpy as np

from itemsense.arrays import Floats
from itemsense.errors import InputError, MissingExtraError

Values = Mapping[str, Any]
"""Numbers or arrays by their name in the model. NaN is JAGS's NA."""

_GENERATOR = "base::Mersenne-Twister"
_WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class JagsModel:
    """A model's text, its data, and the JAGS modules that it needs beside the standard ones."""

    code: str
    data: Values
    modules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chain:
    """What one chain returns.

    Attributes
    ----------
    draws
        By monitored node: the draws first, then the node's own dimensions.
    state
        The last value of every unknown, and the generator's state. As a start, it extends the
        chain.
    unused
        Names in the data or the start that the model does not have.
    """

    draws: dict[str, Floats]
    state: dict[str, Any]
    unused: list[str]


def seeded(starts: Sequence[Values], seed: int | np.random.SeedSequence | None) -> list[Values]:
    """Give each start a generator and a seed of its own, where it names none."""
    seeds = np.random.default_rng(seed).choice(2**31 - 1, size=len(starts), replace=False) + 1
    return [
        {".RNG.name": _GENERATOR}
        | ({} if ".RNG.state" in start else {".RNG.seed": own})
        | {**start}
        for start, own in zip(starts, seeds.tolist(), strict=True)
    ]


def require_jags() -> None:
    """Raise an error with the install line unless pyjags is there."""
    if find_spec("pyjags") is None:
        raise MissingExtraError(
            "JAGS is not installed. On Python 3.12 or later, run: pip install 'itemsense[jags]'"
        )


def run_chains(
    model: JagsModel,
    starts: Sequence[Values],
    monitors: Mapping[str, int],
    *,
    iterations: int,
    adapt: int = 0,
    burn_in: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Chain]:
    """Run a chain from each start. The starts alone fix the result, whatever the workers.

    Parameters
    ----------
    starts
        From `seeded`, or the states of earlier chains.
    monitors
        The nodes to record, each with its thinning interval.
    iterations, adapt, burn_in
        The iterations that are recorded, after those that tune the samplers and those discarded.
    workers
        How many chains run at once; by default one for each core.
    progress
        Called with the iterations done, over all chains, and their total.

    Examples
    --------
    >>> coin = JagsModel("model { heads ~ dbin(p, 10); p ~ dbeta(1, 1) }", {"heads": 7})
    >>> [chain] = run_chains(coin, seeded([{}], 1), {"p": 1}, iterations=20_000)
    >>> round(float(chain.draws["p"].mean()), 1)
    0.7
    """
    require_jags()
    job = {
        "code": model.code,
        "data": _numeric(model.data),
        "modules": model.modules,
        "monitors": dict(monitors),
        "adapt": adapt,
        "burn_in": burn_in,
        "iterations": iterations,
    }
    waiting = deque(enumerate([job | {"start": _numeric(start)} for start in starts]))
    messages: SimpleQueue[tuple[int, str, Any]] = SimpleQueue()
    chains: dict[int, Chain] = {}
    done, running = 0, 0
    with ExitStack() as processes:
        while len(chains) < len(starts):
            while waiting and running < (workers or os.cpu_count() or 1):
                processes.enter_context(_started(*waiting.popleft(), messages))
                running += 1
            number, kind, content = messages.get()
            if kind == "progress":
                done += content
                if progress:
                    progress(done, len(starts) * (adapt + burn_in + iterations))
            elif kind == "done":
                chains[number] = Chain(**content)
                running -= 1
            elif kind == "refused":
                raise InputError(f"JAGS could not run chain {number + 1}: {content}")
            else:
                raise RuntimeError(f"JAGS died in chain {number + 1}. {content}")
    return [chains[number] for number in range(len(starts))]


def _numeric(values: Values) -> dict[str, Any]:
    converted = {}
    for name, value in values.items():
        try:
            converted[name] = (
                str(value) if name == ".RNG.name" else np.array(value, dtype=float, ndmin=1)
            )
        except (TypeError, ValueError):
            raise InputError(f"JAGS takes only numbers, and {name!r} holds others.") from None
    return converted


@contextmanager
def _started(number: int, job: dict[str, Any], messages: SimpleQueue[Any]) -> Iterator[None]:
    """Run a chain's process, and end it on the way out, however that comes about."""
    # -P keeps the worker's folder off its path; PYTHONPATH gives it the caller's libraries.
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    with (
        TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-P", str(_WORKER)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,  # Ctrl-C reaches the caller alone, which ends the chains
        ) as process,
    ):
        relay = Thread(target=_relay, args=(number, job, process, log, messages), daemon=True)
        relay.start()
        try:
            yield
        finally:
            process.kill()
            relay.join()


def _relay(
    number: int,
    job: dict[str, Any],
    process: "subprocess.Popen[bytes]",
    log: IO[bytes],
    messages: SimpleQueue[Any],
) -> None:
    """Hand a process its job, and pass its messages on until the last."""
    assert process.stdin
    assert process.stdout
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        with process.stdin:
            pickle.dump(job, process.stdin)
        while True:
            kind, content = pickle.load(process.stdout)
            messages.put((number, kind, content))
            if kind != "progress":
                return
    status = process.wait()
    log.seek(0)
    output = log.read().decode(errors="replace").strip()
    messages.put((number, "died", f"Its exit status was {status}. {output}"))
