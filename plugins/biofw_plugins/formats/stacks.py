"""The list format of stacks: many samples in one file."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from biofw import Array, InputError, Table
from biofw_plugins.formats.variables import (
    HEADER,
    Variables,
    as_texts,
    as_vector,
    is_stack,
    listing,
    loaded,
    read_variables,
)
from biofw_plugins.readers.npy import pickled

Axis = Literal["first", "last"]

_IMAGE_NAMES = {"fea", "image", "images", "imgs", "faces"}
_VECTOR_NAMES = {"embedding", "embeddings", "features", "feats", "vectors"}
_LABEL_NAMES = {"gnd", "y", "label", "labels", "target", "targets", "subject", "subjects", "id", "ids"}
_SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Stack:
    """Many samples in one NumPy, MATLAB or table file, with their labels.

    An .npy file is memory-mapped. The file's other vectors with a value for each sample become columns. In a
    CSV, Parquet or spreadsheet file, a row's numbers are one sample. Each parameter is needed only where the
    file leaves a doubt.

    arrays, labels: the variables that hold the samples and their subjects.
    shape: that of a flattened image.
    axis: which axis counts the samples.
    channel: the channel that the samples are. By default `image`, or `embedding` for vectors.
    """

    arrays: str | None = None
    labels: str | None = None
    shape: tuple[int, ...] | None = None
    axis: Axis | None = None
    channel: str | None = None

    suffixes: ClassVar = (".npz", ".mat", ".npy")
    scores: ClassVar[bool] = False

    def read_list(self, path: Path) -> Table:
        variables, is_matlab = read_variables(path)
        key = samples_key(variables, self.arrays)
        vectors = {name: vector for name in variables if (vector := as_vector(variables[name])) is not None}
        vectors.pop(HEADER, None)
        label_key = _labels_key(variables, vectors, self.labels)
        subjects = None if label_key is None else as_texts(vectors.pop(label_key))
        if subjects is not None and "" in subjects:
            raise InputError(f"sample {subjects.index('') + 1} has no label in {label_key!r}")
        stored = loaded(variables, key)
        axis = self.axis or _sample_axis(stored, key, None if subjects is None else len(subjects), is_matlab)
        samples = stored if axis == "first" else np.moveaxis(stored, -1, 0)
        if subjects is not None and len(subjects) != len(samples):
            raise InputError(f"{key!r} has the shape {stored.shape}, but there are {len(subjects)} labels")
        columns = {
            name: as_texts(it) for name, it in vectors.items() if len(it) == len(samples) and name != key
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


def samples_key(variables: Variables, given: str | None) -> str:
    if given is not None:
        if not is_stack(loaded(variables, given)):
            raise InputError(f"{given!r} is not an array of numbers with two or more dimensions")
        return given
    stacks = [name for name, array in variables.items() if is_stack(array)]
    stacks = [name for name in stacks if as_vector(variables[name]) is None] or stacks
    if not stacks:
        if pickles := [name for name, array in variables.items() if array is None]:
            raise pickled(repr(pickles[0]))
        raise InputError(f"it holds no stack of samples, only: {listing(variables, variables)}")
    tiers = (_IMAGE_NAMES | _VECTOR_NAMES, {"x", "data"})
    stacks = next((named for names in tiers if (named := _among(stacks, names))), stacks)
    if len(stacks) > 1:
        raise InputError(f"set `arrays` to the variable that holds the samples: {listing(variables, stacks)}")
    return stacks[0]


def _labels_key(variables: Variables, vectors: Collection[str], given: str | None) -> str | None:
    keys = [given] if given is not None else _among(variables, _LABEL_NAMES)
    if not keys and set(variables) == {"arr_0", "arr_1"}:  # np.savez(file, samples, labels)
        keys = list(vectors)
    keys = _among(keys, {"subject", "subjects"}) or keys
    if len(keys) > 1:
        raise InputError(f"set `labels` to the variable that holds the subjects: {listing(variables, keys)}")
    if keys and keys[0] not in vectors:
        shape = loaded(variables, keys[0]).shape
        raise InputError(f"{keys[0]!r} must be a vector of numbers or names, and has the shape {shape}")
    return keys[0] if keys else None


def _among(keys: Collection[str], names: Collection[str]) -> list[str]:
    return [key for key in keys if key.lower() in names]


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
