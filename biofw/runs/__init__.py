"""The results document, and the run folder that stores it."""
