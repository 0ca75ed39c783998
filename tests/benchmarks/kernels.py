"""Each kernel, through its public plugin, against the fastest peer. All but CCA run on one thread."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import biofw
from biofw.metrics import rates
from biofw_plugins.extractors.block_dct import BlockDct
from biofw_plugins.extractors.histogram import Histogram
from biofw_plugins.extractors.lbp_histogram import LbpHistogram
from biofw_plugins.matchers.chi_square import ChiSquare
from biofw_plugins.matchers.l1 import L1
from biofw_plugins.matchers.normalized_correlation import NormalizedCorrelation
from biofw_plugins.preprocessors.lbp import Lbp
from biofw_plugins.preprocessors.resize import Resize
from biofw_plugins.projectors.cca import Cca
from biofw_protocols.demo import demo_columns
from tests.benchmarks.harness import Row, UnavailableError, need, race, real_data


def _faces(count):
    """Yale B's if they are at hand, and else the demo's; and what to call them."""
    try:
        paths = sorted(real_data("yaleb").glob("*/*E*.pgm"))
        images, name = (
            [need("PIL.Image").open(path) for path in paths[:: len(paths) // count][:count]],
            "faces",
        )
    except UnavailableError:
        images, name = demo_columns()["image"], "synthetic faces"
    return [np.asarray(images[index % len(images)], np.float32) for index in range(count)], name


def _random(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def _opencv():
    cv2 = need("cv2")
    if not hasattr(cv2, "face"):
        raise UnavailableError("OpenCV lacks its contrib modules (pip install --group peers)")
    cv2.setNumThreads(1)
    return cv2


def resize(setting):
    pillow, (images, name), step = need("PIL.Image"), _faces(128), Resize(64, 64)
    pictures = [pillow.fromarray(image) for image in images]

    def ours():
        return [step.preprocess(image) for image in images]

    def theirs():
        return [picture.resize((64, 64), pillow.Resampling.BILINEAR) for picture in pictures]

    mine, other = race(ours, theirs, items=len(images))
    yield Row(f"Resize {name} to 64x64", mine, "Pillow", other, np.allclose(ours(), theirs(), atol=1e-3))


def lbp(setting):
    """OpenCV branches on each comparison, so its time depends on the images."""
    faces, name = _faces(128)
    yield _lbp_row(name, [Resize(80, 80).preprocess(face) for face in faces])
    yield _lbp_row("noise", 255 * _random(128, 80, 80))


def _lbp_row(name, images):
    peer, extractor = _opencv().face.LBPHFaceRecognizer_create(2, 8, 8, 8), LbpHistogram()
    grey = [image.round().astype(np.uint8) for image in images]
    floats, labels = [image.astype(np.float32) for image in grey], np.arange(len(grey), dtype=np.int32)

    def ours():
        for image in floats:
            extractor.extract(image)

    mine, other = race(ours, lambda: peer.train(grey, labels), items=len(grey))
    # OpenCV drops the border, starts from the east, keeps all 256 codes, and lets rounding decide ties.
    codes = Lbp().preprocess(floats[0])[2:74, 2:74]
    alike = Histogram(256).extract((codes >> 4 | codes << 4) & 255).ravel()
    agree = np.abs(alike - peer.getHistograms()[0].ravel()).sum() / (2 * 64) < 0.03
    return Row(f"LBP(8,2) histograms, 80x80 {name}", mine, "OpenCV LBPH", other, agree, 25)


def chi_square(setting):
    faces, name = _faces(768)
    histograms = np.stack([LbpHistogram().extract(Resize().preprocess(face)).ravel() for face in faces])
    yield _chi_square_row(f"histograms of {name}", histograms[:256], histograms[256:])
    yield _chi_square_row("any floats", _random(256, 3776), _random(512, 3776))


def _chi_square_row(name, probes, gallery):
    cv2, few = _opencv(), probes[:16]

    def theirs():
        return [[cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT) / 2 for b in gallery] for a in few]

    (mine,) = race(lambda: ChiSquare().compare(probes, gallery), items=len(probes) * len(gallery))
    (other,) = race(theirs, items=len(few) * len(gallery))
    agree = np.allclose(ChiSquare().compare(probes, gallery)[: len(few)], theirs(), rtol=1e-5)
    return Row(f"Chi-square, 3776 dimensions, {name}", mine, "OpenCV compareHist", other, agree, 12)


def l1(setting):
    faiss, probes, gallery = need("faiss"), _random(256, 3776), _random(512, 3776)
    contenders = (
        lambda: L1().compare(probes, gallery),
        lambda: faiss.pairwise_distances(probes, gallery, faiss.METRIC_L1),
    )
    with threadpool_limits(1):
        mine, other = race(*contenders, items=len(probes) * len(gallery))
    yield Row(
        "L1, 3776 dimensions", mine, "faiss", other, np.allclose(*(f() for f in contenders), rtol=1e-5), 2
    )


def correlation(setting):
    probes, gallery, matcher = _random(1024, 512) - 0.5, _random(2048, 512) - 0.5, NormalizedCorrelation()
    with threadpool_limits(1):
        mine, other = race(lambda: matcher.compare(probes, gallery), lambda: probes @ gallery.T, rounds=15)
    lengths = np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(gallery, axis=1))
    agree = np.allclose(matcher.compare(probes, gallery), probes @ gallery.T / lengths, atol=1e-6)
    yield Row("Normalized correlation, 1024x2048x512", mine, "matrix product", other, agree, 1 / 1.15)


def dct(setting):
    fft, images, extractor = need("scipy.fft"), list(255 * _random(128, 64, 64)), BlockDct()

    def ours():
        return [extractor.extract(image) for image in images]

    def theirs():
        return [fft.dctn(image.reshape(8, 8, 8, 8), axes=(1, 3), norm="ortho") for image in images]

    mine, other = race(ours, theirs, items=len(images), rounds=15)
    kept = np.stack(theirs()).swapaxes(2, 3)[..., [0, 1, 2, 1, 0], [1, 0, 0, 1, 2]]
    agree = np.allclose(ours(), kept / np.linalg.norm(kept, axis=-1, keepdims=True), atol=1e-5)
    yield Row("Block DCT, 64x64", mine, "scipy.fft.dctn", other, agree, 3)


def cca(setting):
    samples, pixels = (200, 1600) if setting.quick else (850, 6400)
    shared, mixtures = _random(samples, 20) - 0.5, _random(2, 20, pixels) - 0.5
    views = list(shared @ mixtures + _random(2, samples, pixels))
    ridges = [view.var(axis=0, ddof=1).sum() / (samples - 1) for view in views]  # mean non-zero eigenvalues
    peer = need("cca_zoo.linear").RidgeCCA(
        samples - 1, shrinkage=[float(ridge / (1 + ridge)) for ridge in ridges]
    )
    training = biofw.Training(*views, np.arange(samples))
    mine, other = race(
        lambda: Cca().fit(training), lambda: peer.fit(views), rounds=3, clock=time.perf_counter
    )
    first = Cca().fit(training).project_gallery(views[0])[:, 0], peer.transform(views)[0][:, 0]
    agree = abs(np.corrcoef(*first)[0, 1]) > 0.999
    yield Row(f"CCA fit, {samples} x {pixels}, all cores", mine, "cca-zoo RidgeCCA", other, agree, 2)


def roc(setting):
    metrics, count = need("sklearn.metrics"), 10**6 if setting.quick else 10**7
    genuine = np.arange(count) < count // 1000
    scores = np.random.default_rng(0).standard_normal(count, np.float32) + np.float32(3) * genuine
    sides = scores[genuine], scores[~genuine]

    def ours():
        curve = rates.Roc.from_scores(*sides)
        return curve.curve(), curve.eer()

    def theirs():
        fmr, accepted, _ = metrics.roc_curve(genuine, scores)
        return np.interp(0, fmr + accepted - 1, fmr)

    mine, other = race(ours, theirs, rounds=2)
    agree = abs(ours()[1] - theirs()) < 1e-9
    yield Row(f"ROC and EER, {count:,} scores", mine, "scikit-learn roc_curve", other, agree, 20)
