"""The list format of InsightFace's verification sets, which are pickles."""

import pickle
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from biofw import Array, InputError, Table, linked_groups, read_file

_FOLDS = 10
_LAYOUT = "it must hold a list of 2N encoded pictures and a list of N booleans"


@dataclass(frozen=True)
class Insightface:
    """InsightFace's verification sets, such as `lfw.bin` and `cfp_fp.bin`.

    The file is a pickle of 2N encoded pictures and N booleans. No code in it is run: a file that names any is
    refused. The pairs form ten folds in order, as in InsightFace. Equal pictures are one sample, and those
    that genuine pairs link are one subject.
    """

    suffixes: ClassVar = (".bin",)
    scores: ClassVar[bool] = False

    def read_list(self, path: Path) -> tuple[Table, Table]:
        encoded, same = _unpickle(read_file(path))
        firsts: dict[bytes, int] = {}
        sides = np.array([firsts.setdefault(picture, at) for at, picture in enumerate(encoded)]).reshape(
            -1, 2
        )
        groups = linked_groups(len(encoded), *sides[same].T)
        # A published set may have a picture under two people. Such a pair gets a sample of its own.
        contradicting = np.flatnonzero(~same & (groups[sides[:, 0]] == groups[sides[:, 1]]))
        sides[contradicting, 1] = len(encoded) + contradicting
        rows = np.unique(sides).tolist()
        places = [row if row < len(encoded) else 2 * (row - len(encoded)) + 1 for row in rows]
        subjects = [groups[row] if row < len(encoded) else row for row in rows]
        samples = Table(
            path.name,
            {
                "name": [f"picture {row + 1}" for row in rows],
                "subject": [f"group {it + 1}" for it in subjects],
            },
            arrays={"image": [_decode(encoded[place], place) for place in places]},
            settings={"allow": ["enrolled_probes"]},  # the benchmark counts as it is published
        )
        samples.notes.append(
            f"{path.name} names no subjects, so pictures that genuine pairs link count as one. If a person "
            "appears in several such groups, the intervals are too narrow."
        )
        gallery, probe = ([f"picture {row + 1}" for row in side] for side in sides.T.tolist())
        sizes = [len(fold) for fold in np.array_split(same, _FOLDS)]
        folds = np.repeat(np.arange(1, _FOLDS + 1), sizes)
        return samples, Table(
            path.name, {"gallery": gallery, "probe": probe, "same": same.astype(int), "fold": folds}
        )


class _Call:
    """Stands for any NumPy object in the pickle, and only keeps what it would have been made of."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = self.parts = arguments

    def __setstate__(self, state: Any) -> None:
        self.parts = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
            "scalar",
        ):
            return _Call
        if (module, name) == ("_codecs", "encode"):  # how the old protocols spell bytes
            return lambda text, _: text.encode("latin-1")
        raise InputError(f"its pickle names {module[:60]}.{name[:60]}, which is code and is never run")


def _unpickle(content: bytes) -> tuple[list[bytes], Array]:
    try:
        pictures, labels = _Unpickler(BytesIO(content), encoding="bytes").load()
        encoded = list(map(_bytes, pictures))
        if isinstance(labels, _Call):
            same = _truths(labels)
        else:
            same = np.array(
                [_truths(it)[0] if isinstance(it, _Call) else (False, True)[it] for it in labels], bool
            )
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"it is cut short, or is not one of InsightFace's sets: {_LAYOUT}") from error
    if len(encoded) != 2 * len(same) or not encoded:
        raise InputError(f"it has {len(encoded):,} pictures for {len(same):,} pairs: {_LAYOUT}")
    return encoded, same


def _bytes(value: Any) -> bytes:
    """The content of a string of bytes, or of an array."""
    parts = value.parts if isinstance(value, _Call) else [value]
    (content,) = (part for part in parts if isinstance(part, bytes | bytearray))
    return bytes(content)


def _truths(value: _Call) -> Array:
    """Whether each number in an array, or a scalar, is other than 0."""
    (dtype,) = (part for part in value.parts if isinstance(part, _Call))
    size = int(dtype.arguments[0][1:])  # of a type such as "b1" or "i8"
    return np.asarray(np.frombuffer(_bytes(value), np.uint8).reshape(-1, size).any(axis=1))


def _decode(content: bytes, place: int) -> Array:
    from biofw_plugins.readers.pictures import Pictures

    try:
        return Pictures().read(Path(), content).pixels
    except InputError as error:
        raise InputError(f"picture {place + 1:,}: {error}") from None
