"""One file for each algorithm. `core/catalog.py` gives them their names."""
