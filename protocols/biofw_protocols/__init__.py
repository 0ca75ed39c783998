"""The bundled protocols and named systems, which are the TOML files in this package."""

import tomllib
from pathlib import Path
from typing import Any

import biofw

_HERE = Path(__file__).parent


@biofw.hookimpl
def biofw_protocols() -> dict[str, biofw.NamedProtocol]:
    files = sorted(_HERE.glob("*.toml"), key=lambda path: path.stem)
    return {
        path.stem: biofw.NamedProtocol(path, generate=_demo if path.stem == "demo" else None)
        for path in files
    }


@biofw.hookimpl
def biofw_systems() -> dict[str, biofw.NamedSystem]:
    files = (tomllib.loads(path.read_text("utf-8")) for path in sorted(_HERE.glob("systems/*.toml")))
    tables = {name: {"suits": ["image"], **table} for file in files for name, table in file.items()}
    return {name: biofw.NamedSystem(**table) for name, table in tables.items()}


def _demo() -> dict[str, Any]:
    from biofw_protocols.demo import demo_columns

    return demo_columns()
