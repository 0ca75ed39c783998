"""Plugins that would get better figures than they deserve, and honest ones that look like them."""

import random
import sys
import types

import numpy as np
import pytest

import biofw
from biofw.engine.executors import workers
from tests.people import figures, images, score_matrix, vectors, write_plugin, write_set


@pytest.fixture
def pair_list(tmp_path):
    """Three folds of eight subjects, each with its genuine pairs and as many impostor pairs."""
    write_set(tmp_path, images(subjects=24))
    lines = ["subject_a,image_a,subject_b,image_b,fold"]
    for subject, sample in np.ndindex(24, 3):
        for other in (subject, subject // 8 * 8 + (subject + 1 + sample) % 8):
            sides = ((subject, 4 * subject), (other, 4 * other + 1 + sample))
            lines.append("".join(f"s{who:05},s{who:05}/{row}.png," for who, row in sides) + str(subject // 8))
    (tmp_path / "pairs.csv").write_text("\n".join(lines))
    return tmp_path / "pairs.csv"


@pytest.fixture(params=["search", "pairs"])
def protocol(request):
    return (
        images(subjects=18, trained=6) if request.param == "search" else request.getfixturevalue("pair_list")
    )


def distances(probes, gallery):
    return np.abs(probes[:, np.newaxis] - gallery).sum(axis=2)


@pytest.mark.parametrize(
    ("scale", "side"),
    [
        (lambda scores: scores / scores.mean(axis=1, keepdims=True), "gallery"),
        (lambda scores: scores - scores.min(axis=1, keepdims=True), "gallery"),
        (lambda scores: (scores - scores.mean(1, keepdims=True)) / scores.std(1, keepdims=True), "gallery"),
        (lambda scores: scores / scores.max(axis=0), "probes"),
    ],
)
def test_a_matcher_that_scales_by_its_batch_is_refused(protocol, scale, side):
    biofw.matcher(name="scaled", direction="distance", batch=True)(lambda a, b: scale(distances(a, b)))
    with pytest.raises(biofw.PluginError, match=f"matcher scaled .* rest of the {side}"):
        biofw.evaluate(protocol, "pixels | scaled", jobs=1)


def test_such_a_matcher_is_refused_inside_a_fusion_too():
    @biofw.matcher(direction="distance", batch=True)
    def scaled(probes, gallery):
        return distances(probes, gallery) / distances(probes, gallery).max(axis=1, keepdims=True)

    with pytest.raises(biofw.PluginError, match="matcher scaled"):
        biofw.evaluate(vectors(), "z_score_sum(l1, scaled)")


def test_a_matcher_that_scales_by_its_list_of_pairs_is_refused(pair_list):
    @biofw.matcher(direction="distance")
    class Listed:
        def compare(self, probes, gallery):
            return distances(probes, gallery)

        def compare_pairs(self, probes, gallery):
            scores = np.abs(probes - gallery).sum(axis=1)
            return scores - scores.mean()

    with pytest.raises(biofw.PluginError, match="rest of the pairs"):
        biofw.evaluate(pair_list, "pixels | listed", jobs=1)


def test_a_matcher_that_scales_only_large_batches_is_refused():
    @biofw.matcher(direction="distance", batch=True)
    def adaptive(probes, gallery):
        scores = distances(probes, gallery)
        return (
            scores / np.sort(scores, axis=1)[:, 1:11].mean(1, keepdims=True) if len(gallery) > 10 else scores
        )

    with pytest.raises(biofw.PluginError, match="adaptive gives a trial another score"):
        biofw.evaluate(vectors(subjects=30), "adaptive")


@pytest.mark.parametrize("side", [0, 1], ids=["gallery", "probes"])
def test_a_projector_that_standardises_by_its_own_block_is_refused(protocol, side):
    maps = [np.copy, np.copy]
    maps[side] = lambda rows: (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-6)
    biofw.projector(name="own_block")(lambda training: tuple(maps))
    with pytest.raises(biofw.PluginError, match=r"projector own_block .* in a batch than alone"):
        biofw.evaluate(protocol, "pixels | own_block | l1", jobs=1)


def test_a_fuser_may_never_use_other_probes():
    biofw.fuser(name="centred", gallery_dependent=True)(lambda scores: scores[0] - scores[0].mean(axis=0))
    with pytest.raises(biofw.PluginError, match="fuser centred"):
        biofw.evaluate(vectors(), "centred(l1)")


def by_products(probes, gallery):
    return (probes**2).sum(axis=1)[:, np.newaxis] + (gallery**2).sum(axis=1) - 2 * probes @ gallery.T


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


HONEST_MATCHERS = {
    "squares by products": lambda a, b: by_products(a / 7, b / 7),
    "roots by products": lambda a, b: np.sqrt(np.maximum(by_products(a / 7, b / 7), 0)),
    "half precision": lambda a, b: -unit(a).astype(np.float16) @ unit(b).astype(np.float16).T,
    "constant": lambda a, b: np.zeros((len(a), len(b))),
    "global generator": lambda a, b: np.random.random((len(a), len(b))),
    "own generator": lambda a, b, own=np.random.default_rng(0): own.random((len(a), len(b))),  # noqa: B008
    "random tie breaks": lambda a, b: distances(a, b) + np.random.random((len(a), len(b))),
}


@pytest.mark.parametrize("compare", HONEST_MATCHERS.values(), ids=HONEST_MATCHERS)
def test_an_honest_matcher_is_not_refused(protocol, compare):
    biofw.matcher(name="honest", direction="distance", batch=True)(lambda a, b: compare(a, b))
    counts = biofw.evaluate(protocol, "pixels | honest", jobs=1)[0].counts
    assert counts["genuine"] in (36, 72)


def test_a_random_fuser_is_not_refused_as_a_random_matcher_is_not():
    biofw.fuser(name="either")(lambda scores: np.where(np.random.random(scores.shape[1:]) < 0.5, *scores))
    assert biofw.evaluate(vectors(), "either(l1, euclidean)")[0].counts["genuine"] == 36


def test_half_precision_networks_are_not_refused():
    weights = np.random.default_rng(0).normal(size=(256, 32)).astype(np.float16)
    biofw.extractor(name="net", batch=True)(lambda x: (x.reshape(len(x), -1) / 255).astype("f2") @ weights)
    biofw.projector(name="head")(lambda training: lambda rows: rows.astype("f2") @ weights[:32])
    assert biofw.evaluate(images(noise=0.1), "net | head | l1")[0].metrics["rank1"]["value"] == 1


@pytest.mark.parametrize(
    "transformer",
    [
        '"decomposition.PCA", {"n_components": 8, "whiten": True}',
        '"decomposition.KernelPCA", {"n_components": 8, "kernel": "cosine"}',
        '"discriminant_analysis.LinearDiscriminantAnalysis"',
        '"preprocessing.StandardScaler"',
        '"random_projection.GaussianRandomProjection", {"n_components": 8}',
    ],
)
def test_scikit_learns_transformers_are_not_refused(transformer):
    pytest.importorskip("sklearn")
    result = biofw.evaluate(vectors(subjects=24, trained=12, noise=0.1), f"sklearn({transformer}) | l1")
    assert result[0].metrics["rank1"]["value"] > 0.9


def test_bundled_fusers_are_not_refused_where_samples_and_comparisons_fail(protocol):
    @biofw.extractor
    def picky(image):
        if image[0, 0] % 11 == 0:
            raise biofw.AcquisitionError("no face")
        return image.ravel()

    @biofw.matcher(direction="distance")
    def fussy(probe, gallery):
        if (probe[1] + gallery[1]) % 7 == 0:
            raise biofw.AcquisitionError("no overlap")
        return np.abs(probe - gallery).sum()

    fusers = "min_max_sum", "z_score_sum", "z_score_max", "logistic", "z_norm", "t_norm", "s_norm"
    lines = ["picky | fussy", *(f"{fuser}(picky | fussy, pixels | l1)" for fuser in fusers)]
    alone, *fused = biofw.evaluate(protocol, lines, jobs=1)
    assert alone.counts["failed_genuine"] > 0
    assert [system.counts for system in fused] == [alone.counts] * len(fusers)


@pytest.fixture
def eager(monkeypatch):
    """Start workers for any work at all, and fork them whatever other tests have imported."""
    monkeypatch.setattr(workers, "SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "SECONDS_WORTH_NEW_INTERPRETERS", 0)
    monkeypatch.setattr(workers, "HANG_AFTER_FORK", frozenset())


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("draw", [random.random, np.random.random], ids=["random", "numpy"])
def test_a_step_that_flips_at_random_repeats_on_any_number_of_jobs(draw):
    biofw.extractor(name="flip")(lambda image: image[:, ::-1] if draw() < 0.5 else image)
    runs = [
        biofw.evaluate(images(noise=0.1), "flip | l1", jobs=jobs, seed=seed)
        for jobs, seed in [(1, 0), (2, 0), (1, 1)]
    ]
    assert figures(runs[0]) == figures(runs[1])
    assert not np.array_equal(score_matrix(runs[0]), score_matrix(runs[2]))
    assert 0.2 < runs[0][0].metrics["rank1"]["value"] < 0.8  # each sample has its own coin
    assert not runs[0][0].document["notes"]


@pytest.mark.usefixtures("eager")
def test_a_step_that_draws_for_a_few_samples_only_repeats():
    columns = images()
    columns["image"][20::3, 0, 0] = 0
    biofw.extractor(name="rare")(lambda image: image if image[0, 0] else image + 99 * np.random.random())
    runs = []
    for jobs in (1, 2):
        np.random.seed(jobs)
        runs.append(score_matrix(biofw.evaluate(columns, "rare | l1", jobs=jobs)))
    np.testing.assert_array_equal(*runs)


def test_a_fit_draws_from_the_runs_seed_and_the_callers_generators_are_left_alone():
    drawn = []
    biofw.projector(name="drawing")(lambda _: drawn.append((random.random(), np.random.random())) or np.copy)
    for own, seed in enumerate([0, 0, 1]):
        random.seed(own)
        np.random.seed(own)
        biofw.evaluate(vectors(), "drawing | l1", seed=seed)
        assert random.random() == random.Random(own).random()
        assert np.random.random() == np.random.RandomState(own).random()
    assert drawn[0] == drawn[1]
    assert set(drawn[0]).isdisjoint(drawn[2])


def test_the_generator_of_a_loaded_torch_is_seeded_and_restored(monkeypatch):
    own, torch = np.random.RandomState(5), types.ModuleType("torch")
    torch.manual_seed, torch.cuda = own.seed, types.SimpleNamespace(is_initialized=lambda: False)
    torch.set_rng_state = lambda saved: own.set_state(saved.state)
    torch.get_rng_state = lambda: types.SimpleNamespace(
        state=(state := own.get_state()), numpy=lambda: np.append(state[1], state[2])
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    biofw.extractor(name="dropout")(lambda image: image * (own.random(image.shape) < 0.5))
    first = score_matrix(biofw.evaluate(images(), "dropout | l1", jobs=1))
    assert own.random() == np.random.RandomState(5).random()
    np.testing.assert_array_equal(score_matrix(biofw.evaluate(images(), "dropout | l1", jobs=1)), first)


def test_an_error_in_a_batch_stops_the_run():
    @biofw.extractor(batch=True)
    def greedy(stack):
        if len(stack) > 6:
            raise MemoryError("out of memory")
        return stack

    with pytest.raises(biofw.PluginError, match=r"(?s)greedy.*batch of \d+.*out of memory"):
        biofw.evaluate(images(), "greedy | l1", jobs=1)


@pytest.mark.parametrize(
    "line", ["{} | l1", "resize(8, 8) | {} | l1", "z_score_sum({0} | l1, {0} | euclidean)"]
)
def test_a_system_that_never_reads_the_sample_gets_no_curve_and_the_reason(tmp_path, line):
    manifest, rows = write_set(tmp_path, images()), vectors()
    names = [f"{subject}/{row}.png" for row, subject in enumerate(rows["subject"])]
    np.savez(tmp_path / "table.npz", names=names, embeddings=rows["embedding"])
    biofw.extractor(name="reading")(lambda image, context: image)
    systems = {"table": line.format(f"precomputed({str(tmp_path / 'table.npz')!r})"), "own": "reading | l1"}
    result = biofw.evaluate(manifest, systems, degrade="noise", jobs=1)
    assert {curve["system"] for curve in result.document["robustness"]} == {"own"}
    assert "precomputed does not read the sample" in " ".join(result["table"].document["notes"])


def test_a_plugin_that_reads_a_table_with_polars_runs_in_several_processes(cli, tmp_path):
    manifest = write_set(tmp_path / "set", images(subjects=24))
    (tmp_path / "boxes.csv").write_text("top\n" + "2\n" * 5000)
    source = f"""
        import polars as pl
        from biofw.engine.executors import workers

        workers.SECONDS_WORTH_PROCESSES = workers.SECONDS_WORTH_NEW_INTERPRETERS = 0

        @biofw.extractor
        def cropped(image):
            return image[pl.read_csv({str(tmp_path / "boxes.csv")!r}).filter(pl.col("top") > 0)["top"][0] :]
    """
    write_plugin(tmp_path / "mine.py", source)
    arguments = "--plugin", "mine.py", "-s", "cropped | l1", "--jobs", 2, "--out", "run"
    cli("evaluate", manifest, *arguments, timeout=120)
    assert biofw.load(tmp_path / "run")[0].counts["genuine"] == 72
