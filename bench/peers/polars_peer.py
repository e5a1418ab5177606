"""Polars, given the schema, streaming, with no order to keep."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
from job import CannotRunError, Column, Job, serve

SCALARS: dict[str, pl.DataType] = {
    "BIGINT": pl.Int64(),
    "DOUBLE": pl.Float64(),
    "BOOLEAN": pl.Boolean(),
    "TIMESTAMP": pl.Datetime("us", "UTC"),
    "DATE": pl.Date(),
    "STRING": pl.String(),
}
# Reading these as text and then converting them is faster than having the reader parse them.
TEXT_FORMATS = {"TIMESTAMP": "%Y-%m-%dT%H:%M:%S%.fZ", "DATE": "%Y-%m-%d"}


def data_type(column: Column) -> pl.DataType:
    if column["type"] == "STRUCT":
        return pl.Struct({field["name"]: data_type(field) for field in column["fields"]})
    if column["type"] == "ARRAY":
        return pl.List(data_type(column["fields"][0]))
    return SCALARS[column["type"]]


def from_text(column: Column) -> pl.Expr:
    """Not strict, since a null in quotes comes as an empty text."""
    return pl.col(column["name"]).str.strptime(
        data_type(column), TEXT_FORMATS[column["type"]], strict=False, cache=False
    )


def decodes_faster(job: Job) -> bool:
    """`json_decode` is several times faster than the reader on nested columns, but slower on many, or on tiny files."""
    return any("fields" in column for column in job.columns) and len(job.columns) <= 100 and not job.has_tiny_files


def read_each(job: Job, read: Callable[[Path], pl.DataFrame]) -> pl.LazyFrame:
    """It has no scan for Avro or for JSON arrays, and reads each such file whole on one thread."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return pl.concat(pool.map(read, Path().glob(job.pattern)), rechunk=job.has_tiny_files).lazy()


def scan(job: Job, schema: dict[str, pl.DataType]) -> pl.LazyFrame:
    if job.format == "parquet":
        return pl.scan_parquet(job.pattern, hive_partitioning=False, use_statistics=False)
    if job.format == "avro":
        return read_each(job, pl.read_avro)
    if job.format == "csv":
        return pl.scan_csv(job.pattern, schema=schema)
    if not job.style.get("array"):
        if decodes_faster(job):
            return pl.scan_lines(job.pattern).select(pl.first().str.json_decode(pl.Struct(schema)).struct.unnest())
        return pl.scan_ndjson(job.pattern, schema=schema)
    return read_each(job, lambda path: pl.read_json(path, schema=schema))


def prepare_scan(job: Job) -> Callable[[], pl.LazyFrame]:
    job.require("Polars", "json", "csv", "parquet", "avro", buckets=True)
    if job.endpoint:
        os.environ.update(AWS_ENDPOINT_URL=job.endpoint, AWS_ALLOW_HTTP="true")
        # By default it reads as many files at once as there are cores.
        limits = ("CONCURRENCY_BUDGET", "MAX_CONCURRENT_SCANS", "NUM_READERS_PRE_INIT", "NDJSON_CHUNK_PREFETCH_LIMIT")
        os.environ.update({f"POLARS_{limit}": "128" if job.has_tiny_files else "16" for limit in limits})
    if job.style.get("indent") and not job.style.get("array"):
        raise CannotRunError("Polars reads JSON lines and arrays, but not indented documents that follow each other")
    schema = {c["name"]: pl.String() if c["type"] in TEXT_FORMATS else data_type(c) for c in job.columns}
    casts = [from_text(c) for c in job.columns if c["type"] in TEXT_FORMATS and job.format in ("json", "csv")]
    return lambda: scan(job, schema).with_columns(casts)


def prepare_read(job: Job) -> Callable[[], object]:
    """A frame is Arrow memory as it stands."""
    rows = prepare_scan(job)
    return lambda: rows().collect(engine="streaming")


def prepare(job: Job) -> Callable[[], object]:
    rows = prepare_scan(job)

    def work() -> None:
        target: Path | pl.PartitionBy = job.output / "rows.parquet"
        if job.partition_by:
            target = pl.PartitionBy(job.output, key=job.partition_by, include_key=False)
        rows().sink_parquet(target, compression="snappy", maintain_order=False)

    return work


if __name__ == "__main__":
    serve(pl.__version__, prepare)
