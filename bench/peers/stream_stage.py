"""Sets up and checks the cases that time windows and de-duplication. docs/benchmarks.md has the method."""

import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl
from job import read_manifest
from polars_peer import TEXT_FORMATS, data_type, from_text
from row_digest import Digest, scan_files
from stage import Contest, Order, Sample, Stage, new_folder, serve

WINDOWING = ["--time", "ts", "--watermark", "10m", "--window", "5m"]
WINDOW, DELAY = timedelta(minutes=5), timedelta(minutes=10)
SMALL_BATCHES, SMALL_BATCH_ROWS = 7, 1000
FOLLOWING_LIMIT_SECONDS = 3600


def scan_json(dataset: Path, files: list[Path]) -> pl.LazyFrame:
    columns = read_manifest(dataset)["columns"]
    schema = {c["name"]: pl.String() if c["type"] in TEXT_FORMATS else data_type(c) for c in columns}
    # It takes a path for a pattern, and the folders above these may have `*` or `[` in their names.
    os.chdir(dataset.parent)
    return pl.scan_ndjson([path.relative_to(dataset.parent) for path in files], schema=schema).with_columns(
        from_text(column) for column in columns if column["type"] in TEXT_FORMATS
    )


def by_window(rows: pl.LazyFrame, key: str, *aggregates: pl.Expr) -> pl.LazyFrame:
    groups = rows.group_by(pl.col("ts").dt.truncate(WINDOW).alias("window_start"), key).agg(aggregates)
    return groups.with_columns(window_end=pl.col("window_start") + WINDOW)


def average_contest(stage: Stage, order: Order) -> Contest:
    rows = scan_json(order.dataset, sorted(order.dataset.rglob("*.json")))
    windows = by_window(rows, "symbol", pl.col("price").mean().alias("avg_price"), pl.col("ts").max())
    closed = windows.filter(pl.col("window_end") <= pl.col("ts").max() - DELAY).drop("ts")
    wanted = closed.sort("window_start", "symbol").collect(engine="streaming")

    def checked(table: Path, sample: Sample) -> Sample:
        """Sums of doubles differ in their last digits with their order."""
        parts = [part.select(wanted.columns).cast(wanted.schema) for part in scan_files(table, sample)]
        found = pl.concat([wanted.clear().lazy(), *parts]).sort("window_start", "symbol").collect()
        sample.rows = len(found)
        if not found.drop("avg_price").equals(wanted.drop("avg_price")):
            sample.faults.append(f"its {len(found)} windows are not the {len(wanted)} that have closed")
        elif not found["avg_price"].is_close(wanted["avg_price"], rel_tol=1e-11).all(ignore_nulls=False):
            sample.faults.append("some averages are wrong")
        return sample

    def aggregate() -> Sample:
        flags = *WINDOWING, "--by", "symbol", "--agg", "avg(price) AS avg_price", *order.flags
        with new_folder(order.output) as place:
            return checked(place / "table", stage.run(*order.command("aggregate", order.dataset, place, *flags)))

    def load() -> Sample:
        with new_folder(order.output) as place:
            return stage.run(*order.command("load", order.dataset, place)).checked(order.dataset, place / "table")

    def spark() -> Sample:
        with new_folder(order.output) as place:
            return checked(place / "table", stage.run_adapter("spark_average.py", order.dataset, place / "table"))

    return Contest(aggregate, variants={"freshet load": load}, peers={"spark": spark})


def small_batches(first_file: Path, folder: Path, seed: int) -> Iterator[None]:
    """Each step lands a file, in which half of the keys are known."""
    dice = random.Random(seed)
    lines = first_file.read_text(encoding="utf-8").splitlines()
    for number in itertools.count():
        known = [json.loads(line) for line in dice.choices(lines, k=SMALL_BATCH_ROWS // 2)]
        new = [row | {"visit_id": str(uuid.UUID(int=dice.getrandbits(128)))} for row in known]
        (folder / ".next").write_text("".join(json.dumps(row) + "\n" for row in known + new), encoding="utf-8")
        (folder / ".next").rename(folder / f"small-{number:04}.json")
        yield


def follow(words: list[str], batches: Iterator[None], sample: Sample) -> float:
    """The median time from a file's arrival to the report of its commit. The first batch waits for the start."""
    waits = []
    tied = ["setpriv", "--pdeathsig=KILL", *words]
    with subprocess.Popen(tied, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        limit = threading.Timer(FOLLOWING_LIMIT_SECONDS, process.kill)
        limit.start()
        try:
            commits = (line for line in process.stdout or () if json.loads(line).get("files_loaded"))
            for _ in itertools.islice(batches, 1 + SMALL_BATCHES):
                start = time.perf_counter()
                if not next(commits, None):
                    raise RuntimeError(f"the run that follows ended with status {process.wait()}")
                waits.append(time.perf_counter() - start)
            status = Path(f"/proc/{process.pid}/status").read_text()
            sample.peak_rss_bytes = max(sample.peak_rss_bytes, int(status.split("VmHWM:")[1].split()[0]) * 1024)
        finally:
            limit.cancel()
            process.terminate()
    return statistics.median(waits[1:])


def hold_keys(stage: Stage, order: Order) -> Sample:
    """The time is that of the first run, which makes every key live. The peak memory is the highest of all."""
    is_windowed = order.work == "windows"
    aggregates = "count(*) AS events, sum(bytes) AS total"
    flags = [*WINDOWING, "--by", "visit_id", "--agg", aggregates] if is_windowed else ["--dedupe", "visit_id"]
    source, first_file = order.dataset.parent, min(order.dataset.rglob("*.json"))
    with new_folder(order.output) as place, new_folder(source) as added:
        (later := added / "later").mkdir()
        shutil.copy(first_file, later / "again.json")
        once = order.command("aggregate" if is_windowed else "load", source, place, *flags, *order.flags)
        following = [*once, "--follow"] if is_windowed else [once[0], "watch", *once[2:]]
        sample = stage.run(*once)
        stored = sum(path.stat().st_size for path in (place / "table/_freshet").rglob("*"))

        def run_again(*more: str) -> float:
            again = stage.run(*once, *more)
            sample.peak_rss_bytes = max(sample.peak_rss_bytes, again.peak_rss_bytes)
            return again.seconds

        batches = small_batches(first_file, later, read_manifest(order.dataset)["seed"])
        sample.figures = [
            (
                "small batch, whole process",
                statistics.median(run_again() for _ in itertools.islice(batches, SMALL_BATCHES)),
                "s",
            ),
            ("small batch, following", follow(following, batches, sample), "s"),
            ("stored state", stored, "bytes"),
        ]
        rows = scan_json(order.dataset, sorted(source.rglob("*.json")))
        if is_windowed:
            sample.figures.append(("flush", run_again("--flush"), "s"))
            wanted = by_window(rows, "visit_id", pl.len().alias("events"), pl.col("bytes").sum().alias("total"))
        else:
            # A key that comes again has the same row, so it does not matter which one is kept.
            wanted = rows.unique("visit_id")
        return Digest.of(wanted.collect_schema(), [wanted]).check(place / "table", sample)


def prepare(stage: Stage, order: Order) -> Contest:
    return average_contest(stage, order) if order.work == "average" else Contest(lambda: hold_keys(stage, order))


if __name__ == "__main__":
    serve(prepare)
