"""`freshet.spark.load` on a standalone cluster of a master and two workers."""

import base64
import json
import logging
import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import freshet
import pytest
from landing import REPOSITORY
from servers import SECRET_KEY
from spark_cluster import standalone_cluster
from watcher import eventually

pytestmark = pytest.mark.xdist_group("spark")
PEERS = REPOSITORY / ".env/peers"
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


@contextmanager
def session_on_a_cluster(folder):
    """The driver is this process, which borrows PySpark and Java from the peers' environment."""
    packages = next(PEERS.glob("lib/python3.*/site-packages/pyspark"), None)
    assert packages, "Spark is not installed: `./dev test` installs it"
    for name in ("pyspark", "py4j"):
        (folder / name).symlink_to(packages.parent / name)
    (folder / "events").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.delenv("PYTHONPATH", raising=False)
        variables = {"JAVA_HOME": PEERS / "lib/jvm", "SPARK_HOME": packages, "PYSPARK_PYTHON": sys.executable}
        for name, value in (variables | {"SPARK_LOCAL_IP": "127.0.0.1"}).items():
            patch.setenv(name, str(value))
        from pyspark import SparkContext
        from pyspark.sql import SparkSession
        from spark_peer import SETTINGS, end_session

        settings = SETTINGS | {
            "spark.driver.memory": "600m",
            "spark.executor.memory": "600m",
            "spark.driver.extraJavaOptions": QUICK_JVM,
            "spark.executor.extraJavaOptions": QUICK_JVM,
            "spark.local.dir": folder / "driver",
            "spark.sql.warehouse.dir": folder / "warehouse",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": folder / "events",
        }
        handler = signal.getsignal(signal.SIGINT)
        with standalone_cluster(folder) as cluster:
            try:
                spark = SparkSession.builder.master(cluster.url).config(map=settings).getOrCreate()
                spark.sparkContext.environment["PYTHONPATH"] = str(Path(freshet.__file__).parents[1])
                spark.cluster, spark.folder = cluster, folder
                yield spark
            finally:
                end_session()
                SparkContext._gateway = SparkContext._jvm = None
                signal.signal(signal.SIGINT, handler)


@pytest.fixture(scope="class")
def spark(tmp_path_factory):
    with session_on_a_cluster(tmp_path_factory.mktemp("spark")) as session:
        yield session


def put_events(at, files, rows=5, first=0):
    for file in range(first, first + files):
        lines = (json.dumps({"n": n, "v": n / 2 if file % 3 else n}) for n in range(file * rows, (file + 1) * rows))
        at.put(f"{file % 2}/{file}.json", "\n".join(lines) + "\n")


def executors_of(worker):
    return [
        int(child) for tasks in Path(f"/proc/{worker}/task").glob("*/children") for child in tasks.read_text().split()
    ]


def task_ends(spark):
    lines = [line for log in spark.folder.glob("events/**/events_*") for line in log.read_text().split("\n")[:-1]]
    return [json.loads(line) for line in lines if '"SparkListenerTaskEnd"' in line]


def load_and(spark, at, mishap, tasks=16):
    """Brings the mishap about while tasks are running on both workers, and most have yet to."""
    tracker = spark.sparkContext.statusTracker()

    def is_under_way():
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return any(stage.numActiveTasks >= 2 and 0 < stage.numCompletedTasks < tasks - 4 for stage in stages)

    def executors():
        return len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) - 1

    eventually(lambda: executors() == 2)
    with ThreadPoolExecutor(1) as pool:
        happened = pool.submit(lambda: eventually(is_under_way, 30) and mishap())
        summary = freshet.spark.load(spark, at.source, at.table, tasks=tasks)
        happened.result()
    return summary


def load_through_a_kill(spark, at, kill):
    put_events(at, 16)
    before = len(task_ends(spark))
    summary = load_and(spark, at, kill)
    assert (summary.files_loaded, summary.batches) == (16, 1)
    assert at.column("n") == list(range(80))
    eventually(lambda: any(end["Task Info"]["Failed"] for end in task_ends(spark)[before:]))


class TestCluster:
    """In this order, since the last leaves one worker."""

    def test_it_takes_turns_with_one_machine_and_spark_reads_the_files(self, spark, at):
        put_events(at, 6)
        at.put("odd.bin", "?")
        with pytest.warns(freshet.FilesHeldWarning):
            summary = freshet.spark.load(spark, at.source, at.table, tasks=6, listing_files=1)
        assert (summary.files_loaded, summary.rows_written, summary.files_held) == (6, 30, 1)
        (at.source / "odd.bin").unlink()
        put_events(at, 2, first=6)
        assert at.load()["files_loaded"] == 2
        put_events(at, 2, first=8)
        assert freshet.spark.load(spark, at.source, at.table).files_loaded == 2

        assert at.types() == {"n": "long", "v": "double"}
        rows = spark.read.parquet(str(at.table)).collect()
        assert sorted((row.asDict() for row in rows), key=lambda row: row["n"]) == at.rows("n")
        assert at.column("n") == list(range(50))

    def test_errors_are_freshets(self, spark, at, monkeypatch):
        at.put("1.json", "{oops\n")
        with pytest.raises(freshet.LimitError, match="1.json line 1"):
            freshet.spark.load(spark, at.source, at.table, max_bad=0)
        for tasks in (0, 2.5):
            with pytest.raises(freshet.UsageError, match="tasks must be a positive count"):
                freshet.spark.load(spark, at.source, at.table, tasks=tasks)
        connected = type("SparkSession", (), {"__module__": "pyspark.sql.connect.session"})
        with pytest.raises(freshet.UsageError, match="Spark Connect"):
            freshet.spark.load(connected(), at.source, at.table)
        monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", "")
        with pytest.raises(freshet.Error, match="the worker .* cannot import freshet"):
            freshet.spark.load(spark, at.source, at.table)
        (at.root / "freshet.py").write_text("raise RuntimeError('a broken Python')")
        monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", str(at.root))
        with pytest.raises(freshet.Error, match="Spark did not finish.*Exception: RuntimeError: a broken Python$"):
            freshet.spark.load(spark, at.source, at.table)
        assert at.row_count() == 0

    def test_a_debug_log_does_not_get_the_jobs_code(self, spark, at, caplog):
        put_events(at, 1)
        caplog.set_level(logging.DEBUG)
        assert freshet.spark.load(spark, at.source, at.table, listing_files=1e6).files_loaded == 1
        # Py4J sends bytes as a line of Base64 after a "j".
        sent = [base64.b64decode(text) for text in re.findall(r"^j([\w+/=]+)$", caplog.text, re.MULTILINE)]
        assert "Command to send" in caplog.text and not any(b"task format" in data for data in sent)

    def test_ctrl_c_and_a_cancelled_job_store_nothing(self, spark, at):
        put_events(at, 16)
        context = spark.sparkContext
        # PySpark's own handler would cancel every job.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                load_and(spark, at, lambda: os.kill(os.getpid(), signal.SIGINT))
        finally:
            signal.signal(signal.SIGINT, handler)
        tracker = context.statusTracker()
        eventually(lambda: tracker.getJobInfo(max(tracker.getJobIdsForGroup())).status == "FAILED")

        context.setJobGroup("mine", "a group of the caller's")
        with pytest.raises(freshet.Error, match="Spark did not finish the tasks.*cancelled"):
            load_and(spark, at, lambda: context.cancelJobGroup("mine"))
        assert at.row_count() == 0
        assert at.load()["files_loaded"] == 16

    def test_ctrl_c_is_not_hidden_by_a_failed_clean_up(self, spark, at, monkeypatch):
        def interrupted(*_):
            try:
                raise KeyboardInterrupt
            finally:
                raise ConnectionError

        put_events(at, 1)
        monkeypatch.setattr(spark.sparkContext, "parallelize", interrupted)
        with pytest.raises(KeyboardInterrupt):
            freshet.spark.load(spark, at.source, at.table)

    def test_a_bucket_outlasts_an_executor_and_no_secret_is_left(self, spark, cloud):
        load_through_a_kill(spark, cloud, lambda: os.kill(executors_of(spark.cluster.workers[0])[0], signal.SIGKILL))
        logs = [
            path
            for pattern in ("master/log", "worker-*/log", "*/work/**/std*", "events/**/events_*")
            for path in spark.folder.glob(pattern)
        ]
        assert len(logs) > 6
        for path in [*logs, *filter(Path.is_file, cloud.copy().table.rglob("*"))]:
            assert SECRET_KEY.encode() not in path.read_bytes(), path

    def test_a_local_table_outlasts_a_worker(self, spark, at):
        load_through_a_kill(spark, at, lambda: os.killpg(spark.cluster.workers[1], signal.SIGKILL))


@pytest.mark.long
class TestLongJobs:
    def test_the_lease_outlasts_a_job_that_waits(self, spark, cloud):
        put_events(cloud, 2)
        context = spark.sparkContext
        with ThreadPoolExecutor(2) as pool:
            busy = pool.submit(context.parallelize([75, 75], 2).map(time.sleep).collect)
            eventually(context.statusTracker().getActiveStageIds)
            loading = pool.submit(freshet.spark.load, spark, cloud.source, cloud.table)
            time.sleep(20)
            cloud.load(status=1)
            assert "another Freshet run" in cloud.stderr
            assert loading.result().files_loaded == 2 and busy.result()

    def test_a_bucket_outlasts_a_worker(self, spark, cloud):
        load_through_a_kill(spark, cloud, lambda: os.killpg(spark.cluster.workers[1], signal.SIGKILL))
