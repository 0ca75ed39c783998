"""Each kind of protocol from its file to its figures. Samples are points on a line, compared by `l1`."""

import numpy as np
import pytest

import biofw
from biofw.protocols.load import load_protocol
from biofw.protocols.role_counts import trials_due
from tests.protocol_files import protocol_file, write

SYSTEM = 'channel("embedding") | l1'


def evaluated(folder, header, rows, settings="", top=""):
    """Each row begins with its subject and its point, which together are its name."""
    rows = rows.split()
    np.save(folder / "points.npy", [[float(row.split(",")[0][1:]), 1] for row in rows])
    write(folder / "samples.csv", "\n".join([f"subject,name,{header}", *(f"{row[0]},{row}" for row in rows)]))
    path = protocol_file(folder, f'[channels.embedding]\nstack = "points.npy"\n{settings}', top=top)
    (result,) = biofw.evaluate(path, SYSTEM, fmr=0.5, jobs=1, cache=False).document["systems"]
    protocol = load_protocol(path)
    counts = result["counts"]["genuine"], result["counts"]["impostor"]
    assert counts == trials_due(protocol, protocol.folds)
    return counts, {name: estimate["value"] for name, estimate in result["metrics"].items()}


@pytest.mark.parametrize(
    ("settings", "counts", "rank1"),
    [
        ("", (3, 3), 2 / 3),  # a is at 1, 10 and 7 from the probes; b at 4, 5 and 8
        ("rule = 'mean_score'", (3, 3), 0),  # a is at 10 from each
        ("rule = 'mean_feature'", (3, 3), 2 / 3),  # a is at 9, 0 and 3
        ("gallery = 'sample'", (6, 3), 2 / 3),
        ("probe = 'subject'", (1, 1), 1),
    ],
)
def test_templates(tmp_path, settings, counts, rank1):
    rows = "a0,gallery a20,gallery b5,gallery a1,probe a10,probe a13,probe"
    found, metrics = evaluated(tmp_path, "role", rows, f"[templates]\n{settings}")
    assert (found, metrics["rank1"]) == (counts, pytest.approx(rank1))


def test_all_pairs(tmp_path):
    # Genuine distances 1 and 6; impostor distances 3, 4, 9 and 10.
    counts, metrics = evaluated(tmp_path, "", "a0 a1 b4 b10", "[trials]\nall_pairs = true")
    assert (counts, metrics["auc"]) == ((2, 4), 6 / 8)


def test_folds_pool_their_trials(tmp_path):
    # The probe a9 is nearer to b10 in its own fold; d's gallery at 1.5 cannot take a1, being in another.
    rows = "a0,gallery,1 b10,gallery,1 a1,probe,1 a9,probe,1 c20,gallery,2 d1.5,gallery,2 c19,probe,2"
    counts, metrics = evaluated(tmp_path, "role,fold", rows)
    assert (counts, metrics["rank1"]) == ((3, 3), pytest.approx(2 / 3))


def test_a_subject_in_two_folds_is_refused(tmp_path):
    rows = "a0,gallery,1 b9,gallery,1 a1,probe,1 c20,gallery,2 d30,gallery,2 c21,probe,2 a2,gallery,2"
    with pytest.raises(biofw.InputError, match="among the training subjects: a"):
        evaluated(tmp_path, "role,fold", rows)


def test_splits_pool_their_trials(tmp_path):
    rows = " ".join(f"{name}{10 * n} {name}{10 * n + 1}" for n, name in enumerate("abcdef"))
    counts, metrics = evaluated(tmp_path, "", rows, "[splits]\nrepeats = 4\ntest_subjects = 3")
    assert (counts, metrics["rank1"]) == ((12, 24), 1)


def test_an_open_set_gets_fnir(tmp_path):
    # Mates at 1, 2 and 45; thirty strangers at 10 to 39, of whom a tenth may pass.
    strangers = " ".join(f"{chr(0x3B1 + n)}-{10 + n},probe" for n in range(30))
    rows = f"a0,gallery b100,gallery a1,probe a2,probe b145,probe {strangers}"
    counts, metrics = evaluated(tmp_path, "role", rows)
    assert (counts, metrics["rank1"], metrics["fnir@fpir=0.1"]) == ((3, 63), 1, pytest.approx(1 / 3))


def test_the_threshold_comes_from_the_development_set(tmp_path):
    # There, genuine distances are 2 and impostor ones 8. Here, 1, 9 and 1, and 99, 91 and 101.
    development = "a0,gallery,dev b10,gallery,dev a2,probe,dev b8,probe,dev"
    evaluation = "c0,gallery,eval d100,gallery,eval c1,probe,eval c9,probe,eval d101,probe,eval"
    counts, metrics = evaluated(tmp_path, "role,set", f"{development} {evaluation}")
    assert counts == (3, 3)
    assert [metrics[name] for name in ("eer", "fmr", "fnmr", "hter")] == pytest.approx([0, 0, 1 / 3, 1 / 6])


def test_each_fold_of_a_pair_list_takes_the_other_folds_threshold(tmp_path):
    # Fold 1 has a genuine distance of 1 and an impostor one of 3; fold 2 has 5 and 9. Each gets one right.
    write(tmp_path / "pairs.csv", "gallery,probe,fold\na0,a1,1\na0,b3,1\nc10,c15,2\nc10,d19,2\n")
    counts, metrics = evaluated(tmp_path, "", "a0 a1 b3 c10 c15 d19", '[trials]\npairs = "pairs.csv"')
    assert (counts, metrics["accuracy"], metrics["auc"]) == ((2, 2), 0.5, 0.75)


def test_an_enrolled_probe_runs_only_when_declared(tmp_path):
    rows = "a0,gallery b5,gallery a0.0,probe"
    with pytest.raises(biofw.InputError, match=r"a0\.0 \(samples.csv, row 4\) is the enrolled picture"):
        evaluated(tmp_path, "role", rows)
    assert evaluated(tmp_path, "role", rows, top='allow = ["enrolled_probes"]')[1]["rank1"] == 1
