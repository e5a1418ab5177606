"""Sets up and checks the cases that load on a Spark cluster. This process is the driver of both systems.

docs/benchmarks.md has the method.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import spark_peer
from job import Job, find_module, read_job, timed
from pyspark.sql import SparkSession
from spark_cluster import standalone_cluster
from stage import Contest, Order, Sample, Stage, new_folder, serve

SETTINGS = {
    "spark.driver.memory": "2g",
    "spark.executor.memory": "2g",
    # No job starts before both workers have an executor.
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    # A task moves its files into place, and the driver does not move them again.
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
}
WARM_UP_PART, WARM_UP_LOADS = 8, 2
REST_SECONDS, MOST_RESTS, IDLE_SHARE = 0.2, 25, 0.15

# Takes a source, and a new folder for the table.
Load = Callable[[Path, Path], object]


class SparkCases:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.session: SparkSession | None = None

    def start(self, order: Order) -> SparkSession:
        find_module(order.program)
        spark_peer.find_java()
        folder = self.stack.enter_context(new_folder(order.scratch))
        self.cluster = self.stack.enter_context(standalone_cluster(folder / "cluster"))
        self.stack.callback(spark_peer.end_session)
        return spark_peer.start_session(folder, self.cluster.url, SETTINGS)

    def prepare(self, _: Stage, order: Order) -> Contest:
        spark = self.session = self.session or self.start(order)
        job = read_job(order.dataset, order.output)

        def by_freshet(source: Path, place: Path) -> None:
            import freshet.spark

            freshet.spark.load(spark, source, place / "table", state=place / "state")

        def by_spark(source: Path, place: Path) -> None:
            rows = spark_peer.load(spark.read, job, source)
            rows.write.parquet(str(place / "table"))

        return Contest(self.runner(by_freshet, order, job), peers={"spark": self.runner(by_spark, order, job)})

    def cpu_seconds(self) -> tuple[float, float]:
        """So far, of the driver's JVM and of the workers."""
        jvm = spark_peer.jvm_of(self.session)
        return spark_peer.cpu_seconds(jvm), sum(map(spark_peer.cpu_seconds, self.cluster.workers))

    def await_rest(self) -> None:
        """A JVM goes on compiling after a job, which the next run must not pay for."""
        for _ in range(MOST_RESTS):
            before = sum(self.cpu_seconds())
            time.sleep(REST_SECONDS)
            if sum(self.cpu_seconds()) - before < IDLE_SHARE * REST_SECONDS:
                return

    def runner(self, load: Load, order: Order, job: Job) -> Callable[[], Sample]:
        is_warm = False

        def run() -> Sample:
            nonlocal is_warm
            if not is_warm:
                warm_up(load, order, job)
                is_warm = True
            self.await_rest()
            with new_folder(order.output) as place:
                before = self.cpu_seconds()
                _, times = timed(lambda: load(order.dataset, place))
                jvm, workers = (now - then for now, then in zip(self.cpu_seconds(), before, strict=True))
                driver = times["cpu_seconds"] + jvm
                figures = [
                    ("driver's CPU, a file", 1e6 * driver / job.files, "µs"),
                    ("workers' CPU, a file", 1e6 * workers / job.files, "µs"),
                    ("workers that a driver feeds", workers / driver, ""),
                ]
                return Sample(times["seconds"], driver + workers, figures=figures).checked(
                    order.dataset, place / "table"
                )

        return run


def warm_up(load: Load, order: Order, job: Job) -> None:
    with new_folder(order.scratch) as source:
        for path in sorted(order.dataset.glob(job.pattern))[::WARM_UP_PART]:
            shutil.copy(path, source)
        for _ in range(WARM_UP_LOADS):
            with new_folder(order.output) as place:
                load(source, place)


if __name__ == "__main__":
    with ExitStack() as started:
        serve(SparkCases(started).prepare)
