"""The report's plots: `topics` makes them from a run, and `svg` and `paper` draw them."""
