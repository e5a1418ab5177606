"""A load that is shared among the executors of an Apache Spark cluster."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from freshet import _native
from freshet._calls import results_of
from freshet._options import Option, Place, encoded
from freshet.errors import UsageError
from freshet.results import Summary

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

__all__ = ["load"]


def load(
    spark: "SparkSession",
    source: Place,
    table: Place,
    *,
    tasks: int | None = None,
    listing_files: int = 200_000,
    **options: Option,
) -> Summary:
    """Does what `freshet.load` does, with the files read and the data files written by Spark's tasks.

    `tasks` is how many a batch is cut into, if that is not to follow from its size and the cluster's. `listing_files`
    is how many files the driver, or one task, lists before it hands the rest of the source on.
    """
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise UsageError(
            "a Spark Connect session has no SparkContext to run tasks with; run this on the cluster's driver"
        )
    counts = 0 if tasks is None else _count("tasks", tasks, 2**32), _count("listing_files", listing_files, 2**63)
    context = spark.sparkContext
    slots = max(context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1")), 1)
    run_tasks = partial(_run_tasks, context)
    outcome = _native.load_on_cluster([source, table], encoded(options), run_tasks, slots, *counts)
    return results_of(*outcome, Summary)[0]


def _count(name: str, value: int, limit: int) -> int:
    if not 0 < value < limit or value != int(value):
        raise UsageError(f"{name} must be a positive count")
    return int(value)


def _worker(brief: bytes) -> Callable[[Iterable[bytes]], Iterator[bytes | str]]:
    """A function that is pickled by value, and so runs even where this package is missing."""

    def work(tasks: Iterable[bytes]) -> Iterator[bytes | str]:
        import socket
        import sys

        from pyspark import TaskContext

        try:
            from freshet._native import run_task
        except ImportError as error:
            yield (
                f"the worker {socket.gethostname()} cannot import freshet into {sys.executable} ({error}); install the "
                "driver's release on every worker, or point spark.pyspark.python at an environment that has it"
            )
        else:
            yield from (run_task(brief, task, TaskContext.get().cpus()) for task in tasks)

    return work


@contextmanager
def _calls_unlogged() -> Iterator[None]:
    """At DEBUG, Py4J logs all that it sends to the JVM, and so a job's code with the keys in it."""
    thread = threading.get_ident()

    def is_harmless(record: logging.LogRecord) -> bool:
        return record.levelno > logging.DEBUG or threading.get_ident() != thread

    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("py4j.clientserver", "py4j.java_gateway")):
            logger.addFilter(is_harmless)
            stack.callback(logger.removeFilter, is_harmless)
        yield


def _without_frames(failure: str) -> str:
    """Spark's account of a failed job, on one line. What a worker's Python raised comes after its traceback."""
    lines = failure.partition("Driver stacktrace:")[0].replace("Traceback (most recent call last):", "").splitlines()
    return " ".join(line.strip() for line in lines if line.strip() and not line.startswith(("\t", "  File ", "    ")))


def _run_tasks(context: "SparkContext", brief: bytes, tasks: list[bytes]) -> list[bytes] | str:
    """One Spark job, on the caller's thread, so that it is in the caller's job group and scheduler pool."""
    from py4j.protocol import Py4JJavaError

    tag = f"freshet-{uuid.uuid4()}"
    context.addJobTag(tag)
    try:
        with _calls_unlogged():
            replies = context.parallelize(tasks, len(tasks)).mapPartitions(_worker(brief)).collect()
    except Py4JJavaError as error:
        logging.getLogger("freshet").debug("Spark's job failed", exc_info=True)
        cause = _without_frames(str(error.java_exception))
        return f"Spark did not finish the tasks, so nothing of this batch was stored; run the load again: {cause}"
    except BaseException as error:
        context.cancelJobsWithTag(tag)
        # Ctrl-C makes Py4J drop its connection, and PySpark's clean-up may then fail to get another.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
    finally:
        context.removeJobTag(tag)
    return next((reply for reply in replies if isinstance(reply, str)), replies)
