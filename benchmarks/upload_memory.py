"""The API process's peak memory while a 1 GB CSV is uploaded: `python -m benchmarks.upload_memory`.

Linux only. Each table gets a fresh server, since the peak is that of the process's whole life.
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from sweepd import Client
from tests.support.server import Server

LIMIT_GB = 1.5


def measurements(rng):
    return pd.DataFrame(rng.normal(size=(20_000, 100)).round(5)).add_prefix("x")


def records(rng, rows=100_000):
    table = pd.DataFrame(rng.uniform(0, 500, (rows, 10)).round(1)).add_prefix("x")
    for i in range(8):
        table[f"c{i}"] = rng.choice([f"kind {n}" for n in range(3 + 5 * i)], rows)
    table["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    return table.mask(rng.random(table.shape) < 0.05).assign(domain=rng.choice([*"abcd"], rows))


def counts(rng):
    return pd.DataFrame(rng.poisson(1, (2_000, 2_000))).add_prefix("x")


TABLES = {table.__name__: table for table in (measurements, records, counts)}


def write(path, table, size):
    """The table again and again, with an id and a label for each row."""
    rng = np.random.default_rng(0)
    frame = table(rng)
    header, *lines = (
        frame.assign(label=rng.integers(0, 2, len(frame))).to_csv(index=False).splitlines()
    )
    with path.open("w") as file:
        file.write(f"id,{header}\n")
        count = 0
        while file.tell() < size:
            file.writelines(f"r{count + i},{line}\n" for i, line in enumerate(lines))
            count += len(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=[*TABLES], help=", ".join(TABLES))
    parser.add_argument("--gb", type=float, default=1.0)
    arguments = parser.parse_args()
    print("| Table | File | Rows × features | Peak memory | CPU time |\n|---|---|---|---|---|")
    peaks = []
    for name in arguments.tables:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "table.csv"), TABLES[name], arguments.gb * 1e9)
            with Server(Path(folder, "home"), SWEEPD_CPUS="1") as server:
                api = psutil.Process(server.process.pid)
                before = sum(api.cpu_times()[:2])
                manifest = Client(server.url, server.token).add_dataset("big", path)
                seconds = sum(api.cpu_times()[:2]) - before
                status = Path(f"/proc/{api.pid}/status").read_text()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e9)
            size, shape = path.stat().st_size / 1e9, f"{manifest.rows:,} × {manifest.shape[0]:,}"
            print(f"| {name} | {size:.2f} GB | {shape} | {peaks[-1]:.2f} GB | {seconds:.0f} s |")
    raise SystemExit(max(peaks) > LIMIT_GB)


if __name__ == "__main__":
    main()
