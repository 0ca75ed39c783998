"""One wording for a file that a decoder cannot make sense of."""

from collections.abc import Iterator
from contextlib import contextmanager

from biofw import InputError


@contextmanager
def as_damage() -> Iterator[None]:
    """Report whatever the block raises as damage to the file, since decoders raise all sorts."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:  # the system's doing, such as a missing file
            raise
        raise InputError(
            f"it is damaged or cut short ({str(error)[:200] or type(error).__name__})"
        ) from error
