"""Compares a Delta table, a folder of Parquet files or an Arrow table with the manifests of datasets.

Run as `python check_output.py DATASET... OUTPUT`. Several datasets have the same columns, and the output has them all.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from job import Column, read_manifest

TYPE_TESTS = {
    "BIGINT": [pa.types.is_integer],
    "DOUBLE": [pa.types.is_floating, pa.types.is_decimal],
    "BOOLEAN": [pa.types.is_boolean],
    "TIMESTAMP": [pa.types.is_timestamp],
    "DATE": [pa.types.is_date32],
    "STRING": [pa.types.is_string, pa.types.is_large_string],
    "STRUCT": [pa.types.is_struct],
    "ARRAY": [pa.types.is_list, pa.types.is_large_list],
}
PARTITION_TYPES = {"BIGINT": pa.int64(), "BOOLEAN": pa.bool_(), "DATE": pa.date32(), "STRING": pa.string()}
# The manifest's sums are modulo this, and Arrow's wrap around at it.
MODULUS = 2**64

Totals = Counter[tuple[str, str]]
Partition = dict[str, str | None]


def folder_values(path: Path) -> Partition:
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {key: None if value in {"NULL", "__HIVE_DEFAULT_PARTITION__"} else unquote(value) for key, value in pairs}


def data_files(output: Path) -> dict[Path, Partition]:
    """A table's live files. The table is new, so its log holds every commit."""
    commits = sorted(output.glob("_delta_log/*.json"))
    if not commits:
        return {path: folder_values(path.relative_to(output)) for path in output.rglob("*.parquet")}
    live: dict[str, Partition] = {}
    for commit in commits:
        actions = [json.loads(line) for line in commit.read_bytes().splitlines()]
        for removed in (action["remove"] for action in actions if "remove" in action):
            live.pop(removed["path"], None)
        live |= {action["add"]["path"]: action["add"]["partitionValues"] for action in actions if "add" in action}
    return {output / unquote(path): partition for path, partition in live.items()}


def summands(column: Column, values: pa.Array) -> pa.Array:
    match column["type"]:
        case "DOUBLE" if column["scale"] == 0:
            return values.cast(pa.float64()).view(pa.int64())
        case "DOUBLE":
            return pc.round(pc.multiply(values.cast(pa.float64()), 10 ** column["scale"])).cast(pa.int64())
        case "TIMESTAMP":
            return values.cast(pa.timestamp("us", values.type.tz)).view(pa.int64())
        case "DATE":
            return values.view(pa.int32())
        case "STRING":
            return pc.binary_length(values)
        case "ARRAY":
            return pc.list_value_length(values)
    return values


def add_fields(columns: list[Column], arrays: dict[str, pa.Array], prefix: str, totals: Totals) -> None:
    """A column that a file lacks is null there."""
    for column in columns:
        values, path = arrays.get(column["name"]), prefix + column["name"]
        if values is None or values.null_count == len(values):
            continue
        if not any(test(values.type) for test in TYPE_TESTS[column["type"]]):
            totals[path, "values of another type"] += len(values) - values.null_count
            continue
        totals[path, "count"] += len(values) - values.null_count
        if column["type"] == "STRUCT":
            fields = dict(zip(values.type.names, values.flatten(), strict=True))
            add_fields(column["fields"], fields, path + ".", totals)
            continue
        totals[path, "sum"] += pc.sum(summands(column, values)).as_py()
        if column["type"] == "ARRAY":
            add_fields(column["fields"], {"element": values.flatten()}, path + ".", totals)


def empty_as_null(values: pa.Array) -> pa.Array:
    """Where every field is quoted a null is spelled `""`, which readers may take for a string. No other is empty."""
    if not any(test(values.type) for test in TYPE_TESTS["STRING"]):
        return values
    return values.filter(pc.not_equal(pc.binary_length(values), 0))


def batch_totals(manifest: dict[str, Any], batch: pa.RecordBatch, partition: Partition) -> Totals:
    totals: Totals = Counter({("", "rows"): batch.num_rows})
    arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
    if (rescued := arrays.get("_rescued_data")) is not None:
        totals["", "rescued rows"] += len(rescued) - rescued.null_count
    if manifest.get("style", {}).get("quote_all"):
        arrays = {name: empty_as_null(values) for name, values in arrays.items()}
    for column in manifest["columns"]:
        if column["name"] in partition:
            value = pa.scalar(partition[column["name"]], pa.string()).cast(PARTITION_TYPES[column["type"]])
            arrays[column["name"]] = pa.repeat(value, batch.num_rows)
    add_fields(manifest["columns"], arrays, "", totals)
    return totals


def table_totals(manifest: dict[str, Any], files: dict[Path, Partition]) -> Totals:
    """Arrow lets go of Python's lock, so threads share the work. Each has a reader of its own for its row groups."""
    threads = len(os.sched_getaffinity(0))
    names = [*(column["name"] for column in manifest["columns"]), "_rescued_data"]

    def share_totals(thread: int) -> Totals:
        totals: Totals = Counter()
        for number, (path, partition) in enumerate(files.items()):
            with pa.memory_map(str(path)) as mapped:
                file = pq.ParquetFile(mapped, pre_buffer=False)
                for group in range((thread + number) % threads, file.num_row_groups, threads):
                    for batch in file.iter_batches(row_groups=[group], columns=names, use_threads=False):
                        totals.update(batch_totals(manifest, batch, partition))
        return totals

    whole: Totals = Counter()
    with ThreadPoolExecutor(threads) as pool:
        for share in pool.map(share_totals, range(threads)):
            whole.update(share)
    return whole


def mismatches(columns: list[Column], prefix: str, totals: Totals) -> Iterator[str]:
    for column in columns:
        path = prefix + column["name"]
        for figure, wanted in ("values of another type", 0), ("count", column["count"]), ("sum", column["sum"]):
            if (found := totals[path, figure] % MODULUS) != wanted:
                yield f"column {path}: {figure} is {found}, not {wanted}"
                break
        yield from mismatches(column.get("fields", []), path + ".", totals)


def faults_of(manifest: dict[str, Any], totals: Totals) -> list[str]:
    counts = ("rows", manifest["rows"]), ("rescued rows", manifest["misfit_rows"])
    faults = [f"{totals['', what]} {what}, not {wanted}" for what, wanted in counts if totals["", what] != wanted]
    return [*faults, *mismatches(manifest["columns"], "", totals)]


def add_checksums(columns: list[Column], others: list[Column]) -> None:
    for column, other in zip(columns, others, strict=True):
        column["count"] += other["count"]
        column["sum"] = (column["sum"] + other["sum"]) % MODULUS
        add_checksums(column.get("fields", []), other.get("fields", []))


def check(datasets: list[Path], output: Path) -> dict[str, object]:
    manifest, *others = map(read_manifest, datasets)
    for other in others:
        manifest["rows"] += other["rows"]
        manifest["misfit_rows"] += other["misfit_rows"]
        add_checksums(manifest["columns"], other["columns"])
    files = data_files(output)
    totals = table_totals(manifest, files)
    faults = faults_of(manifest, totals)
    if (key := manifest.get("partition_by")) and any(key not in partition for partition in files.values()):
        faults.append(f"the output is not partitioned by {key}")
    return report_of(totals["", "rows"], files, faults)


def count_rows(output: Path) -> dict[str, object]:
    """From the files' footers. It is the check for files that have no manifest."""
    files = data_files(output)
    return report_of(sum(pq.read_metadata(pa.OSFile(str(path))).num_rows for path in files), files, [])


def check_in_memory(dataset: Path, table: pa.Table) -> dict[str, object]:
    manifest = read_manifest(dataset)
    totals: Totals = Counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for share in pool.map(lambda batch: batch_totals(manifest, batch, {}), table.to_batches()):
            totals.update(share)
    return report_of(table.num_rows, {}, faults_of(manifest, totals))


def report_of(rows: int, files: dict[Path, Partition], faults: list[str]) -> dict[str, object]:
    parquet_bytes = sum(path.stat().st_size for path in files)
    return {"rows": rows, "parquet_bytes": parquet_bytes, "data_files": len(files), "faults": faults}


if __name__ == "__main__":
    *wanted, found = map(Path, sys.argv[1:])
    print(json.dumps(check(wanted, found)))
