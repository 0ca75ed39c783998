import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from biofw.cli import app
from biofw.errors import BiofwError, InputError
from tests.bundled import PROTOCOL_FILES
from tests.protocol_files import pictures, protocol_file, write


def run(*arguments):
    return CliRunner().invoke(app, ["protocols", *map(str, arguments)], catch_exceptions=False).output


def test_the_list_names_every_bundled_protocol():
    names = [line.split()[0] for line in run().splitlines()[:-2] if line[0] != " "]
    assert [name for name in names if name in PROTOCOL_FILES] == [*PROTOCOL_FILES]


def test_check_counts_each_role(tmp_path):
    output = run("check", pictures(tmp_path, "a/1.png", "a/2.png", "a/3.png", "b/1.png"), "--jobs", 1)
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[2:6] == [
        "train none",
        "gallery 2 samples of 2 subjects",
        "probe 2 samples of 1 subject",
        "trials 2 genuine and 2 impostor, in 1 fold",
    ]
    assert lines[-1] == "No problems found."


def test_check_lists_every_problem_at_once(tmp_path, cli):
    pictures(tmp_path, "a1.png", "b1.png", "b2.png")
    (tmp_path / "copy.png").write_bytes((tmp_path / "a1.png").read_bytes())
    (tmp_path / "cut.png").write_bytes((tmp_path / "b1.png").read_bytes()[:60])
    rows = (
        "a,a1.png,gallery a,copy.png,probe a,gone.png,probe b,b1.png,gallery b,cut.png,probe b,b2.png,train"
    )
    write(tmp_path / "m.csv", "\n".join(["subject,image,role", *rows.split()]))
    done = cli("protocols", "check", "m.csv", status=2)
    assert "3 samples of 2 subjects" in done.stdout
    for text in ("4 problems", "row 4", "gone.png", "row 6", "cut.png", "copy.png", "training subjects: b"):
        assert text in done.stderr


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Serves files on the loopback interface, and gives a protocol file that downloads them."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = served.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    def offered(files, actually=None):
        served.update(files if actually is None else actually)
        settings = '[trials]\npairs = "pairs.txt"\n[download]\nterms = "For research only."\n'
        for name, body in files.items():
            url, checksum = f"http://127.0.0.1:{server.server_port}/{name}", hashlib.sha256(body).hexdigest()
            settings += f'[[download.files]]\nname = "{name}"\nurl = "{url}"\nsha256 = "{checksum}"\n'
        return protocol_file(tmp_path, settings, source="")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield offered
        server.shutdown()


def archive(members):
    """A member is a file's bytes, or the text of a link's target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def written(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and path.name != "mine.toml"]


def test_a_fetched_set_is_ready_to_use_and_never_overwritten(tmp_path, offer):
    names = ("A/A_0001.jpg", "A/A_0002.jpg", "B/B_0001.jpg")
    source = pictures(tmp_path / "source", *names)
    faces = archive({f"lfw/{name}": (source / name).read_bytes() for name in names})
    path = offer({"lfw.tgz": faces, "pairs.txt": b"1\nA\t1\t2\nA\t1\tB\t1\n"})
    assert "For research only." in run("fetch", path)
    assert [entry.name for entry in (tmp_path / "data").iterdir()] == ["mine"]
    assert "No problems found." in run("check", path, "--data", "data/mine", "--jobs", 1)
    with pytest.raises(InputError, match="already holds files"):
        run("fetch", path)


@pytest.mark.parametrize(
    ("actually", "message"), [({"a.txt": b"other"}, "checksum"), ({}, "Cannot download")]
)
def test_a_failed_download_leaves_nothing(tmp_path, offer, actually, message):
    with pytest.raises(BiofwError, match=message):
        run("fetch", offer({"a.txt": b"expected"}, actually), "--to", "set")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


@pytest.mark.parametrize("escape", ["parent", "absolute", "link"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, offer, escape):
    members = {
        "parent": {"a/../../../escaped": b"x"},
        "absolute": {str(tmp_path / "escaped"): b"x"},
        "link": {"door": str(tmp_path), "door/escaped": b"x"},
    }
    with pytest.raises(InputError, match="a link, or outside"):
        run("fetch", offer({"a.tgz": archive(members[escape])}), "--to", "set")
    assert written(tmp_path) == []


def test_a_damaged_archive_is_named(offer):
    with pytest.raises(InputError, match=r"a\.tgz is a damaged archive"):
        run("fetch", offer({"a.tgz": archive({"a": bytes(range(256))})[:80]}))


@pytest.mark.parametrize(("name", "message"), [("yaleb", "has no download"), ("nothing", "Choose from: lfw")])
def test_only_confirmed_sets_are_offered(name, message):
    with pytest.raises(InputError, match=message):
        run("fetch", name)
