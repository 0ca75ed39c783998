"""The figures as they stand in `results.json`. Rates are fractions."""

from typing import Literal, NotRequired, TypedDict

from biofw.trials.groups import GroupRule


class Estimate(TypedDict):
    """A figure and its 95% interval, or None and the `reason` why the data cannot support it."""

    value: float | None
    low: float | None
    high: float | None
    reason: NotRequired[str]
    count: NotRequired[int]
    """The rate's numerator, where it has one."""
    total: NotRequired[int]
    threshold: NotRequired[float]
    """In the matcher's own units."""
    species: NotRequired[str]
    """Whose rate it is, if it is that of the worst species of attack."""


Metrics = dict[str, Estimate]
"""By name: rank1, eer, auc, fnmr@fmr=0.01, fnir@fpir=0.1, accuracy, fmr, fnmr, hter, fte, fta, ..."""


class Counts(TypedDict):
    """Who takes part, where that is known, and the trials with and without a score."""

    subjects: int | None
    probes: int | None
    templates: int | None
    genuine: int
    impostor: int
    failed_genuine: int
    failed_impostor: int
    attack: NotRequired[int]
    """Present if there are attack trials."""


class Group(TypedDict):
    """The figures for one value of the column that `--by` names."""

    value: str
    counts: Counts
    metrics: Metrics
    generalised: NotRequired[Metrics]


class Disparity(TypedDict):
    """How far a rate differs between the groups."""

    max_over_min: float | None
    gini: float | None
    p_value: NotRequired[float]
    """The chance of such a gap between groups of these sizes, if the groups were alike."""
    reason: NotRequired[str]


class Groups(TypedDict):
    """The figures of every group, at one threshold that they share."""

    column: str
    impostors: NotRequired[GroupRule]
    """Which impostor trials count in a group. Older runs lack it, and have the rule "probe"."""
    threshold: float | None
    threshold_rule: str
    """How the shared threshold was chosen, in words."""
    rows: list[Group]
    disparity: dict[str, Disparity]


class Compared(TypedDict):
    """The two samples that gave a score. A template that counts only as a whole keeps its own name."""

    probe: str
    probe_channel: str
    template: str
    template_channel: str


class QualityComparison(TypedDict):
    """The partial area of the measure `a` minus that of `b`, on the same trials."""

    a: str
    b: str
    difference: float
    low: float
    high: float
    p_value: float
    """Corrected for the number of comparisons."""
    winner: str | None


class QualityFigures(TypedDict):
    """How well each column that `--quality` names foretells a system's false non-matches."""

    threshold: float
    fnmr: float
    """At that threshold, before anything is discarded."""
    most_discarded: float
    pauc: Metrics
    """By column, and under "(random)" for discarding at random."""
    comparisons: list[QualityComparison]


class Mistake(TypedDict):
    """One of the highest-scoring impostor trials, or of the lowest-scoring genuine ones."""

    probe: str
    probe_subject: str
    template: str
    template_subject: str
    score: float
    """In the matcher's own units."""
    compared: NotRequired[list[Compared]]
    """Present where biofw ran the system. A fusion's branches may have compared different samples."""


class Summary(TypedDict):
    """All that is said of one tally."""

    metrics: Metrics
    generalised: NotRequired[Metrics]
    """Present when there are failures, which count as rejections here."""
    counts: Counts
    groups: NotRequired[Groups]
    attacks: NotRequired[dict[str, Metrics]]
    """The rates of each species of attack, if there are any."""
    all_attacks: NotRequired[dict[str, Metrics]]
    """The same rates under "pooled", of all attacks together, and under "worst", of the worst species."""
    quality: NotRequired[QualityFigures]
    false_matches: list[Mistake]
    misses: list[Mistake]
    notes: list[str]


class Comparison(TypedDict):
    """System `a` minus system `b` on the same trials."""

    protocol: str
    a: str
    b: str
    metric: str
    difference: float
    low: float
    high: float
    p_value: float
    """Corrected for the number of comparisons."""
    winner: str | None
    verdict: str
    caution: NotRequired[str]
    """Both failure rates, where the winner fails more. The verdict ends with it."""


class Cost(TypedDict):
    """Measured on one thread, after compilation and without the cache."""

    template_bytes: int
    extraction_seconds: float
    """From one decoded probe to its template."""
    comparisons_per_second: float
    call_seconds: NotRequired[float]
    """What the matcher takes for each call besides, such as a program's start, if that is long."""


class Failure(TypedDict):
    """A sample that a system could not use."""

    sample: str
    reason: str


class Stray(TypedDict):
    """A sample that is more like one of another subject's than like any of its own subject's."""

    sample: str
    subject: str
    channel: str
    nearest: str
    nearest_subject: str
    nearest_channel: str
    margin: float
    """By how much, in standard deviations of impostor scores."""


class SystemInfo(TypedDict):
    """What is known of a system apart from its figures."""

    protocol: str
    name: str
    system: str
    """The full line, with every parameter; for a score file, its name."""
    direction: Literal["distance", "similarity"]
    baseline: NotRequired[bool]
    """It ran as one of `-s baselines`."""
    bundled: NotRequired[bool]
    """It is one of biofw's own named systems, and so not the user's."""
    enrols: NotRequired[bool]
    """A matcher of it makes one model of each gallery template, in place of the protocol's rule."""
    fusion_of: NotRequired[list[str]]
    """The systems whose score files `--fuse` made it of."""
    cost: NotRequired[Cost]
    failures: NotRequired[list[Failure]]
    strays: NotRequired[list[Stray]]


def fair_metrics(summary: Summary) -> Metrics:
    """Return the figures to rank by, in which a failure is a rejection. For an impostor, that is right."""
    return summary["metrics"] | summary.get("generalised", {})
