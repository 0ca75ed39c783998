"""The errors that biofw shows to its users, and their wording."""

import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import FrozenInstanceError
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from biofw.calls import Call

_CORE = Path(__file__).parent


class BiofwError(Exception):
    """An error whose message is meant for the user, with no traceback."""

    exit_status = 1


class InputError(BiofwError, ValueError):
    """A file, name, parameter or system line that cannot be used. The message names the cause."""

    exit_status = 2


class PluginError(BiofwError):
    """A plugin raised an exception or broke its interface."""


class AcquisitionError(BiofwError):
    """Raised by a step that cannot use a sample, which then counts as a failure to acquire."""


class RegressionError(BiofwError):
    """The last of the compared runs is worse than `fail_if_worse` allows. `result` is the comparison."""

    exit_status = 3
    result: Any = None


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest names or else all."""
    choices = sorted(known)
    others = f"Choose from: {some(choices, 40)}." if choices else "There are none."
    return InputError(f"Unknown {what} {name!r}. {did_you_mean(name, choices) or others}")


def did_you_mean(name: str, known: Iterable[str], first: Sequence[str] = ()) -> str:
    """Suggest the known names that are like this one, or return "" if none is."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = dict.fromkeys([*first, *map(by_folded.get, get_close_matches(name.casefold(), by_folded, n=3))])
    return f"Did you mean {' or '.join(map(repr, close))}?" if close else ""


def counted(number: int, noun: str) -> str:
    """Return a number and its noun, such as "1 probe" or "2,000 probes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int | None = 3, separator: str = ", ") -> str:
    """Return the first few names, and how many more there are."""
    shown = list(names[:most])
    more = [f"and {len(names) - len(shown):,} more"] if len(shown) < len(names) else []
    return separator.join(shown + more)


def bullets(lines: Sequence[str], most: int | None = None) -> str:
    """Return lines as an indented list to end a message with, cut after `most` of them."""
    bullet = "\n  - "
    return bullet + some(lines, most, bullet) if lines else ""


def check_limit(count: int, limit: int, unit: str) -> None:
    """Raise `InputError` if a file has more of something than the limit allows."""
    if count > limit:
        raise InputError(f"it has {count:,} {unit}, and the limit is {limit:,}")


def plugin_error(plugin: str, error: BaseException, doing: str = "") -> BiofwError:
    """Return the error to raise in place of `error`. `doing` is a phrase such as "on s1/2.pgm"."""
    where = f"{plugin} {doing}".strip()
    if isinstance(error, InputError):
        return InputError(f"{where}: {error}")
    every = traceback.extract_tb(error.__traceback__)
    frames = [it for it in every if not re.search(r"^<frozen|contextlib\.py$", it.filename)]
    frames = [it for it in frames if not Path(it.filename).is_relative_to(_CORE)]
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
        with Call(plugin, doing):
            yield
    except PluginError:
        raise
    except input_errors as error:
        raise plugin_error(plugin, InputError(error), doing) from None
    except (Exception, SystemExit) as error:
        raise plugin_error(plugin, error, doing) from error
