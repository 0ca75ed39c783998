import numpy as np
from hypothesis import given, strategies as st
from scipy.fft import dctn

from biofw_plugins.extractors.block_dct import BlockDct

seeds = st.integers(0, 2**32 - 1)


def zigzag(height, width):
    order = []
    for diagonal in range(height + width - 1):
        cells = [(u, diagonal - u) for u in range(height) if 0 <= diagonal - u < width]
        order += cells if diagonal % 2 else cells[::-1]
    return order


@given(seeds, st.integers(2, 9), st.integers(2, 9), st.integers(0, 1), st.booleans(), st.data())
def test_agrees_with_scipy(seed, height, width, skip, normalize, data):
    keep = data.draw(st.integers(1, height * width - skip))
    rng = np.random.default_rng(seed)
    shape = rng.integers([height, width], 40)
    image = (rng.random(2 * shape) * 255 + rng.choice([0, 1e6])).astype(np.float32)[::2, ::-2]
    (rows, columns), (top, left) = shape // (height, width), shape % (height, width) // 2
    blocks = image[top : top + rows * height, left : left + columns * width].astype(float)
    spectra = dctn(blocks.reshape(rows, height, columns, width).swapaxes(1, 2), axes=(2, 3), norm="ortho")
    expected = np.stack([spectra[..., u, v] for u, v in zigzag(height, width)[skip : skip + keep]], axis=2)
    if normalize:
        lengths = np.linalg.norm(expected, axis=2, keepdims=True)
        expected /= np.where(lengths < 1e-7, np.inf, lengths)
    features = BlockDct((height, width), keep, skip, normalize).extract(image)
    np.testing.assert_allclose(features, expected, rtol=1e-6, atol=1e-6)


@given(seeds, st.integers(1, 200), st.integers(-60000, 60000))
def test_is_invariant_to_gain_and_offset(seed, gain, offset):
    image = np.random.default_rng(seed).integers(256, size=(16, 24)).astype(np.float32)
    np.testing.assert_allclose(
        BlockDct().extract(gain * image + offset), BlockDct().extract(image), atol=1e-6
    )


@given(st.floats(-(2.0**100), 2.0**100, width=32), st.integers(3, 32))
def test_a_flat_block_gives_zeros(level, block):
    assert not BlockDct(block).extract(np.full((32, 32), level, np.float32)).any()


@given(st.integers(1, 255))
def test_rounding_is_not_scaled_up_where_the_kept_coefficients_vanish(level):
    fine = np.outer([1, -1, -1, 1, 1, -1, -1, 1], np.ones(8)) * level + 255  # the fifth vertical wave alone
    assert not BlockDct().extract(fine).any()
