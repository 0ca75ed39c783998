"""The two systems that improve on the papers, on all subjects and on those they were not chosen on."""

import csv

import numpy as np
import pytest

import biofw


@pytest.mark.parametrize(
    ("protocol", "system", "target"),
    [("yaleb", "lighting_robust", 0.98), ("yaleb-3d", "asym_patch_cca", 0.9)],
)
def test_rank1_reaches_its_target(real_data, protocol, system, target):
    result = biofw.evaluate(protocol, system, data=real_data / protocol, cache=False)
    with (real_data / "yaleb-3d" / "samples.csv").open() as manifest:
        chosen_on = [row["subject"] for row in csv.DictReader(manifest) if row["fold"] in ("1", "2")]
    tally = result.run.entries[0].tally
    others = ~np.isin(tally.index.subjects, chosen_on)
    hits, unseen = tally.searches.rank == 1, others[tally.index.probe_subject]
    for name, part in {"folds 1 and 2": hits[~unseen], "other subjects": hits[unseen], "all": hits}.items():
        print(f"\n{system}, {name}: {part.sum()} of {part.size}, {part.mean():.1%}")

    assert others.sum() == 18
    assert result[system].metrics["rank1"]["value"] >= target
    assert hits[unseen].mean() >= target
