"""The bundled components, readers, list formats and metrics, registered as any other plugin is."""

import biofw
from biofw_plugins import (
    degradations,
    extractors,
    formats,
    fusers,
    matchers,
    metrics,
    preprocessors,
    projectors,
    readers,
)


@biofw.hookimpl
def biofw_components() -> dict[str, biofw.Reference]:
    folders = (preprocessors, degradations, extractors, projectors, matchers, fusers)
    return {name: reference for folder in folders for name, reference in folder.COMPONENTS.items()}


@biofw.hookimpl
def biofw_readers() -> dict[str, biofw.Reference]:
    return readers.READERS


@biofw.hookimpl
def biofw_formats() -> dict[str, biofw.Reference]:
    return formats.FORMATS


@biofw.hookimpl
def biofw_metrics() -> dict[str, biofw.Reference]:
    return metrics.METRICS
