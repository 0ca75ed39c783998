import posixpath
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from zipfile import BadZipFile, is_zipfile

import numpy as np

import biofw
from biofw_plugins.extractors.files import until_changed


@dataclass(frozen=True)
class Precomputed:
    """Embeddings from a file, looked up by the sample's name.

    A name is the sample's path within its data set, such as `s1/3.pgm`, with or without its suffix. An
    embedding that is all NaN, or all zeros, marks a failure to acquire. With one .npy file for each sample,
    list the files in the manifest's `embedding` column instead, and run the system `embedding`.

    path: an .npz file, saved as `np.savez(path, names=names, embeddings=matrix)` or as
        `np.savez(path, **embedding_by_name)`.
    """

    path: Path

    cache: ClassVar[bool] = True

    def extract(self, image: biofw.Array, context: biofw.Context) -> biofw.Array:
        table = _table(self.path)
        embedding = table.get(context.name, table.get(posixpath.splitext(context.name)[0]))
        if embedding is None:
            raise biofw.InputError(
                f"{self.path} has no embedding named {context.name!r}; its first is {next(iter(table))!r}."
            )
        if np.isnan(embedding).all():
            raise biofw.AcquisitionError(f"Its embedding in {self.path} is NaN.")
        if embedding.size > 1 and not embedding.any():
            raise biofw.AcquisitionError(f"Its embedding in {self.path} is all zeros.")
        if not np.isfinite(embedding).all():
            raise biofw.InputError(f"The embedding of {context.name!r} in {self.path} is not finite.")
        return embedding.astype(np.float32)


@until_changed
def _table(path: Path) -> dict[str, biofw.Array]:
    table: dict[str, biofw.Array] = {}
    for spelt, embedding in _named_rows(path, _arrays(path)):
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
    return table


def _arrays(path: Path) -> dict[str, biofw.Array]:
    with path.open("rb") as file:
        if not is_zipfile(file):
            raise biofw.InputError(
                f"{path} is not a whole .npz file. Embeddings need their samples' names: save them with "
                "np.savez(path, names=names, embeddings=matrix)."
            )
        file.seek(0)
        try:
            return {key: np.asarray(value) for key, value in np.load(file, allow_pickle=False).items()}
        except (ValueError, EOFError, BadZipFile, zlib.error) as error:
            hint = " Save names as np.array(names, dtype=str)." if "Object arrays" in str(error) else ""
            raise biofw.InputError(f"Cannot read {path}: {error}.{hint}") from None


def _named_rows(path: Path, arrays: dict[str, biofw.Array]) -> list[tuple[str, biofw.Array]]:
    if not arrays.keys() >= {"names", "embeddings"}:
        return list(arrays.items())
    names, embeddings = arrays["names"].ravel(), arrays["embeddings"]
    if embeddings.shape[:1] != names.shape:
        raise biofw.InputError(f"{path} has {len(names)} names, but embeddings of shape {embeddings.shape}.")
    return list(zip(names.astype(str).tolist(), embeddings, strict=True))
