"""Spark Structured Streaming, given the schema: the file source, one availableNow trigger, and the Parquet sink.

It runs in local mode on the loopback address. The JVM, the session and a first query come before the clock starts.
"""

import io
import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import pyspark
from job import ROW_TAG, CannotRunError, Column, Job, serve
from pyspark.sql import DataFrame, SparkSession

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.compression.codec": "snappy",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # With the defaults a task takes 32 tiny files, and their paths are listed again by a job of their own.
    "spark.sql.files.openCostInBytes": "16384",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "2147483647",
    # It neither looks for a checksum file beside each file nor writes one.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
}
FIRST_ROWS = {"json": "{}", "csv": "{}\n{}\n", "xml": f"<rows><{ROW_TAG}/></rows>"}
# The work is the JVM's, so this process's clock does not see its CPU time.
jvm_cpu_seconds: list[float] = []


def find_java() -> None:
    beside_python = Path(sys.prefix, "lib", "jvm")
    if beside_python.is_dir():
        os.environ["JAVA_HOME"] = str(beside_python)
    elif "JAVA_HOME" not in os.environ and not shutil.which("java"):
        sys.exit("Spark needs Java, and there is none on PATH or in JAVA_HOME")


def fields(columns: list[Column], after_name: str) -> str:
    return ", ".join("`" + column["name"].replace("`", "``") + "`" + after_name + ddl(column) for column in columns)


def ddl(column: Column) -> str:
    if column["type"] == "STRUCT":
        return f"STRUCT<{fields(column['fields'], ': ')}>"
    return f"ARRAY<{ddl(column['fields'][0])}>" if column["type"] == "ARRAY" else column["type"]


def start_session(scratch: Path, master: str = "", more: dict[str, str] | None = None) -> SparkSession:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    places = {"spark.local.dir": str(scratch), "spark.sql.warehouse.dir": str(scratch / "warehouse")}
    builder = SparkSession.builder.master(master or f"local[{len(os.sched_getaffinity(0))}]")
    return builder.config(map=SETTINGS | places | (more or {})).getOrCreate()


def cpu_seconds(root: int) -> float:
    """Of a process and all its descendants, also those that have ended."""
    facts = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            facts[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()

    def ticks(process: int) -> int:
        children = (other for other, its in facts.items() if int(its[1]) == process)
        return sum(map(int, facts[process][11:15])) + sum(map(ticks, children))

    return ticks(root) / os.sysconf("SC_CLK_TCK")


def jvm_of(spark: SparkSession) -> int:
    process: int = spark.sparkContext._gateway.proc.pid
    return process


def counting_jvm(spark: SparkSession, query: Callable[[], None]) -> Callable[[], None]:
    jvm = jvm_of(spark)

    def work() -> None:
        before = cpu_seconds(jvm)
        query()
        jvm_cpu_seconds.append(cpu_seconds(jvm) - before)

    return work


def without_wildcards(folder: Path) -> str:
    """Spark has no way to quote them, so such a folder is named through a descriptor, which stays open."""
    if not set(str(folder)) & set("*?[]{}\\"):
        return str(folder)
    return f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_PATH)}"


def load(reader: Any, job: Job, source: Path) -> DataFrame:
    """`reader` is a session's `read` or `readStream`."""
    # Fields of CSV hold line breaks.
    options = {"header": True, "multiLine": True, "escape": '"'} if job.format == "csv" else {}
    if job.format == "xml":
        options = {"rowTag": ROW_TAG, "ignoreSurroundingSpaces": False}
    if job.style.get("array"):
        options["multiLine"] = True
    schema = fields(job.columns, " ")
    return reader.load(without_wildcards(source), job.format, schema, recursiveFileLookup=True, **options)


def stream(spark: SparkSession, job: Job, source: Path, output: Path) -> None:
    rows = load(spark.readStream, job, source)
    sink = rows.writeStream.trigger(availableNow=True).option("checkpointLocation", f"{output}-checkpoint")
    sink.start(str(output), "parquet", partitionBy=job.partition_by or None).awaitTermination()


def prepare(job: Job) -> Callable[[], object]:
    job.require("Spark without its Avro package", "json", "csv", "parquet", "orc", "xml")
    if job.style.get("indent") and not job.style.get("array"):
        raise CannotRunError("Spark reads JSON lines, or one document a file, but not indented documents in a row")
    scratch = job.output.parent
    spark = start_session(scratch)
    # A first query spends seconds on loading classes, so one on a single row of nulls counts as start-up.
    if job.format in FIRST_ROWS:
        (scratch / "first").mkdir()
        (scratch / "first" / "row").write_text(FIRST_ROWS[job.format])
    else:
        nulls = spark.range(1).selectExpr(f"inline(array(from_json('{{}}', '{fields(job.columns, ' ')}')))")
        nulls.write.save(str(scratch / "first"), job.format)
    stream(spark, job, scratch / "first", scratch / "first-output")
    return counting_jvm(spark, lambda: stream(spark, job, Path.cwd(), job.output))


def end_session() -> None:
    """Waits for the JVM, so that its peak memory counts as this process's."""
    if spark := SparkSession.getActiveSession():
        jvm = spark.sparkContext._gateway.proc
        spark.stop()
        jvm.stdin.close()
        jvm.wait()


def main(prepare: Callable[[Job], Callable[[], object]]) -> None:
    find_java()
    with redirect_stdout(io.StringIO()) as printed:
        serve(pyspark.__version__, prepare)
    end_session()
    report = json.loads(printed.getvalue())
    if jvm_cpu_seconds:
        report["cpu_seconds"] += sum(jvm_cpu_seconds)
    print(json.dumps(report))


if __name__ == "__main__":
    main(prepare)
