"""Folds scores into counts that merge, and that every figure is computed from."""
