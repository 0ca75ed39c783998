import json
from importlib.metadata import version

import polars as pl
import pytest

import biofw
from biofw.files import numbered
from tests.runs.runs import entry, result


def test_a_system_is_found_by_name_position_or_protocol():
    both = result(entry("good"), entry("weak"), entry("good", protocol="other"))
    assert both["weak"] == both[1] == both["tiny", "weak"]
    assert ("weak" in both, "week" in both) == (True, False)
    assert both["other", "good"].metrics == both.document["systems"][2]["metrics"]
    for key, message in [("good", "several protocols"), ("week", "'weak'"), (("tin", "good"), "'tiny'")]:
        with pytest.raises(biofw.InputError, match=message):
            both[key]


def test_it_shows_itself_with_users_text_as_text():
    shown = result(entry("[red]<b>x"))
    assert "[red]<b>x" in repr(shown)
    assert "EER" in repr(shown)
    assert "<b>x" not in shown._repr_html_()
    assert "rank1 0." in repr(shown[0])


def test_rows_make_a_data_frame():
    both = result(entry("a"), entry("b"))
    frame = pl.DataFrame(both.rows()).filter(metric="eer")
    assert frame["value"].to_list() == [system.metrics["eer"]["value"] for system in both]


def test_save_and_load(tmp_path):
    saved = result(entry("a"))
    folder = saved.save(tmp_path / "run")
    assert (folder / "results.json").read_text() == saved.to_json()
    assert biofw.load(folder).folder == saved.folder == folder
    assert json.loads(saved.to_json()) == saved.document


def test_the_record_has_the_installed_versions():
    versions = result(entry("a")).document["record"]["versions"]
    for name in ("biofw", "numpy", "numba", "pillow", "scikit-image"):
        assert versions[name] == version(name)


def test_numbered_names_stay_distinct():
    assert numbered(["a", "a-2", "a", "a", "a-3"]) == ["a", "a-2", "a-3", "a-4", "a-3-2"]
