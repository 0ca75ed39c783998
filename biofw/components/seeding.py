"""Seeds the global random generators, so that a plugin that draws from them repeats."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xxhash


def derive_seed(*parts: object) -> int:
    """Return a 32-bit seed that is fixed by its parts, such as the run's seed and a sample's name."""
    return xxhash.xxh32_intdigest(":".join(map(str, parts)).encode(errors="surrogatepass"))


def seed_generators(*parts: object) -> None:
    """Seed the generators of `random`, of NumPy and, if it is loaded, of PyTorch."""
    seed = derive_seed(*parts)
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def generator_states() -> bytes:
    """Return a digest that changes whenever a number is drawn from one of the global generators."""
    _, keys, *position = np.random.get_state(legacy=True)
    digest = xxhash.xxh3_64(repr((random.getstate(), position)).encode() + np.asarray(keys).tobytes())
    if torch := sys.modules.get("torch"):
        digest.update(torch.get_rng_state().numpy().tobytes())
    return digest.digest()


@contextmanager
def generators_restored() -> Iterator[None]:
    """Leave the global generators as they were before the block."""
    states: list[tuple[Any, Any]] = [(random.setstate, random.getstate())]
    states.append((np.random.set_state, np.random.get_state(legacy=False)))
    if torch := sys.modules.get("torch"):
        states.append((torch.set_rng_state, torch.get_rng_state()))
        if torch.cuda.is_initialized():
            states.append((torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
    try:
        yield
    finally:
        for restore, state in states:
            restore(state)
