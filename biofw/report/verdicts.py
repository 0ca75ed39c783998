"""Answers "is mine better, and by how much?" in one headline, and in a few sentences that add to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from biofw.errors import counted
from biofw.metrics.catalogue import AGAINST, PERCENT
from biofw.metrics.comparisons import amount_text
from biofw.metrics.estimates import fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, listed
from biofw.report.standing import MOST_IN_FOCUS, Gap, compared_metrics, gaps, own_systems, reference
from biofw.report.tables.cells import figure_text

MOST_NAMES = 5
"""Of more systems than this, a sentence gives the number."""
NO_VERDICT = "The data support no verdict."
_VERBS = {"win": "beats", "loss": "loses to", "tie": "shows no clear difference from"}


def headline(benchmark: Benchmark) -> str:
    """Return the one sentence that sums up a protocol."""
    if unchosen := _unchosen_sweep(benchmark):
        return unchosen
    if not benchmark.comparisons:
        return _untested(benchmark)
    metric = compared_metrics(benchmark)[0]
    name = reference(benchmark, metric) or ""
    found, others = gaps(benchmark, name, metric), _rivals(benchmark, name, metric)
    if others == 1:
        return found[0].pair["verdict"].removesuffix(found[0].pair.get("caution", "")).strip()
    words, figure = benchmark.in_a_sentence(metric), figure_of(benchmark, name, metric)
    counts = _counts(found) if len(found) == others else f"is tested against the best of {others} others"
    if name in own_systems(benchmark.systems) or name != _ranked(benchmark, metric)[0]:
        margin = _margin(benchmark, found[0], "the best of them")
        return f"In {words}, {name} ({figure}) {counts}: it {margin}."
    margin = _margin(benchmark, found[0], "the runner-up")
    verb = "has" if found[0].difference else "shares"
    return f"{name} {verb} the best {words} ({figure}) and {counts}: it {margin}."


def verdicts(benchmark: Benchmark) -> Iterator[str]:
    """Yield what the headline leaves out: whom its system beats, on which metrics, and any cautions."""
    if not (metrics := compared_metrics(benchmark)):
        return
    name = reference(benchmark, metrics[0]) or ""
    found = {metric: some for metric in metrics if (some := gaps(benchmark, name, metric))}
    told = not _unchosen_sweep(benchmark)
    if _rivals(benchmark, name, metrics[0]) == 1:
        yield from _of_two(benchmark, found, told)
    else:
        yield from _of_many(benchmark, name, found, told)
        own = [one for one in _ranked(benchmark, metrics[0]) if one in own_systems(benchmark.systems)]
        for other in own[1:MOST_IN_FOCUS]:
            if some := [gap for gap in gaps(benchmark, other, metrics[0]) if gap.rival not in own]:
                yield f"In {benchmark.in_a_sentence(metrics[0])}, {other} {_standing(some)}."
    met = {name, *(gap.rival for some in found.values() for gap in some)}
    met |= {gap.rival for gap in gaps(benchmark, found[metrics[0]][0].rival, metrics[0])}
    if apart := [system["name"] for system in benchmark.contenders if system["name"] not in met]:
        yield f"No test sets {name} against {_named(apart)}, for want of shared trials or figures."
    cautions = dict.fromkeys(gap.pair.get("caution") for some in found.values() for gap in some)
    yield from [*filter(None, cautions)][:MOST_IN_FOCUS]


def _of_two(benchmark: Benchmark, found: dict[str, list[Gap]], told: bool) -> Iterator[str]:
    """Yield the test of each metric that was asked for, of the EER, and of any other with a new winner."""
    outcomes = {"tie"}
    for place, (metric, (gap, *_)) in enumerate(found.items()):
        is_asked_for = metric.partition(AGAINST)[0] in benchmark.catalogue.asked_for or "@far=" in metric
        is_main = not place or metric == "eer" or is_asked_for
        if (place or not told) and (is_main or gap.outcome not in outcomes):
            yield gap.pair["verdict"].removesuffix(gap.pair.get("caution", "")).strip()
        outcomes.add(gap.outcome)


def _of_many(benchmark: Benchmark, name: str, found: dict[str, list[Gap]], told: bool) -> Iterator[str]:
    """Yield one sentence for all the metrics on which the system stands alike."""
    alike: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
    for metric, some in found.items():
        alike[frozenset((gap.rival, gap.outcome) for gap in some)].append(metric)
    for place, metrics in enumerate(alike.values()):
        some = found[metrics[0]]
        is_told = told and not place
        if is_told and len({gap.outcome for gap in some}) == 1 and metrics[1:]:
            yield f"In {listed([*map(benchmark.in_a_sentence, metrics[1:])])} too, {name} {_counts(some)}."
        elif not is_told or metrics[1:] or _names_more(some):
            yield f"In {listed([*map(benchmark.in_a_sentence, metrics)])}, {name} {_standing(some)}."


def _names_more(found: Sequence[Gap]) -> bool:
    """Tell whether naming the rivals would add to the headline, which counts them and names the first."""
    return len({gap.outcome for gap in found}) > 1 and any(gap.outcome != "tie" for gap in found[1:])


def _standing(found: Sequence[Gap]) -> str:
    rivals = {verb: [gap.rival for gap in found if gap.outcome == it] for it, verb in _VERBS.items()}
    return "; it ".join(f"{verb} {_named(names)}" for verb, names in rivals.items() if names)


def _named(systems: Sequence[str]) -> str:
    return listed(systems) if len(systems) <= MOST_NAMES else counted(len(systems), "system")


def _counts(found: Sequence[Gap]) -> str:
    counts = Counter(gap.outcome for gap in found)
    others = "two" if len(found) == 2 else len(found)
    if counts["tie"] == len(found):
        return f"{_VERBS['tie']} the {others} other systems"
    first = "win" if counts["win"] else "loss"
    if len(counts) == 1:
        return f"{_VERBS[first]} {'both' if len(found) == 2 else f'all {others}'} other systems"
    also = f" and loses to {counts['loss']}" if counts["win"] and counts["loss"] else ""
    return f"{_VERBS[first]} {counts['win'] or counts['loss']} of the {len(found)} other systems{also}"


def _margin(benchmark: Benchmark, gap: Gap, role: str) -> str:
    metric = gap.pair["metric"]
    unit, lead = benchmark.catalogue[metric]["unit"], -benchmark.catalogue.sign(metric) * gap.difference
    ends = (gap.low, gap.high) if gap.difference >= 0 else (-gap.high, -gap.low)
    low, high = (amount_text(end, unit) for end in ends)
    interval = f"95% interval {low} to {high}" if gap.has_interval else "too few subjects to tell"
    if not lead:
        return f"is level with {role}, {gap.rival} ({interval})"
    amount = f"{amount_text(abs(lead), unit)} {'points' if unit == PERCENT else unit}".strip()
    doubt = ", which may be chance" if gap.outcome == "tie" else ""
    return f"{'leads' if lead > 0 else 'trails'} {role}, {gap.rival}, by {amount}{doubt} ({interval})"


def _untested(benchmark: Benchmark) -> str:
    metric = benchmark.leading_metric
    if not (ranked := _ranked(benchmark, metric)):
        return NO_VERDICT
    words, figure = benchmark.in_a_sentence(metric), figure_of(benchmark, ranked[0], metric, interval=True)
    if len(ranked) == 1:
        return f"The {words} of {ranked[0]} is {figure}."
    return f"{ranked[0]} has the best {words}, {figure}, but no test is possible: the systems' trials differ."


def _unchosen_sweep(benchmark: Benchmark) -> str | None:
    """Return the headline where all that the user asks about is a sweep that nothing chose from."""
    tested = {system["name"] for system in benchmark.contenders}
    own = own_systems(benchmark.systems) or benchmark.by_name
    metric = benchmark.leading_metric
    candidates = [name for name in benchmark.ranked(metric) if name in own]
    if not candidates or tested.intersection(own):
        return None
    ends = sorted([candidates[0], candidates[-1]], key=benchmark.values(metric).__getitem__)
    span = " to ".join(figure_of(benchmark, name, metric) for name in ends)
    words, rivals = benchmark.in_a_sentence(metric), _ranked(benchmark, metric)[:1]
    beside = "".join(f", beside {figure_of(benchmark, it, metric)} for the best other, {it}" for it in rivals)
    return f"In {words}, the {counted(len(candidates), 'candidate')} of the sweep run from {span}{beside}."


def _ranked(benchmark: Benchmark, metric: str) -> list[str]:
    tested = {system["name"] for system in benchmark.contenders}
    return [name for name in benchmark.ranked(metric) if name in tested]


def _rivals(benchmark: Benchmark, name: str, metric: str) -> int:
    """Count the others that ran a system's trials. Of very many, it may be tested only against the best."""
    best = gaps(benchmark, name, metric)[0].rival
    return max(len(gaps(benchmark, one, metric)) for one in (name, best))


def figure_of(benchmark: Benchmark, name: str, metric: str, interval: bool = False) -> str:
    """Return a system's figure for a sentence."""
    estimate = fair_metrics(benchmark.by_name[name]).get(metric, ABSENT)
    return figure_text(estimate, benchmark.catalogue[metric]["unit"], interval)
