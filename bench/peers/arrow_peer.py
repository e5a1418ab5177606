"""Arrow, given the schema. Its Parquet writer has one thread, so each thread takes whole files and has its own."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from queue import SimpleQueue

import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.dataset as ds
import pyarrow.json as json
import pyarrow.orc as orc
import pyarrow.parquet as pq
from job import CannotRunError, Column, Job, serve

SCALARS = {
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us", "UTC"),
    "DATE": pa.date32(),
    "STRING": pa.string(),
}
# Its JSON reader has no dates.
JSON_SCALARS = SCALARS | {"DATE": pa.timestamp("s")}
# A column with many values gives its dictionary up early, and is not hashed in vain.
WRITING = {"compression": "snappy", "dictionary_pagesize_limit": 16384}
COLUMNAR = ("parquet", "orc")
ROW_GROUP_BYTES = 32 << 20
# Joining the tables of tiny files this often keeps the writer from paying for each.
ROW_GROUP_TABLES = 5000


def data_type(column: Column, scalars: dict[str, pa.DataType]) -> pa.DataType:
    if column["type"] == "STRUCT":
        return pa.struct(schema_of(column["fields"], scalars))
    if column["type"] == "ARRAY":
        return pa.list_(data_type(column["fields"][0], scalars))
    return scalars[column["type"]]


def schema_of(columns: list[Column], scalars: dict[str, pa.DataType]) -> pa.Schema:
    return pa.schema((column["name"], data_type(column, scalars)) for column in columns)


def read_columnar(job: Job, piece: str) -> pa.Table:
    """A piece is a file, or one of its row groups or stripes after a `#`."""
    path, _, group = piece.partition("#")
    with pa.memory_map(path) as mapped:
        if job.format == "orc":
            file = orc.ORCFile(mapped)
            return pa.table(file.read_stripe(int(group))) if group else file.read()
        file = pq.ParquetFile(mapped, pre_buffer=False)
        return file.read_row_group(int(group), use_threads=False) if group else file.read(use_threads=False)


def pieces(job: Job, threads: int) -> list[str]:
    paths = glob(job.pattern)
    if job.format not in COLUMNAR or len(paths) >= threads:
        return paths

    def groups(path: str) -> int:
        count: int = orc.ORCFile(path).nstripes if job.format == "orc" else pq.read_metadata(path).num_row_groups
        return count

    return [f"{path}#{group}" for path in paths for group in range(groups(path))]


def reader(job: Job, threads: int) -> Callable[[str], pa.Table]:
    if job.format in COLUMNAR:
        return lambda piece: read_columnar(job, piece)
    reading = {"use_threads": job.files < threads}
    if job.format == "csv":
        schema = schema_of(job.columns, SCALARS)
        converting = csv.ConvertOptions(
            column_types=schema,
            include_columns=schema.names,
            include_missing_columns=True,
            null_values=[""],
            strings_can_be_null=True,
        )
        options = csv.ReadOptions(**reading), csv.ParseOptions(newlines_in_values=True), converting
        return lambda path: csv.read_csv(path, *options)
    parsing = json.ParseOptions(schema_of(job.columns, JSON_SCALARS), bool(job.style.get("indent")), "ignore")
    return lambda path: json.read_json(path, json.ReadOptions(**reading), parsing)


def row_groups(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    size = 0
    for table in tables:
        held.append(table)
        size += table.get_total_buffer_size()
        if size >= ROW_GROUP_BYTES or len(held) == ROW_GROUP_TABLES:
            yield pa.concat_tables(held).combine_chunks() if len(held) > 1 else table
            held, size = [], 0
    if held:
        yield pa.concat_tables(held).combine_chunks()


def write(job: Job, worker: int, groups: Iterator[pa.Table]) -> None:
    schema = schema_of(job.columns, SCALARS)
    if not job.partition_by:
        with pq.ParquetWriter(str(job.output / f"{worker}.parquet"), schema, **WRITING) as writer:
            for group in groups:
                writer.write_table(group.cast(schema))
        return
    for number, group in enumerate(groups):
        ds.write_dataset(
            group.cast(schema),
            job.output,
            basename_template=f"{worker}-{number}-{{i}}.parquet",
            format="parquet",
            file_options=ds.ParquetFileFormat().make_write_options(**WRITING),
            partitioning=[job.partition_by],
            partitioning_flavor="hive",
            min_rows_per_group=1 << 16,
            existing_data_behavior="overwrite_or_ignore",
            use_threads=False,
        )


def require_readable(job: Job) -> None:
    job.require("Arrow", "json", "csv", *COLUMNAR)
    if job.style.get("array"):
        raise CannotRunError("Arrow reads JSON objects that follow each other, but not an array of them")


def prepare_read(job: Job) -> Callable[[], object]:
    require_readable(job)
    threads = len(os.sched_getaffinity(0))
    read, schema = reader(job, threads), schema_of(job.columns, SCALARS)

    def work() -> pa.Table:
        with ThreadPoolExecutor(threads) as pool:
            return pa.concat_tables(pool.map(read, pieces(job, threads))).cast(schema)

    return work


def prepare(job: Job) -> Callable[[], object]:
    require_readable(job)
    threads = len(os.sched_getaffinity(0))
    read = reader(job, threads)

    def work() -> None:
        paths: SimpleQueue[str] = SimpleQueue()
        for path in pieces(job, threads) + [""] * threads:
            paths.put(path)

        def share(worker: int) -> None:
            write(job, worker, row_groups(map(read, iter(paths.get, ""))))

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(share, range(threads)))

    return work


if __name__ == "__main__":
    serve(pa.__version__, prepare)
