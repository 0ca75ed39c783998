from functools import cache

from hypothesis import given, settings, strategies as st

from biofw import InputError
from biofw.components.registry import Registry
from biofw.systems.requests import parse_systems

NAMES = "lbp resize block_dct pca l1 chi_square min_max_sum z_norm sides channel sweep dct baselines"
KEYS = ",radius=,points=,gallery=,probe=,weights=,keep=,block=,*,**"
VALUES = "1;-1;2.5;1e999;1j;None;'range';b'x';();(1, 2);{1};{[]: 1};..."
registry = cache(Registry.load)


def random_line(random, depth=3):
    if not depth or random.random() < 0.3:
        return random.choice(random.choice([NAMES.split(), VALUES.split(";")]))
    arguments = [
        random.choice(KEYS.split(",")) + random_line(random, depth - 1) for _ in range(random.randrange(3))
    ]
    rest = random.choice(["", " | l1", f" | {random_line(random, depth - 1)}"])
    return f"{random.choice(NAMES.split())}({', '.join(arguments)}){rest}"


@settings(max_examples=500)
@given(st.randoms(use_true_random=True).map(random_line) | st.text(max_size=20))
def test_any_line_is_refused_or_gives_systems_that_print_back(line):
    try:
        requests = parse_systems([line], registry())
    except InputError:
        return
    for request in requests:
        assert parse_systems([str(request.system)], registry())[0].system == request.system
