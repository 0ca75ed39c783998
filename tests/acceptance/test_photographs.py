"""Real photographs, through YuNet and a small ArcFace network."""

import hashlib

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw.testing import assert_conforms
from biofw_plugins.model_files import SFACE, YUNET

cv2 = pytest.importorskip("cv2")

from biofw_plugins.extractors.sface import Sface  # noqa: E402
from biofw_plugins.preprocessors.detect_face import DetectFace  # noqa: E402


@pytest.fixture(autouse=True)
def models(real_data, tmp_path, monkeypatch):
    """The test network stands in for SFace, whose weights are not among the test data."""
    (tmp_path / YUNET.name).symlink_to(real_data / "models" / YUNET.name)
    (tmp_path / SFACE.name).symlink_to(real_data / "models/arcface_mobilefacenet.onnx")
    monkeypatch.setenv("BIOFW_MODELS", str(tmp_path))
    digest = hashlib.sha256((tmp_path / SFACE.name).read_bytes()).hexdigest()
    monkeypatch.setitem(vars(SFACE), "sha256", digest)
    return tmp_path


@pytest.fixture(scope="module")
def files(real_data):
    """Two photographs of each of 12 people."""
    folders = (sorted(folder.iterdir()) for folder in sorted((real_data / "lfw-colour").glob("A*/")))
    return [file for some in folders if len(some) > 1 for file in some[:2]][:24]


def read(file, zoom=1):
    image = Image.open(file)
    return np.asarray(image.resize((round(250 * zoom),) * 2, Image.Resampling.BILINEAR), np.float32)


def cosine(one, other):
    return np.vdot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def test_the_first_two_folds_of_lfw(real_data, models):
    line = f'detect_face | onnx("{models / SFACE.name}", mean=127.5, scale=127.5) | normalized_correlation'
    accuracy = biofw.evaluate(real_data / "lfw-colour/pairs.txt", line)[0].metrics["accuracy"]["value"]
    assert abs(round(1200 * accuracy) - 1178) <= 6


def test_crop_and_input_are_those_of_opencv(files, models):
    recogniser = cv2.FaceRecognizerSF.create(str(models / SFACE.name), "")
    detector = cv2.FaceDetectorYN.create(str(models / YUNET.name), "", (250, 250), 0.6)
    for file in files[:6]:
        image = read(file)[30:]  # so that the crop reaches past the top
        bgr = image[..., ::-1].astype(np.uint8)
        detector.setInputSize(bgr.shape[1::-1])
        face = min(detector.detect(bgr)[1], key=lambda row: np.hypot(*(row[:2] + row[2:4] / 2 - (125, 110))))
        theirs = recogniser.alignCrop(bgr, face)
        assert np.abs(DetectFace().preprocess(image) - theirs[..., ::-1]).mean() < 0.6
        ours = Sface().extract_batch(theirs[None, ..., ::-1].astype(np.float32))
        assert cosine(ours, recogniser.feature(theirs)) > 0.9999


def test_the_central_or_the_largest_face_in_twelve_megapixels(files, models):
    from biofw_plugins.extractors.onnx_model import Onnx

    photograph = np.full((3000, 4000, 3), 90, np.float32)
    photograph[1250:1750, 1750:2250], photograph[:1500, :1500] = read(files[0], 2), read(files[2], 6)
    crops = [DetectFace(face=face).preprocess(photograph) for face in ("central", "largest")]
    crops += [DetectFace().preprocess(read(file)) for file in (files[0], files[2])]
    central, largest, first, second = Onnx(models / SFACE.name, 127.5, 127.5).extract_batch(np.array(crops))
    assert min(cosine(central, first), cosine(largest, second)) > 0.8
    assert cosine(first, second) < 0.4


@pytest.mark.parametrize("zoom", [0.6, 16])
def test_a_distant_face_and_one_that_fills_the_frame(files, zoom):
    face = read(files[0], zoom)[-3000:]
    photograph = np.full((3000, 4000, 3), 90, np.float32)
    photograph[: len(face), : face.shape[1]] = face
    expected = DetectFace().landmarks(read(files[0])) * zoom - 1j * max(250 * zoom - 3000, 0)
    assert np.abs(DetectFace().landmarks(photograph) - expected).mean() < 7 * zoom


def test_no_face_is_a_failure_and_classic_systems_run_on_photographs(files):
    images = [np.asarray(Image.open(file)) for file in files]
    images[-1] = np.full((5, 900, 3), 128, np.uint8)
    columns = {"subject": [file.parent.name for file in files], "image": images}
    result = biofw.evaluate(columns, ["deep_face", 'detect_face(preset="classic") | lbp_hist'])
    for system in result.document["systems"]:
        assert [failure["reason"] for failure in system["failures"]] == ["detect_face: No face was found."]
    assert result[1].metrics["auc"]["value"] > 0.6


def test_both_steps_conform(files):
    photographs = [np.asarray(Image.open(file)) for file in files[:3]]
    assert_conforms("detect_face", samples=photographs)
    assert_conforms("sface", samples=[image[70:182, 70:182] for image in photographs])


def test_another_model_is_no_detector(files, models):
    with pytest.raises(biofw.InputError, match="is not a YuNet model"):
        DetectFace(models / SFACE.name).preprocess(read(files[0]))
