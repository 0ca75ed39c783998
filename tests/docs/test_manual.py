import ast
import json
import os
import re
import shutil
from importlib.metadata import entry_points

import pytest

import biofw
from biofw.components.registry import Registry
from biofw.systems.requests import parse_systems
from docs.generate import PAGES
from tests.docs.pages import ROOT, Reader, blocks

MANUAL = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), ROOT / "plugins/example/README.md"]


@pytest.fixture
def reader(tmp_path, request):
    data = request.getfixturevalue("real_data") if os.environ.get("BIOFW_TEST_DATA") else None
    return Reader(tmp_path, data)


def skip_if_incomplete(reader):
    if reader.left_out:
        pytest.skip(f"the rest passed, but {len(reader.left_out)} of its steps need BIOFW_TEST_DATA")


def functions(path):
    tree = ast.parse(path.read_text("utf-8"))
    return [ast.dump(node) for node in tree.body if isinstance(node, ast.FunctionDef)]


def systems_of_each_run(folder):
    documents = (json.loads(path.read_text("utf-8")) for path in folder.rglob("results.json"))
    return [[system["name"] for system in document["systems"]] for document in documents]


def test_the_tutorial_works_and_ends_in_the_examples_extractor(reader):
    first_file = blocks("docs/tutorial.md")[0][1].splitlines()[1:]
    assert len([line for line in first_file if line]) == 5
    reader.follow("docs/tutorial.md")
    assert ["lbp_hist", "mine", "fused"] in systems_of_each_run(reader.folder)
    assert dict(blocks("docs/tutorial.md"))["text"] in reader.output["biofw plugins check edges.py"]
    assert "2 passed" in reader.output["pytest edge_energy"]
    module = "src/biofw_edge_energy/components.py"
    assert functions(reader.folder / "edge_energy" / module) == functions(ROOT / "plugins/example" / module)
    skip_if_incomplete(reader)


def test_the_example_package_installs_and_passes_its_own_tests(tmp_path):
    left_out = shutil.ignore_patterns("export", "runs", ".*", "__pycache__")
    reader = Reader(shutil.copytree(ROOT / "plugins/example", tmp_path / "example", ignore=left_out))
    reader.follow("plugins/example/README.md")
    assert re.search(r"=+ \d+ passed in", reader.output["pytest"])
    assert ["door_edges", "lbp_hist"] in systems_of_each_run(reader.folder)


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


def test_the_readers_and_formats_work_and_conform(reader):
    reader.follow("docs/readers-and-formats.md")
    assert len(systems_of_each_run(reader.folder)) == 4
    checks = [printed for line, printed in reader.output.items() if "plugins check" in line]
    assert len(checks) == 3
    assert "skipped" not in "".join(checks)


def test_the_custom_metrics_work_and_conform(reader):
    reader.follow("docs/custom-metrics.md")
    printed = reader.run_script("from biofw.testing import assert_conforms" + CHECK_EVERY_COMPONENT)
    assert "MRR" in printed
    assert printed.count("conforms:") == 2


def test_the_packages_protocols_and_named_systems_work(reader):
    reader.follow("docs/packages.md")
    assert "1 passed" in reader.output["pytest mean_cost"]
    assert "two_enrolled" in reader.output["biofw protocols --plugin lab.py"]
    assert "my_cosine" in reader.output["biofw plugins --plugin my_faces.py"]
    assert ["l1"] in systems_of_each_run(reader.folder)
    skip_if_incomplete(reader)


def test_the_photographs_page_makes_a_plugin_of_a_pytorch_module(reader):
    pytest.importorskip("torch")
    reader.follow("docs/photographs.md")
    assert len([line for line in (reader.folder / "net.py").read_text().splitlines() if line]) <= 5
    assert systems_of_each_run(reader.folder) == [["resize(112, 112) | mine | normalized_correlation"]]


def test_the_checkpoints_page_validates_in_a_training_loop(reader):
    pytest.importorskip("torch")
    reader.follow("docs/checkpoints.md")
    assert "epoch_0" in reader.run_script()


def test_the_lists_page_works(reader):
    reader.follow("docs/lists.md")
    assert ["south" in printed for printed in reader.output.values()] == [True]


def test_a_new_trait_goes_from_its_files_to_a_verdict(reader):
    reader.follow("docs/your-trait.md")
    *_, checked, verdict = reader.output.values()
    assert checked.endswith("2 passed, 0 failed\n")
    assert "mine beats series_dtw" in verdict


def test_an_external_program_is_a_matcher(tmp_path):
    reader = Reader(tmp_path)  # the commands on real data are the acceptance tests
    reader.follow("docs/traits.md")
    assert systems_of_each_run(tmp_path) == [["resize(4, 4) | pixels | vendor"]]


def test_the_systems_page_works(reader):
    reader.follow("docs/systems.md")
    lines = [line for kind, text in blocks("docs/systems.md") if kind == "text" for line in text.splitlines()]
    assert len(parse_systems(lines, Registry.load())) == len(lines)


def test_the_architecture_names_every_folder_and_only_files_that_exist():
    named = re.findall(r"`([\w/]+(?:/|\.py))`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    places = [ROOT, ROOT / "biofw", ROOT / "plugins/biofw_plugins"]
    assert [name for name in named if not any((place / name).exists() for place in places)] == []
    assert {f"{path.parent.name}/" for path in ROOT.glob("biofw/*/__init__.py")} <= set(named)


def test_the_readme_works(reader):
    reader.follow("README.md")
    reader.run_script()
    assert systems_of_each_run(reader.folder)
    skip_if_incomplete(reader)


@pytest.mark.parametrize("name", PAGES)
def test_the_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == PAGES[name](), "run make docs"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
