import json

import numpy as np
import pytest

import biofw
from biofw.testing import check
from tests.people import figures, images, write_plugin, write_set

JSON_LINES = """
    import json

    @biofw.list_format(suffixes=[".jsonl"])
    def json_lines(path):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        return {key: [row[key] for row in rows] for key in rows[0]} if rows else {}
"""


def write_lines(path, columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def as_columns(manifest):
    header, *rows = (line.split(",") for line in manifest.read_text().splitlines())
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize(("name", "chosen"), [("list.jsonl", None), ("list.txt", "json_lines")])
def test_a_format_of_samples_gives_what_a_manifest_does(tmp_path, name, chosen):
    manifest, plugin = write_set(tmp_path, images()), write_plugin(tmp_path / "mine.py", JSON_LINES)
    path = write_lines(tmp_path / name, as_columns(manifest))
    result = biofw.evaluate(path, "l1", plugins=plugin, format=chosen)
    assert figures(result)[0] == figures(biofw.evaluate(manifest, "l1"))[0]
    assert f"{name} was read in the format json_lines." in result.document["protocols"][0]["notes"]


def test_one_format_serves_pair_lists_and_score_files_with_the_same_sides(tmp_path):
    paths = as_columns(write_set(tmp_path, images(subjects=8)))["image"]
    first, second = np.triu_indices(len(paths), 1)
    pairs = {"image_a": [paths[n] for n in first], "image_b": [paths[n] for n in second]}
    pairs["same"] = (first // 4 == second // 4).tolist()
    plugin = write_plugin(tmp_path / "mine.py", JSON_LINES)
    run = biofw.evaluate(write_lines(tmp_path / "pairs.jsonl", pairs), "l1", plugins=plugin)
    pairs["distance"] = (-run.run.entries[0].scores.score).tolist()
    scores = biofw.measure(write_lines(tmp_path / "scores.jsonl", pairs), plugins=plugin)
    assert scores[0].metrics["eer"] == run[0].metrics["eer"]
    assert scores[0].document["misses"][0]["probe"] == run[0].document["misses"][0]["probe"]


def test_a_format_takes_parameters_and_the_files_text(tmp_path):
    @biofw.list_format
    def nth(path, sheet, *, column: int = 1):
        rows = [row.cells for row in sheet.without_header().rows()]
        return {"label": [row[0] for row in rows], "score": [row[column] for row in rows]}

    (tmp_path / "s.txt").write_text("1;9;1\n1;8;2\n0;2;8\n0;1;9\n", "utf-16")
    assert biofw.measure(tmp_path / "s.txt", format="nth")[0].metrics["auc"]["value"] == 1
    assert biofw.measure(tmp_path / "s.txt", format="nth(column=2)")[0].metrics["auc"]["value"] == 0
    with pytest.raises(biofw.InputError, match="Did you mean 'nth'"):
        biofw.measure(tmp_path / "s.txt", format="ntj")


def test_a_file_that_two_formats_recognise_needs_a_choice(tmp_path):
    for name in ("one", "other"):
        biofw.list_format(name=name, recognises=lambda path: True)(lambda path: {})
    (tmp_path / "s.txt").write_text("1 9\n0 2\n")
    with pytest.raises(biofw.InputError, match="--format one or --format other"):
        biofw.measure(tmp_path / "s.txt")


def test_the_checks_find_a_greedy_format_and_unknown_columns(tmp_path):
    greedy = biofw.list_format(name="greedy", recognises=lambda path: True)(lambda path: {"subject": ["a"]})
    vague = biofw.list_format(name="vague")(lambda path: {"who": ["a"]})
    (path := tmp_path / "list").write_text("a")
    assert list(check(greedy, samples=[path]).failures) == ["recognition"]
    assert list(check(vague, samples=[path]).failures) == ["known columns"]
