"""Writes made-up data in the layout of IJB-C's folder `meta`. The default sizes are IJB-C's own."""

import numpy as np
import polars as pl


def write_ijb(
    folder, subjects=3531, probes=19_593, images=469_375, pairs=15_658_489, dimensions=512, noise=3.0
):
    """Write `meta` and `embeddings.npy`. Each subject has one gallery template, and any probes."""
    random, count = np.random.default_rng(0), subjects + probes
    (meta := folder / "meta").mkdir(parents=True)
    numbers = np.sort(random.choice(8 * count, count, replace=False)) + 1
    subject = np.concatenate([np.arange(subjects), random.integers(0, subjects, probes)])
    sizes = random.lognormal(0, 1.2, count)
    template = np.sort(
        np.append(np.arange(count), random.choice(count, images - count, p=sizes / sizes.sum()))
    )
    medium = np.cumsum((np.diff(template, prepend=-1) > 0) | (random.random(images) < 0.25))
    names = [f"{row + 1}.jpg" for row in range(images)]

    def write(name, *columns, header=None):
        table = pl.DataFrame(list(columns), schema=header, orient="col")
        table.write_csv(meta / f"ijbc_{name}", include_header=bool(header), separator="," if header else " ")

    write("face_tid_mid.txt", names, numbers[template], medium)
    points = np.array([38, 52, 74, 52, 56, 72, 42, 92, 71, 92])[:, None] + random.normal(0, 2, (10, images))
    write("name_5pts_score.txt", names, *points.round(3), random.uniform(0.1, 1, images).round(3))
    bounds = {
        "gallery_G1": (0, subjects // 2),
        "gallery_G2": (subjects // 2, subjects),
        "probe_mixed": (subjects, count),
    }
    for name, (first, end) in bounds.items():
        own = template[(first <= template) & (template < end)]
        write(f"1N_{name}.csv", numbers[own], subject[own] + 1, header=["TEMPLATE_ID", "SUBJECT_ID"])
    listed = random.random(subjects * probes, np.float32) < (pairs - probes) / (subjects * probes - probes)
    listed[subject[subjects:] * probes + np.arange(probes)] = True
    gallery, probe = np.divmod(np.flatnonzero(listed), probes)
    genuine = gallery == subject[subjects + probe]
    write("template_pair_label.txt", numbers[gallery], numbers[subjects + probe], genuine.astype(np.int8))

    identities = random.standard_normal((subjects, dimensions), np.float32)
    conditions = random.standard_normal((medium[-1] + 1, dimensions), np.float32)
    embeddings = np.lib.format.open_memmap(folder / "embeddings.npy", "w+", np.float32, (images, dimensions))
    for rows in np.array_split(np.arange(images), 32):
        own = random.standard_normal((len(rows), dimensions), np.float32)
        embeddings[rows] = identities[subject[template[rows]]] + noise * conditions[medium[rows]] + own
    embeddings.flush()
    return meta
