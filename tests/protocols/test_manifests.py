import unicodedata
from pathlib import Path

import pytest

from biofw.components.boundaries import Channel
from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from tests.protocol_files import loaded, manifest, pictures, protocol_file, spelt, write


def test_roles_in_any_case_and_the_gallery_in_subject_order(tmp_path):
    rows = "b1,Gallery b2,PROBE a1,gallery c1,Train a2,gallery a3,probe"
    protocol = loaded(tmp_path, " Role ", rows)
    assert spelt(protocol) == ["c1 | a1+a2 b1 | b2 a3"]
    assert (protocol.name, protocol.split_by_biofw, protocol.notes[1:]) == ("samples", False, [])
    assert protocol.samples.describe(2) == "a1 (samples.csv, row 4)"


def test_007_and_7_and_na_are_three_subjects(tmp_path):
    rows = [f"{name},{name}{role}.png,{role}" for name in ("007", "7", "NA") for role in ("gallery", "probe")]
    protocol = load_protocol(write(tmp_path / "m.csv", "\n".join(["subject,image,role", *rows])))
    assert protocol.samples.subject_names == ["007", "7", "NA"]


@pytest.mark.parametrize(("listed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_match_however_they_are_stored(tmp_path, listed, on_disk):
    one, other = (unicodedata.normalize(form, "José") for form in (listed, on_disk))
    pictures(tmp_path, f"{other}/{one}.png", f"{other}/2.png")
    text = f"subject,image,role\n{one},{one}\\{one}.png,gallery\n{other},{one}/2.png,probe\n"
    samples = load_protocol(write(tmp_path / "m.csv", text)).samples
    assert (samples.subject_names, samples.names) == (["José"], ["José/José.png", "José/2.png"])
    assert all(Path(path).is_file() for path in samples.channels["image"].paths)


@pytest.mark.parametrize(
    "prefix",
    ["", "./", "{here}/", "/home/someone/faces/", "C:\\Users\\someone\\", "../../faces/", "\\\\nas\\x\\"],
)
def test_names_do_not_show_where_the_data_lie(tmp_path, prefix):
    prefix = prefix.format(here=tmp_path)
    text = f"subject,image,role\na,{prefix}a/1.png,gallery\na,{prefix}later/1.png,probe\n"
    assert load_protocol(write(tmp_path / "m.csv", text)).samples.names == ["a/1.png", "later/1.png"]


def test_paths_start_at_the_manifest_or_else_at_the_data_folder(tmp_path):
    path = manifest(tmp_path / "lists", "role", "a1,gallery a2,probe")
    (tmp_path / "faces").mkdir()
    for source in (path, protocol_file(tmp_path / "lists")):
        for data, base in ((None, "lists"), (tmp_path / "faces", "faces")):
            paths = load_protocol(source, data=data).samples.channels["image"].paths
            assert paths[0] == (tmp_path / base / "a1").as_posix()


def test_any_column_can_be_read_as_a_channel_but_only_known_ones_are_listed(tmp_path):
    samples = loaded(tmp_path, "role,range,NIR", "a1,gallery,r.png,n1.png a2,probe,,n2.png").samples
    assert list(samples.channels) == ["image", "range"]
    assert samples.channels["range"].present().tolist() == [True, False]
    assert samples.channels["nir"].paths[1] == (tmp_path / "n2.png").as_posix()
    assert "thermal" not in samples.channels
    assert list(samples.metadata) == ["nir"]


@pytest.mark.parametrize(("column", "channels"), [("File name", ["image"]), ("nir", ["nir"])])
def test_samples_take_their_names_from_an_unusual_column_of_files(tmp_path, column, channels):
    text = f"subject,{column},role\nj.doe,1.png,gallery\nj.doe,2.png,probe\n"
    samples = load_protocol(write(tmp_path / "m.csv", text)).samples
    assert (samples.names, list(samples.channels)) == (["1.png", "2.png"], channels)


def test_channel_options(tmp_path):
    settings = """
        [channels.Kinect]
        kind = "range"
        hole = 2047
        nearer = "smaller"
        prepare = "fill_holes"
        [channels.range]
        hole = "none"
    """
    protocol = loaded(tmp_path, "role,kinect,range", "a1,gallery,k,r a2,probe,k,r", settings)
    options = {name: source.channel for name, source in protocol.samples.channels.items()}
    assert options["kinect"] == Channel("kinect", "range", hole=2047, nearer="smaller")
    assert options["range"] == Channel("range", "range", hole=None)
    assert protocol.prepare == {"kinect": "fill_holes"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "subject,image,role\na,1,gallery\na,2,prob\na,3,\n",
            r"train, gallery, probe:\n.*row 3: 'prob'\n.*row 4",
        ),
        ("subject,image,role\na,1,gallery\n,2,probe\n", r"subject is empty:\n  - row 3"),
        ("subject,image,rol\na,1,gallery\n", "--columns rol=role"),
        ("who,image,role\na,1,gallery\n", "does not say what its columns are"),
        ("subject,age,role\na,1,gallery\n", "no column of files"),
        ("subject,image,role\n", "lists no samples"),
        ("subject,image,role\na,1,gallery\n", "no probes in m.csv"),
        ("subject,image,role\na,1,probe\n", "no gallery samples in m.csv"),
        (
            "subject,image,role\nAl,1,gallery\nAl,2,probe\nAL,3,probe\n",
            r"3 \(m.csv, row 4\): .* 'AL'.* 'Al'",
        ),
        ("subject,image,role\ns1,1,gallery\n1,2,probe\n", "No probe in .* '1', .* 's1'"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_protocol(write(tmp_path / "m.csv", text))


def test_a_long_list_of_faulty_rows_is_cut(tmp_path):
    with pytest.raises(InputError, match=r"row 11: 'x'\n  - and 40 more"):
        loaded(tmp_path, "role", "a1,x " * 50)


def test_an_open_set_is_named_in_the_notes(tmp_path):
    protocol = loaded(tmp_path, "role", "a1,gallery a2,probe b1,probe")
    assert protocol.notes[1:] == ["The set is open: the probes of 1 subject (b) have no mate."]
