"""DuckDB, given the schema, with no sniffing, no order to keep, no Bloom filters, and one output file a thread."""

import os
import sys
from collections.abc import Callable

import duckdb
from job import Column, Job, serve

# Small dictionaries and row groups save about a sixth of the time, and cost 3% more bytes than the defaults.
WRITING = (
    "FORMAT parquet, COMPRESSION snappy, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 1024, ROW_GROUP_SIZE 32768"
)
# Batches that stay in the cache are converted up to a fifth sooner than the default million rows.
READ_BATCH_ROWS = 16_384


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_type(column: Column) -> str:
    if column["type"] == "STRUCT":
        fields = (f'"{field["name"]}" {sql_type(field)}' for field in column["fields"])
        return f"STRUCT({', '.join(fields)})"
    if column["type"] == "ARRAY":
        return sql_type(column["fields"][0]) + "[]"
    return column["type"]


def csv_buffer(job: Job) -> str:
    """Allocating the default buffer for each tiny file takes as long as all the rest of the work."""
    return ", buffer_size = 65536, max_line_size = 32768" if job.has_tiny_files else ""


def json_format(job: Job) -> str:
    if job.style.get("array"):
        return "array"
    return "unstructured" if job.style.get("indent") else "newline_delimited"


def reach_bucket(connection: duckdb.DuckDBPyConnection, job: Job) -> None:
    """Each thread waits for its own requests, so it needs many more threads than cores."""
    # Where conda-forge's package puts it.
    connection.execute(f"SET extension_directory = {literal(sys.prefix + '/duckdb/extensions')}")
    connection.execute("LOAD httpfs")
    connection.execute(f"SET threads = {64 if job.has_tiny_files else 16}")
    # One request for each file, and not a HEAD before it.
    connection.execute(f"SET force_download = {job.has_tiny_files}")
    connection.execute(
        "CREATE SECRET (TYPE s3, KEY_ID 'dummy', SECRET 'dummy', REGION 'us-east-1', URL_STYLE 'path', USE_SSL false, "
        f"ENDPOINT {literal(job.endpoint.removeprefix('http://'))})"
    )


def connect(job: Job) -> duckdb.DuckDBPyConnection:
    job.require("DuckDB without its extensions", "json", "csv", "parquet", buckets=True)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_unsigned_extensions": True,
            "enable_external_file_cache": False,
            "preserve_insertion_order": False,
            "temp_directory": str(job.output / "spill"),
            # By itself it counts the machine's cores, not those that it may use.
            "threads": len(os.sched_getaffinity(0)),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    # By default it keeps 100 open, and past that starts a new file whenever it comes back to a partition.
    connection.execute("SET partitioned_write_max_open_files = 1000")
    if job.endpoint:
        reach_bucket(connection, job)
    return connection


def scan(job: Job) -> str:
    columns = ", ".join(f"{literal(column['name'])}: {literal(sql_type(column))}" for column in job.columns)
    options = f"{literal(job.pattern)}, columns = {{{columns}}}, auto_detect = false, hive_partitioning = false"
    if job.format == "parquet":
        return f"read_parquet({literal(job.pattern)}, hive_partitioning = false)"
    if job.format == "json":
        return f"read_json({options}, format = '{json_format(job)}')"
    return f"""read_csv({options}, header = true, delim = ',', quote = '"', escape = '"'{csv_buffer(job)})"""


def prepare_read(job: Job) -> Callable[[], object]:
    """A relation is converted on every thread, and a cursor's result on one."""
    connection = connect(job)
    return lambda: connection.sql(f"FROM {scan(job)}").to_arrow_table(READ_BATCH_ROWS)


def prepare(job: Job) -> Callable[[], object]:
    connection, source = connect(job), scan(job)
    files = f'PARTITION_BY ("{job.partition_by}")' if job.partition_by else "PER_THREAD_OUTPUT"
    return lambda: connection.execute(f"COPY (FROM {source}) TO {literal(str(job.output))} ({WRITING}, {files})")


if __name__ == "__main__":
    serve(duckdb.__version__, prepare)
