"""Turns an exception in a plugin into an error that names the plugin and shows its author's frames."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import FrozenInstanceError
from pathlib import Path

from biofw.errors import BiofwError, InputError, PluginError

_CORE = Path(__file__).parents[1]


def plugin_error(plugin: str, error: BaseException, doing: str = "") -> BiofwError:
    """Return the error to raise in place of `error`. `doing` is a phrase such as "on s1/2.pgm"."""
    where = f"{plugin} {doing}".strip()
    if isinstance(error, InputError):
        return InputError(f"{where}: {error}")
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_CORE)
        and not frame.filename.startswith("<frozen")
        and Path(frame.filename).name != "contextlib.py"
    ]
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
    if isinstance(error, FrozenInstanceError):
        lines.append(
            "A component never changes. Its parameters are annotated fields, fit returns a new object, "
            "and a model is loaded in a functools.cached_property."
        )
    return PluginError(f"The plugin {plugin} failed{' ' if doing else ''}{doing}:\n{''.join(lines).rstrip()}")


@contextmanager
def plugin_errors(plugin: str, doing: str = "", input_errors: type[Exception] = InputError) -> Iterator[None]:
    """Report what the block raises as an error of `plugin`, unless it is about another plugin already."""
    try:
        yield
    except PluginError:
        raise
    except input_errors as error:
        raise plugin_error(plugin, InputError(error), doing) from None
    except (Exception, SystemExit) as error:
        raise plugin_error(plugin, error, doing) from error
