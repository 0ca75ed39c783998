import json
import os
import re
from importlib.metadata import entry_points

import pytest

import biofw
from docs.generate import reference_page
from tests.docs.pages import ROOT, Reader, blocks


@pytest.fixture
def reader(tmp_path, request):
    data = request.getfixturevalue("real_data") if os.environ.get("BIOFW_TEST_DATA") else None
    return Reader(tmp_path, data)


def skip_if_incomplete(reader):
    if reader.left_out:
        pytest.skip(f"the rest passed, but {len(reader.left_out)} of its steps need BIOFW_TEST_DATA")


def sources(folder):
    files = (path for path in folder.rglob("*") if path.suffix in (".py", ".toml", ".md"))
    named = {path.relative_to(folder): path for path in files}
    return {name: path.read_text("utf-8") for name, path in named.items() if not str(name).startswith(".")}


def systems_of_each_run(folder):
    documents = (json.loads(path.read_text("utf-8")) for path in folder.rglob("results.json"))
    return [[system["name"] for system in document["systems"]] for document in documents]


def test_the_tutorial_works_and_ends_in_the_example_package(reader):
    first_file = blocks("docs/tutorial.md")[0][1].splitlines()[1:]
    assert len([line for line in first_file if line]) == 5
    reader.follow("docs/tutorial.md")
    assert ["lbp_hist", "mine", "fused"] in systems_of_each_run(reader.folder)
    assert dict(blocks("docs/tutorial.md"))["text"] in reader.output["biofw plugins check edges.py"]
    assert "2 passed" in reader.output["pytest edge_energy"]
    assert sources(reader.folder / "edge_energy") == sources(ROOT / "plugins/example")
    skip_if_incomplete(reader)


def test_the_installed_example_is_evaluated():
    if not entry_points(group="biofw", name="edge_energy"):
        pytest.skip("install plugins/example, as make test does")
    result = biofw.evaluate("demo", ["resize(64, 64) | edge_energy(cell=8) | l1"])
    assert result[0].metrics["auc"]["low"] > 0.5
    assert "biofw-edge-energy" in json.dumps(result.document["record"])


CHECK_EVERY_COMPONENT = """
from biofw.components.registry import Registry
for entry in Registry.load().all():
    if entry.package == "this program":
        print("conforms:", assert_conforms(entry.name).name)
"""


def test_the_plugin_reference_runs_and_its_components_conform(reader):
    reader.follow("docs/plugins.md")
    printed = reader.run_script(CHECK_EVERY_COMPONENT)
    assert printed.count("conforms:") == len(re.findall("^@biofw", reader.script, re.MULTILINE)) > 10


def test_the_readme_works(reader):
    reader.follow("README.md")
    reader.run_script()
    assert systems_of_each_run(reader.folder)
    skip_if_incomplete(reader)


def test_the_component_reference_is_current():
    assert (ROOT / "docs/components.md").read_text("utf-8") == reference_page(), "run make docs"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
