"""The list formats of scores in arrays: a matrix of probes by templates, and vectors in a binary file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from biofw import (
    Array,
    Holds,
    InputError,
    Names,
    ScoreMatrix,
    Table,
    class_of,
    is_score,
    normalise,
    read_sheet,
)
from biofw_plugins.formats.bare_scores import by_class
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

_MOST_COLUMNS = 8
_BAND_ROWS = 64
_NEEDS = "matrix(probe_subjects='FILE', gallery_subjects='FILE')"


@dataclass(frozen=True)
class Matrix:
    """A score for each probe against each template, with a row for each probe.

    It is a table, an .npy or .npz file, or a MATLAB file. The names beside and above a table's numbers are
    subjects, so that equal names are mates, unless `--pattern` or `--join` gives those. A square matrix
    without names has its mates on the diagonal. Neither holds for a symmetric matrix, whose diagonal compares
    samples with themselves.

    probe_subjects, gallery_subjects: a variable of the file, or a file with a subject on each line.
    probe_cameras, gallery_cameras: the same, for the columns `probe_camera` and `gallery_camera`.
    probes: whether the probes are the rows or the columns.
    variable: the one that holds the matrix, where there are several.
    """

    probe_subjects: str | None = None
    gallery_subjects: str | None = None
    probe_cameras: str | None = None
    gallery_cameras: str | None = None
    probes: Literal["rows", "columns"] = "rows"
    variable: str | None = None

    samples: ClassVar[bool] = False

    @staticmethod
    def recognises(path: Path) -> bool:
        rows = [row.cells for row in read_sheet(path).without_header().head(3)]
        if len(rows) < 3 or rows[0][0] or not len(rows[0]) == len(rows[1]) > 2:
            return False
        return all(cells[0] in rows[0] and all(map(is_score, filter(None, cells[1:]))) for cells in rows[1:])

    def read_list(self, path: Path, holds: Holds) -> Table:
        if holds != "scores":
            raise InputError("a matrix holds both classes of trials, so give it as a score file")
        variables, _ = read_variables(path)
        scores = loaded(variables, self.variable or _only_matrix(variables))
        beside = [
            it for name in variables if name != HEADER and (it := as_vector(variables[name])) is not None
        ]
        is_table = HEADER in variables and len(beside) == 1
        if len(beside) > 1 and HEADER in variables:
            raise InputError("it has more than one column of names, and so is no matrix")
        down, across = (beside[0], loaded(variables, HEADER)) if is_table else map(_numbered, scores.shape)
        if self.probes == "columns":
            scores, down, across = scores.T, across, down
        sizes = {"probe": len(down), "gallery": len(across)}
        sides: dict[str, dict[str, Names]] = {side: {} for side in sizes}
        table = Table(str(path), {}, matrix=ScoreMatrix(scores, sides["probe"], sides["gallery"]))

        def add(column: str, cells: Sequence[str]) -> None:
            side = column.partition("_")[0]
            if len(cells) != sizes[side]:
                raise InputError(
                    f"it has {sizes[side]:,} for its {side}, but {len(cells):,} values of {column}"
                )
            sides[side][column] = Names.of(cells)

        for column in ("probe_subject", "gallery_subject", "probe_camera", "gallery_camera"):
            if given := getattr(self, f"{column}s"):
                add(column, _listed(given, variables, path))
        names = {"probe": as_texts(down), "gallery": as_texts(across)}
        is_square = scores.shape[0] == scores.shape[1]
        is_symmetric = names["probe"] == names["gallery"] and _is_symmetric(scores)
        if not self.probe_subjects and not is_symmetric and (is_table or is_square):
            for side, cells in names.items() if not set(names["probe"]).isdisjoint(names["gallery"]) else ():
                add(f"{side}_subject", cells)
                table.assumed.add(f"{side}_subject")
        if not is_table and "probe_subject" not in sides["probe"]:
            raise InputError(
                f'its rows and columns have no names. Give their subjects, with --format "{_NEEDS}"'
            )
        for side, cells in names.items():  # several rows may have one subject's name
            add(side, _told_apart(cells) if is_table or is_symmetric else [f"{side} {it}" for it in cells])
        return table


def _is_symmetric(scores: Array) -> bool:
    """A corner settles it for most matrices, and the others are compared a few rows at a time."""
    bands = (slice(top, top + _BAND_ROWS) for top in range(0, len(scores), _BAND_ROWS))
    corner = scores[:_BAND_ROWS, :_BAND_ROWS]
    if not np.allclose(corner, corner.T, equal_nan=True):
        return False
    return all(np.allclose(scores[band], scores[:, band].T, equal_nan=True) for band in bands)


def _told_apart(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name + f" ({seen[name]})" * (seen[name] > 1))
    return distinct


def _only_matrix(variables: Variables) -> str:
    matrices = [name for name, it in variables.items() if is_stack(it) and as_vector(it) is None]
    if len(matrices) != 1:
        raise InputError(
            f"it must hold one matrix, or be given its `variable`: {listing(variables, variables)}"
        )
    return matrices[0]


def _numbered(count: int) -> Array:
    return np.char.zfill(np.arange(1, count + 1).astype(str), len(str(count)))


def _listed(given: str, variables: Variables, path: Path) -> list[str]:
    """Return the names in a variable, or in a file that lies in the working folder or beside the matrix."""
    if given in variables:
        return as_texts(loaded(variables, given).ravel())
    file = Path(given) if Path(given).exists() else path.parent / given
    if file.suffix.lower() in ScoreArrays.suffixes:
        found, _ = read_variables(file)
        return as_texts(loaded(found, next(iter(found))).ravel())
    return [cell for row in read_sheet(file).without_header(1).rows() for cell in row.cells]


@dataclass(frozen=True)
class ScoreArrays:
    """Scores in a NumPy or MATLAB file.

    Vectors of one length are columns, under their variables' names. Two that are called `genuine` and
    `impostor` hold the two classes. For `--genuine` and `--impostor`, every number of the only array is a
    score. The few columns of one long array can be named with `--columns`, and any other matrix needs
    `--format matrix`.
    """

    suffixes: ClassVar = (".npz", ".mat", ".npy")
    samples: ClassVar[bool] = False

    def read_list(self, path: Path, holds: Holds) -> Table:
        variables, _ = read_variables(path)
        arrays = {name: loaded(variables, name) for name in variables}
        classes = {
            str(class_of(normalise(it).partition("_")[0])): array.ravel() for it, array in arrays.items()
        }
        if holds != "scores":
            if holds not in classes and len(arrays) != 1:
                raise InputError(f"it must hold one array of scores, not: {listing(variables, variables)}")
            return Table.from_memory({"score": classes.get(holds, next(iter(classes.values())))}, str(path))
        if len(arrays) == 2 and classes.keys() == {"genuine", "impostor"}:
            return by_class(str(path), classes["genuine"], classes["impostor"])
        vectors = {name: it for name, array in arrays.items() if (it := as_vector(array)) is not None}
        matrices = [array for name, array in arrays.items() if name not in vectors and array.ndim == 2]
        if not vectors and len(matrices) == 1 and matrices[0].shape[1] < min(len(matrices[0]), _MOST_COLUMNS):
            return replace(Table.from_memory(dict(enumerate(matrices[0].T, 1)), str(path)), headed=False)
        if matrices:
            raise InputError(
                f"it holds a matrix: {listing(variables, variables)}. With a row for each probe and "
                f'mates on the diagonal, add --format matrix. Or else: --format "{_NEEDS}"'
            )
        longest = max(map(len, vectors.values()), default=0)
        return Table.from_memory({name: it for name, it in vectors.items() if len(it) == longest}, str(path))
