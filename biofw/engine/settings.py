"""What all the stages of a run share."""

from collections.abc import Sequence
from dataclasses import dataclass

from biofw.engine.cache.keys import CacheKeys
from biofw.engine.cache.store import CacheWriter
from biofw.engine.executors.workers import Workers


@dataclass(frozen=True)
class Settings:
    """The user's options, and the workers and the cache that serve them."""

    seed: int
    workers: Workers
    writer: CacheWriter
    keys: CacheKeys
    fmrs: Sequence[float] = ()
    """The target false match rates, for which thresholds are fixed on a development set."""
    by: str | None = None
    """The column that groups the trials."""
    keep_going: bool = False
    """Whether an unreadable file is a failure to acquire, and no error."""
    save_scores: bool = False
    """Whether every score is kept, however many there are."""
    lists_trials: bool = False
    """Whether each tally gets its `scored` trials, for a per-trial metric."""
    ranks_mates: bool = False
    """Whether each tally of a search gets its `rivals`, for a per-probe metric."""
    thresholds: Sequence[float] = ()
    """The thresholds at which metrics read the ROC."""
    quality: Sequence[str] = ()
    """The columns that hold measures of the samples' quality."""
    batch_size: int | None = None
    """How many samples a batch step gets at once, if not those of a shard."""
