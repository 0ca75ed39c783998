"""The list format of stacks: .npy, .npz and .mat files."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from biofw import Array, InputError, Table, unknown
from biofw_plugins.readers.damage import as_damage
from biofw_plugins.readers.npy import check_npy, pickled, read_npz

Axis = Literal["first", "last"]
Variables = Mapping[str, Array | None]
"""None stands for a pickle, which is never loaded."""

_IMAGE_NAMES = {"fea", "image", "images", "imgs", "faces"}
_VECTOR_NAMES = {"embedding", "embeddings", "features", "feats", "vectors"}
_LABEL_NAMES = {"gnd", "y", "label", "labels", "target", "targets", "subject", "subjects", "id", "ids"}
_SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Stack:
    """Many samples in one NumPy or MATLAB file, with their labels.

    An .npy file is memory-mapped. The file's other vectors with a value for each sample become columns. Each
    parameter is needed only where the file leaves a doubt.

    arrays, labels: the variables that hold the samples and their subjects.
    shape: that of a flattened image.
    axis: which axis counts the samples.
    channel: the channel that the samples are. By default `image`, or `embedding` for vectors.
    needs_labels: whether a file without subjects is refused.
    """

    arrays: str | None = None
    labels: str | None = None
    shape: tuple[int, ...] | None = None
    axis: Axis | None = None
    channel: str | None = None
    needs_labels: bool = True

    suffixes: ClassVar = (".npz", ".mat", ".npy")
    scores: ClassVar[bool] = False

    def read_list(self, path: Path) -> Table:
        with as_damage():
            variables, is_matlab = _variables(path)
        key = _samples_key(variables, self.arrays)
        vectors = {name: vector for name in variables if (vector := _vector(variables[name])) is not None}
        label_key = _labels_key(variables, vectors, self.labels)
        subjects = None if label_key is None else _texts(vectors.pop(label_key))
        if subjects is not None and "" in subjects:
            raise InputError(f"sample {subjects.index('') + 1} has no label in {label_key!r}")
        stored = _loaded(variables, key)
        axis = self.axis or _sample_axis(stored, key, None if subjects is None else len(subjects), is_matlab)
        samples = stored if axis == "first" else np.moveaxis(stored, -1, 0)
        if subjects is None and self.needs_labels:
            raise InputError(
                "it has no labels that give each sample's subject. Save them in it as 'labels', or write a "
                "protocol file with a manifest, and this file as a channel's stack"
            )
        if subjects is not None and len(subjects) != len(samples):
            raise InputError(f"{key!r} has the shape {stored.shape}, but there are {len(subjects)} labels")
        columns = {
            name: _texts(it) for name, it in vectors.items() if len(it) == len(samples) and name != key
        }
        table = Table.from_memory(columns, path.name)
        table.columns |= {} if subjects is None else {"subject": subjects}
        guessed = None if self.shape or self.channel == "embedding" else _square(samples, key)
        shape = self.shape or guessed
        shaped = _unflatten(samples, shape, by_columns=is_matlab or key == "fea") if shape else samples
        table.arrays[self.channel or ("embedding" if shaped.ndim == 2 else "image")] = shaped
        if guessed:
            table.notes.append(
                f"As images, the vectors in {path.name} are taken to be {guessed[0]}x{guessed[1]}."
            )
        if guessed and self.channel is None:
            table.arrays["embedding"] = samples
            table.views.add("embedding")
        return table


def _variables(path: Path) -> tuple[Variables, bool]:
    if not path.is_file():
        raise InputError("it is not a regular file")
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(128)
        if head.startswith(b"\x93NUMPY"):
            file.seek(0)
            mapped = np.load(path, mmap_mode="r", allow_pickle=False) if check_npy(file, size) else None
            return {"array": mapped}, False
    if head.startswith(b"PK"):
        return read_npz(path), False
    if head[124:] in (b"\0\2IM", b"\2\0MI"):
        raise InputError("it is a MATLAB v7.3 file; save it again with save(name, '-v7')")
    if head[126:] in (b"IM", b"MI"):
        from biofw_plugins.formats.matlab import read_mat

        return read_mat(path), True
    raise InputError("it is not an .npy, .npz or MATLAB (v5 to v7) file")


def _loaded(variables: Variables, key: str) -> Array:
    if key not in variables:
        raise unknown("variable", key, variables)
    if (array := variables[key]) is None:
        raise pickled(repr(key))
    return array


def _is_stack(array: Array | None) -> bool:
    return array is not None and array.dtype.kind in "buif" and array.ndim >= 2 and array.size > 0


def _samples_key(variables: Variables, given: str | None) -> str:
    if given is not None:
        if not _is_stack(_loaded(variables, given)):
            raise InputError(f"{given!r} is not an array of numbers with two or more dimensions")
        return given
    stacks = [name for name, array in variables.items() if _is_stack(array)]
    stacks = [name for name in stacks if _vector(variables[name]) is None] or stacks
    if not stacks:
        if pickles := [name for name, array in variables.items() if array is None]:
            raise pickled(repr(pickles[0]))
        raise InputError(f"it holds no stack of samples, only: {_listing(variables, variables)}")
    tiers = (_IMAGE_NAMES | _VECTOR_NAMES, {"x", "data"})
    stacks = next((named for names in tiers if (named := _among(stacks, names))), stacks)
    if len(stacks) > 1:
        raise InputError(
            f"set `arrays` to the variable that holds the samples: {_listing(variables, stacks)}"
        )
    return stacks[0]


def _labels_key(variables: Variables, vectors: Collection[str], given: str | None) -> str | None:
    keys = [given] if given is not None else _among(variables, _LABEL_NAMES)
    if not keys and set(variables) == {"arr_0", "arr_1"}:  # np.savez(file, samples, labels)
        keys = list(vectors)
    keys = _among(keys, {"subject", "subjects"}) or keys
    if len(keys) > 1:
        raise InputError(f"set `labels` to the variable that holds the subjects: {_listing(variables, keys)}")
    if keys and keys[0] not in vectors:
        shape = _loaded(variables, keys[0]).shape
        raise InputError(f"{keys[0]!r} must be a vector of numbers or names, and has the shape {shape}")
    return keys[0] if keys else None


def _among(keys: Collection[str], names: Collection[str]) -> list[str]:
    return [key for key in keys if key.lower() in names]


def _listing(variables: Variables, keys: Collection[str]) -> str:
    return ", ".join(f"{key!r} {getattr(variables[key], 'shape', '(pickled)')}" for key in keys) or "nothing"


def _vector(array: Array | None) -> Array | None:
    """MATLAB has no vectors, only matrices of one row or column."""
    if array is None or array.dtype.kind not in "buifUS" or array.ndim not in (1, 2):
        return None
    return array.ravel() if array.size == max(array.shape) else None


def _texts(vector: Array) -> list[str]:
    if vector.dtype.kind == "f":  # MATLAB stores the label 7 as 7.0
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in vector]
    if vector.dtype.kind == "S":
        vector = np.char.decode(vector, "utf-8")
    return [str(value).strip() for value in vector.tolist()]


def _sample_axis(stored: Array, key: str, count: int | None, is_matlab: bool) -> Axis:
    first, last = stored.shape[0] == count, stored.shape[-1] == count
    if first != last:
        return "first" if first else "last"
    if not is_matlab or (key == "fea" and stored.ndim == 2):
        return "first"
    if first:
        raise InputError(f'set `axis` to "first" or "last": either could count the samples of {stored.shape}')
    return "first" if stored.ndim == 2 else "last"


def _square(samples: Array, key: str) -> tuple[int, int] | None:
    """The shape of flattened square images. Embeddings have such lengths too, but also negative values."""
    side = math.isqrt(samples.shape[1])
    if samples.ndim != 2 or side**2 != samples.shape[1] or isinstance(samples, np.memmap):
        return None
    name = key.lower()
    could_be_pixels = name not in _VECTOR_NAMES and side >= _SMALLEST_SIDE and samples.min() >= 0
    return (side, side) if name in _IMAGE_NAMES or could_be_pixels else None


def _unflatten(samples: Array, shape: tuple[int, ...], by_columns: bool) -> Array:
    if samples.shape[1:] == shape:
        return samples
    if samples.ndim != 2 or math.prod(shape) != samples.shape[1] or min(shape, default=0) < 1:
        raise InputError(f"samples of shape {samples.shape[1:]} cannot be given the shape {shape}")
    return samples.reshape(len(samples), *shape, order="F" if by_columns else "C")
