"""The matchers of signatures, fingerprints and iris codes, on one thread."""

import numpy as np

from biofw import Ragged
from biofw_plugins.extractors.minutia_discs import MinutiaDiscs
from biofw_plugins.extractors.pen_features import PenFeatures
from biofw_plugins.matchers.dtw import Dtw
from biofw_plugins.matchers.masked_hamming import MaskedHamming
from biofw_plugins.matchers.minutia_pairs import MinutiaPairs
from biofw_plugins.readers.minutiae import IsoMinutiae
from tests.benchmarks.harness import Row, need, race, real_data


def dtw(setting):
    peer, folder = need("dtaidistance.dtw_ndim"), real_data("svc2004")
    paths = [folder / f"U{writer}S11.TXT" for writer in range(1, 11 if setting.quick else 41)]
    signatures = [PenFeatures().extract(np.loadtxt(path, skiprows=1)) for path in paths]
    random = np.random.default_rng(0)
    works = {"SVC2004's signatures, 3 features": signatures}
    for points, features, count in (30, 3, 60), (2000, 1, 4), (300, 20, 8):
        works[f"{points:,} points x {features}"] = list(random.normal(size=(count, points, features)))
    for work, series in works.items():
        ragged, doubles = Ragged.of(series), [one.astype(np.float64) for one in series]
        rows, columns = np.triu_indices(len(series), 1)
        sides = ragged[rows], ragged[columns]

        def ours(sides=sides):
            return Dtw().compare_pairs(*sides)

        def theirs(doubles=doubles):
            options = {"use_c": True, "parallel": False, "compact": True, "inner_dist": "euclidean"}
            return np.array(peer.distance_matrix(doubles, **options))

        lengths = np.diff(ragged.offsets)
        agree = np.allclose(ours() * (lengths[rows] + lengths[columns]), theirs(), 1e-4)
        timings = race(ours, theirs, items=len(rows), rounds=3)
        yield Row(f"DTW, {work}, a pair", timings[0], "dtaidistance", timings[1], agree, least_ratio=2)


def minutiae(setting):
    for folder in sorted(real_data("fvc2002").glob("DB?_B")):
        records = [IsoMinutiae().read(path, path.read_bytes()) for path in sorted(folder.glob("*.iso"))]
        prints = Ragged.of([*map(MinutiaDiscs().extract, records)])
        (timing,) = race(lambda it=prints: MinutiaPairs().compare(it, it), items=len(prints) ** 2, rounds=3)
        yield Row(f"minutia_pairs on {folder.name}, a pair", timing, "", None, True)


def iris(setting):
    bits = np.random.default_rng(0).random((200, 2, 8, 256)) < [[[0.5]], [[0.8]]]
    codes = np.packbits(bits, axis=-1)

    def ours():
        return MaskedHamming(shifts=8, step=2).compare(codes, codes)

    def theirs():
        words, shares = codes.reshape(200, 2, -1).view(np.uint64), []
        for shift in range(-16, 17, 2):
            moved = np.packbits(np.roll(bits, shift, -1), axis=-1).reshape(200, 1, 2, -1).view(np.uint64)
            valid = moved[:, :, 1] & words[:, 1]
            differing = valid & (moved[:, :, 0] ^ words[:, 0])
            shares.append(np.bitwise_count(differing).sum(-1) / np.bitwise_count(valid).sum(-1))
        return np.min(shares, axis=0)

    timings = race(ours, theirs, items=200**2, rounds=3)
    work = "masked_hamming, 2,048 bits at 17 shifts, a pair"
    yield Row(work, timings[0], "NumPy on words", timings[1], np.allclose(ours(), theirs(), atol=1e-6))
