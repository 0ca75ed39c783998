"""Writes a made-up export of the door terminal: `python tests/make_export.py FOLDER`."""

import struct
import sys
from pathlib import Path

import numpy as np

SUBJECTS = 20
EVENTS = [("09:00", "enrol", 10), ("13:15", "visit", 10), ("21:30", "visit", 40), ("05:45", "visit", 40)]
"""Each subject's time, event and exposure. A longer exposure is noisier."""


def make_export(folder: Path) -> None:
    """Write door.log and its frames, in which a pattern of blocks stands for each face."""
    random = np.random.default_rng(0)
    (folder / "frames").mkdir(parents=True)
    lines = ["# door log"]
    for subject in range(SUBJECTS):
        face = np.kron(random.normal(128, 20, (8, 8)), np.ones((8, 8)))
        for day, (time, event, exposure) in enumerate(EVENTS, 1):
            pixels = random.normal(face, exposure).clip(0, 255).astype(np.uint8)
            name = f"frames/{len(lines)}.door"
            (folder / name).write_bytes(b"DOOR" + struct.pack("<3H", 64, 64, exposure) + pixels.tobytes())
            lines.append(f"2024-03-{day:02}T{time} {event} badge{subject} {name}")
    (folder / "door.log").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    make_export(Path(sys.argv[1]))
