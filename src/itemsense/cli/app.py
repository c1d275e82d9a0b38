"""The ``itemsense`` command."""

import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

import itemsense
from itemsense.cli.options import with_shared_options
from itemsense.errors import InputError, MissingExtraError

# Each command, which lives in the module of its name, and the main tables that it writes.
COMMANDS = {
    "sensitivity": ("measures",),
    "dif": ("tests", "effects"),
    "calibrate": ("bank",),
    "score": ("scores",),
    "simulate": ("responses",),
    "power": ("power",),
    "replicate": (),
    "crosscheck": ("agreement",),
    "demo": (),
}

app = typer.Typer(
    name="itemsense",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"itemsense {itemsense.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Instructional sensitivity of test items, and DIF in multistage tests."""


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn what a user can cause into a message and an exit code."""

    @wraps(command)
    def run(**given: Any) -> None:
        try:
            from itemsense.cli.compiling import compile_notice

            with compile_notice():
                command(**given)
        except (InputError, MissingExtraError, OSError) as error:
            _stop(f"Error: {error}", 1)
        except MemoryError:
            _stop("Error: this machine ran out of memory. Make the job smaller.", 1)
        except KeyboardInterrupt:
            _stop("Interrupted.", 128 + signal.SIGINT)

    return run


def _stop(message: str, code: int) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)


for _name, _tables in COMMANDS.items():
    _command = import_module(f"itemsense.cli.{_name}").command
    _register = app.command(_name, short_help=_command.__doc__.splitlines()[0])
    _register(_guarded(with_shared_options(_command, _name, _tables)))


def main() -> None:
    """Run the command line. A request to terminate cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A label that the terminal cannot show must not fail a finished run.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    app()
