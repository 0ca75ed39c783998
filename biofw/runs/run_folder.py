"""Writes and reads the run folder. It holds JSON, plain arrays and pictures, and nothing that runs."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from biofw.errors import InputError
from biofw.files import file_digest, slug
from biofw.metrics.estimates import SystemInfo
from biofw.metrics.plugin_metrics import Measured
from biofw.metrics.summary import Outcome, Redealt
from biofw.metrics.variance import JackknifeVariance, OwnScale, Statistic, Statistics
from biofw.runs.document import FORMAT_VERSION, Document, Run, json_ready, to_json
from biofw.runs.placement import DATA, RESULTS, holds_run, place_run
from biofw.trials.tally import Tally, Trials
from biofw.trials.tally_arrays import from_arrays, to_arrays

_INDEX = "index.json"


@dataclass(frozen=True)
class _Stored:
    """What an entry holds beyond the document and its arrays."""

    ranks_only: str | None
    notes: list[str]
    measured: dict[str, Any] = field(default_factory=dict)
    """The statistics of the plugins' metrics, so that runs can be compared without those plugins."""
    redealt: dict[str, Any] = field(default_factory=dict)
    """The same for `Outcome.redealt`."""


@dataclass(frozen=True)
class _Index:
    systems: list[_Stored]
    pictures: list[tuple[str, str]]
    """The protocol and sample of each numbered picture."""
    checksums: dict[str, str]
    """Of every other file in the data folder."""


def save_run(run: Run, out: Path | None, add_report: Callable[[Run, Path], object]) -> Path:
    """Save a run as `out`, or else under runs/, and return the folder that it got."""

    def fill(folder: Path) -> None:
        _write_data(run, folder / DATA)
        add_report(run, folder)
        (folder / RESULTS).write_bytes(to_json(run.document).encode())

    names = "-".join(protocol["name"] for protocol in run.document["protocols"])
    return place_run(out, slug(names), fill)


def run_folder(path: str | os.PathLike[str]) -> Path:
    """Return a run's folder, given that folder or its results.json."""
    path = Path(path)
    return path.parent if path.name == RESULTS else path


def load_run(path: str | os.PathLike[str], scores: bool = True) -> Run:
    """Read a run folder, and check it for damage. With `scores=False`, the kept scores stay on disk."""
    folder = run_folder(path)
    try:
        if not (folder / RESULTS).is_file():
            raise _not_a_run(folder)
        return _read_data(_read_document(folder), folder / DATA, scores)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the run {folder}: {error.filename}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"The run {folder} is damaged: {error}.") from None


def _not_a_run(folder: Path) -> InputError:
    if not folder.exists():
        return InputError(f"There is no run folder {folder}.")
    inside = sorted(filter(holds_run, folder.glob("[!.]*")))
    hint = f" It holds runs, such as {inside[-1]}." if inside else ""
    return InputError(f"{folder} is not a run folder: it has no {RESULTS}.{hint}")


def _write_data(run: Run, data: Path) -> None:
    data.mkdir()
    stored = []
    for number, entry in enumerate(run.entries, 1):
        parts = {"tally": entry.tally, "development": entry.development, "scores": entry.scores}
        parts["redealt"], redealt = entry.redealt or (None, {})
        for name, part in ((name, part) for name, part in parts.items() if part):
            np.savez(data / f"{number}-{name}.npz", allow_pickle=False, **to_arrays(part))
        stored.append(_Stored(entry.ranks_only, list(entry.notes), _plain(entry.paired), _plain(redealt)))
    pictures = [(protocol, sample) for protocol, samples in run.pictures.items() for sample in samples]
    for number, (protocol, sample) in enumerate(pictures, 1):
        (data / f"picture-{number}.png").write_bytes(run.pictures[protocol][sample])
    index = _Index(stored, pictures, {path.name: file_digest(path) for path in sorted(data.iterdir())})
    (data / _INDEX).write_text(json.dumps(json_ready(asdict(index)), indent=2), "ascii")


def _plain(figures: Statistics) -> dict[str, Any]:
    return {
        key: {"value": it.value, "scale": it.scale, **asdict(it.jackknife), "dyads": None}
        for key, it in figures.items()
        if isinstance(it, Statistic) and np.isfinite(it.jackknife.shifts).all()
    }


def _statistics(plain: dict[str, Any]) -> Statistics:
    figures: Statistics = {}
    for key, it in plain.items():
        value, scale = float(it.pop("value")), it.pop("scale")
        jackknife = JackknifeVariance(np.array(it.pop("shifts"), float), **it)
        figures[key] = Statistic(value, jackknife, scale=scale and OwnScale(*scale))
    return figures


def _read_document(folder: Path) -> Document:
    document: Any = json.loads((folder / RESULTS).read_bytes())
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{folder / RESULTS} was not written by biofw.")
    if version != FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, and biofw reads {FORMAT_VERSION}. Upgrade biofw.")
    checked = msgspec.convert(document, Document)  # a copy, which lacks any keys that were added later
    if {it["protocol"] for it in checked["systems"]} - {it["name"] for it in checked["protocols"]}:
        raise ValueError("a system's protocol is not among the protocols")
    if not all(0 < fmr < 1 for fmr in checked["fmrs"]):
        raise ValueError("a target FMR is not between 0 and 1")
    return cast(Document, document)


def _read_data(document: Document, data: Path, with_scores: bool) -> Run:
    index = msgspec.convert(json.loads((data / _INDEX).read_bytes()), _Index)
    if len(index.systems) != len(document["systems"]):
        raise ValueError(f"{RESULTS} and {DATA}/{_INDEX} list different systems")

    def verified(name: str) -> Path:
        if file_digest(data / name) != index.checksums.get(name):
            raise ValueError(f"{DATA}/{name} has changed since it was saved")
        return data / name

    def part(kind: type, name: str) -> Any:
        with np.load(verified(name), allow_pickle=False) as stored:
            return from_arrays(dict(stored), kind)

    entries = []
    for number, (system, stored) in enumerate(zip(document["systems"], index.systems, strict=True), 1):
        tally, measured = part(Tally, f"{number}-tally.npz"), Measured(fair=_statistics(stored.measured))
        development = part(Tally, name) if (name := f"{number}-development.npz") in index.checksums else None
        has_scores = (name := f"{number}-scores.npz") in index.checksums
        scores = part(Trials, name) if with_scores and has_scores else None
        info = msgspec.convert(system, SystemInfo)
        entries.append(Outcome(info, tally, development, stored.ranks_only, scores, stored.notes, measured))
        if (name := f"{number}-redealt.npz") in index.checksums:
            entries[-1] = replace(
                entries[-1], redealt=Redealt(part(Tally, name), _statistics(stored.redealt))
            )
    pictures: dict[str, dict[str, bytes]] = {}
    for number, (protocol, sample) in enumerate(index.pictures, 1):
        pictures.setdefault(protocol, {})[sample] = verified(f"picture-{number}.png").read_bytes()
    return Run(document, entries, pictures)
