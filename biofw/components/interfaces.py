"""The five interfaces. They are structural: a component is a frozen dataclass with the right method.

Its fields are its parameters. A component never changes: fitting returns a new object.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol

from biofw.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Context:
    """What a step may know about its sample. A step gets it by taking a parameter called `context`."""

    name: str = "sample"
    """The sample's path within its data set, with forward slashes."""
    channel: str = "image"
    """The column that the sample is from."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The sample's cells in the manifest, without its subject and role, and its reader's facts, as text."""
    seed: int = 0
    """The sample's own seed, fixed by its name and the run's seed."""


class Preprocessor(Protocol):
    """Turns one sample's array into another.

    The first step gets a picture as grey float32 from 0 to 255, and any other array with its own shape and
    type. Holes in a range image are NaN, and reach only steps that set `accepts_holes = True`. A step that
    sets `rgb = True` gets a picture as (height, width, 3).
    """

    def preprocess(self, image: Array, /) -> Array:
        """Return the new array. The step may change the one that it gets, which is a copy."""


class Extractor(Protocol):
    """Turns one sample's array into features, of one shape for all samples, such as (regions, bins).

    The first axis may vary, as with minutiae or frames, if what follows sets `variable_length = True`.

    With `extract_batch(images)`, it gets stacks of equally shaped arrays instead, and returns a stack.
    With `look_up(names)`, which returns the stored features of those samples, no file is read for it.
    """

    def extract(self, image: Array, /) -> Array:
        """Return the sample's features, or raise `AcquisitionError` if it has none."""


@dataclass(frozen=True)
class Training:
    """Training samples, each as the gallery side and as the probe side of the system see it."""

    gallery: Array
    """(samples, *feature shape)."""
    probe: Array
    """The same samples through the probe side. It `is gallery` when both sides are alike."""
    subjects: Ints
    """(samples,), numbered from 0."""
    seed: int = 0
    """The run's, for a fit that draws random numbers."""


class Projection(Protocol):
    """A fitted map of features: (samples, *shape) to (samples, *new shape)."""

    def project_gallery(self, features: Array, /) -> Array:
        """Return the projections of some gallery samples, a row for each."""

    def project_probe(self, features: Array, /) -> Array:
        """Return the projections of some probes, a row for each."""


class Projector(Protocol):
    """Learns a projection. It raises `InputError` if the training data cannot support one."""

    def fit(self, training: Training, /) -> Projection:
        """Return a new object that holds what was learnt."""


class Matcher(Protocol):
    """Scores (probes, *shape) against (gallery, *shape) as a (probes, gallery) matrix.

    To fail one comparison, it raises `AcquisitionError`, or masks that score in a `numpy.ma` array.

    Optional: `compare_pairs(probes, gallery)` scores row i against row i, which is quicker for pair lists;
    `compare_listed(probes, gallery, probe_rows, gallery_rows)` does so for these rows, with no copies;
    `fit(training)` returns the matcher to use, unless `needs_training` is False; and `enrol(samples)` makes
    one model of a template's stacked features, so that `compare` gets a list of models as its gallery.
    """

    direction: ClassVar[Literal["distance", "similarity"]]

    def compare(self, probes: Array, gallery: Array, /) -> Floats:
        """Return the score of each probe against each template. None may depend on another trial."""


class ScoreTraining(Protocol):
    """Scores to fit a fuser on, computed on demand. None is a probe's, and higher is more alike."""

    def impostors(self) -> Floats:
        """Return (branches, trials): the gallery against its other subjects, or held-out impostors."""

    def held_out(self) -> tuple[Floats, Bools]:
        """Return (branches, trials) of subjects that no branch was fitted on, and which are genuine."""


@dataclass(frozen=True)
class Cohort:
    """A fuser's cohort statistics, (statistics, branches, ...), each broadcasting against the scores."""

    gallery: Floats | None
    probe: Floats | None


class Fuser(Protocol):
    """Combines scores of shape (branches, probes, gallery) into (probes, gallery). Higher is more alike.

    A list of pairs comes as (branches, pairs, 1). With one branch, a fuser is a score normaliser.

    Optional: `fit(training: ScoreTraining)` returns the fuser to use, unless `needs_training` is False.
    `gallery_statistics(scores)` and `probe_statistics(scores)` reduce scores against a cohort of training
    samples from (branches, templates, cohort) to (statistics, branches, templates). Failures are NaN there,
    as is a gallery template's own subject. A fuser with either is called as `fuse(scores, cohort)`.
    """

    @property
    def gallery_dependent(self) -> bool:
        """Whether a score depends on the rest of the gallery, which leaves only closed-set ranks valid."""

    def fuse(self, scores: Floats, /) -> Floats:
        """Return one score for each trial, from those of all the branches."""
