import numpy as np
import pytest

import biofw
from tests.people import vectors


def with_attacks():
    """Each subject's last two samples are a print and a replay, and the replays are the nearer."""
    columns = vectors(subjects=20, each=6)
    columns["attack"] = ["", "-", "bonafide", "", "print", "replay"] * 20
    columns["embedding"][4::6] += 1
    columns["embedding"][5::6] = columns["embedding"][::6] + 0.1
    return columns


def test_attacks_move_no_bona_fide_figure_and_meet_only_their_claimed_subject():
    columns = with_attacks()
    system = biofw.evaluate(columns, "l1")[0]
    kept = np.arange(120) % 6 < 4
    alone = biofw.evaluate({name: np.array(cells)[kept] for name, cells in columns.items()}, "l1")[0]
    assert system.metrics == alone.metrics
    assert system.counts == alone.counts | {"attack": 40}
    distances = np.abs(columns["embedding"][4::6] - columns["embedding"][::6]).sum(axis=1)
    attacks = system.document["attacks"]
    assert attacks["print"]["iapar"]["value"] == np.mean(distances <= system.metrics["eer"]["threshold"])
    assert attacks["replay"]["iapar"]["count"] == attacks["replay"]["iapar"]["total"] == 20


def test_an_attack_is_never_enrolled_and_no_step_can_see_that_it_is_one():
    @biofw.extractor
    def peeks(vector, context):
        assert "attack" not in context.metadata
        return vector

    columns = with_attacks()
    assert "replay" in repr(biofw.evaluate(columns, "peeks | l1"))
    columns["role"][4] = "gallery"
    with pytest.raises(biofw.InputError, match="an attack cannot be enrolled"):
        biofw.evaluate(columns, "l1")


@pytest.mark.parametrize(
    ("columns", "species"),
    [
        ({"label": ["target"] * 2 + ["nontarget"] * 2 + ["spoof"] * 3}, "spoof"),
        ({"label": [1, 1, 0, 0, 1, 0, 1], "attack": ["-"] * 4 + ["A07", "a07", "A07"]}, "a07"),
    ],
)
def test_a_score_files_attacks_are_neither_genuine_nor_impostor_and_are_saved(tmp_path, columns, species):
    result = biofw.measure(columns | {"score": [8, 9, 1, 2, 7, 3, np.nan]}, out=tmp_path)
    assert [result[0].counts[name] for name in ("genuine", "impostor", "attack")] == [2, 2, 3]
    assert result[0].document["attacks"][species]["iapar"]["count"] == 1
    assert biofw.load(tmp_path).run.entries[0].tally.attacks.names == [species]


def test_attack_videos_are_templates_as_bona_fide_ones_are():
    columns = vectors(subjects=10, each=7)
    columns |= {"attack": ([""] * 4 + ["replay"] * 3) * 10, "template": (["own"] + ["video"] * 6) * 10}
    result = biofw.evaluate(columns, "l1")
    frames = columns["embedding"].reshape(10, 7, -1)
    distances = np.abs(frames - frames[:, :1]).sum(axis=2)
    tally = result.run.entries[0].tally
    assert np.allclose(tally.attacks.score, -distances[:, 4:].min(axis=1))
    assert np.allclose(tally.genuine.score, -distances[:, 1:4].min(axis=1))


def test_a_listed_attack_counts_only_against_the_subject_that_it_claims(tmp_path):
    columns = with_attacks()
    np.save(tmp_path / "x.npy", columns["embedding"])
    rows = map(",".join, zip(columns["subject"], map(str, range(120)), columns["attack"], strict=True))
    (tmp_path / "list.csv").write_text("\n".join(["subject,name,attack", *rows]))
    pairs = [f"{one},{other}" for one in range(0, 120, 6) for other in range(120) if other % 6]
    (tmp_path / "pairs.csv").write_text("\n".join(["gallery,probe", *pairs]))
    (tmp_path / "p.toml").write_text(
        'format = 1\n[samples]\nmanifest = "list.csv"\n[channels.embedding]\nstack = "x.npy"\n'
        '[trials]\npairs = "pairs.csv"'
    )
    listed, searched = biofw.evaluate(tmp_path / "p.toml", "l1"), biofw.evaluate(columns, "l1")
    assert listed[0].document["attacks"]["print"]["iapar"]["total"] == 20
    assert listed[0].counts["attack"] == searched[0].counts["attack"]
    assert any("Left out 760 pairs" in note for note in listed.document["protocols"][0]["notes"])


def test_a_fuser_for_ranks_alone_runs_beside_attacks():
    biofw.fuser(name="by_row", gallery_dependent=True)(
        lambda scores: scores[0] / scores[0].std(axis=1, keepdims=True)
    )
    result = biofw.evaluate(with_attacks(), ["l1", "by_row(l1)"])
    assert result[1].metrics["rank1"] == result[0].metrics["rank1"]
