import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw.engine.file_checks import check_protocol
from biofw.protocols.leaks import subject_leaks
from biofw.protocols.load import load_protocol
from biofw.protocols.protocol import PackedRows
from tests.people import images, vectors, write_set
from tests.protocol_files import protocol_file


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


@pytest.fixture
def two_sets():
    """Two training subjects, and then four in each set, with two rows each."""
    return vectors(subjects=10, each=2, trained=2) | {"set": [""] * 4 + ["dev"] * 8 + ["eval"] * 8}


def test_a_development_subject_may_not_be_trained_on(two_sets):
    two_sets["subject"][0] = "s00002"
    with pytest.raises(biofw.InputError, match="among the training subjects: s00002"):
        biofw.evaluate(two_sets, "l1")


def test_a_development_probe_may_not_be_enrolled(two_sets):
    two_sets["embedding"][5] = two_sets["embedding"][4]
    with pytest.raises(biofw.InputError, match=r"\[5\] is the enrolled picture"):
        biofw.evaluate(two_sets, "l1")


def test_a_subject_in_both_sets_is_named(two_sets):
    two_sets["subject"][12:14] = ["s00002"] * 2
    assert "sets share subjects: s00002" in notes(biofw.evaluate(two_sets, "l1"))


def test_a_stranger_who_only_probes_may_not_be_trained_on():
    columns = vectors(trained=2)
    columns["role"][0] = "probe"
    with pytest.raises(biofw.InputError, match="among the training subjects: s00000"):
        biofw.evaluate(columns, "l1")


def test_declaring_one_leak_does_not_allow_the_other(manifest):
    manifest.write_text(manifest.read_text().replace("s00000,", "s00004,", 1))
    with pytest.raises(biofw.InputError, match="among the training subjects"):
        biofw.evaluate(declare(manifest, "enrolled_probes"), "l1")
    shutil.copy(manifest.with_name("s00004") / "13.png", manifest.with_name("s00000") / "0.png")
    with pytest.raises(biofw.InputError, match=r"13\.png.* is the training picture s00000/0\.png"):
        biofw.evaluate(declare(manifest, "trained_subjects"), "pca | l1")


def test_all_pairs_leave_a_copy_out_on_both_sides(manifest):
    shutil.copy(manifest.with_name("s00003") / "9.png", manifest.with_name("s00003") / "10.png")
    result = biofw.evaluate(
        protocol_file(manifest.parent, "[trials]\nall_pairs = true", 'folder = "."'), "l1"
    )
    counts = result[0].counts
    assert (counts["genuine"], counts["genuine"] + counts["impostor"]) == (16, 17 * 16 / 2)
    assert "Left out 1 probe: s00003/10.png" in notes(result)


def pair_list(manifest, *pairs):
    lines = (",".join(f"s{row // 3:05},s{row // 3:05}/{row}.png" for row in pair) for pair in pairs)
    path = manifest.with_name("pairs.csv")
    path.write_text("\n".join(["subject_a,image_a,subject_b,image_b", *lines]))
    return path


def test_a_picture_may_stand_on_both_sides_of_a_list_but_not_of_one_pair(manifest):
    pairs = pair_list(manifest, (6, 7), (7, 8), (8, 9), (9, 6))
    assert biofw.evaluate(pairs, "l1")[0].counts["genuine"] == 2
    shutil.copy(manifest.with_name("s00002") / "7.png", manifest.with_name("s00002") / "8.png")
    with pytest.raises(biofw.InputError, match=r"8\.png.* is the enrolled picture s00002/7\.png"):
        biofw.evaluate(pairs, "l1")


def test_only_a_search_may_train_on_its_gallery(manifest):
    protocol = load_protocol(pair_list(manifest, (6, 7), (6, 10), (9, 10)))
    folds = [
        replace(fold, training=PackedRows.of(np.bincount(fold.gallery.rows) > 0)) for fold in protocol.folds
    ]
    assert subject_leaks(replace(protocol, folds=folds)).problems
    assert not subject_leaks(replace(protocol, folds=folds, kind="search")).problems


def test_a_folder_of_nothing_but_copies_is_refused(manifest):
    for folder in manifest.parent.glob("s*"):
        first, *others = folder.iterdir()
        for other in others:
            shutil.copy(first, other)
    with pytest.raises(biofw.InputError, match="No probe remains"):
        biofw.evaluate(manifest.parent, "l1")


def test_runs_on_other_data_under_the_same_names_are_not_compared():
    with pytest.raises(biofw.InputError, match=r"data|samples"):
        biofw.compare([biofw.evaluate(images(seed=seed), "l1") for seed in (0, 1)])
