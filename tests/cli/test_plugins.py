import os
import re
import subprocess
import sys
import tomllib

import pytest
from typer.testing import CliRunner

import biofw
from biofw.authoring.listing import listing as listing_text
from biofw.cli import app
from biofw.components.plugin_files import forget_plugin_files
from biofw.components.registry import Registry
from biofw_plugins import biofw_components
from tests.docs.pages import install

GOOD = '''
import biofw

@biofw.extractor
def top_row(image, *, power: float = 1.0):
    """The [bold]first[/bold] row.

    Nothing else counts.
    """
    return image[0] ** power
'''
BACKWARDS = """
@biofw.matcher(direction="similarity")
def gap(probe, gallery):
    return abs(probe - gallery).sum()
"""
NEEDS_A_VALUE = """
@biofw.extractor
def any_row(image, row: int):
    return image[row]
"""
LAZY = """
import biofw

@biofw.hookimpl
def biofw_components():
    return {"deep": biofw.Reference("absent:Net", "extractor", "A net.", requires="no_such_lib", extra="gpu")}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    yield
    forget_plugin_files()


def plugins(*arguments, status=0):
    done = CliRunner().invoke(app, ["plugins", *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def row(listing, name):
    (line,) = [line for line in listing.splitlines() if line.startswith(f"{name} ")]
    return re.split(r"\s{2,}", line)[1:]


@pytest.fixture
def with_packages(tmp_path, cli):
    """Runs `biofw plugins ...` with these packages installed, given as their one module's text by name."""

    def prepare(**modules):
        for name, text in modules.items():
            info = tmp_path / "site" / f"{name}-1.2.dist-info"
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
            (info / "entry_points.txt").write_text(f"[biofw]\n{name} = {name}\n")
            (info.parent / f"{name}.py").write_text(text)
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return lambda *arguments, status=0: cli("plugins", *arguments, status=status, env=environment)

    return prepare


def test_the_list_has_every_component_and_named_system():
    listing = plugins()
    for name, reference in biofw_components().items():
        assert row(listing, name) == [reference.kind, "biofw", biofw.__version__, reference.summary]
    assert "LBP histograms" in row(listing, "lbp_hist")[1]


def test_a_narrow_terminal_gets_each_package_as_a_heading(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "isatty", lambda: True)
        listing = listing_text(Registry.load())
    assert max(map(len, listing.splitlines())) <= 80
    assert f"biofw {biofw.__version__}" in listing
    assert row(listing, "l1") == ["matcher", "Sum of absolute differences."]


@pytest.mark.parametrize("arguments", [["plugins"], ["--help"], ["plugins", "--help"]])
def test_numpy_is_not_imported(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "biofw", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert "numpy" not in imported


def test_plugin_files_are_listed_even_when_one_is_faulty(tmp_path):
    (tmp_path / "good.py").write_text(GOOD)
    (tmp_path / "bad.py").write_text("import no_such_lib")
    listing = plugins("--plugin", "good.py", "--plugin", "bad.py")
    assert row(listing, "top_row") == [
        "extractor",
        "good.py",
        "sha256:9d78d1b71d68",
        "The [bold]first[/bold] row.",
    ]
    assert row(listing, "bad")[-1] == "unavailable: ModuleNotFoundError: No module named 'no_such_lib'"


def test_a_broken_package_is_listed_with_its_reason_and_the_others_work(with_packages):
    run = with_packages(a_broken="raise RuntimeError('no licence key')", b_good=GOOD)
    listing = run().stdout
    assert row(listing, "a_broken") == ["a_broken", "1.2", "unavailable: RuntimeError: no licence key"]
    assert row(listing, "top_row")[:3] == ["extractor", "b_good", "1.2"]
    assert "1 passed, 0 failed" in run("check", "B-Good").stdout
    assert "no licence key" in run("check", "a_broken", status=1).stderr


def test_a_missing_extra_is_named(with_packages):
    run = with_packages(nets=LAZY)
    reason = "it needs no_such_lib. Install the extra [gpu] of nets."
    assert row(run().stdout, "deep")[-1] == f"unavailable: {reason}"
    assert reason in run("show", "deep", status=2).stderr


def test_two_plugins_with_one_name_are_both_named(with_packages):
    run = with_packages(first=GOOD, second=GOOD)
    for message in (row(run().stdout, "top_row")[-1], run("check", "top_row", status=2).stderr):
        assert re.search("both (first and second|second and first) define top_row", message)


@pytest.mark.parametrize(
    "order", [["show", "top_row", "--plugin", "my.py"], ["--plugin", "my.py", "show", "top_row"]]
)
def test_show_gives_parameters_and_documentation(tmp_path, order):
    (tmp_path / "my.py").write_text(GOOD)
    assert plugins(*order) == (
        "top_row: extractor, from my.py sha256:9d78d1b71d68\n\n"
        "The [bold]first[/bold] row.\n\nNothing else counts.\n\n"
        "Parameters:\n  power = 1.0    float\n"
    )


def test_show_gives_directions_required_values_and_lines():
    assert "matcher (distance)" in plugins("show", "l1")
    assert "path (required)    Path" in plugins("show", "precomputed")
    assert re.search(
        r"Line:\n.*\| l1\n\nWith every parameter:\n  resize\(height=64", plugins("show", "lbp_dct")
    )


@pytest.mark.parametrize("command", ["show", "check"])
def test_a_misspelt_name_gets_a_suggestion(command):
    with pytest.raises(biofw.InputError, match="Did you mean 'tan_triggs'"):
        plugins(command, "tan_trigs")


def test_check_takes_parameters():
    assert "monotonic yes" in plugins("check", 'lbp(sampling="nearest")')
    assert "monotonic no" in plugins("check", 'lbp(sampling="bilinear")')


def test_check_covers_a_whole_file_and_fails_if_a_component_does(tmp_path):
    (tmp_path / "my.py").write_text(GOOD + BACKWARDS + NEEDS_A_VALUE)
    printed = plugins("check", "my.py", status=1)
    assert "top_row (extractor): passed" in printed
    assert "gap (matcher): FAILED" in printed
    assert "any_row: not checked. any_row needs a value for row." in printed
    assert printed.endswith("1 passed, 1 failed, 1 not checked\n")
    assert "passed" in plugins("check", "any_row(3)", "--plugin", "my.py")


@pytest.mark.parametrize("text", [NEEDS_A_VALUE, NEEDS_A_VALUE + NEEDS_A_VALUE.replace("any_row", "other")])
def test_checking_nothing_is_no_success(tmp_path, text):
    (tmp_path / "my.py").write_text(f"import biofw\n{text}")
    with pytest.raises(biofw.InputError):
        plugins("check", "my.py")


def test_a_new_package_installs_and_passes_its_tests(tmp_path, cli):
    assert "biofw_my_tones/components.py" in plugins("new", "My-Tones")
    project = tomllib.loads((tmp_path / "My-Tones/pyproject.toml").read_text())["project"]
    assert "biofw" not in project["dependencies"]
    with pytest.raises(biofw.InputError, match="Install it"):
        plugins("check", "My-Tones")
    install(tmp_path / "My-Tones", tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert row(cli("plugins", env=environment).stdout, "my_tones")[:2] == ["extractor", "biofw-my-tones"]
    command = [sys.executable, "-m", "pytest", "My-Tones"]
    assert "2 passed" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "name",
    ["", "3d", "my plugin", "../up", "a.b", "naïve", "x" * 65, "class", "sides", "biofw", "lbp", "lbp_hist"],
)
def test_new_refuses_a_name_that_would_not_work(tmp_path, name):
    with pytest.raises(biofw.InputError):
        plugins("new", name)
    assert not list(tmp_path.iterdir())


def test_new_never_overwrites(tmp_path):
    plugins("new", "tones")
    (tmp_path / "tones/README.md").write_text("my notes")
    with pytest.raises(biofw.InputError, match="exists already"):
        plugins("new", "tones")
    assert (tmp_path / "tones/README.md").read_text() == "my notes"
