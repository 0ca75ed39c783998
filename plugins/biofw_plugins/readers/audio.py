from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import ClassVar

import numpy as np

from biofw import AcquisitionError, Array, InputError, check_limit
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.limits import MAX_AUDIO_VALUES

_STREAMED = 0x7FFFF000
"""A WAV that was written to a pipe gives this or more as its size."""


@dataclass(frozen=True)
class Audio:
    """Sound files, as one channel of float32 from -1 to 1.

    WAV, FLAC, Ogg, MP3, AIFF and uncompressed NIST SPHERE, through libsndfile. Several channels are averaged.
    The samples a second reach a step as `context.metadata["rate"]`. Silence is a failure to acquire.
    """

    suffixes: ClassVar = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aiff", ".aif", ".sph")
    modality: ClassVar = "audio"
    precedence: ClassVar = -1
    cache: ClassVar[bool] = True

    def read(self, path: Path, content: bytes) -> tuple[Array, dict[str, object]]:
        import soundfile

        # libsndfile would read as much of such a file as there is.
        promised = int.from_bytes(content[4:8], "little") if content.startswith(b"RIFF") else 0
        if len(content) < promised < _STREAMED:
            raise InputError(f"it is cut short: its header promises {promised + 8:,} bytes")
        with as_damage():
            try:
                file = soundfile.SoundFile(BytesIO(content))
            except soundfile.LibsndfileError as error:  # whose own message names the buffer
                raise InputError(f"it is damaged, or no sound file ({error.error_string})") from None
            with file:
                check_limit(file.frames * file.channels, MAX_AUDIO_VALUES, "values")
                sound, rate = file.read(dtype="float32", always_2d=True), file.samplerate
        if not sound.any():
            raise AcquisitionError("It holds no sound.")
        return np.asarray(sound.mean(axis=1)), {"rate": rate}
