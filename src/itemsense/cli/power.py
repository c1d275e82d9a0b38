"""``itemsense power``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from itemsense.cli import options
from itemsense.cli.design import with_design_options
from itemsense.cli.output import Output, progress

Workers = Annotated[
    int | None, Option(metavar="N", help="Local processes. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


@contextmanager
def running(output: Output, workers: int | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """Yield the keywords that keep a study in the output folder and show its progress."""
    kept = {"folder": output.folder / "study", "overwrite": output.overwrite}
    with progress("Replications") as advance:
        yield kept | {"workers": workers, "scheduler": scheduler, "progress": advance}


@with_design_options
def command(
    output: Output,
    design: dict[str, Any],
    bank: Annotated[Path, options.BANK],
    n: Annotated[str, Option("--n", metavar="LIST", help="Sample sizes, over all groups.")],
    reps: Annotated[int, Option(metavar="N", help="Replications of each condition.")] = 100,
    method: Annotated[str, Option(metavar="LIST", help="As for dif, or all.")] = "score",
    procedure: Annotated[Literal["robust", "published"], Option(help="As for dif.")] = "robust",
    purify: Annotated[bool, Option(help="As for dif.")] = True,
    resamples: Annotated[int, Option(metavar="N", help="As for dif.")] = 1000,
    model: Annotated[
        str | None, Option(metavar="MODELS", help="As for dif. Default: those of the bank.")
    ] = None,
    known_bank: Annotated[
        bool, Option("--known-bank", help="Give the tests the bank, and do not calibrate.")
    ] = False,
    alpha: Annotated[float, Option(metavar="P", help="The level of significance.")] = 0.05,
    seed: Annotated[int, Option(metavar="N", help="Fixes the study.")] = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the power of the DIF tests on a panel, and write power.csv.

    By default a tenth of the items are harder by 0.6 for half of the people. The same command
    resumes a study that was cut short.
    """
    from itemsense.studies.power import power_study

    with running(output, workers, scheduler) as how:
        result = power_study(
            bank,
            n=n,
            replications=reps,
            method=method,
            procedure=procedure,
            purify=purify,
            resamples=resamples,
            model=model,
            known_bank=known_bank,
            alpha=alpha,
            seed=seed,
            **how,
            **design,
        )
    output.write(result)
