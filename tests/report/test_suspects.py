import csv
import io
import shutil

import numpy as np
import pytest
from PIL import Image

import biofw
from biofw.report.suspects import errors_of
from biofw.report.tables.errors import mistakes
from tests.people import images, vectors, write_plugin, write_set


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


@pytest.mark.parametrize("swapped", [(7, 31), (10, 34)], ids=["gallery samples", "probes"])
def test_swapped_samples_are_the_first_suspects(tmp_path, swapped):
    columns = images(subjects=20, each=6, enrolled=3)
    columns["image"][[*swapped]] = columns["image"][[*swapped[::-1]]]
    biofw.evaluate(write_set(tmp_path, columns), "pixels | l1", out=tmp_path / "run", jobs=1)
    first = {(row[0], row[3]) for row in rows(tmp_path / "run/suspects.csv")[:2]}
    assert first == {(f"s00001/{swapped[0]}.png", "s00005"), (f"s00005/{swapped[1]}.png", "s00001")}
    assert rows(tmp_path / "run/suspect-pairs.csv")[0][:2] == ["s00001", "s00005"]


def test_swapped_faces_of_orl_are_the_first_suspects_on_the_page(real_data, tmp_path, open_report):
    shutil.copytree(real_data / "orl", data := tmp_path / "orl", copy_function=shutil.copyfile)
    first, second = data / "s5/3.pgm", data / "s12/3.pgm"
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    page = open_report(biofw.evaluate("orl", data=data, pictures=True, jobs=1).run)
    cells = page.get_by_role("table", name="Suspect samples").locator("td:first-child:has(.face)")
    assert {text.strip() for text in cells.all_inner_texts()[:2]} == {"s5/3.pgm", "s12/3.pgm"}
    assert page.locator(".mistakes tr", has_text="s12/6.pgm").first.inner_text().split()[2] == "s5/3.pgm"


def test_a_run_without_errors_calls_no_trial_one_and_has_no_suspects(tmp_path):
    result = biofw.evaluate(vectors(noise=0.05), 'channel("embedding") | l1', out=tmp_path / "run", jobs=1)
    said, tables = mistakes(result[0].document)
    assert said.endswith("There is no false match and no miss.")
    assert tables == []
    assert not list(tmp_path.glob("run/suspect*"))


@pytest.mark.parametrize("sign", [1, -1], ids=["similarity", "distance"])
def test_only_trials_on_the_wrong_side_of_a_given_threshold_are_errors(sign):
    table = {"probe": [*"abcdef"], "probe_subject": [*"xxxyyy"], "gallery_subject": [*"xxxxxx"]}
    table["score"] = sign * np.array([4, 5, 6, 3, 5, 7.0])
    errors = errors_of(biofw.measure(table, threshold=5 * sign, distance=sign < 0)[0].document)
    assert [it["probe"] for it in errors.false_matches] == ["f", "e"]
    assert [it["probe"] for it in errors.misses] == ["a"]


def test_a_score_file_has_the_samples_that_recur_among_its_errors(make_run, tmp_path):
    run = make_run(["weak"])
    errors = errors_of(run.document["systems"][0])
    named = [it[side] for it in errors.false_matches + errors.misses for side in ("probe", "template")]
    found = rows(biofw.Result(run).save(tmp_path / "run") / "suspects.csv")
    assert {row[0]: int(row[2]) for row in found} == {
        it: named.count(it) for it in named if named.count(it) > 1
    }


def test_a_matcher_that_takes_only_probes_as_probes_still_runs(tmp_path):
    source = """
    @biofw.matcher(direction="distance")
    def picky(probe, template):
        assert probe[0] == 1
        return abs(probe - template).sum()
    """
    columns = vectors(enrolled=2)
    columns["embedding"][:, 0] = [role == "probe" for role in columns["role"]]
    plugin = write_plugin(tmp_path / "picky.py", source)
    assert biofw.evaluate(columns, 'channel("embedding") | picky', plugins=plugin, jobs=1)[0].metrics["eer"]


def test_pictures_are_in_colour_and_of_the_channel_that_was_compared(tmp_path):
    lines, random = ["subject,role,image,other"], np.random.default_rng(0)
    for number in range(12):
        for name, band in ("image", 0), ("other", 2):
            pixels = np.zeros((8, 8, 3), np.uint8)
            pixels[..., band] = random.integers(100, 255, (8, 8))
            Image.fromarray(pixels).save(tmp_path / f"{name}{number}.png")
        lines.append(f"s{number // 2},{['gallery', 'probe'][number % 2]},image{number}.png,other{number}.png")
    (tmp_path / "list.csv").write_text("\n".join(lines))
    (tmp_path / "two.toml").write_text(
        'format = 1\n[samples]\nmanifest = "list.csv"\n[channels.image]\n[channels.other]\n'
    )
    line = 'sides(gallery=channel("other"), probe=channel("image")) | pixels | l1'
    result = biofw.evaluate(tmp_path / "two.toml", line, pictures=True, jobs=1)
    (pictures,) = result.run.pictures.values()
    probe, _, gallery, *_ = mistakes(result[0].document)[1][0].rows[0]
    for cell, band in (probe, 0), (gallery, 2):
        pixels = np.asarray(Image.open(io.BytesIO(pictures[cell.pictures[0]])))
        assert pixels.sum(axis=(0, 1)).nonzero()[0].tolist() == [band]
    assert gallery.text.endswith("(other)")
