"""Writers of made-up input for `growth`. Each fills the current folder, for a size that it is given."""

import io
import pickle
import struct
from pathlib import Path

import numpy as np
import polars as pl
import scipy.io
import soundfile
from PIL import Image

from tests.ijb_stand_in import write_ijb

random = np.random.default_rng(0)


def text(path, frame, *columns):
    frame.select(columns or pl.all()).write_csv(path, separator=" ", include_header=False)


def trial_table(count):
    """Half are genuine. Each subject has 40 samples, and about 500 trials."""
    people = max(count // 500, 20)
    one = random.integers(0, people, count)
    other = np.where(
        genuine := random.random(count) < 0.5, one, (one + random.integers(1, people, count)) % people
    )
    first, second = random.integers(0, 20, (2, count))
    scores = random.normal(2.5 * genuine, size=(2, count)).round(5)
    frame = pl.DataFrame(
        {"a": one, "b": other, "i": first, "j": second + 20, "label": genuine.astype(np.int8)}
    )
    return frame.select(
        "label",
        gallery=pl.format("id{}/v/{}.wav", "a", "i"),
        probe=pl.format("id{}/v/{}.wav", "b", "j"),
        gallery_subject=pl.format("id{}", "a"),
        probe_subject=pl.format("id{}", "b"),
        score=scores[0],
        other=scores[1],
        word=np.where(genuine, "target", "nontarget"),
    ).unique(["gallery", "probe"], maintain_order=True)


def trials(count):
    """The same trials in each tool's layout, a second system's scores, and tables to join."""
    frame = trial_table(count)
    named = frame.select("gallery", "probe", "gallery_subject", "probe_subject", "score")
    named.write_csv("a.csv")
    named.write_parquet("a.parquet")
    mixed = frame.sample(fraction=1, shuffle=True, seed=0)
    mixed.with_columns(score="other").select(named.columns).write_csv("b.csv")
    text("scores", frame, "gallery", "probe", "score")
    text("trials", mixed, "gallery", "probe", "word")
    text("veri_test.txt", mixed, "label", "gallery", "probe")
    text("bob.txt", frame, "gallery_subject", "gallery", "probe_subject", "probe", "score")
    text("true.txt", frame.filter(label=1), "score")
    text("false.txt", frame.filter(label=0), "score")
    np.savez("a.npz", label=frame["label"], score=frame["score"])
    scipy.io.savemat("a.mat", {"label": frame["label"].to_numpy(), "score": frame["score"].to_numpy()})
    samples = pl.concat([frame["gallery"], frame["probe"]]).unique(maintain_order=True)
    pl.DataFrame(
        {"sample": samples, "sharp": random.random(len(samples)), "pose": random.random(len(samples))}
    ).write_csv("quality.csv")
    people = frame["gallery_subject"].unique(maintain_order=True)
    pl.DataFrame({"subject": people, "accent": random.integers(0, 5, len(people))}).write_csv("people.csv")


def workbook(count):
    trial_table(count).select("gallery_subject", "probe_subject", "score").write_excel("a.xlsx")


def spoofs(count):
    """A key and scores as ASVspoof keeps them, for a verifier and for a detector."""
    kind = random.choice(["target", "nontarget", "spoof"], count, p=[0.1, 0.3, 0.6])
    frame = pl.DataFrame(
        {"who": random.integers(0, count // 500, count), "kind": kind, "by": random.integers(7, 20, count)}
    )
    frame = frame.select(
        "kind",
        speaker=pl.format("LA_{}", "who"),
        file=pl.format("LA_E_{}", pl.int_range(count)),
        species=pl.when(kind="spoof").then(pl.format("A{}", "by")).otherwise(pl.lit("bonafide")),
        score=random.normal(3 * (kind == "target") + 2 * (kind == "spoof")).round(5),
    )
    text("key", frame, "speaker", "file", "species", "kind")
    text("verifier", frame, "speaker", "file", "score")
    text("detector", frame, "file", "score")


def matrix(cells):
    side = round(cells**0.5)
    np.save("m.npy", scores := (random.normal(size=(side, side)) + 3 * np.eye(side)).astype(np.float32))
    names = [f"s{number}" for number in range(side)]
    pl.DataFrame(scores.round(4), schema=names).insert_column(0, pl.Series("probe", names)).write_csv("m.csv")


def searches(cells):
    """pyeer's layout: every probe against every template, and a list of the mates."""
    side = round(cells**0.5)
    probe, template = np.divmod(np.arange(side**2), side)
    frame = pl.DataFrame(
        {"p": probe, "t": template, "score": random.normal(3 * (probe == template)).round(5)}
    )
    frame = frame.select(pl.format("p{}", "p"), pl.format("t{}", "t"), "score")
    text("scores.txt", frame)
    text("true.txt", frame[:: side + 1], "p", "t")


def vectors(count, each, width=64):
    subject = np.arange(count) // each
    return subject, (
        random.normal(size=(subject[-1] + 1, width))[subject] + random.normal(size=(count, width))
    ).astype("f4")


def embeddings(count):
    """500 subjects at any size, so that the trials grow as the samples do."""
    subject, values = vectors(count, count // 500)
    columns = {"subject": subject, "quality": random.random(count), "video": np.arange(count) // 4}
    np.savez("e.npz", embeddings=values, labels=subject, quality=columns["quality"])
    scipy.io.savemat("e.mat", {"embeddings": values, "labels": subject})
    frame = pl.DataFrame(columns)
    frame.with_columns(embedding=values).write_parquet("e.parquet")
    frame.hstack(pl.DataFrame(values.round(4), schema=[f"f{it}" for it in range(64)])).write_csv("e.csv")
    role = np.where(np.arange(count) % (count // 500) < count // 1000, "gallery", "probe")
    frame.with_columns(embedding=values, role=role, burst=np.arange(count) // 10).write_parquet("t.parquet")
    rule = (
        'rule = "mean_feature"\nmedium = "video"\nweight = "quality"\nunit_length = "both"\nprobe = "burst"'
    )
    Path("t.toml").write_text(f'format = 1\n[samples]\nmanifest = "t.parquet"\n[templates]\n{rule}\n')


def template_pairs(count):
    """Each probe meets its own subject's template of five samples, and a few meet all."""
    subject, values = vectors(count, count // 100)
    pl.DataFrame(
        {"subject": subject, "take": np.arange(count) % (count // 100), "embedding": values}
    ).write_parquet("e.parquet")
    roles = "gallery = { take = { at_most = 4 } }\nprobe = { take = { above = 4 } }\nimpostor = { take = 5 }"
    Path("e.toml").write_text(f'format = 1\n[samples]\nmanifest = "e.parquet"\n[roles]\n{roles}\n')


def people(count):
    """Ten samples of each, so that the trials grow as the square."""
    subject, values = vectors(count, 10)
    pl.DataFrame({"subject": subject, "embedding": values}).write_parquet("e.parquet")


def cameras(count):
    """500 queries against a gallery that grows."""
    subject, values = vectors(count, count // 500)
    role = np.where(np.arange(count) % (count // 500), "gallery", "probe")
    columns = {"subject": subject, "role": role, "camera": random.integers(0, 6, count), "embedding": values}
    pl.DataFrame(columns).write_parquet("e.parquet")


def ijb(images):
    write_ijb(Path(), subjects=1000, probes=images // 20, images=images, pairs=images, dimensions=128)


def picture(side, subject=0):
    coarse = np.random.default_rng(subject).random((8, 8, 3)) + 0.3 * random.random((8, 8, 3))
    return Image.fromarray((190 * coarse).astype(np.uint8)).resize((side, side), Image.Resampling.BICUBIC)


def files(count, suffix, subjects=20):
    """Yield a subject and a path for each sample. The subjects are as many at any size."""
    for number in range(count):
        (folder := Path("set", f"s{number % subjects}")).mkdir(parents=True, exist_ok=True)
        yield number % subjects, folder / f"{number}{suffix}"


def pictures(count):
    for subject, path in files(count, ".jpg"):
        picture(64, subject).save(path)


def sweep(systems):
    pictures(400)
    line = f"resize(sweep{tuple(range(24, 24 + systems))}) | resize(32) | lbp_histogram | chi_square"
    Path("sweep.toml").write_text(f'format = 1\nsystems = ["{line}"]\n[samples]\nfolder = "set"\n')


def photograph(pixels):
    picture(round(pixels**0.5)).save("p.jpg")


def crops(pairs):
    """InsightFace's .bin."""
    same, encoded = [bool(pair % 2) for pair in range(pairs)], []
    for subject in (it for pair in range(pairs) for it in (pair, pair + pairs * (not same[pair]))):
        picture(112, subject).save(file := io.BytesIO(), "JPEG")
        encoded.append(file.getvalue())
    Path("lfw.bin").write_bytes(pickle.dumps((encoded, same)))


def keystrokes(count):
    subject, values = vectors(count, count // 50, 31)
    frame = pl.DataFrame(np.exp(values / 3 - 2).round(4), schema=[f"H.{it}" for it in range(31)])
    frame.with_columns(subject=subject, rep=np.arange(count) % (count // 50)).write_csv("k.csv")
    Path("k.toml").write_text(
        'format = 1\nmetrics = ["subject_eer"]\n[samples]\nmanifest = "k.csv"\n'
        '[channels.timings]\ncolumns = ["H.*"]\nmodality = "keystroke"\n'
        "[roles]\ngallery = { rep = { at_most = 99 } }\nprobe = { rep = { above = 99 } }\n"
    )


def signatures(count):
    """SVC2004's layout, in which each writer's impostors are all the others."""
    for writer, number in np.ndindex(count // 40, 40):
        points = random.normal(size=(random.integers(120, 280), 7)).cumsum(axis=0) * 20 + 3000
        np.savetxt(f"U{writer + 1}S{number + 1}.TXT", points, "%d", header=str(len(points)), comments="")


def minutiae(count):
    for subject, path in files(count, ".iso"):
        finger = np.random.default_rng(subject).integers(20, 250, (45, 3))
        seen = (finger + random.integers(-4, 5, finger.shape))[random.random(45) < 0.8]
        body = b"".join(struct.pack(">HHBB", x | 1 << 14, y, angle, 60) for x, y, angle in seen)
        head = b"FMR\0", b" 20\0", 30 + len(body), 300, 300, 197, 197, 1, len(seen)
        path.write_bytes(struct.pack(">4s4sI2x4HB4xB", *head) + body + b"\0\0")


def voices(count, seconds=2):
    for subject, path in files(count, ".wav"):
        tone = np.sin(np.arange(round(8000 * seconds)) * (0.1 + subject / 20))
        soundfile.write(path, 0.2 * tone + random.normal(0, 0.1, len(tone)), 8000)


def long_voices(seconds):
    voices(60, seconds)


def irises(count):
    for subject, path in files(count, ".npy", 100):
        code = (np.random.default_rng(subject).random((16, 256)) < 0.5) ^ (random.random((16, 256)) < 0.2)
        np.save(path, np.packbits([code, random.random((16, 256)) < 0.9], axis=-1))
