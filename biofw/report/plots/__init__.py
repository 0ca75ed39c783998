"""Plots: what each one shows, and the libraries that draw them."""
