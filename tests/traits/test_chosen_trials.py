"""Impostors that a filter chooses, columns as a channel, and all pairs."""

import numpy as np
import pytest

import biofw
from biofw.engine.score.scoring import Scoring
from biofw.protocols.load import load_protocol
from tests.people import score_matrix
from tests.protocol_files import loaded, protocol_file, spelt_pairs, write

ROWS = "a1,1 a2,2 a3,3 b1,1 b2,2 b3,3"


def pairs_of(protocol):
    return sorted(spelt_pairs(protocol)[0].split())


def test_an_enrolled_sample_may_be_the_others_impostor_but_is_never_trained_on(tmp_path):
    roles = "[roles]\ngallery = { n = [1, 2] }\nprobe = { n = 3 }\nimpostor = { n = 1 }"
    protocol = loaded(tmp_path, "n", ROWS, roles)
    assert pairs_of(protocol) == ["a1+a2=a3", "a1+a2~b1", "b1+b2=b3", "b1+b2~a1"]
    assert [protocol.samples.names[row] for row in protocol.training_rows(protocol.folds[0])] == ["a2", "b2"]


def test_of_all_pairs_only_the_chosen_samples_are_impostors(tmp_path):
    protocol = loaded(tmp_path, "n", ROWS, "[roles]\nimpostor = { n = 1 }\n[trials]\nall_pairs = true")
    assert pairs_of(protocol) == ["a1=a2", "a1=a3", "a1~b1", "a2=a3", "b1=b2", "b1=b3", "b2=b3"]


def test_impostors_stay_within_their_set(tmp_path):
    rows = " ".join(f"{who}{n},{n},{'dev' if who in 'ab' else 'eval'}" for who in "abcd" for n in (1, 2))
    protocol = loaded(tmp_path, "n,set", rows, "[roles]\ngallery = { n = 1 }\nimpostor = { n = 1 }")
    assert pairs_of(protocol) == ["c1=c2", "c1~d1", "d1=d2", "d1~c1"]


def timings(folder, settings="", cell="0.1"):
    random = np.random.default_rng(0)
    rows = [
        f"s{who},{n},{','.join(map(str, who + random.random(2)))},{cell}"
        for who in range(6)
        for n in range(8)
    ]
    write(folder / "samples.csv", "\n".join(["subject,n,H.a,H.b,Other", *rows]))
    roles = "[roles]\ngallery = { n = { below = 4 } }\nimpostor = { n = 0 }\n"
    channel = "[channels.keys]\ncolumns = ['h.*', 'Other']\n"
    return protocol_file(folder, roles + channel + settings, top='metrics = ["subject_eer"]')


def test_columns_are_a_channel_with_its_own_systems(tmp_path):
    samples = load_protocol(timings(tmp_path)).samples
    assert (samples.channels["keys"].arrays.shape, [*samples.metadata]) == ((48, 3), ["n"])
    result = biofw.evaluate(timings(tmp_path), degrade="all", jobs=1)
    assert [system.name for system in result] == ["vector_euclidean", "vector_l1", "vector_scaled"]
    assert {curve["degradation"] for curve in result.document["robustness"]} == {"jitter"}
    assert (result[0].document["counts"]["genuine"], result[0].document["counts"]["impostor"]) == (24, 30)
    assert "accuracy" not in result[0].metrics
    assert result[0].metrics["subject_eer"]["value"] < 0.1


def test_a_column_of_a_channel_must_be_there_and_be_full(tmp_path):
    with pytest.raises(biofw.InputError, match="'other' must hold a number"):
        load_protocol(timings(tmp_path, cell=""))
    with pytest.raises(biofw.InputError, match=r"Unknown column 'x\*'"):
        load_protocol(timings(tmp_path, "[channels.more]\ncolumns = ['x*']"))


@pytest.mark.parametrize("given", [{"systems": "lbp_hist"}, {"degrade": "blur"}])
def test_what_is_for_pictures_is_refused_on_other_samples(tmp_path, given):
    with pytest.raises(biofw.InputError, match=r"is for pictures, and the modality of mine is 'vector'"):
        biofw.evaluate(timings(tmp_path), **given)


@pytest.mark.parametrize(("count", "listed"), [(75, False), (75, True), (18, False)])
def test_all_pairs_computes_each_pair_once(tmp_path, monkeypatch, count, listed):
    seen = np.zeros((count, count), int)

    class Counting:
        def compare(self, probes, gallery):
            one, other = (np.array([int(sample[0]) - 1 for sample in side]) for side in (probes, gallery))
            np.add.at(seen, np.ix_(one, other), 1)
            return np.abs(one[:, None] - other) + 0.5

    class Listing(Counting):
        def compare_pairs(self, probes, gallery):
            return np.array([self.compare([a], [b]).item() for a, b in zip(probes, gallery, strict=True)])

    biofw.matcher(
        Listing if listed else Counting, name="counting", direction="distance", variable_length=listed
    )
    score_all, while_scoring = Scoring._whole_matrices, []

    def counting(scoring):
        """Checks, timings and the search for suspects compare a few samples too."""
        seen[:] = 0
        scored = score_all(scoring)
        while_scoring.append(seen.copy())
        return scored

    monkeypatch.setattr(Scoring, "_whole_matrices", counting)
    write(
        tmp_path / "samples.csv", "\n".join(["subject,v", *(f"s{n // 3:02},{n + 1}" for n in range(count))])
    )
    path = protocol_file(tmp_path, "[channels.x]\ncolumns = ['v']\n[trials]\nall_pairs = true")
    scores, upper = score_matrix(biofw.evaluate(path, "counting", jobs=1)), np.triu_indices(count, 1)
    np.testing.assert_array_equal(while_scoring, [np.triu(np.ones_like(seen), 1)])
    np.testing.assert_array_equal(-scores[upper], upper[1] - upper[0] + 0.5)


def test_all_pairs_sets_aside_a_protocols_roles_rule_and_metrics(tmp_path):
    system = biofw.evaluate(timings(tmp_path, '[templates]\ngallery = "subject"'), "l1", all_pairs=True)[0]
    assert (system.document["counts"]["genuine"], system.document["counts"]["impostor"]) == (168, 960)
    assert "subject_eer" not in system.metrics


def test_a_metric_of_trials_that_would_not_fit_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("biofw.engine.plan.BYTES_A_LISTED_TRIAL", 1e15)
    with pytest.raises(biofw.InputError, match="holds every score, and the 54 of mine"):
        biofw.evaluate(timings(tmp_path), "l1")
