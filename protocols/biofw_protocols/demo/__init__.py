"""The demo's data: procedurally rendered faces, so that every system runs with no download."""

from typing import Any

import numpy as np

from biofw_protocols.demo.camera import Shot, capture
from biofw_protocols.demo.faces import Face

TEST_SUBJECTS = 30
TRAINING_SUBJECTS = 40
_PROBE_LIGHT_ANGLES = (20, 20, 40, 40, 60, 60)
_TRAINING_LIGHT_ANGLES = (0, 20, 40, 60)
_LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
_SEED = 0  # not the run's seed: the demo is one data set, as any other is


def demo_columns() -> dict[str, Any]:
    """A manifest in memory. `image` and `range` are registered stacks, and every other column is text."""
    rows, captures = [], []
    for number in range(TEST_SUBJECTS + TRAINING_SUBJECTS):
        rng = np.random.default_rng([_SEED, number])
        subject, face = f"s{number + 1:02}", Face.draw(rng)
        if number < TEST_SUBJECTS:
            shots = [Shot(), *(_casual_shot(angle, rng) for angle in _PROBE_LIGHT_ANGLES)]
            roles = ["gallery"] + ["probe"] * len(_PROBE_LIGHT_ANGLES)
        else:
            shots = [_casual_shot(angle, rng) for angle in _TRAINING_LIGHT_ANGLES]
            roles = ["train"] * len(shots)
        captures += capture(face, shots, rng)
        for index, (role, shot) in enumerate(zip(roles, shots, strict=True), 1):
            rows.append((f"{subject}/{index}", subject, role, str(shot.light_angle)))
    texts = zip(("name", "subject", "role", "light_angle"), zip(*rows, strict=True), strict=True)
    columns: dict[str, Any] = {name: list(cells) for name, cells in texts}
    columns["image"], columns["range"], landmarks = map(np.stack, zip(*captures, strict=True))
    for name, points in zip(_LANDMARKS, landmarks.transpose(1, 2, 0), strict=True):
        columns[f"{name}_x"], columns[f"{name}_y"] = ([f"{value:.2f}" for value in axis] for axis in points)
    return columns


def _casual_shot(light_angle: int, rng: np.random.Generator) -> Shot:
    return Shot(
        light_angle,
        light_bearing=90 + rng.uniform(55, 110) * (1 if rng.random() < 0.5 else -1),
        exposure=rng.uniform(0.8, 1.1),
        yaw=rng.normal(0, 4),
        pitch=rng.normal(0, 3),
        roll=rng.normal(0, 1),
        shift_mm=(rng.normal(0, 0.8), rng.normal(0, 0.8)),
    )
