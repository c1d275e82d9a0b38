"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from itemsense.cli.output import Output


def option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="CSV, TSV, xlsx, SPSS, Stata, SAS, .rds, .rda or Parquet. Several files are stacked.",
    ),
]
Seed = Annotated[int | None, Option(metavar="N", help="Repeats a run. Default: a fresh one.")]
Weights = Annotated[str | None, option("COL", "Column of sampling weights.")]
Cluster = Annotated[str | None, option("COL", "Column of classes, schools or other clusters.")]
Time = Annotated[str | None, option("COL", "Column of time points.")]
Times = Annotated[
    str | None,
    option("LABELS", "Time points in order. Without --time, the endings of the items' names."),
]
BANK = Option("--bank", metavar="FILE", help="Item parameters: item, a, b, and so on.")
BankFile = Annotated[Path | None, BANK]
ItemModels = Annotated[
    str,
    option(
        "MODELS",
        "rasch, 2pl, 3pl, gpcm or graded. Mix them by score (3pl,graded) or name (3pl,CR*=gpcm).",
    ),
]

_READING = {
    "items": (str, "NAMES", "The items: names, globs and FIRST:LAST ranges, comma-separated."),
    "person": (str, "COL", "Column of person ids."),
    "missing": (str, "CODES", "Codes that mean no answer."),
    "wrong": (str, "CODES", "Codes that count as incorrect."),
    "key": (str, "FILE|LIST", "The correct option of each item."),
    "max_score": (int, "N", "The highest score of a polytomous item."),
    "item_column": (str, "COL", "In a long table, the column that names the item."),
    "response_column": (str, "COL", "In a long table, the column of answers."),
    "join": (Path, "FILE", "A second table with more columns about the same people."),
    "sheet": (str, "NAME", "The sheet of a workbook, or the object of an .rda file."),
    "encoding": (str, "NAME", "The text's encoding, if not UTF-8, UTF-16 or Windows-1252."),
}


def with_shared_options(
    command: Callable[..., None], name: str, tables: tuple[str, ...]
) -> Callable[..., None]:
    """Replace a command's parameters ``reading`` and ``output`` by the options they stand for."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    reads, writes = own.pop("reading", None), own.pop("output", None)
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in own.values()]
    if reads:
        parameters += [parameter(key, *rest) for key, rest in _READING.items()]
    if writes:
        parameters += [
            parameter("out", Path, "DIR", "Folder for the results.", Path(f"itemsense-{name}")),
            _flag("overwrite", "Replace an earlier run's results."),
            _flag("xlsx", "Also write the tables as tables.xlsx."),
        ]

    def run(**given: Any) -> None:
        if reads:
            given["reading"] = {k: v for k in _READING if (v := given.pop(k)) is not None}
        if writes:
            given["output"] = Output(given.pop("out"), given.pop("overwrite"), given.pop("xlsx"))
            given["output"].check(tables)
        command(**given)

    run.__doc__ = command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def parameter(
    name: str, kind: Any, metavar: str, help: str, default: Any = None
) -> inspect.Parameter:
    given = Option(default, f"--{name.replace('_', '-')}", metavar=metavar, help=help)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=given, annotation=kind)


def _flag(name: str, help: str) -> inspect.Parameter:
    return parameter(name, bool, "", help, default=False)
