import pytest

from biofw.report.cleaning import printable_text, shareable
from biofw.runs.document import Run


def shared(*texts):
    return shareable(Run({"notes": list(texts)}, [])).document["notes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/srv/study/faces", "…/faces"),
        ("/srv/study/faces/", "…/faces"),
        ("--data=orl=/srv/study/orl", "--data=orl=…/orl"),
        ("/srv/my study/first batch/faces", "…/faces"),
        ("/srv/the lab's disk/faces", "…/faces"),
        ("~/study/faces", "…/faces"),
        (r"C:\Study\first batch\faces", "…/faces"),
        (r"\\server\share\faces", "…/faces"),
        ("file:///srv/study/faces", "…/faces"),
        ("onnx(model='/srv/my study/net.onnx') | l1", "onnx(model='…/net.onnx') | l1"),
        (r"onnx(model='C:\\study\\net.onnx') | l1", "onnx(model='…/net.onnx') | l1"),
        ("f('/srv/a', '/srv/b')", "f('…/a', '…/b')"),
        ("/srv/s1/1.png and /srv/s2/2.png are the same.", "…/1.png and …/2.png are the same."),
        ("Cannot open /srv/study/x.png: it is 1/2 there", "Cannot open …/x.png: it is 1/2 there"),
        ("no model at:/srv/study/net.onnx", "no model at:…/net.onnx"),
        ("<module from </srv/study/plugin.py>>", "<module from <…/plugin.py>>"),
    ],
)
def test_an_absolute_path_keeps_only_its_last_part(text, expected):
    assert shared(text) == [expected]


@pytest.mark.parametrize(
    "text", ["s01/2.png", "../data/orl", "./run", "1 / 2", "max/min", "</script>", "tcp://host:8786", "a\\b"]
)
def test_other_text_is_left_alone(text):
    assert shared(text) == [text]


def test_different_paths_stay_different():
    assert shared("/a/scores.csv", "/b/scores.csv", "/a/scores.csv") == [
        "…/scores.csv",
        "…2/scores.csv",
        "…/scores.csv",
    ]


def test_pictures_follow_their_samples_names():
    run = shareable(
        Run({"probe": "/srv/b/1.png"}, [], {"faces": {"/srv/a/1.png": b"a", "/srv/b/1.png": b"b"}})
    )
    assert run.pictures["faces"][run.document["probe"]] == b"b"


def test_control_characters_and_undecodable_bytes_are_replaced():
    assert printable_text("a\x1b[2J\nb\udcff é") == "a\ufffd[2J b\ufffd é"
