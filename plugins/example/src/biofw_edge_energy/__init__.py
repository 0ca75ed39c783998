"""The entry point. Every biofw command imports it, so it only says where the plugins are."""

from pathlib import Path

import biofw


@biofw.hookimpl
def biofw_components() -> dict[str, biofw.Reference]:
    summary = "The strength of horizontal and vertical edges, cell by cell."
    return {"edge_energy": biofw.Reference(f"{__name__}.components:edge_energy", "extractor", summary)}


@biofw.hookimpl
def biofw_readers() -> dict[str, biofw.Reference]:
    summary = "A door terminal's grey frame."
    return {"door_frame": biofw.Reference(f"{__name__}.terminal:door_frame", "reader", summary)}


@biofw.hookimpl
def biofw_formats() -> dict[str, biofw.Reference]:
    summary = "A door terminal's log of enrolments and visits."
    return {"door_log": biofw.Reference(f"{__name__}.terminal:door_log", "format", summary)}


@biofw.hookimpl
def biofw_metrics() -> dict[str, biofw.Reference]:
    summary = "The chance that a member is refused in every try."
    return {"lockout": biofw.Reference(f"{__name__}.metrics:lockout", "metric", summary)}


@biofw.hookimpl
def biofw_protocols() -> dict[str, biofw.NamedProtocol]:
    return {"door_night": biofw.NamedProtocol(Path(__file__).with_name("door_night.toml"))}


@biofw.hookimpl
def biofw_systems() -> dict[str, biofw.NamedSystem]:
    line = "resize(64, 64) | edge_energy | normalized_correlation"
    return {"door_edges": biofw.NamedSystem(line, "Edge energy by cosine, so that contrast does not count.")}
