import numpy as np
import pytest

import biofw

SUBJECT = np.arange(60).repeat(4)
EMBEDDINGS = (
    np.random.default_rng(0).normal(size=(240, 6)) + np.random.default_rng(1).normal(size=(60, 6))[SUBJECT]
)
EMBEDDINGS[5] = 0  # a failure to acquire
SAMPLES = {"subject": SUBJECT, "embedding": EMBEDDINGS}
FIRST, SECOND = np.triu_indices(240, 1)
BRANCHES = ['channel("embedding") | counting', 'channel("embedding") | l1']
SYSTEMS = [f"both = weighted_sum({', '.join(BRANCHES)})", *BRANCHES]


@pytest.mark.parametrize(
    ("protocol", "options", "trials"),
    [
        (SAMPLES, {}, 60 * 180),
        (SAMPLES | {"set": np.where(SUBJECT < 10, "dev", "eval")}, {}, 50 * 150),
        (SAMPLES, {"all_pairs": True}, len(FIRST)),
        (SAMPLES, {"pairs": {"gallery": FIRST[::-3], "probe": SECOND[::-3]}}, len(FIRST) // 3),
    ],
)
def test_a_fusion_beside_its_branches_compares_nothing_anew(protocol, options, trials, monkeypatch):
    compared = []
    monkeypatch.setattr(
        "biofw.engine.cost._speed", lambda *_: (1.0, 0.0)
    )  # which compares until a clock says

    @biofw.matcher(direction="similarity", batch=True)
    def counting(probes, gallery):
        compared.append(len(probes) * len(gallery))
        return probes @ gallery.T

    def run():
        compared.clear()
        result = biofw.evaluate(protocol, SYSTEMS, jobs=1, **options)
        return [system.metrics for system in result], sum(compared)

    figures, once = run()
    monkeypatch.setattr("biofw.engine.score.shared_branches.MAX_SHARED_SCORES", 0)
    expected, twice = run()
    assert figures == expected
    assert twice - once > 0.9 * trials


def test_all_pairs_of_series_may_share_a_branch():
    series = [np.random.default_rng(row).normal(size=(8 + row % 3, 2)) for row in range(24)]
    samples = {"subject": SUBJECT[:24], "series": series}
    line = 'channel("series") | dtw'
    alone = biofw.evaluate(samples, line, all_pairs=True)[0].metrics
    beside = biofw.evaluate(samples, [f"one = {line}", f"two = weighted_sum({line}, {line})"], all_pairs=True)
    assert beside["one"].metrics == alone
    assert beside["two"].metrics["eer"]["value"] == alone["eer"]["value"]
