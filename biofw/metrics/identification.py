"""The figures of searches through a gallery. A failure is a miss, and raises no alarm."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Bools, Ints
from biofw.metrics.variance import JackknifeVariance, Statistic, Statistics, by_dyad, proportion
from biofw.metrics.verification import ListedSide, Verification
from biofw.trials.tally import Searches, TrialIndex

FPIRS = (0.1, 0.01)


def rank1(index: TrialIndex, searches: Searches, among: Bools | None = None) -> Statistic | str:
    """Return the share of mated probes whose mate comes first, of all or of those `among`."""
    chosen = searches.mated if among is None else searches.mated & among
    if not chosen.any():
        return "undefined: no probe has a mate in the gallery"
    figure = proportion(index, searches.rank[chosen] == 1, index.probe_subject[chosen])
    # A probe whose mate comes second would be a hit without the one template that beats it.
    probes = np.flatnonzero(chosen)
    spoilt = searches.rank[probes] == 2
    return replace(figure, jackknife=_with_gallery(figure.jackknife, index, searches, probes, spoilt))


def open_set(
    index: TrialIndex, searches: Searches, thresholds: Sequence[tuple[str, float]] = ()
) -> Statistics:
    """Return FNIR at each FPIR, and both at each labelled threshold, or nothing if the set is closed."""
    mated = searches.mated
    if mated.all() or not mated.any():
        return {}
    found = np.where(searches.rank == 1, searches.mate_score, np.nan)
    mates = ListedSide(index, found[mated], index.probe_subject[mated], generalised=True)
    alarms = Verification.of_lists(mates, _Strangers(index, searches))
    figures = {f"fnir@fpir={fpir}": alarms.fnmr_at(fpir, "probes without a mate") for fpir in FPIRS}
    for label, threshold in thresholds:
        rates = alarms.at(threshold)
        figures |= {f"fpir{label}": rates["fmr"], f"fnir{label}": rates["fnmr"]}
    return figures


class _Strangers(ListedSide):
    """The best scores of the probes without a mate. An alarm is also the doing of its template."""

    def __init__(self, index: TrialIndex, searches: Searches) -> None:
        unmated = np.flatnonzero(~searches.mated)
        scores, subject = searches.top_impostor[unmated], index.probe_subject[unmated]
        super().__init__(index, scores, subject, generalised=True)
        self._searches, self._probes = searches, unmated[np.roll(np.argsort(scores), self.failed)]

    def rejection_jackknife(self, rate: float) -> JackknifeVariance:
        alarms = np.arange(len(self._probes)) >= max(round(rate * len(self._probes)), self.failed)
        jackknife = super().rejection_jackknife(rate)
        return _with_gallery(jackknife, self.population.index, self._searches, self._probes, alarms)


def _with_gallery(
    jackknife: JackknifeVariance, index: TrialIndex, searches: Searches, probes: Ints, spoilt: Bools
) -> JackknifeVariance:
    """The gallery is a draw of subjects too, and some spoil more than their share of the searches."""
    probe, gallery = index.cluster(index.probe_subject[probes]), index.cluster(index.template_subject)
    blame = by_dyad(index, probe[spoilt], gallery[searches.top_template[probes[spoilt]]])
    share = np.bincount(gallery, minlength=len(blame)) / len(gallery)
    pulls = (np.outer(blame.sum(axis=1), share) - blame) / len(probes)
    shifts = jackknife.shifts + np.pad(pulls.sum(axis=0), (0, len(jackknife.shifts) - len(pulls)))
    return replace(jackknife, shifts=shifts).with_dyads(pulls)
