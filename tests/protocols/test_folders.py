import os
import re
import shutil
from itertools import product

import numpy as np
import pytest

from biofw.data.patterns import Pattern
from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from biofw_plugins.formats.folder import list_folder
from tests.protocol_files import pictures, protocol_file, spelt, write
from tests.sample_files import READERS


def test_the_first_image_in_natural_order_is_enrolled(tmp_path):
    names = ("a/10.png", "a/9.PNG", "b/img (2).jpg", "b/img.jpg", "b/later.png", "c/only.happy")
    protocol = load_protocol(pictures(tmp_path, *names))
    assert spelt(protocol) == ["- | a/9.PNG b/img.jpg c/only.happy | a/10.png b/img (2).jpg b/later.png"]
    assert protocol.split_by_biofw


def test_neither_the_place_nor_the_listing_order_matters(tmp_path, monkeypatch):
    pictures(tmp_path / "one", "a/1.png", "a/01.png", "a/A.png", "b/1.png", "b/2.jpg")
    expected = spelt(load_protocol(tmp_path / "one"))
    shutil.move(tmp_path / "one", tmp_path / "two")
    scandir = os.scandir

    class Backwards(list):
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(os, "scandir", lambda path: Backwards(reversed(list(scandir(path)))))
    assert spelt(load_protocol(tmp_path / "two")) == expected


def test_clutter_is_counted_and_a_damaged_image_is_not_clutter(tmp_path):
    pictures(tmp_path, "a/1.png", "b/1.png", "__MACOSX/a/1.png", "a/.ipynb_checkpoints/1.png", "overview.png")
    for name in (".DS_Store", "a/Thumbs.db", "a/._0.jpg", "README", "b/2.jpg"):
        write(tmp_path / name, "not a picture")
    (tmp_path / "b/3").write_bytes((tmp_path / "b/1.png").read_bytes()[:20])
    (tmp_path / "b/4.png").symlink_to("gone.png")
    protocol = load_protocol(tmp_path)
    assert spelt(protocol) == ["- | a/1.png b/1.png | b/2.jpg b/3 b/4.png"]
    assert protocol.notes[0].startswith("Skipped 6 files holding no sample")
    assert protocol.notes[1] == "Skipped 1 file outside the subjects' folders: overview.png"


def test_npy_files_can_be_read_as_embeddings(tmp_path):
    protocol = load_protocol(pictures(tmp_path, "a/1.npy", "a/2.npy", "b/1.npy"))
    assert list(protocol.samples.channels) == ["image", "embedding"]
    assert protocol.split_by_biofw


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    pictures(tmp_path, "faces/a/1.png", "faces/a/2.png", "elsewhere/1.png")
    (tmp_path / "faces/b").symlink_to(tmp_path / "elsewhere")
    assert load_protocol(tmp_path / "faces").samples.subject_names == ["a", "b"]
    (tmp_path / "faces/a/up").symlink_to(tmp_path / "faces")
    with pytest.raises(InputError, match="links to a folder above"):
        load_protocol(tmp_path / "faces")


def test_a_pattern_gives_the_subject_and_metadata_in_a_flat_folder(tmp_path):
    pictures(tmp_path, "007_sad.png", "007_glad.PNG", "7_sad.png", "logo.png")
    protocol = load_protocol(tmp_path, pattern="{subject}_{Mood}.png")
    assert spelt(protocol) == ["- | 007_glad.PNG 7_sad.png | 007_sad.png"]
    assert protocol.samples.metadata == {"mood": ("glad", "sad", "sad")}
    assert protocol.notes[0] == "Skipped 1 file not fitting the pattern: logo.png"


def test_a_pattern_can_give_the_role_and_a_file_the_channel(tmp_path):
    pictures(tmp_path, "Gallery/a/9.png", "probe/a/1.png", "train/t/1.png")
    source = 'folder = "."\npattern = "{role}/{subject}/*"\nchannel = "range"'
    protocol = load_protocol(protocol_file(tmp_path, source=source))
    assert spelt(protocol) == ["train/t/1.png | Gallery/a/9.png | probe/a/1.png"]
    assert (list(protocol.samples.channels), protocol.split_by_biofw) == (["range"], False)


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("{subject}_{n:d}.*", "deep/Ann_Lee_0001.jpg", ("Ann_Lee", "0001")),
        ("{subject}{n:d}.*", "ann12.jpg", ("ann", "12")),
        ("{subject:d}{pose}.*", "012left2.jpg", ("012", "left2")),
        ("{subject:3}{n:d}.*", "00112.jpg", ("001", "12")),
        ("{subject:w}_*", "s1_happy_2.jpg", ("s1",)),
        ("{subject:5}d{n:d}.abs.gz", "04201d302.abs.gz", ("04201", "302")),
        ("{subject}\\{subject}_A{angle:d}.pgm", "b1/b1_A-035.pgm", ("b1", "-035")),
        ("{subject}/{subject}_*", "b1/b2_x.pgm", None),
        ("[{subject}]+(1).png", "[a]+(1).png", ("a",)),
        ("{subject}/*", "flat.png", None),
        ("{subject}/*", "a/b/c/1.png", ("c",)),
        ("{subject}/**", "a/b/c/1.png", ("a",)),
        ("{subject}/**", "flat.png", None),
        ("*/{subject}/**", "a/b/c/1.png", ("b",)),
        ("{subject}/**/{n:d}.png", "a/b/c/12.png", ("a", "12")),
        ("{subject}/**/{n:d}.png", "a/12.png", ("a", "12")),
        ("{subject}/**.png", "a/b/1.jpg", None),
        ("**/{subject}/*", "a/b/cd/1.png", ("cd",)),
        ("{subject:path}/*", "a/b/c/1.png", ("a/b/c",)),
        ("{role}/{subject:path}/*", "probe/001/L/1.png", ("probe", "001/L")),
    ],
)
def test_patterns(pattern, name, fields):
    assert Pattern.parse(pattern).read(name) == fields


@pytest.mark.parametrize(
    ("names", "pattern", "message"),
    [
        ((), None, "holds no images"),
        (("a_1.png", "b_1.png"), None, "--pattern"),
        (("faces/a_1.png", "faces/b_1.png"), None, "only one subfolder"),
        (("a/1.obj", "a/1.png", "b/1.obj"), None, r"meshes \(a/1.obj\) and pictures .*'{subject}/\*.obj'"),
        (("a/1.png", "a/2.npy", "b/1.png"), None, r"npy \(a/2.npy\) and pictures \(a/1.png\)"),
        (("x/a/1.png", "x/a/1.jpg"), "*/{subject}/**", r"such as '\*/{subject}/\*\*.jpg'"),
        (("a/b/1.png",), "**/{subject}/**", "could be 'b' or 'a'"),
        (("a/1.png", "a/1.jpg", "b/1.png"), None, "a/1.jpg and a/1.png look like one capture"),
        (("a/1.png", "a/1.mask", "b/1.png", "b/1.mask", "b/2.mask"), None, "look like one capture"),
        (("a/1.png", "b/1.png"), None, "needs a second sample"),
        (("a.png",), "{subject}_*", "No file .* fits"),
        (("a.png",), "{name}.png", "needs a {subject}"),
        (("a.png",), "{subject:x}.png", "Cannot read '{subject:x}'"),
        (("a.png",), "{subject}{pose}.png", "where {pose} begins"),
        (("a.png",), "{subject.png", "Cannot read"),
        (("a.png",), "{subject}" + "_*" * 8, "wildcards"),
        (("Ann_Lee_1.png",), "{subject}_{n}.png", "could be 'Ann_Lee' or 'Ann'"),
        (("x/a/1.png",), "{role}/{subject}/*", "x/a/1.png: 'x'"),
    ],
)
def test_a_folder_that_cannot_be_understood_is_refused(tmp_path, names, pattern, message):
    with pytest.raises(InputError, match=message):
        load_protocol(pictures(tmp_path, *names), pattern=pattern)


@pytest.mark.parametrize("pattern", [None, "{subject}/*"])
@pytest.mark.parametrize(
    ("ending", "why"), [("npy", "accompanying"), ("CR2", "accompanying"), ("THM", "holding no")]
)
def test_a_sidecar_is_no_probe(tmp_path, ending, why, pattern):
    names = [f"{stem}.{end}" for stem in ("a/1", "a/2", "b/1") for end in ("png", ending)]
    protocol = load_protocol(pictures(tmp_path, *names), pattern=pattern)
    assert spelt(protocol) == ["- | a/1.png b/1.png | a/2.png"]
    assert protocol.notes[0].startswith(f"Skipped 3 files {why}")


def test_endings_that_are_names_tell_samples_apart(tmp_path):
    pictures(tmp_path / "yale", *(f"{name}/{name}.{mood}" for name in "abc" for mood in ("happy", "sad")))
    assert len(load_protocol(tmp_path / "yale").samples) == 6
    pictures(tmp_path / "twice", "a/1.png", "a/1.jpg", "b/1.png")
    assert len(load_protocol(tmp_path / "twice", pattern="{subject}/*.{kind:w}").samples) == 3


def every(template, *choices):
    return [template.format(*chosen) for chosen in product(*choices)]


SHAPES = {
    "group/subject/image": (
        every("g{0}/p{0}{1}/{2}.png", "1234", "abc", "12"),
        {"{subject}/**": 4, "*/{subject}/**": 12},
    ),
    "session/subject/image": (
        every("day{}/{}/{}.png", "12", "abc", "12"),
        {"{subject}/**": 2, "*/{subject}/**": 3, "{subject:path}/*": 6},
    ),
    "person/eye/image": (
        every("00{0}/{1}/E00{0}{1}0{2}.png", "123", "LR", "12"),
        {"{subject}/**": 3, "*/{subject}/**": 2, "{subject:path}/*": 6},
    ),
    "session/subject_n": (
        every("session{}/s{}_{}.pgm", "12", "567", "12"),
        {"{subject}/**": 2, "{subject}.*": 6, "{subject:w}_*": 3, "{subject:path}_*": 6},
    ),
    "role/subject": (
        every("{}/{}.png", ["gallery", "probe"], range(11)),
        {"{subject}/**": 2, "{subject}.*": 11},
    ),
    "Market-1501": (
        every("bounding_box_train/000{}_c{}s1_00045{}_03.jpg", "27", "12", "1")
        + every("bounding_box_test/{}_c{}s1_00045{}_03.jpg", ["-1", "0001", "0003"], "12", "2")
        + every("query/000{}_c{}s1_00045{}_00.jpg", "13", "3", "3"),
        {"{subject}/**": 3, "{subject:w}_*": 4},
    ),
    "flat": (every("Ann_{}_000{}.jpg", ["Lee", "Wu"], "12"), {"{subject}_{n:d}.*": 2}),
    "mostly flat": (
        ["a_1.png", "a_2.png", "b_1.png", "x/c_1.png", "y/c_2.png"],
        {"{subject}/**": 2, "{subject:w}_*": 3, "{subject:path}_*": 4},
    ),
    "one deep file": (
        ["a/1.png", "a/2.png", "b/1.png", "b/old/1.png"],
        {"{subject}/**": 2, "{subject:path}/*": 3},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_other_shape_is_refused_with_patterns_that_give_their_counts(tmp_path, shape):
    names, expected = SHAPES[shape]
    with pytest.raises(InputError, match="needs a pattern") as refusal:
        load_protocol(pictures(tmp_path, *names))
    offered = {
        text: int(count) for text, count in re.findall(r"--pattern '(.*)' gives (\d+)", str(refusal.value))
    }
    assert offered == expected
    for pattern, count in offered.items():
        assert len(set(list_folder(tmp_path, pattern, None, READERS).columns["subject"])) == count


def test_either_a_person_or_an_eye_can_be_the_subject(tmp_path):
    pictures(tmp_path, *every("{}/{}/{}.png", "ab", "LR", "12"))
    assert load_protocol(tmp_path, pattern="{subject}/**").samples.subject_names == ["a", "b"]
    eyes = load_protocol(tmp_path, pattern="{subject:path}/*")
    assert eyes.samples.subject_names == ["a/L", "a/R", "b/L", "b/R"]
    assert (
        eyes.notes[0] == "The folder was read as '{subject:path}/*': 4 subjects (a/L, a/R, b/L, and 1 more)."
    )


@pytest.mark.parametrize("name", ["{1}.png", "{0}_{1}.png", "IMG_{1}.jpg", "{0}{1}_noon.png"])
@pytest.mark.parametrize(("people", "files"), [(2, 2), (2, 10), (6, 10), (10, 11)])
def test_a_plain_folder_runs_and_says_how_it_was_read(tmp_path, name, people, files):
    protocol = load_protocol(pictures(tmp_path, *every("{0}/" + name, "abcdefghij"[:people], range(files))))
    assert len(protocol.samples) == people * files
    assert protocol.notes[0].startswith(f"The folder was read as '{{subject}}/*': {people} subjects (a, b")


def test_a_protocol_file_takes_the_top_folders_for_subjects_at_any_depth(tmp_path):
    pictures(tmp_path, "a/1.png", "a/L/1.png", "b/R/x/1.png", "b/R/x/2.png", "overview.png")
    protocol = load_protocol(protocol_file(tmp_path, source='folder = "."'))
    assert spelt(protocol) == ["- | a/1.png b/R/x/1.png | a/L/1.png b/R/x/2.png"]
    assert "The folder was read as '{subject}/**': 2 subjects (a, b)." in protocol.notes


def with_stack(folder, **variables):
    pictures(folder / "faces", "a/2.png", "a/10.png", "b/1.png")
    np.savez(folder / "e.npz", embeddings=[[10, -1], [2, -1], [0, -1], [1, -1]], **variables)
    return load_protocol(protocol_file(folder, '[channels.embedding]\nstack = "e.npz"', 'folder = "faces"'))


def test_a_stack_beside_a_folder_is_matched_by_name(tmp_path):
    names = ["a/10.png", "a\\2.png", "gone/1.png", str(tmp_path / "faces/b/1.png")]
    samples = with_stack(tmp_path, names=names).samples
    assert list(samples.names) == ["a/2.png", "a/10.png", "b/1.png"]
    assert samples.channels["embedding"].arrays[:, 0].tolist() == [2, 10, 1]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "does not say which file .* `names`"),
        ({"names": ["a/2.png", "a/10.png", "b/1.png", "a/2.png"]}, "repeat a/2.png"),
        ({"names": ["a/2.png", "a/10.png", "b/1", "b/2"]}, r"no sample for 1 file \(b/1.png\)"),
    ],
)
def test_a_stack_that_cannot_be_matched_to_a_folder_is_refused(tmp_path, variables, message):
    with pytest.raises(InputError, match=message):
        with_stack(tmp_path, **variables)
