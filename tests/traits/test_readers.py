"""Sounds, minutiae records and numbers as text, alone and in folders."""

import numpy as np
import pytest
import soundfile

import biofw
from biofw.components.boundaries import Channel
from biofw.components.registry import Registry
from biofw.data.reading import Readers
from biofw.data.samples import Files
from biofw.protocols.load import load_protocol
from tests.protocol_files import pictures, write
from tests.traits.made_up import RATE, finger, iso_record, signature, voice


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return Files([str(path)], Channel(), Readers.of(Registry.load())).fetch(0).decode()


@pytest.mark.parametrize(("name", "subtype"), [("a.WAV", "PCM_16"), ("a.wav", "FLOAT"), ("a.flac", "PCM_24")])
def test_a_sound_is_one_channel_with_its_rate(tmp_path, name, subtype):
    sound = voice(1)
    soundfile.write(tmp_path / name, np.stack([sound + 0.25, sound - 0.25], axis=1), 11025, subtype)
    sample = read(tmp_path / name)
    np.testing.assert_allclose(sample.array, sound, atol=1e-4)
    assert sample.facts == {"rate": "11025"}


def test_a_damaged_sound_is_an_error_and_silence_a_failure(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros(800), RATE)
    with pytest.raises(biofw.AcquisitionError):
        read(path)
    with pytest.raises(biofw.InputError, match=r"a\.wav: it is cut short"):
        read(path, path.read_bytes()[:-100])
    with pytest.raises(biofw.InputError, match="no sound file"):
        read(path, b"a note")


def test_minutiae_come_at_500_to_the_inch_whatever_the_sensor(tmp_path):
    record = iso_record([(800, 100, 270, 1), (10, 20, 45, 2)], resolution=394)
    assert read(tmp_path / "a.iso", record).array.tolist() == [[400, 50, 270, 1, 60], [5, 10, 45, 2, 60]]
    assert read(tmp_path / "a.iso", iso_record([])).array.shape == (0, 5)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (iso_record(finger(1))[:-9], "cut short"),
        (iso_record(finger(1), views=2), "2 finger views"),
        (iso_record(finger(1), version=b"030\0"), "version '030'"),
        (b"FMR\0 20\0\0\x20" + bytes(22), "ANSI INCITS 378"),
        (bytes(100), "no finger minutiae record"),
    ],
    ids=range(5),
)
def test_other_records_are_refused(tmp_path, record, message):
    with pytest.raises(biofw.InputError, match=message):
        read(tmp_path / "a.iso", record)


@pytest.mark.parametrize(
    "content",
    [
        b"1 2.5 3\n4 5 -6\n",
        b"2\r\n1\t2.5\t3\r\n\r\n4\t5\t-6",
        b"x,y,p\n1,2.5,3\n4,5,-6\n",
        b"\xef\xbb\xbfMy pen\nx;y;p\n1;2,5;3;\n;;;\n4;5;-6;\n",
        b"# a note\n1, 2.5, 3\n4, 5, -6\n",
        "1\t2,5\t3\n4\t5\t-6\n".encode("utf-16"),
    ],
)
def test_numbers_however_they_are_saved(tmp_path, content):
    assert read(tmp_path / "a.txt", content).array.tolist() == [[1, 2.5, 3], [4, 5, -6]]


@pytest.mark.parametrize("content", [b"1 2 3", b"1\n2\n3\n", b"value\n1\n2\n3", b"1,2,3"])
def test_one_row_or_column_is_a_vector(tmp_path, content):
    assert read(tmp_path / "a.csv", content).array.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"3\n1 2\n3 4\n", "counts 3 rows, but 2 follow"),
        (b"1 2\n3\n", "line 2 has 1 values"),
        (b"1,2\n3,x\n", "line 2, 'x' is not a number"),
        (b"1,2,3\n4,,6\n", "line 2, '' is not a number"),
        (b",2,3\n4,5,6\n", "line 1, '' is not a number"),
        (b"n/a,2,3\n4,5,6\n", "line 1, 'n/a' is not a number"),
        (b"1,5;2\n1.200;3\n", "line 1, '1,5' is not a number"),
        (b"1 2\nnan 4\n", "NaN"),
        (b"Read me", "no table of numbers"),
    ],
)
def test_faulty_numbers_are_named(tmp_path, content, message):
    with pytest.raises(biofw.InputError, match=message):
        read(tmp_path / "a.txt", content)


def test_notes_and_sounds_beside_pictures_are_no_samples(tmp_path):
    pictures(tmp_path, "a/1.png", "a/2.png", "b/1.png", "b/2.png")
    for name in ("a/1.txt", "b/notes.csv", "a/1.wav", "a/2.wav", "b/1.wav", "b/2.wav"):
        write(tmp_path / name, "1 2")
    assert load_protocol(tmp_path).samples.names == ["a/1.png", "a/2.png", "b/1.png", "b/2.png"]
    assert len(load_protocol(tmp_path, pattern="{subject}/*.wav").samples) == 4


SAVED = {
    "minutiae": (".iso", lambda path, *who: path.write_bytes(iso_record(finger(*who)))),
    "audio": (".wav", lambda path, *who: soundfile.write(path, voice(*who), RATE)),
    "series": (".txt", lambda path, *who: np.savetxt(path, signature(*who), "%d")),
}


def folder_of(folder, modality):
    suffix, save = SAVED[modality]
    for subject, take in np.ndindex(5, 3):
        (folder / f"s{subject}").mkdir(parents=True, exist_ok=True)
        save(folder / f"s{subject}" / f"{take}{suffix}", subject, take)
    return folder


@pytest.mark.parametrize(
    ("modality", "systems", "degradations"),
    [
        ("minutiae", ["minutiae_match"], {"drop_points"}),
        ("audio", ["voice_gaussian", "voice_gmm"], {"hiss", "cut_short"}),
        ("series", ["series_dtw"], {"cut_short", "drop_points"}),
    ],
)
def test_a_folder_gets_the_systems_and_degradations_of_its_trait(tmp_path, modality, systems, degradations):
    folder = folder_of(tmp_path, modality)
    fallback = biofw.evaluate(folder, degrade="all", jobs=1)
    baselines = biofw.evaluate(folder, "baselines", all_pairs=modality != "audio", jobs=1)
    assert [it.name for it in fallback] == [it.name for it in baselines] == systems
    assert fallback[0].metrics["rank1"]["value"] >= 0.9
    assert {curve["degradation"] for curve in fallback.document["robustness"]} == degradations
    assert not baselines.document["skipped"]
    with pytest.raises(biofw.InputError, match="-s baselines") as raised:
        biofw.evaluate(folder, "l1", jobs=1)
    assert "resize" not in str(raised.value)


def test_inspect_draws_minutiae_as_arrows_and_a_series_as_lines(tmp_path):
    minutiae = biofw.inspect("drop_points | minutiae_match", folder_of(tmp_path, "minutiae") / "s1/1.iso")
    assert [(len(it.collections), len(it.images)) for it in minutiae.axes] == [(1, 0), (1, 0), (0, 1)]
    series = biofw.inspect("signature_plain", folder_of(tmp_path, "series") / "s1/1.txt")
    assert [len(panel.lines) for panel in series.axes] == [7, 3]


def test_a_note_does_not_hide_that_the_samples_need_a_reader(tmp_path):
    for name in ("README.txt", "a/1.ecg", "b/1.ecg"):
        write(tmp_path / name, "?")
    with pytest.raises(biofw.InputError, match=r"only a/1\.ecg.*write a reader"):
        load_protocol(tmp_path)
