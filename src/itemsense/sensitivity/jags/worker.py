"""One JAGS chain, as a program of its own.

It reads a job on standard input and writes ``(kind, content)`` messages to standard output:
"progress" now and then, and last "done" or "refused". A process for each chain keeps JAGS's global
modules, and its crashes, away from the caller. Unlike `multiprocessing`, a program never imports
the caller's script again, so that script needs no ``__main__`` guard.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

_REPORT_SECONDS = 0.25


def _run_chain(job: dict[str, Any], report: Callable[[int], None]) -> dict[str, Any]:
    from pyjags.console import DUMP_PARAMETERS

    console, unused = _compiled(job)
    # As in rjags, a model whose samplers need no tuning skips the adaptive phase.
    if console.isAdapting():
        _update(console, job["adapt"], report)
        console.adaptOff()
    else:
        report(job["adapt"])
    _update(console, job["burn_in"], report)
    for name, thin in job["monitors"].items():
        console.setMonitor(name, thin, "trace")
    _update(console, job["iterations"], report)
    traces = console.dumpMonitors("trace", False)
    return {
        "draws": {name: np.moveaxis(_from_jags(traces[name])[..., 0], -1, 0) for name in traces},
        "state": {
            name: value if isinstance(value, str) else _from_jags(value)
            for name, value in console.dumpState(DUMP_PARAMETERS, 1).items()
        },
        "unused": unused,
    }


def _compiled(job: dict[str, Any]) -> tuple[Any, list[str]]:
    """A console that is ready to sample, and the given names that the model does not have."""
    from pyjags import load_module
    from pyjags.console import Console

    for module in ("basemod", "bugs", *job["modules"]):
        load_module(module)
    console = Console()
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.bug")
        model.write_text(job["code"], encoding="utf-8")
        console.checkModel(str(model))
    known = {*console.variableNames(), ".RNG.seed", ".RNG.state"}
    start = dict(job["start"])
    console.compile(_to_jags(job["data"], known), 1, True)
    console.setRNGname(start.pop(".RNG.name"), 1)
    console.setParameters(_to_jags(start, known), 1)
    console.initialize()
    return console, [name for name in (*job["data"], *start) if name not in known]


def _update(console: Any, iterations: int, report: Callable[[int], None]) -> None:
    """Update in steps that grow until one takes a noticeable time."""
    step = 1
    while iterations > 0:
        step = min(step, iterations)
        started = time.monotonic()
        console.update(step)
        report(step)
        iterations -= step
        if time.monotonic() - started < _REPORT_SECONDS:
            step *= 2


def _to_jags(values: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    from pyjags.console import Console

    return {
        name: np.where(np.isnan(value), Console.na(), value)
        for name, value in values.items()
        if name in known and value.size
    }


def _from_jags(value: Any) -> Any:
    from pyjags.console import Console

    return np.where(value == Console.na(), np.nan, value)


def _main() -> None:
    # Messages get a channel of their own, so that nothing JAGS prints can garble them.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(kind: str, content: Any) -> None:
        # If the caller has died this write fails, which ends the chain.
        pickle.dump((kind, content), channel)
        channel.flush()

    # pyjags imports ArviZ for helpers that a chain never calls: most of the start-up time.
    sys.modules["arviz"] = ModuleType("arviz")
    from pyjags.console import JagsError

    try:
        send("done", _run_chain(pickle.load(sys.stdin.buffer), lambda n: send("progress", n)))
    except JagsError as error:
        send("refused", str(error).strip())


if __name__ == "__main__":
    _main()
