"""Reads a dataset into typed Arrow memory, and checks what was read. Imports and the check are not timed.

Run as `python python_read.py PROGRAM SYSTEM DATASET SCRATCH`. The system is `freshet`, or a peer with `prepare_read`.
"""

import json
import os
import resource
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import pyarrow as pa
from check_output import check_in_memory
from job import find_module, read_job, timed


def prepare(system: str, dataset: Path, scratch: Path) -> Callable[[], object]:
    pa.table({"n": [0]})  # The first table has pyarrow import pandas, whichever system asks for it.
    if system == "freshet":
        import freshet

        return lambda: pa.table(freshet.read(dataset))
    os.chdir(dataset)
    work: Callable[[], object] = import_module(f"{system}_peer").prepare_read(read_job(dataset, scratch))
    return work


def read(system: str, dataset: Path, scratch: Path) -> dict[str, object]:
    rows, times = timed(prepare(system, dataset, scratch))
    peak_rss_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    table = rows.to_arrow() if hasattr(rows, "to_arrow") else rows
    return times | {"peak_rss_bytes": peak_rss_bytes} | check_in_memory(dataset, table)


if __name__ == "__main__":
    find_module(Path(sys.argv[1]))
    print(json.dumps(read(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))))
