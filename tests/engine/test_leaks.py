import shutil

import pytest
from PIL import Image

import biofw
from biofw.engine.file_checks import check_protocol
from biofw.protocols.load import load_protocol
from tests.people import images, vectors, write_set


def notes(result):
    return " ".join(result.document["protocols"][0]["notes"])


@pytest.fixture
def manifest(tmp_path):
    return write_set(tmp_path / "set", images(subjects=6, each=3, trained=2))


def declare(manifest, leak):
    path = manifest.with_name("declared.toml")
    path.write_text(f'format = 1\nallow = ["{leak}"]\n[samples]\nmanifest = "list.csv"\n')
    return path


def test_an_enrolled_picture_is_found_among_the_probes_in_another_format(manifest):
    Image.open(manifest.with_name("s00003") / "9.png").save(manifest.with_name("s00003") / "11.png", "BMP")
    with pytest.raises(
        biofw.InputError, match=r"s00003/11.png.*row 13.* is the enrolled picture s00003/9.png"
    ):
        biofw.evaluate(manifest, "l1")
    assert "as the protocol declares" in notes(biofw.evaluate(declare(manifest, "enrolled_probes"), "l1"))


def test_a_copy_is_left_out_where_biofw_split_the_folder(manifest):
    shutil.copy(manifest.with_name("s00003") / "9.png", manifest.with_name("s00003") / "99.png")
    result = biofw.evaluate(manifest.parent, "l1")
    assert result[0].counts["probes"] == 12
    assert "s00003/99.png" in notes(result)


def test_a_test_subject_may_not_be_trained_on(manifest):
    manifest.write_text(manifest.read_text().replace("s00000,", "s00004,", 1))
    with pytest.raises(biofw.InputError, match="among the training subjects: s00004"):
        biofw.evaluate(manifest, "l1")
    assert "as the protocol declares" in notes(biofw.evaluate(declare(manifest, "trained_subjects"), "l1"))


def test_one_picture_under_two_subjects_runs_and_is_named(manifest):
    shutil.copy(manifest.with_name("s00003") / "9.png", manifest.with_name("s00004") / "13.png")
    assert "s00003/9.png and s00004/13.png" in notes(biofw.evaluate(manifest, "l1"))


def test_a_repeated_picture_leaks_only_in_a_channel_that_the_system_probes_with():
    columns = images(each=2)
    columns["range"] = columns["image"][::2].repeat(2, axis=0) + 1.0
    assert biofw.evaluate(columns, 'sides(gallery=channel("range")) | l1')[0].counts["probes"] == 12
    with pytest.raises(biofw.InputError, match="is the enrolled picture"):
        biofw.evaluate(columns, 'channel("range") | l1')


def test_all_bad_files_are_reported_at_once_or_counted_as_failures(manifest):
    (manifest.with_name("s00002") / "7.png").unlink()
    damaged = manifest.with_name("s00005") / "17.png"
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.raises(biofw.InputError, match=r"(?s)row 9.*7\.png.*row 19.*17\.png.*--keep-going"):
        biofw.evaluate(manifest, "l1")
    system = biofw.evaluate(manifest, "l1", keep_going=True)[0]
    assert system.metrics["rank1"]["total"] == 8
    assert system.metrics["fta"]["count"] == 2
    assert str(manifest.parent) not in str(system.document)


def test_a_probe_that_repeats_another_runs_and_is_named(manifest):
    shutil.copy(manifest.with_name("s00003") / "10.png", manifest.with_name("s00003") / "11.png")
    assert "counts twice: s00003/10.png" in notes(biofw.evaluate(manifest, "l1"))


def test_a_probe_may_not_be_learnt_through_the_gallerys_other_channel():
    columns = images(each=2)
    columns["range"] = columns["image"] + 1.0
    columns["image"][0] = columns["image"][1]
    with pytest.raises(biofw.InputError, match="is the training picture"):
        biofw.evaluate(columns, 'sides(gallery=channel("range")) | cca | l1')


def test_embeddings_have_one_fingerprint_with_or_without_steps():
    lines = 'channel("embedding") | l1', 'channel("embedding") | pixels | l1'
    assert biofw.compare([biofw.evaluate(vectors(), line) for line in lines]).comparisons


def test_a_leak_and_a_missing_file_are_reported_together(manifest):
    manifest.write_text(manifest.read_text().replace("s00000,", "s00004,", 1))
    (manifest.with_name("s00002") / "7.png").unlink()
    with pytest.raises(biofw.InputError, match=r"(?s)7\.png.*among the training subjects"):
        biofw.evaluate(manifest, "l1")


def test_checking_finds_a_row_without_a_file(manifest):
    manifest.write_text(manifest.read_text().replace("s00002/7.png", ""))
    (problem,) = check_protocol(load_protocol(manifest)).problems
    assert problem.endswith("row 9) names no file.")
