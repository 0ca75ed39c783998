"""The command line. Commands import what they need when they run, so that help is instant."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from biofw import __version__
from biofw.cli import cache, inspect, measuring, planning, plugins, protocols, runs
from biofw.cli.options import JoiningCommand
from biofw.errors import BiofwError

app = typer.Typer(
    help="Evaluate biometric systems, with intervals and paired tests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (measuring.evaluate, measuring.metrics, runs.compare, runs.report, inspect.inspect):
    app.command(cls=JoiningCommand)(_command)
app.command()(planning.plan)
app.add_typer(protocols.app, name="protocols")
app.add_typer(plugins.app, name="plugins")
app.add_typer(cache.app, name="cache")


@app.callback(invoke_without_command=True)
def start(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        print(f"biofw {__version__}")


def main() -> None:
    """Run the command line, and turn biofw's errors into a message and an exit status."""
    # The engine has the cores. Said before any library loads, this also spares it starting its threads.
    for library in ("OPENBLAS_NUM", "MKL_NUM", "OMP_NUM", "VECLIB_MAXIMUM"):
        os.environ.setdefault(f"{library}_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # names need not suit the terminal's encoding
    gc.set_threshold(500_000)  # imports make many objects and little garbage
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except OSError as error:  # the machine's doing, such as a full disk under standard output
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            print(f"Error: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python tries the output again as it exits
        sys.exit(1)
    except BiofwError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    finally:
        gc.freeze()  # or the interpreter walks them all once more as it exits
