"""Samples and tables as biofw holds them, whatever files they came from."""
