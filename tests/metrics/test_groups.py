"""Which trials count in a group, in runs and in score files, against a count of every trial."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import biofw
from biofw.metrics import rates
from biofw.runs.score_export import export_scores
from biofw.trials.tally_arrays import trials_digest
from tests.outcomes import summarise

SYSTEM = 'channel("embedding") | l1'
SUBJECT = np.arange(96) // 4
SAMPLES = pl.DataFrame(
    {
        "name": [f"n{row:02}" for row in range(96)],
        "subject": [f"s{number:02}" for number in SUBJECT],
        "sex": np.where(SUBJECT % 3, "m", "f"),
        "light": np.where(np.arange(96) % 2, "dim", "sun"),
        "role": np.where(np.arange(96) % 4, "probe", "gallery"),
    }
)
RANDOM = np.random.default_rng(0)
# Whole numbers, whose distances are exact. People of one sex are more alike.
EMBEDDING = (
    4 * (RANDOM.normal(size=(24, 8))[SUBJECT] + RANDOM.normal(size=(96, 8))) + 6 * (SUBJECT % 3 > 0)[:, None]
).round()
# The first two subjects are never probed, and the last two never enrolled.
USED = np.where(np.arange(96) % 4, SUBJECT >= 2, SUBJECT < 22)
PROBES, GALLERY = (np.flatnonzero(USED & (SAMPLES["role"] == it).to_numpy()) for it in ("probe", "gallery"))
SEARCH = np.repeat(PROBES, len(GALLERY)), np.tile(GALLERY, len(PROBES))
TRIALS = {"search": SEARCH, "all pairs": np.triu_indices(96, 1), "pairs": tuple(it[::3] for it in SEARCH)}
COUNTS = {
    "probe": lambda probe, template: probe,
    "within": lambda probe, template: probe & template,
    "claimed": lambda probe, template: template,
    "either": lambda probe, template: probe | template,
}


def distances(probe, template):
    return np.abs(EMBEDDING[probe] - EMBEDDING[template]).sum(axis=1)


def run(folder, kind, by):
    rows = np.flatnonzero(USED) if kind == "search" else np.arange(96)
    np.save(folder / "e.npy", EMBEDDING[rows])
    SAMPLES[rows].write_csv(folder / "m.csv")
    listing = '[samples]\nmanifest = "m.csv"\n[channels.embedding]\nstack = "e.npy"\n'
    if kind == "pairs":
        for name, vector in zip(SAMPLES["name"], EMBEDDING, strict=True):
            np.save(folder / f"{name}.npy", vector)
        samples = SAMPLES.select("subject", "sex", "light", embedding=pl.col("name") + ".npy")
        b, a = (samples[side] for side in TRIALS[kind])
        a.rename(lambda it: f"{it}_a").hstack(b.rename(lambda it: f"{it}_b")).write_csv(folder / "pairs.csv")
        return biofw.evaluate(folder / "pairs.csv", SYSTEM, by=by, jobs=1)
    trials = "[trials]\nall_pairs = true\n" if kind == "all pairs" else ""
    (folder / "p.toml").write_text(f"format = 1\n{listing}{trials}")
    return biofw.evaluate(folder / "p.toml", SYSTEM, by=by, jobs=1)


def score_file(**columns):
    """Each keyword names a column, and gives its side (0 for the probe) and its column of `SAMPLES`."""
    columns = {
        "probe": (0, "name"),
        "gallery": (1, "name"),
        "probe_subject": (0, "subject"),
        "claimed_id": (1, "subject"),
    } | columns
    cells = {name: SAMPLES[it[1]][SEARCH[it[0]]] for name, it in columns.items() if it}
    return cells | {"score": -distances(*SEARCH), "label": SUBJECT[SEARCH[0]] == SUBJECT[SEARCH[1]]}


def check(result, rule, values, trials):
    """`values` has the value of each sample."""
    groups, (probe, template) = result[0].document["groups"], trials
    assert groups["impostors"] == rule
    genuine, distance = SUBJECT[probe] == SUBJECT[template], distances(probe, template)
    assert {row["value"] for row in groups["rows"]} == set(values[template if rule == "claimed" else probe])
    for row in groups["rows"]:
        sides = values[probe] == row["value"], values[template] == row["value"]
        mates, others = distance[genuine & sides[0]], distance[~genuine & COUNTS[rule](*sides)]
        assert (row["counts"]["genuine"], row["counts"]["impostor"]) == (len(mates), len(others))
        assert row["metrics"]["fmr"].get("count", 0) == np.sum(others <= abs(groups["threshold"]))
        assert row["metrics"]["fnmr"].get("count", 0) == np.sum(mates > abs(groups["threshold"]))
        if len(mates) and len(others):
            assert row["metrics"]["eer"]["value"] == pytest.approx(rates.eer(-mates, -others))


def check_overall(grouped, plain):
    assert (grouped[0].metrics, grouped[0].document["counts"]) == (
        plain[0].metrics,
        plain[0].document["counts"],
    )
    assert trials_digest(grouped.run.entries[0].tally) == trials_digest(plain.run.entries[0].tally)


@pytest.mark.parametrize("kind", TRIALS)
@pytest.mark.parametrize(("by", "rule"), [("sex", "within"), ("light", "probe"), ("subject", "claimed")])
def test_a_run_counts_each_groups_own_impostors(tmp_path, kind, by, rule):
    rule = "either" if (kind, by) == ("all pairs", "subject") else rule
    result = run(tmp_path, kind, by)
    check(result, rule, SAMPLES[by].to_numpy(), TRIALS[kind])
    check_overall(result, run(tmp_path, kind, None))
    result.save(tmp_path / "run")
    saved = summarise(biofw.load(tmp_path / "run").run.entries[0].tally, by=by, distance=True)
    assert saved["groups"] == result[0].document["groups"]
    if rule != "either":
        check(
            biofw.measure(export_scores(result.run, tmp_path), by=by),
            rule,
            SAMPLES[by].to_numpy(),
            TRIALS[kind],
        )


@pytest.mark.parametrize(
    ("by", "columns", "rule", "column", "known"),
    [
        ("sex", {"probe_sex": (0, "sex"), "bio_ref_sex": (1, "sex")}, "within", "sex", True),
        ("gallery_sex", {"probe_sex": (0, "sex"), "gallery_sex": (1, "sex")}, "within", "sex", True),
        ("sex", {"sex": (0, "sex"), "reference_sex": (1, "sex")}, "within", "sex", True),
        ("sex", {"probe_sex": (0, "sex")}, "within", "sex", SUBJECT >= 2),
        ("sex", {"sex": (0, "sex")}, "within", "sex", SUBJECT >= 2),
        ("sex", {"sex": (1, "sex")}, "within", "sex", SUBJECT < 22),
        ("sex", {"bio_ref_sex": (1, "sex")}, "within", "sex", SUBJECT < 22),
        ("sex", {"sex": (0, "sex"), "gallery": None, "claimed_id": None}, "probe", "sex", True),
        ("light", {"probe_light": (0, "light"), "bio_ref_light": (1, "light")}, "probe", "light", True),
        ("subject", {}, "claimed", "subject", True),
        ("subject", {"probe_subject": None, "subject": (0, "subject")}, "claimed", "subject", True),
        ("subject", {"probe_subject": None}, "claimed", "subject", SUBJECT < 22),
        ("subject", {"gallery": None, "claimed_id": None}, "probe", "subject", True),
        ("claimed_id", {}, "claimed", "subject", True),
        ("probe_subject", {}, "probe", "subject", True),
    ],
)
def test_a_score_file_counts_the_impostors_that_it_can_place(by, columns, rule, column, known):
    table = score_file(**columns)
    result = biofw.measure(table, by=by)
    check(result, rule, np.where(known, SAMPLES[column].to_numpy(), "(empty)"), SEARCH)
    check_overall(result, biofw.measure(table))


def test_the_table_says_which_impostors_were_used(tmp_path):
    run(tmp_path, "search", "sex").export(tmp_path / "out")
    (table,) = (tmp_path / "out").rglob("*groups-*.md")
    assert "Impostors are within the group" in table.read_text()


def test_an_older_run_keeps_its_groups_of_probes():
    result = biofw.load(Path(__file__).parents[1] / "runs" / "format-1")
    again = summarise(result.run.entries[0].tally, fmrs=[0.1], by="light")["groups"]
    assert again["impostors"] == "probe"
    for row, stored in zip(again["rows"], result[0].document["groups"]["rows"], strict=True):
        assert row["counts"] == stored["counts"]
        assert row["metrics"]["fmr"]["count"] == stored["metrics"]["fmr"]["count"]
