"""The list format of IJB-B and IJB-C, as InsightFace keeps them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from biofw import Array, InputError, Table, class_of, linked_groups, read_sheet
from biofw_plugins.formats.landmarks import Landmarks
from biofw_plugins.formats.stacks import samples_key
from biofw_plugins.formats.variables import loaded, read_variables

_FACES = "_face_tid_mid.txt"
_FARS = [1e-4, 1e-6, 1e-5, 1e-3, 1e-2, 1e-1]  # systems are compared at the first


@dataclass(frozen=True)
class Ijb:
    """The folder `meta` of IJB-B or IJB-C, as InsightFace distributes it.

    A template is the sum over its media of each medium's mean embedding, at unit length. The pictures are in
    `loose_crop`, beside `meta`, and come with their five landmarks.

    embeddings: a file with a matrix that has a row for each line of `*_face_tid_mid.txt`, to use in place of
        the pictures.
    task: "1:1" is the list of template pairs, and "1:N" the search with the mixed probes.
    gallery: for 1:N, enrol only the first or the second gallery, which makes the set open. By default, both.
    weighted: weight each embedding by the detector's score.
    """

    embeddings: Path | None = None
    task: Literal["1:1", "1:N"] = "1:1"
    gallery: Literal[1, 2] | None = None
    weighted: bool = False

    scores: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.gallery and self.task != "1:N":
            raise InputError('Only task="1:N" has a gallery to choose.')

    @staticmethod
    def recognises(path: Path) -> bool:
        return bool(_face_lists(path))

    def read_list(self, path: Path) -> Table | tuple[Table, Table]:
        if len(lists := _face_lists(path)) != 1:
            raise InputError(f"it must be a folder with one file such as ijbc{_FACES}, and has {len(lists)}")
        prefix = str(lists[0]).removesuffix(_FACES)
        faces = self._faces(lists[0], Path(f"{prefix}_name_5pts_score.txt"))
        pooling = {"rule": "mean_feature", "medium": "medium", "unit_length": "templates"}
        # The benchmark counts as it is published, with any picture that it has twice.
        faces.settings = {"templates": pooling | {"weight": "detection"} if self.weighted else pooling}
        faces.settings["allow"] = ["enrolled_probes"]
        if self.task == "1:N":
            return self._search(faces, Path(prefix))
        pairs = _columns(Path(f"{prefix}_template_pair_label.txt"), ["gallery", "probe", "label"])
        faces.columns["subject"] = _linked_subjects(faces, pairs)
        faces.notes.append("Subjects are the groups of templates that genuine pairs link.")
        faces.settings["far"] = _FARS
        return faces, pairs

    def _faces(self, path: Path, landmarks: Path) -> Table:
        key = "name" if self.embeddings else "image"
        faces = _columns(path, [key, "template", "medium"])
        if self.weighted or (not self.embeddings and landmarks.exists()):
            points = Landmarks().read_list(landmarks, read_sheet(landmarks))
            if [*points.text("image")] != [*faces.text(key)]:
                raise InputError(f"{landmarks.name} must list the pictures of {path.name}, in the same order")
            wanted = ["detection"] if self.embeddings else [*points.columns][1:]
            faces.columns |= {name: points.text(name) for name in wanted}
        if self.embeddings:
            faces.arrays["embedding"] = _matrix(self.embeddings, faces)
        faces.base = path.parent.parent / "loose_crop"
        return faces

    def _search(self, faces: Table, prefix: Path) -> Table:
        galleries = [sorted(prefix.parent.glob(f"{prefix.name}_1N_gallery_[GS]{it}.csv")) for it in (1, 2)]
        if not all(galleries):
            raise InputError(f"it lacks a gallery list, such as {prefix.name}_1N_gallery_G1.csv")
        lists = {
            found[0]: "gallery" if self.gallery in (None, it) else "" for it, found in enumerate(galleries, 1)
        }
        subjects, sides = dict[str, str](), dict[str, str]()
        for path, side in (lists | {Path(f"{prefix}_1N_probe_mixed.csv"): "probe"}).items():
            listed = Table.read(path, ["template_id", "subject_id"])
            templates = listed.names("template_id")
            _places(listed, "template_id", faces)
            subjects |= zip(templates, listed.names("subject_id"), strict=True)
            sides |= dict.fromkeys(templates.values, side)
        templates = faces.names("template")
        faces.columns["subject"] = templates.respelt(
            [subjects.get(it, f"template {it}") for it in templates.values]
        )
        faces.columns["side"] = templates.respelt([sides.get(it, "") for it in templates.values])
        faces.settings["roles"] = {side: {"side": side} for side in ("gallery", "probe")}
        return faces


def _face_lists(path: Path) -> list[Path]:
    return [it for folder in (path, path / "meta") if folder.is_dir() for it in folder.glob(f"[!.]*{_FACES}")]


def _columns(path: Path, names: list[str]) -> Table:
    # Without its sheet, the table does not keep the text of 15 million lines.
    return replace(Table.by_position(read_sheet(path).without_header(), names), origin=path.name, sheet=None)


def _matrix(path: Path, faces: Table) -> Array:
    try:
        variables = read_variables(path)[0]
        matrix = loaded(variables, samples_key(variables, None))
    except InputError as error:
        raise InputError(f"the embeddings {path}: {error}") from None
    if len(matrix) != len(faces):
        raise InputError(
            f"{path} has {len(matrix):,} embeddings, but {faces.origin} lists {len(faces):,} pictures"
        )
    return matrix


def _places(table: Table, column: str, faces: Table) -> Array:
    """For each distinct template in a column, its place among those of the faces."""
    known, named = {name: at for at, name in enumerate(faces.names("template").values)}, table.names(column)
    places = np.array([known.get(name, -1) for name in named.values])
    if (places < 0).any():
        table.refuse(f"{faces.origin} has no such template", np.flatnonzero(places[named.codes] < 0), named)
    return places


def _linked_subjects(faces: Table, pairs: Table) -> Any:
    """Each picture's subject, which is named after one of its templates."""
    templates, labels = faces.names("template"), pairs.names("label")
    genuine = np.flatnonzero(labels.where([class_of(label) == "genuine" for label in labels.values]))
    ends = (_places(pairs, side, faces)[pairs.names(side).codes[genuine]] for side in ("gallery", "probe"))
    groups = linked_groups(len(templates.values), *ends)
    firsts = np.unique(groups, return_index=True)[1]
    return templates.respelt([f"subject of {templates.values[first]}" for first in firsts[groups]])
