"""`biofw cache`."""

import typer

app = typer.Typer(help="Show the feature cache, or clear it.")


@app.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    from biofw.engine.cache.store import Cache

    if context.invoked_subcommand is None:
        cache = Cache.open()
        sizes = cache.sizes().values()
        print(f"Folder: {cache.root} (BIOFW_CACHE_DIR)")
        print(f"Limit:  {cache.max_bytes / 1e9:g} GB (BIOFW_CACHE_MAX_GB)")
        print(f"Holds:  {sum(sizes) / 1e6:,.1f} MB in {len(sizes):,} entries, until `biofw cache clear`")


@app.command()
def clear() -> None:
    """Delete all cached features."""
    from biofw.engine.cache.store import Cache

    cache = Cache.open()
    before = sum(cache.sizes().values())
    cache.clear()
    print(f"Freed {(before - sum(cache.sizes().values())) / 1e6:,.1f} MB in {cache.root}")
