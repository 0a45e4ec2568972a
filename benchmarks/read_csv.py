"""Time `read_table` against `pandas.read_csv` on clean CSV files, side by side.

Usage: python benchmarks/read_csv.py [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from emulax.data.readers import read_table


def tables(rows):
    rng = np.random.default_rng(0)
    floats = {f"x{i}": rng.normal(size=rows) for i in range(8)}
    rounded = {name: column.round(4) for name, column in floats.items()}
    labels = {"run": np.arange(rows), "mesh": rng.choice(["coarse", "medium", "fine"], rows)}
    return {"17 digits": floats, "4 decimals": rounded, "with text": labels | rounded}


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main(rows=1_000_000):
    print(f"{rows:,} rows, best of 3\n{'':12}{'MB':>6}{'emulax s':>10}{'pandas s':>10}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.csv")
        for name, columns in tables(rows).items():
            pyarrow.csv.write_csv(
                pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none")
            )
            times = [(seconds(read_table, path), seconds(pd.read_csv, path)) for _ in range(3)]
            ours, theirs = np.min(times, axis=0)
            size = path.stat().st_size / 1e6
            print(f"{name:12}{size:6.0f}{ours:10.2f}{theirs:10.2f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
