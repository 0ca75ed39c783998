"""The one place that says what each metric is called, what its unit is, and which way is better."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NotRequired, TypedDict

from biofw.components.traits import Step

PERCENT = "%"
"""The unit of a fraction from 0 to 1, which tables show as a percentage."""
AGAINST = " against "
"""Joins a metric's key to the species of attack that stands in for its impostors."""


class MetricInfo(TypedDict):
    """What tables, verdicts and sweeps need to know of a metric."""

    label: str
    unit: str
    better: Literal["lower", "higher"]
    call: NotRequired[str]
    """For a plugin's metric, its call with every parameter."""


def sign_of(better: Literal["lower", "higher"]) -> int:
    """Return the factor that makes a metric's better values the higher ones."""
    return 1 if better == "higher" else -1


def limits_of(metric: Step, best: float | None = None) -> tuple[float | None, float | None]:
    """Return the least and the greatest value of a metric. `best` stands in where it declares none."""
    least, most = (0.0, 1.0) if metric.traits.unit == PERCENT else metric.traits.limits
    if metric.traits.better == "higher":
        return least, best if most is None else most
    return best if least is None else least, most


class _Rate(NamedTuple):
    label: str
    better: Literal["lower", "higher"] = "lower"
    compared: bool = False
    """Whether systems get paired tests on it."""
    of_searches: bool = False
    """Whether it counts failures always, and so has no generalised form."""


# A protocol's leading metric is the first of these that it has.
_BUILT_IN = {
    "accuracy": _Rate("Accuracy", "higher", compared=True),
    "bpcer@apcer": _Rate("BPCER", compared=True),
    "hter": _Rate("HTER", compared=True),
    "fnir@fpir": _Rate("FNIR", compared=True, of_searches=True),
    "rank1": _Rate("Rank-1", "higher", compared=True, of_searches=True),
    "eer": _Rate("EER", compared=True),
    "fnmr": _Rate("FNMR"),
    "fnmr@fmr": _Rate("FNMR", compared=True),
    "tar": _Rate("TAR", "higher"),
    "auc": _Rate("AUC", "higher"),
    "fmr": _Rate("FMR"),
    "fnir": _Rate("FNIR", of_searches=True),
    "fpir": _Rate("FPIR", of_searches=True),
    "iapar": _Rate("IAPAR"),
    "iapar_pooled": _Rate("pooled IAPAR", compared=True),
    "apcer": _Rate("APCER"),
    "apcer_pooled": _Rate("Pooled APCER"),
    "bpcer": _Rate("BPCER"),
    "fte": _Rate("FTE"),
    "fta": _Rate("FTA"),
    "failed_trials": _Rate("Failed trials"),
}
_FOR_DETECTORS = {"fmr": "apcer_pooled", "fnmr": "bpcer"}
FAILURE_RATES = ("fte", "fta", "failed_trials")


@dataclass(frozen=True)
class Catalogue:
    """The metrics of a run: the built-in rates, and those that `--metric` asked for.

    A built-in rate's key may end in a condition, as `fnmr@fmr=0.01` does.
    """

    asked_for: Mapping[str, MetricInfo] = field(default_factory=dict)
    of_detectors: bool = False
    """Whether the systems are detectors of attacks, whose two error rates have other names."""

    def __getitem__(self, metric: str) -> MetricInfo:
        if metric in self.asked_for:
            return self.asked_for[metric]
        if AGAINST in metric:
            plain, _, species = metric.partition(AGAINST)
            return self[plain] | {"label": f"{self.label(plain)} against {species} attacks"}
        name, _, condition = metric.partition("@")
        rate = _BUILT_IN.get(_FOR_DETECTORS.get(name, name) if self.of_detectors else name, _Rate(name))
        label = f"{rate.label} at {condition_label(condition)}" if condition else rate.label
        if name == "tar":  # as face recognition's benchmarks write it: TAR@FAR=1e-4
            digits, _, power = f"{float(condition.partition('=')[2]):e}".partition("e")
            label = f"TAR@FAR={float(digits):g}e{int(power)}"
        return MetricInfo(label=label, unit=PERCENT, better=rate.better)

    def label(self, metric: str) -> str:
        """Return what tables call a metric, such as "FNMR at 1% FMR"."""
        return self[metric]["label"]

    def in_a_sentence(self, metric: str, generalised: bool) -> str:
        """Return what a verdict calls a metric. It is `generalised` if failures count as rejections."""
        label, rate = self.label(metric), self._rate(metric)
        words = label[0].lower() + label[1:] if rate and label.split()[0].istitle() else label
        return f"generalised {words}" if generalised and not (rate and rate.of_searches) else words

    def sign(self, metric: str) -> int:
        """Return 1 if a metric is better where it is higher, and otherwise -1."""
        return sign_of(self[metric]["better"])

    def leading(self, metrics: Iterable[str]) -> str:
        """Return the one of these metrics that sums up a protocol: the first that was asked for, if any."""
        known = list(metrics)
        built_in = [metric for kind in _BUILT_IN for metric in known if metric.partition("=")[0] == kind]
        rates = sorted([*built_in, *filter(is_fixed, known)], key=FAILURE_RATES.__contains__)
        return next(iter([*(metric for metric in self.asked_for if metric in known), *rates]), "eer")

    def compared(self, metrics: Iterable[str]) -> list[str]:
        """Return those of these metrics that get paired tests. Of a kind with targets, the first does."""
        first: dict[str, str] = {}
        for metric in metrics:
            if metric in self.asked_for or AGAINST in metric:
                first[metric] = metric
            elif (rate := self._rate(metric)) and rate.compared:
                first.setdefault(metric.partition("=")[0], metric)
        return list(first.values())

    def _rate(self, metric: str) -> _Rate | None:
        return None if metric in self.asked_for else _BUILT_IN.get(metric.partition("=")[0])


def is_built_in(metric: str) -> bool:
    """Tell whether a key is that of a built-in rate."""
    return metric.partition("@")[0] in _BUILT_IN


def is_restated(metric: str, metrics: Collection[str]) -> bool:
    """Tell whether a rate is an FNMR that stands among `metrics` as a TAR too, which tables then show."""
    return metric.startswith("fnmr@fmr=") and metric.replace("fnmr@fmr", "tar@far") in metrics


def is_fixed(metric: str) -> bool:
    """Tell whether a rate's threshold was given, or fixed for a target on the development set."""
    return is_built_in(metric) and metric.partition("@")[2].startswith(("dev_", "threshold"))


def condition_label(condition: str) -> str:
    """Put into words what follows the @ in a rate's key."""
    kind, _, value = condition.partition("=")
    if kind == "threshold":
        return f"threshold {threshold_text(float(value))}"
    where = " in development" if kind.startswith("dev_") else ""
    return f"{100 * float(value):g}% {kind.removeprefix('dev_').upper()}{where}"


def threshold_text(threshold: float) -> str:
    """Write a threshold in full. It is often a score itself, so rounding could change its rates."""
    return repr(float(threshold)).removesuffix(".0")
