"""Small files that promise huge contents are refused within a cap on memory and processor time."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy.io import savemat

from biofw.data.reading import MAX_FILE_BYTES
from biofw_plugins.readers import limits
from tests.sample_files import encoded, npy, ply, png

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (700 << 20, 700 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from biofw import InputError
from tests.sample_files import RANGE, read, read_stack
messages = {}
for name in sys.argv[1:]:
    try:
        if name.endswith((".npz", ".mat")):
            read_stack(name)
        else:
            read(name, RANGE)
    except InputError as error:
        messages[name] = str(error)
print(json.dumps(messages))
"""
TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
ABS_HEADER = b"%d rows\n%d columns\npixels (flag X Y Z):\n"


def holding(data):
    return lambda path: path.write_bytes(data)


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(ABS_HEADER % (480, 640)) + gzip.compress(b"0 " * (1 << 20)) * 1024)


def npz_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("X.npy", npy(np.ones((2, 2))))
        archive.infolist()[0].file_size = limits.MAX_STACK_BYTES + 1


def mat_bomb(path):
    savemat(path, {"X": np.ones((3, 5))})
    path.write_bytes(path.read_bytes().replace(struct.pack("<II", 3, 5), struct.pack("<II", 99999, 99999)))


def many_vertices(path):
    path.write_bytes(b"v 0 0 0\n" * (limits.MAX_VERTICES + 2))


def large_jpeg():
    data = encoded(np.zeros((8, 8), np.uint8), "JPEG")
    size = data.index(b"\xff\xc0") + 5
    return data[:size] + struct.pack(">HH", 60000, 60000) + data[size + 4 :]


def large_tiff():
    data = encoded(np.zeros((3, 5), np.float32), "TIFF")
    for tag, size in ((256, 5), (257, 3)):
        data = data.replace(struct.pack("<HHII", tag, 4, 1, size), struct.pack("<HHII", tag, 4, 1, 60000))
    return data


CASES = {
    "large.tif": (holding(large_tiff()), limits.MAX_PIXELS),
    "just-over.png": (holding(png(11000, 11000, 8, 2, [])), limits.MAX_PIXELS),
    "far-over.jpg": (holding(large_jpeg()), limits.MAX_PIXELS),
    "large.pgm": (holding(b"P5 99999 99999 255\n"), limits.MAX_PIXELS),
    "large.abs": (holding(ABS_HEADER % (99999, 99999)), limits.MAX_PIXELS),
    "sparse.png": (sparse_file, MAX_FILE_BYTES),
    "bomb.abs.gz": (gzip_bomb, limits.MAX_SCAN_BYTES),
    "bomb.npz": (npz_bomb, limits.MAX_STACK_BYTES),
    "bomb.mat": (mat_bomb, limits.MAX_STACK_VALUES),
    "large.npy": (
        holding(npy(np.ones((1, 1))).replace(b"(1, 1), }" + b" " * 8, b"(99999, 99999), }")),
        "cut short",
    ),
    "vertices.ply": (
        holding(ply(TRIANGLE, []).replace(b"vertex 3", b"vertex 3000000000")),
        limits.MAX_VERTICES,
    ),
    "faces.ply": (holding(ply(TRIANGLE, []).replace(b"face 0", b"face 3000000000")), limits.MAX_FACES),
    "vertices.obj": (many_vertices, limits.MAX_VERTICES),
    "overlaps.ply": (holding(ply(TRIANGLE, [[0, 1, 2]] * 5000)), limits.MAX_RASTER_WORK),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for name, (write, _) in CASES.items():
        write(folder / name)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", READER, *CASES]
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
    for name in CASES:
        (folder / name).unlink()
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_the_refusal_names_the_limit(messages, name):
    expected = CASES[name][1]
    assert (f"{expected:,}" if isinstance(expected, int) else expected) in messages[name]
