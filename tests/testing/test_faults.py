"""Each check catches a plugin that was made to break its rule, and no other check objects."""

import threading
from dataclasses import dataclass, field, make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from biofw.testing import assert_conforms, check


def component(**members):
    """A component class with these methods, which take no self, and attributes."""
    namespace = {name: staticmethod(m) if callable(m) else m for name, m in members.items()}
    return make_dataclass("Faulty", [], namespace=namespace, frozen=True)


def matcher(compare, direction="distance", **members):
    return component(compare=compare, direction=direction, **members)


def fuser(fuse, gallery_dependent=False, **members):
    return component(fuse=fuse, gallery_dependent=gallery_dependent, **members)


def maps(gallery, probe=None):
    return SimpleNamespace(project_gallery=gallery, project_probe=probe or gallery)


def projector(gallery, probe=None):
    return component(fit=lambda training: maps(gallery, probe))


def l1(probes, gallery):
    return np.abs(probes[:, None] - gallery).reshape(len(probes), len(gallery), -1).sum(axis=2)


def jitter(array):
    return array + np.random.default_rng().normal(0, 0.01, array.shape)


def clip_in_place(array):
    return np.minimum(array, 0.9 * array.max(), out=array)


def spoil(array, result):
    array[...] = 0
    return result


@dataclass(frozen=True)
class FirstAsReference:
    def preprocess(self, image):
        return image - vars(self).setdefault("reference", image)


@dataclass(frozen=True)
class HoldsLock:
    lock: object = field(default_factory=threading.Lock, init=False)

    def extract(self, image):
        return image[0]


@dataclass(frozen=True)
class ForgetsScale:
    scale: int = 2

    def __reduce__(self):
        return ForgetsScale, (1,)

    def extract(self, image):
        return image[0] * self.scale


@dataclass
class FitsItself:
    def fit(self, training):
        self.mean = training.gallery.mean(axis=0)
        return self

    def project_gallery(self, features):
        return features - self.mean

    project_probe = project_gallery


def sharing_one_model():
    model = {}

    def fit(training):
        model["mean"] = training.gallery.mean(axis=0)
        return maps(lambda features: features - model["mean"])

    return component(fit=fit)


@dataclass
class MatcherThatFitsItself:
    direction = "distance"

    def fit(self, training):
        self.weights = training.gallery.std(axis=0)
        return self

    def compare(self, probes, gallery):
        return l1(probes * self.weights, gallery * self.weights)


@dataclass
class FuserThatFitsItself:
    gallery_dependent = False

    def fit(self, training):
        self.scale = training.impostors().std()
        return self

    def fuse(self, scores):
        return scores.sum(axis=0) / self.scale


def locked_projection(training):
    lock = threading.Lock()
    return maps(lambda features: features + lock.locked())


FAULTS = {
    "shape": [
        ("returned None", component(preprocess=lambda image: None)),
        ("complex", component(extract=np.fft.fft2)),
        ("returned dict", component(extract=lambda image: {"mean": image.mean()})),
        ("no regular array", component(extract=np.histogram)),
        ("batch=True", matcher(lambda probes, gallery: probes[:, None] - gallery)),
        ("empty", component(extract=lambda image: image[:0])),
        ("one shape", component(extract=lambda image: image[image > 70][None])),
        ("64 results for 6 samples", component(extract_batch=lambda images: images.mean(axis=0))),
        ("ZeroDivisionError", component(extract=lambda image: 1 / 0)),
        ("not NoneType", component(fit=lambda training: None)),
        ("an object with project_gallery", component(fit=lambda training: training.gallery.mean())),
        ("but probes get", projector(lambda features: features, lambda features: features[:, :3])),
        ("(15, 16), not (16, 15)", matcher(lambda probes, gallery: l1(gallery, probes))),
        ("not (12, 8)", fuser(lambda scores: scores.sum(axis=2))),
    ],
    "finite values": [
        ("NaN", component(preprocess=lambda image: np.sqrt(image - 60))),
        ("infinity", component(extract=lambda image: 1 / (image - 70))),
        ("NaN", component(extract=lambda image: image.mean(axis=0), accepts_holes=True)),
        ("infinity", projector(np.log)),
        ("infinity", matcher(lambda p, g: np.where(l1(p, g) > 115, np.inf, l1(p, g)))),
        ("infinity", fuser(lambda scores: np.where(scores[0] < 0.3, -np.inf, scores[0]))),
    ],
    "determinism": [
        ("differ", component(extract=jitter)),
        ("differ", component(fit=lambda training: maps(jitter(training.gallery[0]).__add__))),
        ("differ", matcher(lambda probes, gallery: jitter(l1(probes, gallery)))),
        ("differ", fuser(lambda scores: jitter(scores[0]))),
    ],
    "input unchanged": [
        ("the image", component(preprocess=clip_in_place)),
        ("the image", component(extract_batch=lambda images: spoil(images, images + 1))),
        ("the features", projector(lambda features: spoil(features, features + 1))),
        ("the training features", component(fit=lambda training: spoil(training.gallery, maps(abs)))),
        ("the gallery", matcher(lambda probes, gallery: spoil(gallery, l1(probes, gallery)))),
        ("the scores", fuser(lambda scores: spoil(scores, scores.sum(axis=0)))),
    ],
    "batch independence": [
        ("other samples", component(extract_batch=lambda images: images / images.max())),
        ("other samples", component(extract=lambda image: image, extract_batch=lambda images: images + 1)),
        ("earlier calls", FirstAsReference),
        ("other samples", projector(lambda features: features - features.mean(axis=0))),
        ("other samples", matcher(lambda p, g: l1(p, g) / l1(p, g).max(axis=0))),
        ("other templates", matcher(lambda p, g: l1(p, g) / l1(p, g).max(axis=1, keepdims=True))),
        ("pairs get other scores", matcher(l1, compare_pairs=lambda p, g: np.square(p - g).sum(axis=(1, 2)))),
        ("other samples", fuser(lambda scores: scores[0] / scores.max(), gallery_dependent=True)),
    ],
    "score direction": [
        ("declares a similarity", matcher(l1, "similarity")),
        ("declares a distance", matcher(lambda probes, gallery: -l1(probes, gallery))),
        ("no differently", matcher(lambda probes, gallery: 0 * l1(probes, gallery))),
        ("more alike", fuser(lambda scores: -scores.sum(axis=0))),
    ],
    "gallery dependence": [
        ("gallery_dependent=True", fuser(lambda scores: scores[0] / scores[0].max(axis=1, keepdims=True))),
    ],
    "fit returns a new object": [
        ("changed the component", FitsItself),
        ("changed the component", MatcherThatFitsItself),
        ("changed the component", FuserThatFitsItself),
        ("one fit affects another", sharing_one_model()),
    ],
    "picklability": [
        ("lock", HoldsLock),
        ("lock", component(fit=locked_projection)),
        ("other results", ForgetsScale),
    ],
}


@pytest.mark.parametrize(
    ("rule", "words", "faulty"), [(rule, *case) for rule, cases in FAULTS.items() for case in cases]
)
def test_a_fault_fails_its_own_check_alone(rule, words, faulty):
    report = check(faulty)
    assert not report
    assert list(report.failures) == [rule]
    assert words in report.failures[rule]


@pytest.mark.parametrize(
    "sound",
    [
        component(preprocess=lambda image: image[image >= image.mean()]),
        component(preprocess=lambda image: image, accepts_holes=True),
        component(extract=lambda image: [float(image.mean()), 1]),
        component(extract=lambda image: image > 70),
        component(extract_batch=lambda images: images.mean(axis=1)),
        projector(lambda features: features[:, :3]),
        matcher(l1),
        fuser(lambda scores: scores.sum(axis=0)),
        fuser(lambda scores: scores[2]),
        fuser(lambda scores: scores[0] - scores[0].max(axis=1, keepdims=True), gallery_dependent=True),
    ],
)
def test_the_sound_counterparts_pass(sound):
    report = assert_conforms(sound)
    assert report
    assert not report.skipped
    assert not report.notes


@pytest.mark.parametrize(
    ("words", "limited"),
    [
        ("blank image", component(extract=lambda image: image / image.std())),
        ("blank image", component(extract=lambda image: 1 / float(image.std()))),
        ("flat vectors", matcher(lambda probes, gallery: probes @ gallery.T, "similarity")),
        ("all-zero", matcher(lambda probes, gallery: 1 / l1(probes, gallery), "similarity")),
        ("negative scores", fuser(lambda scores: scores.prod(axis=0))),
    ],
)
def test_limits_that_break_no_rule_are_noted(words, limited):
    (note,) = assert_conforms(limited).notes
    assert words in note


def test_checks_that_compare_runs_are_skipped_after_a_random_result():
    assert check(component(extract=jitter)).skipped == ["batch independence", "picklability"]


def test_an_exception_shows_the_authors_line_and_none_of_biofws():
    report = check(component(extract=lambda image: image.no_such_method()))
    assert "images of shape (64, 64)" in report.notes[0]
    fault = report.failures["shape"]
    assert "image.no_such_method()" in fault
    assert "suite.py" not in fault


def test_the_assert_form_raises_with_the_report():
    with pytest.raises(AssertionError, match=r"(?s)faulty \(matcher\): FAILED.*score direction"):
        assert_conforms(matcher(l1, "similarity"))
