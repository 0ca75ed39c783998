"""ORL's figures are the same at any depth, once white is declared."""

import numpy as np
import pytest
from PIL import Image

import biofw


@pytest.mark.parametrize(
    ("stored", "white", "system", "rank1"),
    [
        (lambda image, _: image / 255, 1, "ltp_hist", 0.739),
        (lambda image, _: np.round(image * (4095 / 255)).astype(np.uint16), 4095, "ltp_hist", 0.739),
        (lambda image, enrolled: image / 255 if enrolled else image, 1, "raw_pixels", 0.714),
    ],
    ids=["floats", "12 bits", "a float gallery"],
)
def test_a_run_stops_or_gives_the_figure_of_8_bits(real_data, stored, white, system, rank1):
    rows = [(f"s{subject + 1}", number + 1) for subject, number in np.ndindex(40, 10)]
    columns = {
        "subject": [subject for subject, _ in rows],
        "role": ["gallery" if number == 1 else "probe" for _, number in rows],
        "image": [
            stored(np.asarray(Image.open(real_data / "orl" / subject / f"{number}.pgm")), number == 1)
            for subject, number in rows
        ],
    }
    with pytest.raises(biofw.InputError, match="--white"):
        biofw.evaluate(columns, system, jobs=1)
    result = biofw.evaluate(columns, system, white=white, jobs=1)
    assert result[0].metrics["rank1"]["value"] == pytest.approx(rank1, abs=5e-4)
