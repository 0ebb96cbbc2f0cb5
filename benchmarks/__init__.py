"""Measurements of Trimetric and its peers. Each module runs with `python -m benchmarks.NAME DATA_FOLDER`."""
