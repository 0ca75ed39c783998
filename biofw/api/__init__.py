"""The functions behind `biofw.evaluate`, `measure`, `inspect`, `compare` and `load`, and their `Result`."""
