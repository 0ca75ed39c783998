import io

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from biofw.cli import app
from biofw.errors import InputError
from biofw.report.step_panels import draw_steps


def test_each_kind_of_output_is_drawn_in_its_own_way():
    image = np.arange(12, dtype=np.float32).reshape(3, 4)
    image[0, 0] = np.nan
    regions = np.linspace(-1, 1, 30).reshape(2, 3, 5)
    first, second, third = draw_steps([("face", image), ("dct", regions), ("means", np.arange(7))]).axes
    assert first.get_title() == "face\n3 x 4 float32, 1 to 11, 1 not finite"
    assert first.images[0].get_array().shape == (3, 4)
    assert second.get_title() == "dct\n2 x 3 x 5 float64, -1 to 1"
    assert len(second.collections) == 6
    assert [bar.get_height() for bar in third.patches] == list(range(7))


def test_any_array_and_any_name_can_be_drawn():
    arrays = [
        np.array(3.0),
        np.empty((0, 4)),
        np.full((4, 4), np.nan),
        np.zeros((2, 2, 3), bool),
        np.ones((40, 40, 3), np.uint8),
        np.ones((2, 3, 30, 30)),
        np.ones((1, 500)),
    ]
    figure = draw_steps([("$\\bad{$", array) for array in arrays])
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == len(arrays)


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)).save("face.png")
    return lambda *arguments: CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False)


def test_the_command_draws_a_plugins_step_and_keeps_earlier_drawings(inspect, tmp_path):
    source = "import biofw\n\n@biofw.extractor\ndef row_tops(image):\n    return image.max(axis=1)\n"
    (tmp_path / "mine.py").write_text(source)
    for name in ("inspect.png", "inspect-2.png"):
        assert name in inspect("row_tops | l1", "face.png", "--plugin", "mine.py").output
        assert Image.open(name).format == "PNG"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "steps"], "ends in one of"),
        (["--out", "face.png"], "the sample itself"),
        (["--metadata", "x"], "NAME=VALUE"),
    ],
)
def test_the_command_refuses_bad_options(inspect, options, message):
    with pytest.raises(InputError, match=message):
        inspect("pixels | l1", "face.png", *options)
