import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

import biofw
from biofw_plugins.extractors.files import until_changed
from biofw_plugins.formats.stacks import samples_key
from biofw_plugins.formats.variables import HEADER, as_texts, as_vector, loaded, read_variables

_NAMES = ("names", "name", "sample", "image", "path", "paths", "file", "files", "filename")


@dataclass(frozen=True)
class Precomputed:
    """Embeddings from a file, looked up by the sample's name.

    A name is the sample's path within its data set, such as `s1/3.pgm`, with or without its suffix. As a
    system's first step it reads no sample, so the files need not exist. An embedding that is all NaN, or all
    zeros, marks a failure to acquire.

    path: an .npz or .mat file with `names` and `embeddings`, or an array for each name; or a CSV, Parquet or
        spreadsheet table with a name and its numbers in each row.
    """

    path: Path

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array, context: biofw.Context) -> biofw.Array:
        return self._checked(self._embedding(_table(self.path), context.name), context.name)

    def _checked(self, embedding: biofw.Array, name: str) -> biofw.Array:
        if np.isnan(embedding).all():
            raise biofw.AcquisitionError(f"Its embedding in {self.path} is NaN.")
        if embedding.size > 1 and not embedding.any():
            raise biofw.AcquisitionError(f"Its embedding in {self.path} is all zeros.")
        if not np.isfinite(embedding).all():
            raise biofw.InputError(f"The embedding of {name!r} in {self.path} is not finite.")
        return embedding.astype(np.float32)

    def look_up(self, names: Sequence[str]) -> biofw.Array | list[biofw.Array]:
        table = _table(self.path)
        found = [self._embedding(table, name) for name in names]
        if len({it.shape for it in found}) == 1:
            stack = np.array(found, np.float32)
            if np.isfinite(stack).all() and stack.reshape(len(stack), -1).any(axis=1).all():
                return stack
        return list(map(self._or_failure, found, names))

    def _or_failure(self, embedding: biofw.Array, name: str) -> biofw.Array:
        try:
            return self._checked(embedding, name)
        except biofw.AcquisitionError:
            return np.zeros(2, np.float32)  # which marks a failure in any channel

    def _embedding(self, table: dict[str, biofw.Array], name: str) -> biofw.Array:
        embedding = table.get(name) if name in table else table.get(posixpath.splitext(name)[0])
        if embedding is None:
            raise biofw.InputError(
                f"{self.path} has no embedding named {name!r}; its first is {next(iter(table))!r}."
            )
        return embedding


@until_changed
def _table(path: Path) -> dict[str, biofw.Array]:
    try:
        rows = _named_rows(path)
    except biofw.InputError as error:
        raise biofw.InputError(f"Cannot read {path}: {error}.") from None
    table: dict[str, biofw.Array] = {}
    for spelt, embedding in rows:
        name = posixpath.normpath(spelt.replace("\\", "/"))
        if name in table:
            raise biofw.InputError(f"{path} has two embeddings named {name!r}.")
        if embedding.dtype.kind not in "biuf" or embedding.ndim == 0:
            raise biofw.InputError(
                f"{spelt!r} in {path} is no embedding. Save one array of numbers for each sample, or two "
                "arrays called names and embeddings."
            )
        table[name] = embedding
    if not table:
        raise biofw.InputError(f"{path} holds no embeddings.")
    # A list may leave out the files' extensions too.
    stems = {name: posixpath.splitext(name)[0] for name in table}
    uses = Counter([*stems.values(), *table])
    return table | {stem: table[name] for name, stem in stems.items() if uses[stem] == 1}


def _named_rows(path: Path) -> list[tuple[str, biofw.Array]]:
    variables, _ = read_variables(path)
    arrays = {name: loaded(variables, name) for name in variables if name != HEADER}
    texts = [name for name, it in arrays.items() if it.dtype.kind in "US" and as_vector(it) is not None]
    key = next((name for name in arrays if name.lower() in _NAMES), texts[0] if len(texts) == 1 else None)
    if key is None and "array" in arrays:
        raise biofw.InputError(
            "embeddings need their samples' names, as in np.savez(path, names=..., embeddings=...)"
        )
    if key is None or len(arrays) == 1:
        return list(arrays.items())
    names = as_texts(arrays.pop(key).ravel())
    embeddings = arrays["embeddings"] if "embeddings" in arrays else arrays[samples_key(arrays, None)]
    if embeddings.shape[:1] != (len(names),):
        raise biofw.InputError(f"it has {len(names)} names, but embeddings of shape {embeddings.shape}")
    return list(zip(names, embeddings, strict=True))
