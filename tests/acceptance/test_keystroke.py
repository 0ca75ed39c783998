"""Killourhy and Maxion's Manhattan detector, whose EER for each typist averages 15.3%."""

import numpy as np
import polars as pl
import pytest

import biofw
from biofw.runs.score_export import export_scores


def test_the_eers_by_claimed_subject_average_the_published_figure(real_data, tmp_path):
    table = pl.read_csv(real_data / "keystroke" / "DSL-StrongPasswordData.csv")
    timings = table[:, 3:].to_numpy().reshape(51, 400, 31)
    for typist, repetitions in enumerate(timings):
        np.save(tmp_path / f"{typist}.npy", repetitions[:200].mean(axis=0))
        for repetition in [*range(5), *range(200, 400)]:
            np.save(tmp_path / f"{typist}-{repetition}.npy", repetitions[repetition])
    pairs = [
        f"{claimed},{claimed}.npy,{typist},{typist}-{repetition}.npy\n"
        for claimed, typist in np.ndindex(51, 51)
        for repetition in (range(200, 400) if claimed == typist else range(5))
    ]
    (tmp_path / "pairs.csv").write_text("subject_a,embedding_a,subject_b,embedding_b\n" + "".join(pairs))
    run = biofw.evaluate(tmp_path / "pairs.csv", 'channel("embedding") | l1', by="subject", jobs=1)
    for result in (run, biofw.measure(export_scores(run.run, tmp_path), by="subject")):
        eers = [row["metrics"]["eer"]["value"] for row in result[0].document["groups"]["rows"]]
        assert (np.mean(eers), result[0].metrics["eer"]["value"]) == pytest.approx(
            (0.152922, 0.194745), abs=1e-6
        )
