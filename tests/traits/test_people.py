"""A person may be several subjects, and is then the unit of the intervals."""

import numpy as np
import pytest

import biofw
from biofw.protocols.load import load_protocol
from tests.people import vectors
from tests.protocol_files import pictures, protocol_file


def with_twins(columns, copies):
    """Each subject several times, in dimensions of its own, so that a copy adds no evidence."""
    return {
        "subject": [f"{name}-{copy}" for copy in range(copies) for name in columns["subject"]],
        "person": columns["subject"] * copies,
        "role": columns["role"] * copies,
        "embedding": np.concatenate([columns["embedding"] + 1e-4 * copy for copy in range(copies)]),
    }


@pytest.mark.parametrize("metric", ["fnmr@fmr=0.1", "subject_eer", "min_dcf(prior=0.5)"])
def test_copies_of_a_person_do_not_narrow_the_intervals(metric):
    columns = with_twins(vectors(subjects=20, each=6), 8)
    options = {"metric": ["subject_eer", "min_dcf(prior=0.5)"], "fmr": 0.1, "jobs": 1}
    joined = biofw.evaluate(columns, "embedding", **options)
    del columns["person"]
    apart = biofw.evaluate(columns, "embedding", **options)
    one, other = (result[0].metrics[metric] for result in (joined, apart))
    assert one["value"] == pytest.approx(other["value"])
    assert one["high"] - one["low"] > 1.5 * (other["high"] - other["low"])
    assert "160 subjects belong to 20 people" in " ".join(joined.document["protocols"][0]["notes"])


def test_a_saved_run_keeps_its_people(tmp_path):
    systems = ["embedding", "l1"]
    run = biofw.evaluate(with_twins(vectors(), 3), systems, out=tmp_path / "run", jobs=1)
    assert biofw.compare(tmp_path / "run").comparisons == run.comparisons
    assert biofw.load(tmp_path / "run").run.entries[0].tally.index.subject_person.max() == 11


def test_each_eye_is_a_subject_of_its_own(tmp_path):
    pictures(tmp_path, *(f"{who}/{eye}/{n}.png" for who in ("001", "002") for eye in "LR" for n in (1, 2)))
    samples = load_protocol(tmp_path, pattern="{person}/{subject}/*").samples
    assert samples.subject_names == ["001/L", "001/R", "002/L", "002/R"]
    assert samples.person_numbers.tolist() == [0] * 4 + [1] * 4
    assert set(samples.metadata["instance"]) == {"L", "R"}
    assert "person" not in samples.metadata


def test_a_split_keeps_a_person_whole(tmp_path):
    pictures(tmp_path, *(f"{who}/{eye}/{n}.png" for who in range(6) for eye in "LR" for n in (1, 2)))
    source = 'folder = "."\npattern = "{person}/{subject}/*"'
    protocol = load_protocol(protocol_file(tmp_path, "[splits]\ntest_subjects = 3\nrepeats = 5", source))
    for fold in protocol.folds:
        trained, tested = (set(protocol.samples.person_numbers[it]) for it in (fold.train, fold.probes.rows))
        assert (len(trained), len(tested), len(trained | tested)) == (3, 3, 6)


def test_a_person_is_given_for_all_or_for_none():
    columns = vectors(subjects=2, each=2)
    assert load_protocol(columns | {"person": [""] * 4}).samples.people is None
    with pytest.raises(biofw.InputError, match="the person is empty"):
        load_protocol(columns | {"person": ["a", "a", "", ""]})
