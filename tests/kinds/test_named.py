import json
import subprocess
import sys
from typing import get_args

import pytest

import biofw
from biofw.authoring.checking import check_target
from biofw.authoring.scaffold import write_package
from biofw.components.kinds import Kind
from tests.people import images, vectors, write_plugin, write_set

NAMED = '''
    @biofw.system
    def coarse():
        """Small pictures, by L1."""
        return "resize(8, 8) | l1"

    @biofw.protocol
    def in_house():
        """Our own set."""
        samples = {"manifest": "list.csv"}
        return {"needs": "the folder with list.csv.", "systems": ["coarse"], "samples": samples}
'''


def test_a_file_adds_a_protocol_and_its_named_system(tmp_path, cli):
    write_set(tmp_path / "set", images())
    write_plugin(tmp_path / "mine.py", NAMED)
    run = cli("evaluate", "in_house", "--data", "set", "--plugin", "mine.py", "--json")
    (system,) = json.loads(run.stdout)["systems"]
    assert (system["protocol"], system["name"], system["counts"]["genuine"]) == ("in_house", "coarse", 36)
    assert "the folder with list.csv" in cli("evaluate", "in_house", "--plugin", "mine.py", status=2).stderr
    listing = cli("plugins", "--plugin", "mine.py").stdout
    assert "Our own set." in listing
    assert "Small pictures, by L1." in listing


def test_the_checks_find_a_named_system_that_is_not_whole(tmp_path):
    plugin = write_plugin(tmp_path / "mine.py", NAMED.replace(" | l1", ""))
    (report,) = check_target("coarse", [plugin])
    assert "has no matcher" in report.failures["line"]


def test_a_system_that_names_no_channel_reads_the_only_one():
    columns = vectors()
    named = biofw.evaluate(columns, 'channel("embedding") | l1')
    assert biofw.evaluate(columns, "l1")[0].metrics == named[0].metrics
    with pytest.raises(biofw.InputError, match="reads the channel 'image'"):
        biofw.evaluate(columns | {"voice": columns["embedding"]}, "l1")


@pytest.mark.parametrize("kind", get_args(Kind))
def test_the_scaffold_of_each_kind_conforms(tmp_path, kind):
    module = write_package("fresh", tmp_path, kind)
    (report,) = check_target(str(module), [])
    assert (report.kind, report.failures) == (kind, {})
    subprocess.run([sys.executable, "-m", "py_compile", tmp_path / "fresh/tests/test_fresh.py"], check=True)


def test_an_unavailable_plugin_in_a_file_stops_only_the_runs_that_name_it(tmp_path):
    source = """
        @biofw.hookimpl
        def biofw_components():
            return {"deep": biofw.Reference("nowhere:Deep", "extractor", "Deep.", requires="no_such_library")}
    """
    plugin = write_plugin(tmp_path / "mine.py", source)
    assert biofw.evaluate(vectors(), "l1", plugins=plugin)[0].counts["genuine"] == 36
    with pytest.raises(biofw.InputError, match="needs no_such_library"):
        biofw.evaluate(vectors(), "deep | l1", plugins=plugin)
