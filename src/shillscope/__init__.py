"""Audit a recommender against fake profiles, find the fake accounts, and clean the file."""

import lazy_loader

# Importing on first use keeps NumPy, Polars and Numba out of `--help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
