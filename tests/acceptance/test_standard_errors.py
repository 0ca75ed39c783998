"""Standard errors against how much the figures really vary between sets of real subjects."""

from collections import defaultdict

import numpy as np
import pytest

import biofw
from biofw.metrics.comparisons import paired_difference
from biofw.metrics.summary import Outcome, built_in_statistics
from tests.tallies import tally_matrix

SUBJECTS, DRAWN = 38, 12


def score_matrix(entry):
    index = entry.tally.index
    scores = np.empty((len(index.probes), SUBJECTS))
    scores[entry.scores.probe, index.template_subject[entry.scores.template]] = entry.scores.score
    return scores


def test_standard_errors_match_the_spread_between_subsets_of_yale_b(real_data):
    entries = biofw.evaluate("yaleb", ["dct", "lbp_dct"], data=real_data / "yaleb", jobs=1).run.entries
    subject, matrices = entries[0].tally.index.probe_subject, [score_matrix(entry) for entry in entries]
    random, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(300):
        drawn = np.sort(random.permutation(SUBJECTS)[:DRAWN])
        rows = np.isin(subject, drawn)
        tallies = (
            tally_matrix(each[rows][:, drawn], np.searchsorted(drawn, subject[rows])) for each in matrices
        )
        first, second = (
            built_in_statistics(Outcome({}, tally), [0.01], generalised=False) for tally in tallies
        )
        for name, figure in second.items():
            difference = paired_difference(first[name], figure)
            found[name].append((figure.value, figure.jackknife.variance))
            found[f"difference in {name}"].append((difference.value, difference.error**2))
    for name, pairs in found.items():
        values, variances = np.transpose(pairs)
        true_variance = values.var() / (1 - DRAWN / SUBJECTS)  # the subsets overlap
        assert np.sqrt(variances.mean() / true_variance) == pytest.approx(1, abs=0.1), name
