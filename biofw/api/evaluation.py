"""The function behind `biofw evaluate`."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from biofw.api.arguments import (
    RETRIEVAL_METRICS,
    as_list,
    check_device_is_used,
    check_options,
    column_names,
    command_line,
    load_protocols,
    metric_lines,
    parse_metrics,
    step_options,
    target_fmrs,
    with_fars,
)
from biofw.api.collection import Collection
from biofw.api.result import Result
from biofw.api.suiting import Suiting
from biofw.components.registry import Registry
from biofw.components.seeding import generators_restored
from biofw.data.declarations import ColumnNames
from biofw.data.memory import is_table
from biofw.data.text import normalise
from biofw.engine.cache.keys import CacheKeys
from biofw.engine.cache.store import Cache, CacheWriter
from biofw.engine.executors.witness import start_witness
from biofw.engine.executors.workers import Progress, Workers
from biofw.engine.settings import Settings
from biofw.errors import unknown
from biofw.files import PathLike
from biofw.metrics.plugin_metrics import catalogue_of, ranks_mates, reads_trials, thresholds_of
from biofw.metrics.summary import DEFAULT_FMRS
from biofw.protocols.load import ProtocolSource
from biofw.protocols.protocol import Protocol
from biofw.protocols.retrieval import for_retrieval
from biofw.runs.assemble import assemble, make_record, reversal_notes
from biofw.runs.placement import check_writable
from biofw.runs.true_accepts import add_true_accepts
from biofw.systems.requests import parse_degradations, parse_systems


def evaluate(
    protocols: ProtocolSource | Iterable[ProtocolSource] = "demo",
    systems: str | Iterable[str] | Mapping[str, str] = (),
    *,
    data: PathLike | Mapping[str, PathLike] | None = None,
    pattern: str | None = None,
    format: str | None = None,
    columns: ColumnNames | None = None,
    join: Any = None,
    join_columns: Any = None,
    pairs: Any = None,
    all_pairs: bool = False,
    white: float | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    out: PathLike | None = None,
    seed: int = 0,
    fmr: float | Iterable[float] = DEFAULT_FMRS,
    far: float | Iterable[float] = (),
    metric: Any = (),
    by: str | None = None,
    exclude_same: str | None = None,
    quality: str | Iterable[str] = (),
    degrade: str | Iterable[str] = (),
    keep_going: bool = False,
    pictures: bool = False,
    save_scores: bool = False,
    jobs: int | None = None,
    device: object = None,
    batch_size: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> Result:
    """Run systems on protocols, and return their figures, intervals and paired tests.

    protocols: one or several names, paths, or columns in memory, as in `{"subject": ids, "image": images}`.
    systems: one or several names or lines, or a mapping that names each line.
    data: where the samples lie: one folder, or one for each protocol by its name.
    pattern: how the samples' names give the subject, such as `"{subject}_*.jpg"`.
    format: the list format of the lists, if it cannot be recognised.
    columns: what a list's columns are: all in order, as in `"label,gallery,probe"`, or `"file_x=gallery"`.
    join: one or several tables, of samples or of subjects, whose columns are added to the protocol's.
    join_columns: the same as `columns`, for each of those.
    pairs: a pair list, as a path or as columns, that names the protocol's samples, or else gives their rows.
    all_pairs: whether every two samples are compared once, in place of the protocol's own trials.
    white: the stored value of white in pictures of more than 8 bits, such as 1 for floats or 4095.
    plugins: Python files with plugins of your own.
    out: the run folder to write. Nothing is written without it.
    seed: fixes random splits, degradations, and the global random generators that plugins draw from.
    fmr: the target false match rates, as fractions.
    far: rates at which tables show TAR, and not FNMR. They take the place of the default `fmr`.
    metric: further metrics, each as a text such as `"d = min_dcf(prior=0.05)"`, or as a decorated function.
    by: the column to give rates for each value of.
    exclude_same: the column, such as "camera", in which a mate must differ from its probe to count.
    quality: columns that rate each sample, higher being better, to draw error against discard for.
    degrade: the degradations to draw robustness curves for, or `"all"`.
    keep_going: whether an unreadable file is a failure to acquire, and no error.
    pictures: whether the report shows the samples of the worst errors.
    save_scores: whether every score is kept, however many there are.
    jobs: the cores to use. By default, all.
    device: where networks run, such as `"cuda"`. It sets the parameter `device` of each step that has one.
    batch_size: how many samples a batch step gets at once.
    scheduler: the address of a Dask scheduler to run on.
    cache: whether features are read from the cache and written to it.

    Raises `InputError` for what cannot be used, and `PluginError` for a plugin's fault.
    """
    check_options(seed, by, white)
    sources = [protocols] if is_table(protocols) else as_list(protocols)
    folders = data if isinstance(data, Mapping) else {"": data} if data else {}
    systems = systems if isinstance(systems, Mapping) else as_list(systems)
    plugins, degrade, lines = as_list(plugins), as_list(degrade), metric_lines(metric)
    reading = {"pattern": pattern, "format": format, "columns": columns, "white": white, "seed": seed}
    reading["all_pairs"] = all_pairs
    lists = {"pairs": pairs, "join": join, "join_columns": join_columns}
    if out is not None:
        check_writable(Path(out))
    registry = Registry.load(plugins)
    registry.step_options = step_options(device, batch_size)
    requests, degradations = parse_systems(systems, registry), parse_degradations(degrade, registry)
    loaded = load_protocols(sources, folders, registry, **reading, **lists)
    metrics = parse_metrics([*lines, *(line for one in loaded for line in one.spec.metrics)], registry)
    loaded = [for_retrieval(protocol, exclude_same, ranks_mates(metrics)) for protocol in loaded]
    if any(protocol.spec.trials.exclude_same for protocol in loaded) and not ranks_mates(metrics):
        metrics |= parse_metrics(RETRIEVAL_METRICS, registry)
    collection = Collection(registry, degradations, metrics, pictures)
    customary = [rate for protocol in loaded for rate in protocol.spec.far if fmr is DEFAULT_FMRS]
    fmrs = with_fars(fmr, fars := target_fmrs(far, "--far") or target_fmrs(customary))
    store, column = Cache.open(cache), None if by is None else normalise(by)
    progress = Progress(visible=sys.stderr is not None and sys.stderr.isatty())
    workers = Workers(jobs, progress, only_bundled := all(it.package == "biofw" for it in registry.all()))
    if not only_bundled:
        start_witness()
    with generators_restored(), ExitStack() as stack:
        if scheduler is not None:
            from biofw.engine.executors.cluster import connect

            workers = stack.enter_context(connect(scheduler, store, jobs, progress))
        writer, keys = CacheWriter(store), CacheKeys(enabled=store.max_bytes > 0)
        listed = reads_trials(metrics)
        settings = Settings(seed, workers, writer, keys, fmrs, column, keep_going, save_scores, listed)
        settings = replace(settings, ranks_mates=ranks_mates(metrics), thresholds=thresholds_of(metrics))
        settings = replace(settings, quality=(quality := column_names(quality)))
        settings = replace(settings, batch_size=batch_size)
        for protocol, has_column in zip(loaded, _have_column(loaded, column), strict=True):
            chosen = requests or parse_systems(Suiting(protocol, registry).default_systems(), registry)
            check_device_is_used(device, chosen)
            if column is None or has_column:
                collection.add(protocol, chosen, settings)
            else:
                notes = [*protocol.notes, f"There are no groups, because it has no column {column!r}."]
                collection.add(replace(protocol, notes=notes), chosen, replace(settings, by=None))
    if isinstance(systems, Mapping):
        systems = [f"{name} = {line}" if name.isidentifier() else line for name, line in systems.items()]
    where = [f"{key}={folder}" if key else folder for key, folder in folders.items()]
    options: dict[str, Any] = {"s": systems, "data": where}
    options |= {**reading, "metric": lines, "plugin": plugins, "degrade": degrade, "by": by, "fmr": fmrs}
    options |= {"exclude_same": exclude_same, "quality": quality}
    options |= {"far": fars, **registry.step_options}
    flags = {"keep_going": keep_going, "pictures": pictures, "save_scores": save_scores}
    command = command_line("evaluate", sources, **options, **lists, **flags)
    record = make_record(command, seed, collection.used)
    run = assemble(collection.entries, collection.parts, record, fmrs, catalogue_of(metrics), column)
    add_true_accepts(run.document, fars)
    for system in run.document["systems"]:
        system["notes"] += reversal_notes(system, "Does the matcher declare the right direction?")
    result = Result(replace(run, pictures=collection.pictures))
    if out is not None:
        result.save(out)
    return result


def _have_column(protocols: Sequence[Protocol], column: str | None) -> list[bool]:
    """Of several protocols, only one need have the column to group by."""
    columns = [{"subject", *protocol.samples.metadata} for protocol in protocols]
    if column is not None and not any(column in found for found in columns):
        raise unknown("column", column, set().union(*columns))
    return [column in found for found in columns]
