import pytest

from biofw.errors import InputError
from biofw.protocols.load import load_protocol
from biofw.protocols.schema import MAX_FILE_BYTES
from tests.protocol_files import manifest, protocol_file, write

HEAD = 'format = 1\n[samples]\nmanifest = "samples.csv"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[samples]\nfolder = "."', "must begin with the line format = 1"),
        ("format = 2\nnovelty = 1", "has format 2, and this biofw reads format 1"),
        ("format = 1", r"needs a \[samples\]"),
        ("format = 1\nsytems = []", "Unknown key 'sytems'. Did you mean 'systems'"),
        ("format = 1\nallow = ['trained_subject']", "Did you mean 'trained_subjects'"),
        (f"{HEAD}patern = ''", r"Did you mean 'pattern'\? \(in samples\)"),
        (f"{HEAD}systems = []", r"'systems' must stand above the first \[table\]"),
        (f"{HEAD}folder = '.'", "exactly one of"),
        (f"{HEAD}[role]", "Did you mean 'roles'"),
        (f"{HEAD}[roles]\nprobe = [{{ a = {{ abve = 1 }} }}]", "Did you mean 'above'"),
        (f"{HEAD}[roles]\nprobe = 'angle > 25'", r"Expected `table \| array`, got `str` \(in roles.probe\)"),
        (f"{HEAD}[channels.range]\nnearer = 'small'", "Did you mean 'smaller'"),
        (f"{HEAD}[templates]\nrule = 'mean'", "Unknown value 'mean'.*mean_score"),
        (f"{HEAD}[splits]\nrepeats = 2", "Missing key `test_subjects`"),
        (f"{HEAD}[splits]\ntest_subjects = 2\nrepeats = 1001", "<= 1000"),
        (f"{HEAD}[splits]\ntest_subjects = 2\n[folds]\ncolumn = 'x'", "not both"),
        (f"{HEAD}[trials]\npairs = 'x'\nall_pairs = true", "not both"),
        (HEAD, "There is no .*samples.csv"),
        (f"{HEAD}oops\n", "as TOML: .*line 4"),
        ('format = 1\n[samples]\nfolder = "C:\\Users\\me"', "single quotes"),
        pytest.param("a = " + "[" * 5000, "as TOML", id="deep"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "limit", id="large"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_protocol(write(tmp_path / "mine.toml", text))


def test_what_a_file_declares_reaches_the_protocol(tmp_path):
    manifest(tmp_path, "role", "a1,gallery a2,probe")
    top = "description = 'd'\ncredit = 'c'\nnotes = ['n']\nsystems = ['dct']\nallow = ['enrolled_probes']"
    path = protocol_file(tmp_path, top=top)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    protocol = load_protocol(str(path))
    assert (protocol.name, protocol.spec.description, protocol.notes) == (
        "mine",
        "d",
        ["n", "The columns used are: subject, image, role.", "Data: c"],
    )
    assert (protocol.spec.systems, protocol.spec.allow) == (["dct"], ["enrolled_probes"])


@pytest.mark.parametrize(
    ("source", "message"),
    [("yale", "Did you mean 'yaleb'"), ("mine.csv", "no file or folder mine.csv"), ("", "Unknown protocol")],
)
def test_an_unknown_source(source, message):
    with pytest.raises(InputError, match=message):
        load_protocol(source)
