"""The most that one file may hold. Each limit is checked before the memory or time is spent."""

MAX_PIXELS = 120_000_000
"""One image or range image."""
MAX_SCAN_BYTES = 256 << 20
"""The text of an .abs scan once unpacked. One of FRGC's has about 15 MB."""
MAX_STACK_BYTES = 8 << 30
MAX_STACK_VALUES = 2**30
"""The arrays of an .npz or .mat file once unpacked. An .npy stack is mapped, and has no limit."""
MAX_VERTICES = 5_000_000
MAX_FACES = 10_000_000
MAX_RASTER_WORK = 500_000_000
"""Pixels in the bounding boxes of a mesh's triangles, summed."""
MAX_AUDIO_VALUES = 200_000_000
"""Over all the channels of one sound file: an hour at 48 kHz has 173 million."""
MAX_NUMBERS_BYTES = 64 << 20
"""One sample that is written as text."""
