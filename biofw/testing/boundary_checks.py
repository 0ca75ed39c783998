"""The rules that readers, list formats, metrics, protocols and named systems keep.

Each function returns its checks by name. A check raises `FaultError` if its rule is broken.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from biofw.arrays import Bools, Floats, Ragged, evenly
from biofw.components.boundaries import Channel, ScoredTrials
from biofw.components.independence import same
from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.data.columns import Columns, subject_columns
from biofw.data.conform import Sample
from biofw.data.formats import read_lists
from biofw.data.reading import HEAD_BYTES, Readers, read_file, read_sample
from biofw.engine.executors.packing import pack
from biofw.engine.file_checks import check_protocol
from biofw.errors import AcquisitionError, InputError, bullets
from biofw.metrics.catalogue import sign_of
from biofw.metrics.mean_metrics import call_rank_metric, call_trial_metric
from biofw.metrics.rates import Roc
from biofw.metrics.roc_metrics import call_metric
from biofw.protocols.load import load_protocol, named_spec
from biofw.systems.requests import parse_systems
from biofw.testing.harness import Checks, FaultError

_FILES_TRIED = 20
_FOREIGN = {"empty": b"", "binary": bytes(range(256)), "manifest": b"subject,role,image\nann,probe,1.png\n"}


def reader_checks(reader: Step, samples: Sequence[Path]) -> Checks:
    """Return the checks of a reader, on the given files and on those of its suffixes in the given folders."""
    found = [file for path in samples for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    files = [file for file in found if file in samples or Readers([reader], []).by_suffix(str(file))]
    if samples and not files:
        raise InputError(f"No file among the samples ends in {' or '.join(reader.traits.suffixes)}.")
    files = [files[index] for index in evenly(len(files), _FILES_TRIED)]

    def read(path: Path) -> Sample:
        try:
            return read_sample(reader, str(path), read_file(path), Channel())
        except AcquisitionError:
            return Sample(np.empty(0))
        except InputError:  # a scan has no picture, and serves only a channel of range images
            return read_sample(reader, str(path), read_file(path), Channel("range", "range"))

    def reads() -> None:
        list(map(read, files))
        recognises = reader.traits.recognises
        if denied := [file for file in files if recognises and not recognises(read_file(file)[:HEAD_BYTES])]:
            raise FaultError(f"it does not recognise {denied[0]}")

    def determinism() -> None:
        for one, other in zip(list(map(read, files)), list(map(read, reversed(files)))[::-1], strict=True):
            if one.facts != other.facts or not same([one.array], [other.array], tolerance=0):
                raise FaultError("two readings of one file differ")

    def damaged_files() -> None:
        cut_short = {"cut": read_file(files[0])[:-7]} if files else {}
        for path in _files(_FOREIGN | cut_short, reader.traits.suffixes[0]):
            with suppress(InputError):  # any other error would stop a run as the plugin's own fault
                read(path)

    own = {"reads the samples": reads, "determinism": determinism}
    return _given(files, own) | {"damaged files": damaged_files, "picklability": lambda: pack(reader)}


def format_checks(chosen: Step, samples: Sequence[Path]) -> Checks:
    """Return the checks of a list format, on the given lists."""

    def known_columns() -> None:
        for path in samples:
            tables = read_lists(chosen, path, Registry())
            for table in tables:
                found = Columns.of(table.columns)
                is_scored = found.scores and (found.labels or found.gallery_subject)
                is_of_trials = is_scored or (found.gallery and found.probe)
                if not (len(table) and (is_of_trials or subject_columns(table.columns))):
                    raise FaultError(
                        "a list needs rows, and a column `subject`, or `gallery` and `probe`, or `score` and "
                        f"`label`. That of {path} has {len(table)} rows of: {', '.join(table.columns)}"
                    )

    def determinism() -> None:
        for path in samples:
            readings = (read_lists(chosen, path, Registry()) for _ in range(2))
            one, other = ([[*map(list, map(it.text, it.columns))] for it in tables] for tables in readings)
            if one != other:
                raise FaultError(f"two readings of {path} differ")

    def recognition() -> None:
        if (recognises := chosen.traits.recognises) is None:
            return
        for path in _files(_FOREIGN, ".txt"):
            with suppress(OSError, ValueError):
                if recognises(path):
                    raise FaultError(f"it recognises a file that is not its own: {path.stem}")
        if denied := [path for path in samples if not recognises(path)]:
            raise FaultError(f"it does not recognise {denied[0]}")

    def damaged_files() -> None:
        for path in _files(_FOREIGN, ".txt"):
            with suppress(InputError):
                read_lists(chosen, path, Registry())

    own = {"known columns": known_columns, "determinism": determinism}
    return _given(samples, own) | {"recognition": recognition, "damaged files": damaged_files}


def metric_checks(metric: Step) -> Checks:
    """Return the checks of a metric, on made-up scores of a poor system and of a good one."""
    random = np.random.default_rng(0)
    probe, gallery = np.divmod(np.arange(100 * 20), 20)
    genuine, noise = probe // 5 == gallery, random.normal(size=len(probe))

    def measure(scores: Floats, order: slice = slice(None)) -> float:
        if metric.traits.per_probe:
            ranks = (scores.reshape(-1, 20) >= scores[genuine, np.newaxis]).sum(axis=1, dtype=float)
            return float(call_rank_metric(metric, Ragged.of([*ranks[order, np.newaxis]])).mean())
        if not metric.traits.per_trial:
            fmr, fnmr, threshold = Roc.from_scores(scores[genuine], scores[~genuine]).curve()
            return call_metric(metric, [(fmr, fnmr)], threshold).item()
        columns: tuple[Any, ...] = scores, genuine, probe, probe // 5, gallery
        values = call_trial_metric(metric, ScoredTrials(*(column[order].copy() for column in columns)))
        kinds: list[Bools] = [kind & ~np.isnan(values) for kind in (genuine[order], ~genuine[order])]
        return float(np.mean([values[kind].mean() for kind in kinds if kind.any()]))

    @cache
    def of_system(gap: float) -> float:
        return measure(noise + gap * (genuine - 0.5))

    def finite_values() -> None:
        if not np.isfinite([of_system(1), of_system(4)]).all():
            raise FaultError("it returned NaN or infinity")
        if metric.traits.unit == "%" and not all(0 <= of_system(gap) <= 1 for gap in (1, 4)):
            raise FaultError('its unit is "%", so it must return a fraction from 0 to 1')

    def determinism() -> None:
        backwards = measure(noise + genuine - 0.5, slice(None, None, -1))
        if not np.isclose(backwards, of_system(1), equal_nan=True):
            raise FaultError("the same trials give another value in a second call, or in another order")

    def direction() -> None:
        if (of_system(4) - of_system(1)) * sign_of(metric.traits.better) <= 0:
            raise FaultError(
                f"it declares that {metric.traits.better} is better, but gives a good system "
                f"{of_system(4):.4g} and a poor one {of_system(1):.4g}"
            )

    def ties() -> None:
        for scores in (np.zeros(len(probe)), genuine - 0.5):
            measure(scores)

    usual: Checks = {"shape": lambda: of_system(1), "finite values": finite_values}
    return usual | {"determinism": determinism, "direction": direction, "tied and perfect scores": ties}


def protocol_checks(name: str, registry: Registry, samples: Sequence[Path]) -> Checks:
    """Return the checks of a named protocol, whose data are in the first of `samples` if it needs any."""

    def files() -> None:
        problems = check_protocol(load_protocol(name, registry, data=next(iter(samples), None))).problems
        if problems:
            raise FaultError(f"it has problems:{bullets(problems, 5)}")

    has_data = True
    with suppress(InputError):
        has_data = bool(samples) or not named_spec(name, registry).needs
    settings: Checks = {"settings": lambda: parse_systems(named_spec(name, registry).systems, registry)}
    return settings | _given(has_data, {"files and leaks": files})


def _files(contents: dict[str, bytes], suffix: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            (path := Path(folder, name + suffix)).write_bytes(content)
            yield path


def _given(data: object, checks: Mapping[str, Callable[[], None]]) -> Checks:
    """Return checks that need the author's own data, as ones to skip if there is none."""
    return {name: check if data else None for name, check in checks.items()}
