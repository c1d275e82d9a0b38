"""``itemsense replicate``."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from itemsense.cli.output import Output
from itemsense.cli.power import Scheduler, Workers, running
from itemsense.errors import InputError


def command(
    output: Output,
    study: Annotated[
        Literal["dif", "drift", "sensitivity", "desi"],
        Argument(metavar="STUDY", help="dif, drift, sensitivity or desi."),
    ],
    reps: Annotated[
        int | None,
        Option(metavar="N", help="Data sets for each condition. Default: 2 for dif, else 1."),
    ] = None,
    n: Annotated[
        int | None, Option("--n", metavar="N", help="dif, drift: people. Default: the paper's.")
    ] = None,
    resamples: Annotated[
        int | None, Option(metavar="N", help="dif, drift: resamples. Default: 1000.")
    ] = None,
    procedure: Annotated[
        Literal["both", "published", "robust"] | None,
        Option(help="dif, drift: the procedures to run. Default: both."),
    ] = None,
    bank: Annotated[
        Path | None, Option(metavar="FILE", help="dif: a panel in place of the invented one.")
    ] = None,
    draws: Annotated[
        int | None,
        Option(metavar="N", help="sensitivity, desi: draws a chain. Default: until converged."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Fixes the study.")] = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Replicate a paper on simulated data, and write its tables.

    dif and drift are the simulation and the application of Debelak et al. (2023); sensitivity and
    desi are those of Naumann et al. (2017). The same command resumes a study that was cut short.
    """
    from itemsense import studies

    replicate = getattr(studies, f"replicate_{study}")
    own = {"reps": reps, "n": n, "resamples": resamples, "procedure": procedure}
    given = {k: v for k, v in (own | {"bank": bank, "draws": draws}).items() if v is not None}
    for name in sorted(given.keys() - signature(replicate).parameters.keys()):
        raise InputError(f"--{name} has no meaning for the study {study}. Leave it out.")
    with running(output, workers, scheduler) as how:
        result = replicate(**given, seed=seed, **how)
    output.write(result)
