"""How the commands that make a run end."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import biofw
from biofw.errors import BiofwError


def run(function: str, options: dict[str, Any]) -> None:
    """Call a function of the Python API with the options that were given, and save and show its result."""
    from biofw.runs.placement import check_writable

    out, as_json = options.pop("out"), options.pop("as_json")
    check_writable(out)
    with output_to_stderr():
        result = getattr(biofw, function)(**{key: it for key, it in options.items() if it not in (None, [])})
    finish(result, out, as_json)


def finish(result: "biofw.Result", out: Path | None, as_json: bool) -> None:
    """Save a run and show it. The figures are shown even if it cannot be saved."""
    try:
        folder = result.save(out)
    except BiofwError:
        show(result, as_json)
        raise
    try:
        show(result, as_json)
    finally:
        elsewhere = out is not None and not folder.resolve().is_relative_to(out.resolve())
        aside = f", because {out} already holds a run" if elsewhere else ""
        print(f"Saved in {folder}{aside}", file=sys.stderr)


def show(result: "biofw.Result | biofw.StudyPlan", as_json: bool) -> None:
    """Print a result as tables, or as JSON."""
    if as_json:
        print(result.to_json(), end="", flush=True)
    else:
        from rich.console import Console

        Console().print(result)


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """Send all output of the block to standard error, so that a plugin's prints cannot spoil the JSON."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
