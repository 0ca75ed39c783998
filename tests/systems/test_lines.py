import os
import subprocess
import sys

import pytest

from biofw import InputError
from biofw.components.registry import Registry
from biofw.systems.requests import parse_systems
from tests.bundled import NAMED_SYSTEMS


def parse(*lines):
    return parse_systems(lines, Registry.load())


def system(line):
    return parse(line)[0].system


def test_every_named_system_prints_as_a_line_that_builds_it_again():
    for request in parse(*NAMED_SYSTEMS):
        assert system(str(request.system)) == request.system


def test_a_line_prints_with_every_parameter_filled_in():
    printed = str(system("resize(64, 48) | lbp(radius=1) | l1"))
    assert printed.startswith("resize(height=64, width=48) | lbp(points=8, radius=1")
    assert printed.endswith(") | l1")


def test_steps_after_sides_apply_to_both():
    branch = system('sides(gallery=channel("range") | fill_holes, probe=channel("image")) | lbp | cca | l1')
    assert (branch.gallery.channel, [step.name for step in branch.gallery.steps]) == (
        "range",
        ["fill_holes", "lbp"],
    )
    assert (branch.probe.channel, [step.name for step in branch.probe.steps]) == ("image", ["lbp"])


def test_steps_before_a_fusion_reach_each_branch():
    assert system("equalize | min_max_sum(dct, lbp_dct)") == system(
        "min_max_sum(equalize | dct, equalize | lbp_dct)"
    )
    assert system("dct | z_norm") == system("z_norm(dct)")


def test_a_label_names_a_system_for_later_lines():
    mine, fused = parse("mine = lbp | l1", "min_max_sum(mine, dct)")
    assert mine.name == "mine"
    assert fused.system.parts[0] == mine.system


def test_a_sweep_makes_every_combination():
    requests = parse("try_it = lbp(8, sweep(1, 2)) | sweep(l1, chi_square)")
    assert [request.name for request in requests] == [
        f"try_it[radius={radius}, step={matcher}]" for radius in (1, 2) for matcher in ("l1", "chi_square")
    ]
    assert requests[2].system == system("lbp(radius=2) | l1")
    assert requests[2].sweeps["try_it"] == {"lbp.radius": "2", "step": "l1"}


def test_a_system_that_uses_a_named_sweep_is_swept_with_it():
    requests = parse("mine = lbp(radius=sweep(1, 2)) | l1", "both = min_max_sum(mine, z_norm(mine))")
    assert [request.name for request in requests[2:]] == ["both[radius=1]", "both[radius=2]"]
    assert requests[3].system == system("min_max_sum(lbp | l1, z_norm(lbp | l1))")


def test_a_baseline_that_is_also_named_is_never_skipped():
    requests = parse("baselines", "dct")
    assert [request.optional for request in requests if request.name in ("dct", "lbp_dct")] == [False, True]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lbp_hsit", "Did you mean 'lbp_hist'"),
        ("lbp | cosine", "Did you mean 'normalized_correlation'"),
        ("row_means | l1", "--plugin FILE.py"),
        ("my-system = dct", "only letters"),
        ("lbp(radious=2) | l1", "Did you mean 'radius'"),
        ("lbp(points=99) | l1", "points must be int .* but got 99"),
        ("lbp(points=True) | l1", "points must be"),
        ("lbp(radius=1e999) | l1", "finite"),
        ("lbp(sampling=nearest) | l1", "in quotes"),
        ("lbp(8, points=8) | l1", "two values for points"),
        ("l1(3)", "no parameters"),
        ("onnx | l1", "needs a value for model"),
        ("lbp | block_dct", "no matcher"),
        ("block_dct | resize(8, 8) | l1", "preprocessor resize cannot follow the extractor block_dct"),
        ("pca | block_dct | l1", "cannot follow the projector"),
        ("l1 | lbp", "cannot follow the matcher l1"),
        ('lbp | channel("range") | l1', "must come first"),
        ("sides(gallery=pca) | l1", "serve both sides"),
        ("min_max_sum", "takes whole systems"),
        ("min_max_sum(lbp, dct)", "no matcher"),
        ("dct(keep=3)", "takes no parameters"),
        ("dct = lbp | l1", "is taken"),
        ("lbp |", "Cannot read"),
        ("", "no system"),
        ("lbp(radius=sweep()) | l1", "values to try"),
        ("__import__('os').getcwd()", "no step"),
        ("lbp(radius=print(1)) | l1", "not a plain value"),
        ("z_norm(" * 20 + "dct" + ")" * 20, "at most 16 deep"),
        ("lbp | " * 5000 + "l1", "at most 100 deep"),
        ("-" * 50_000 + "1", "at most 100 deep"),
        ("x" * 200_000, "100,000 characters"),
        (f"resize(sweep{tuple(range(1, 99))}, sweep{tuple(range(1, 99))}) | l1", "makes 9,604"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_refused_with_its_cause(line, message):
    with pytest.raises(InputError, match=message):
        parse(line)


def test_labels_that_double_a_system_meet_the_limit_on_steps():
    lines = ["a0 = dct", *(f"a{n + 1} = min_max_sum({f'a{n}, ' * 9})" for n in range(6))]
    with pytest.raises(InputError, match="at most 1000 steps"):
        parse(*lines)


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import numpy as np
import biofw
columns = {"subject": np.arange(200_000) // 2, "image": np.zeros((200_000, 2, 2), np.uint8)}
many = tuple(range(1, 999))
nested = "z_norm(" * 5000 + "dct" + ")" * 5000
for line in [nested, f"resize(sweep{many}, sweep{many}) | l1", "resize(4096) | l1"]:
    try:
        biofw.evaluate(columns, line)
    except biofw.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_limits_are_met_within_a_cap_on_memory_and_time():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], capture_output=True, text=True, check=True, env=environment
    )
    nested, swept, large = done.stdout.splitlines()
    assert "at most 100 deep" in nested
    assert "makes 996,004" in swept
    assert "features would take 13,422 GB" in large
