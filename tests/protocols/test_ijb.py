"""IJB's folder `meta`, and the pooling of templates."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import biofw
from tests.benchmarks.ijb_script import pooled, true_accepts
from tests.ijb_stand_in import write_ijb


@pytest.fixture(scope="module")
def meta(tmp_path_factory):
    return write_ijb(tmp_path_factory.mktemp("IJBC"), 30, 200, 1500, 5000, 24, noise=1.5)


def run(folder, embeddings, options="", **more):
    return biofw.evaluate(folder, "embedding", format=f'ijb("{embeddings.as_posix()}", {options})', **more)


def templates_of(meta, weighted):
    templates, media = np.loadtxt(meta / "ijbc_face_tid_mid.txt", int, usecols=(1, 2), unpack=True)
    weights = np.loadtxt(meta / "ijbc_name_5pts_score.txt", usecols=[11])[:, None] if weighted else 1
    return dict(
        zip(*pooled(np.load(meta.parent / "embeddings.npy") * weights, templates, media), strict=True)
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_verification_gives_the_true_accepts_of_a_script(meta, weighted):
    features, pairs = templates_of(meta, weighted), np.loadtxt(meta / "ijbc_template_pair_label.txt", int)
    scores = np.array([features[one] @ features[other] for one, other, _ in pairs])
    result = run(meta, meta.parent / "embeddings.npy", f"weighted={weighted}")
    for far, expected in [*true_accepts(scores, pairs[:, 2] == 1).items()][3:]:
        found = result[0].metrics[f"tar@far={far}"]
        assert found["low"] < found["value"] == pytest.approx(expected) == found["count"] / found["total"]
    assert result[0].counts["subjects"] == 30
    assert "TAR@FAR=1e-3" in str(result)
    assert "FNMR at" not in str(result)


@pytest.mark.parametrize(("options", "galleries"), [("", "12"), ("gallery=2", "2")])
def test_search_in_one_gallery_or_in_both(meta, options, galleries):
    def listed(name):
        return dict(np.loadtxt(meta / f"ijbc_1N_{name}.csv", int, delimiter=",", skiprows=1))

    features = templates_of(meta, weighted=False)
    gallery = {key: it for number in galleries for key, it in listed(f"gallery_G{number}").items()}
    hits = [
        gallery[max(gallery, key=lambda enrolled: features[enrolled] @ features[probe])] == subject
        for probe, subject in listed("probe_mixed").items()
        if subject in gallery.values()
    ]
    metrics = run(meta.parent, meta.parent / "embeddings.npy", f'task="1:N", {options}')[0].metrics
    assert (metrics["rank1"]["count"], metrics["rank1"]["total"]) == (sum(hits), len(hits))
    assert ("fnir@fpir=0.1" in metrics) == (galleries == "2")


def test_the_folder_is_recognised_and_its_pictures_come_with_their_landmarks(tmp_path):
    meta = write_ijb(tmp_path, 3, 5, 12, 15, 4)
    (tmp_path / "loose_crop").mkdir()
    for number, pixels in enumerate(
        np.random.default_rng(0).integers(0, 256, (12, 112, 112, 3), np.uint8), 1
    ):
        Image.fromarray(pixels).save(tmp_path / f"loose_crop/{number}.jpg")
    np.savez(
        tmp_path / "named.npz",
        names=[f"{it}.jpg" for it in range(1, 13)],
        embeddings=np.load(tmp_path / "embeddings.npy"),
    )
    by_name = f'precomputed("{tmp_path.as_posix()}/named.npz") | normalized_correlation'
    result = biofw.evaluate(meta, ['align(8, preset="arcface") | l1', by_name])
    assert [(it.counts["genuine"], it.counts["failed_genuine"]) for it in result] == [(5, 0)] * 2
    in_order = run(meta, tmp_path / "embeddings.npy")
    assert in_order[0].metrics["auc"] == result[1].metrics["auc"]
    assert len(biofw.compare(result, in_order)) == 3


@pytest.mark.parametrize(
    ("file", "change", "options", "message"),
    [
        ("template_pair_label.txt", lambda lines: [*lines, "99999 1 0"], "", "has no such template"),
        ("face_tid_mid.txt", lambda lines: lines[1:], "", "1,500 embeddings, but .* lists 1,499 pictures"),
        ("name_5pts_score.txt", lambda lines: lines[::-1], "weighted=True", "in the same order"),
        ("1N_probe_mixed.csv", lambda lines: lines[1:], 'task="1:N"', "needs a header with template_id"),
    ],
)
def test_lists_that_disagree_are_refused(meta, tmp_path, file, change, options, message):
    path = shutil.copytree(meta, tmp_path / "meta") / f"ijbc_{file}"
    path.write_text("\n".join(change(path.read_text().splitlines())))
    with pytest.raises(biofw.InputError, match=message):
        run(tmp_path, meta.parent / "embeddings.npy", options)


def pooled_gallery(folder, keys, quality=(1, 3, 2)):
    """Return what the matcher gets for a template of (3, 4) and (0, 2) from one video, and a still (4, 0)."""
    np.save(folder / "e.npy", np.array([(3, 4), (0, 2), (4, 0), (1, 1), (1, 2)], np.float32))
    rows = [f"a,gallery,{medium},{weight}" for medium, weight in zip(["v", "v", ""], quality, strict=True)]
    (folder / "m.csv").write_text(
        "\n".join(["subject,role,video,quality", *rows, "a,probe,,1", "b,probe,,1"])
    )
    sections = '[samples]\nmanifest = "m.csv"\n[channels.embedding]\nstack = "e.npy"\n[templates]'
    (folder / "p.toml").write_text(f"format = 1\n{sections}\n{keys}")
    seen = []
    biofw.matcher(lambda probe, gallery: seen.append(gallery) or probe[0], name="spy", direction="distance")
    biofw.evaluate(folder / "p.toml", "spy", jobs=1)
    return seen[0]


@pytest.mark.parametrize(
    ("keys", "quality", "expected"),
    [
        ("", (1, 3, 2), (7 / 3, 2)),
        ('medium = "video"', (1, 3, 2), (2.75, 1.5)),
        ('weight = "quality"', (1, 3, 2), (11 / 6, 10 / 6)),
        ('weight = "quality"', (0, 0, 0), (7 / 3, 2)),
        ('weight = "quality"\nmedium = "video"', (1, 3, 2), (9.5 / 4, 5 / 4)),
        ('unit_length = "samples"', (1, 3, 2), (1.6 / 3, 1.8 / 3)),
        ('unit_length = "templates"', (1, 3, 2), np.array([7, 6]) / np.hypot(7, 6)),
        ('unit_length = "both"', (1, 3, 2), np.array([1.6, 1.8]) / np.hypot(1.6, 1.8)),
    ],
)
def test_pooling(tmp_path, keys, quality, expected):
    assert_allclose(pooled_gallery(tmp_path, f'rule = "mean_feature"\n{keys}', quality), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('medium = "video"', 'need rule = "mean_feature"'),
        ('rule = "mean_feature"\nweight = "qualty"', "Did you mean 'quality'"),
        (
            'rule = "mean_feature"\nweight = "quality"',
            r"must be a number from 0 up:\s+- row 3: '-1'\s+- row 4: ''",
        ),
    ],
)
def test_pooling_that_cannot_be_done_is_refused(tmp_path, keys, message):
    with pytest.raises(biofw.InputError, match=message):
        pooled_gallery(tmp_path, keys, (1, -1, ""))
