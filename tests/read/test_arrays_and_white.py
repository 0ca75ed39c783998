"""What a system's first step gets, and what figures follow, for arrays and pictures of every type."""

import numpy as np
import pytest

import biofw
from tests.people import figures, images, score_matrix, vectors, write_set

LTP = "ltp(grid=2) | chi_square"


def as_files(folder, columns):
    for row, array in enumerate(columns["image"]):
        np.save(folder / f"{row}.npy", array)
    return columns | {"image": [str(folder / f"{row}.npy") for row in range(len(columns["image"]))]}


def first_step_gets(columns, channel="image", **options):
    seen = []
    biofw.extractor(name="spy")(lambda array: seen.append(array) or np.ones(2))
    biofw.evaluate(columns, f'channel("{channel}") | spy | l1', jobs=1, **options)
    return {(array.dtype, array.shape, array.tobytes()) for array in seen}


@pytest.mark.parametrize("source", ["memory", "files"])
@pytest.mark.parametrize(
    ("channel", "shape", "dtype"),
    [
        ("image", (4, 6, 2), "u1"),
        ("image", (4, 6, 2), "?"),
        ("image", (4, 6, 3), "f4"),
        ("image", (3, 4, 6), "u1"),
        ("image", (4, 6), "u4"),
        ("image", (4, 6), "i8"),
        ("image", (4, 6), "f8"),
        ("code", (4, 6, 3), "u1"),
        ("code", (4, 6), "u2"),
        ("embedding", (6,), "u4"),
    ],
)
def test_what_is_not_a_picture_keeps_its_shape_type_and_bits(tmp_path, source, channel, shape, dtype):
    numbers = np.random.default_rng(0).integers(0, 2**32, (6, *shape))
    arrays = numbers % 2 == 1 if dtype == "?" else numbers.astype(dtype)
    columns = images(subjects=3, each=2) | {"image": arrays}
    columns = as_files(tmp_path, columns) if source == "files" else columns
    columns[channel] = columns.pop("image")
    assert first_step_gets(columns, channel) == {(one.dtype, one.shape, one.tobytes()) for one in arrays}


def test_words_that_differ_in_their_lowest_bit_are_told_apart():
    columns = images(noise=0.1)
    bits = columns["image"] > 128
    packed, plain = (
        score_matrix(biofw.evaluate(columns | {"image": codes}, "hamming"))
        for codes in (bits.astype(np.uint32) + 2**31, bits)
    )
    np.testing.assert_array_equal(packed, plain)


def test_colour_pictures_become_grey_and_float_ones_do_if_white_is_declared():
    columns = images(subjects=3, each=2)
    colour = np.stack([columns["image"]] * 3, axis=-1)
    for arrays, white in [(colour, None), (colour / 255, 1)]:
        seen = first_step_gets(columns | {"image": arrays}, white=white)
        assert {(dtype, shape) for dtype, shape, _ in seen} == {(np.dtype(np.float32), (16, 16))}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_from_0_to_1_stop_a_fixed_threshold_until_white_is_declared(dtype):
    columns = images()
    floats = columns | {"image": (columns["image"] / 255).astype(dtype)}
    with pytest.raises(biofw.InputError, match=r"ltp needs white to be 255.*--white"):
        biofw.evaluate(floats, LTP)
    np.testing.assert_array_equal(
        score_matrix(biofw.evaluate(floats, LTP, white=1)), score_matrix(biofw.evaluate(columns, LTP))
    )


def test_twelve_bits_in_sixteen_stop_a_fixed_threshold_until_white_is_declared(tmp_path):
    columns = images()
    manifest = write_set(tmp_path, columns | {"image": columns["image"].astype(np.uint16) * 16})
    with pytest.raises(biofw.InputError, match=r"ltp needs white to be 255.*4095 for 12 bits"):
        biofw.evaluate(manifest, LTP)
    np.testing.assert_array_equal(
        score_matrix(biofw.evaluate(manifest, LTP, white=255 * 16)),
        score_matrix(biofw.evaluate(columns, LTP)),
    )
    assert "--white" in " ".join(biofw.evaluate(manifest, "l1").document["protocols"][0]["notes"])


def test_pictures_that_fill_their_scale_need_no_declaration(tmp_path):
    columns = images()
    deep = write_set(tmp_path, columns | {"image": columns["image"].astype(np.uint16) * 257})
    for protocol in (deep, columns | {"image": columns["image"].astype(np.float32)}):
        np.testing.assert_array_equal(
            score_matrix(biofw.evaluate(protocol, LTP)), score_matrix(biofw.evaluate(columns, LTP))
        )


def test_floats_far_above_255_stop_a_fixed_threshold():
    with pytest.raises(biofw.InputError, match="--white"):
        biofw.evaluate(images() | {"image": images()["image"] * 16.0}, LTP)


def test_a_system_that_is_blind_to_scale_runs_on_floats_from_0_to_1():
    columns = images()
    ranks = (
        biofw.evaluate(columns | {"image": pixels}, "l1")[0].metrics["rank1"]
        for pixels in (columns["image"], columns["image"] / 255)
    )
    assert next(ranks) == next(ranks)


def with_a_float_gallery(probe):
    columns = images()
    pairs = zip(columns["image"], columns["role"], strict=True)
    return columns | {"image": [image / 255 if role == "gallery" else probe(image) for image, role in pairs]}


@pytest.mark.parametrize(
    "probe",
    [np.copy, lambda image: image.astype(np.uint16) * 257, lambda image: image.astype(np.float32)],
    ids=["8 bits", "16 bits", "floats to 255"],
)
def test_a_gallery_from_0_to_1_with_probes_on_another_scale_stops_every_system(probe):
    with pytest.raises(biofw.InputError, match=r"two scales.*--white"):
        biofw.evaluate(with_a_float_gallery(probe), "euclidean")


def test_float_files_beside_pictures_of_16_bits_stop_every_system(tmp_path):
    columns = images()
    manifest = write_set(tmp_path, columns | {"image": columns["image"].astype(np.uint16) * 257})
    np.save(tmp_path / "s00000/0.npy", columns["image"][0] / 255)
    manifest.write_text(manifest.read_text().replace("/0.png", "/0.npy"))
    with pytest.raises(biofw.InputError, match="two scales"):
        biofw.evaluate(manifest, "euclidean")


def test_a_declared_white_puts_a_float_gallery_on_the_scale_of_8_bit_probes():
    np.testing.assert_allclose(
        score_matrix(biofw.evaluate(with_a_float_gallery(np.copy), "euclidean", white=1)),
        score_matrix(biofw.evaluate(images(), "euclidean")),
        rtol=1e-5,
    )


def test_a_white_that_the_pictures_exceed_is_refused():
    with pytest.raises(biofw.InputError, match="white is declared to be 1"):
        biofw.evaluate(images() | {"image": images()["image"] * 1.0}, "l1", white=1)


@pytest.mark.parametrize("form", ["stack", "list", "files", "no roles"])
def test_embeddings_of_zeros_are_failures_and_no_copies(tmp_path, form):
    columns = vectors(noise=0.1)
    columns["embedding"][[0, 1, 2, 5, 6]] = 0  # one template, two of its probes, and two of another's
    if form == "list":
        columns["embedding"] = list(columns["embedding"])
    elif form == "files":
        columns["embedding"] = as_files(tmp_path, {"image": columns["embedding"]})["image"]
    elif form == "no roles":
        del columns["role"]
    result = biofw.evaluate(columns, "l1")
    rank1 = result[0].metrics["rank1"]
    assert (rank1["count"], rank1["total"]) == (31, 36)
    assert ["all zeros" in failure["reason"] for failure in result[0].document["failures"]] == [True] * 5
    assert "picture" not in " ".join(figures(result)[3][0]["notes"])


def test_an_embedding_that_only_begins_with_zero_is_no_failure():
    columns = vectors()
    columns["embedding"][:, :-1] = 0
    assert biofw.evaluate(columns, "l1")[0].counts["genuine"] == 36
