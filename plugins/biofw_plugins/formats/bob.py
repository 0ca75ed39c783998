"""The list format of bob.bio's protocols."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, ClassVar

import numpy as np

from biofw import InputError, Sheet, Table, read_sheet
from biofw_plugins.formats.headerless import below_titles, read_rows
from biofw_plugins.formats.score_layouts import BOB, without_idle_models

_TRAINING = "train/for_background_model.csv"
_SETS = {"dev": "development", "eval": "evaluation"}
_ROLES = {"for_enrolling.csv": "gallery", "for_probing.csv": "probe"}
_RENAMED = {"subject_id": "subject", "template_id": "template", "path": "image"} | {
    f"{side[0]}eye_{axis}": f"{side}_eye_{axis}" for side in ("left", "right") for axis in "xy"
}
_SCORE_COLUMNS = {
    "probe": "probe_template_id",
    "probe_subject": "probe_subject_id",
    "gallery": "bio_ref_template_id",
    "gallery_subject": "bio_ref_subject_id",
}
# What a spreadsheet takes for a formula, and bob's data frames for a missing value.
_MISREAD = re.compile(r"['=+\-@#\s]|(na|n/a|nan|null|none|<na>)$", re.IGNORECASE)


@dataclass(frozen=True)
class Bob:
    """The protocol folders and the score files of bob.bio.

    A score file is CSV with a header, as since bob 5, or has four or five columns. It may lie in an archive.
    A protocol's folder holds `dev/`, and perhaps `eval/` and `train/`. With `for_matching.csv`, the protocol
    is a pair list of templates. `biofw report` exports a run's scores in the columns of bob's score files.
    """

    scores: ClassVar[bool] = False
    writes: ClassVar[str] = ".csv"

    @staticmethod
    def recognises(path: Path) -> bool:
        return bool(_sets_in(path))

    def read_list(self, path: Path) -> tuple[Table, ...]:
        if not path.is_dir():
            return (_scores(read_sheet(path)),)
        if not (sets := _sets_in(path)):
            raise InputError("it is no bob.bio protocol: it has no dev/for_enrolling.csv")
        parts = [
            _samples(path, f"{one}/{name}", role, _SETS[one]) for one in sets for name, role in _ROLES.items()
        ]
        if (path / _TRAINING).exists():
            parts.append(_samples(path, _TRAINING, "train", "train"))
        samples = Table.join(parts, f"the lists of {path.name}")
        if unused := [
            name for name in ("for_znorm.csv", "for_tnorm.csv") if (path / "train" / name).exists()
        ]:
            samples.notes.append(f"The cohort lists ({', '.join(unused)}) are not used.")
        if not any((path / one / "for_matching.csv").exists() for one in sets):
            return (samples,)
        return samples, Table.join([_pairs(path, one) for one in sets], f"the pairs of {path.name}")

    def write_list(self, tables: Iterable[Table], file: BinaryIO) -> None:
        import polars as pl  # slow to import

        for number, table in enumerate(tables):
            columns = {
                _SCORE_COLUMNS.get(name, name.replace("gallery_", "bio_ref_", 1)): cells
                if isinstance(cells, np.ndarray)
                else pl.Series([*map(_as_text, cells.values)], dtype=pl.String)[cells.codes]
                for name, cells in table.columns.items()
            }
            pl.DataFrame(columns).write_csv(file, include_header=number == 0)


def _scores(sheet: Sheet) -> Table:
    if headed := sheet.with_header({"score", "probe_subject_id", "bio_ref_subject_id"}.issubset):
        return Table.from_sheet(headed)
    data, rows, _ = below_titles(sheet.without_header())
    if (layout := BOB.get(len(rows[0].cells))) is None:
        raise InputError(f"it has neither bob's header, nor four or five columns. {sheet.beginning()}")
    return without_idle_models(read_rows(data, layout))


def _as_text(name: str) -> str | None:
    """Return a name with an apostrophe in front, if it would be misread. A plain number needs none."""
    name = name.encode(errors="backslashreplace").decode()
    return f"'{name}" if _MISREAD.match(name) and not re.fullmatch(r"[-+][\d.]+", name) else name or None


def _sets_in(folder: Path) -> list[str]:
    return [one for one in _SETS if any((folder / one / name).is_file() for name in _ROLES)]


def _samples(folder: Path, name: str, role: str, in_set: str) -> Table:
    part = Table.read(folder / name, ["subject_id"] if role == "train" else ["subject_id", "template_id"])
    part.origin = name
    if "path" not in part and "key" in part:
        part.columns["path"] = part.text("key")
    for column in ("subject_id", "path"):
        part.refuse(f"{column} is empty", [row for row, cell in enumerate(part.text(column)) if not cell])
    if role != "train":
        owners: dict[str, str] = {}
        templates = part.text("template_id")
        rows = enumerate(zip(templates, part.text("subject_id"), strict=True))
        mixed = [row for row, (template, subject) in rows if owners.setdefault(template, subject) != subject]
        part.refuse("a template holds samples of two subjects", mixed, templates)
    # To bob, any further column is metadata, so it must not be taken for one that biofw acts on.
    kept = {
        f"bob_{key}" if key in ("fold", "range", "depth") else key: it for key, it in part.columns.items()
    }
    renamed = {new: kept.pop(old) for old, new in _RENAMED.items() if old in kept}
    part.columns = {**kept, **renamed, "role": [role] * len(part), "set": [in_set] * len(part)}
    return part


def _pairs(folder: Path, one: str) -> Table:
    sides = {"gallery": "enroll_template_id", "probe": "probe_template_id"}
    listed = Table.read(folder / one / "for_matching.csv", sides.values())
    columns = {side: listed.text(name) for side, name in sides.items()} | {"set": [_SETS[one]] * len(listed)}
    return Table(f"{one}/for_matching.csv", columns, listed.lines)
