"""``itemsense crosscheck``."""

from typing import Annotated

from typer import Exit

from itemsense.cli import options
from itemsense.cli.options import option
from itemsense.cli.output import Output, progress
from itemsense.data.reading import Reading

DISAGREEMENT = 3


def command(
    files: options.Files,
    reading: Reading,
    output: Output,
    by: Annotated[str | None, option("COL", "A covariate to test for DIF.")] = None,
    method: Annotated[
        str | None,
        option("NAMES", "score (default), logistic, sibtest, permutation, bootstrap, all."),
    ] = None,
    kind: Annotated[
        str | None, option("NAME", "Read --by as categorical, ordinal or continuous.")
    ] = None,
    reference: Annotated[str | None, option("LEVEL", "The reference group.")] = None,
    model: options.ItemModels = "2pl",
    bank: options.BankFile = None,
    group: Annotated[str | None, option("COL", "Groups for a calibration without --by.")] = None,
    weights: options.Weights = None,
    resamples: Annotated[int, option("N", "For the permutation and bootstrap tests.")] = 1000,
    seed: options.Seed = None,
) -> None:
    """Run an analysis here and in R, and write agreement.csv.

    FILE holds answers, or is the folder of a sensitivity run. The exit code is 3 if a value
    disagrees with R for no known reason.
    """
    settings = dict(locals())
    for shared in ("files", "reading", "output"):
        del settings[shared]
    from itemsense.rbridge import crosscheck

    with progress("Running R") as advance:
        result = crosscheck(files, progress=advance, **settings, **reading)
    output.write(result)
    if not result.passed:
        raise Exit(DISAGREEMENT)
