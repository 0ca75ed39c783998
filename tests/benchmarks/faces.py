"""Face recognition's two usual jobs, each beside the script that a researcher would write."""

import json
import sys
from functools import partial

from tests.benchmarks.commands import HERE, _biofw, _figures
from tests.benchmarks.harness import Row, in_turns, need, real_data, run
from tests.ijb_stand_in import write_ijb

IJB_WAYS = {
    "pairs": "a script, by blocks of pairs",
    "square": "a script, by the product of all templates",
    "sides": "a script, by the product of the two sides",
}


def photographs(setting):
    need("cv2")
    folder, models = real_data("lfw-colour"), real_data("models")
    yunet, network = models / "face_detection_yunet_2023mar.onnx", models / "arcface_mobilefacenet.onnx"
    line = f'detect_face("{yunet}") | onnx("{network}", mean=127.5, scale=127.5) | normalized_correlation'
    ours, theirs = in_turns(
        1 if setting.quick else 3,
        lambda: _biofw(setting, "evaluate", folder / "pairs.txt", "-s", line),
        lambda: run([sys.executable, HERE / "photos_script.py", folder, yunet, network], setting.scratch),
    )
    agree = abs(1200 * _figures(ours)["accuracy"] - int(theirs.output)) <= 6  # the interpolation differs
    yield Row("1,583 photographs through YuNet and a network", ours, "the script", theirs, agree, 1.4)


def ijb(setting):
    meta = write_ijb(setting.scratch, *((1000, 4000, 50_000, 3_100_000) if setting.quick else ()))
    embeddings = setting.scratch / "embeddings.npy"
    script = [sys.executable, HERE / "ijb_script.py", meta, embeddings]
    ours, *scripts = in_turns(
        1 if setting.quick else 4,
        lambda: _biofw(setting, "evaluate", meta, "--format", f'ijb("{embeddings}")'),
        *(partial(run, [*script, way], setting.scratch) for way in IJB_WAYS),
    )
    figures, memory = _figures(ours), embeddings.stat().st_size + 1.5e9
    for peer, theirs in zip(IJB_WAYS.values(), scripts, strict=True):
        agree = all(
            abs(figures[f"tar@far={far}"] - tar) < 1e-4 for far, tar in json.loads(theirs.output).items()
        )
        yield Row("A stand-in of IJB-C, 1:1", ours, peer, theirs, agree, 1, memory)
