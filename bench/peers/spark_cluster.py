"""A standalone Spark cluster on the loopback address: one master and some workers, each a process of its own."""

import ctypes
import importlib.util
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
START_SECONDS = 120
# The master and the workers only start executors, so they need little memory and no optimising compiler.
DAEMON_OPTIONS = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dspark.master.rest.enabled=false"]
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Cluster:
    url: str
    # Process ids. A worker's executors are its children, and end when it does.
    master: int
    workers: list[int]


def spark_home() -> Path:
    package = importlib.util.find_spec("pyspark")
    if package is None or package.origin is None:
        raise RuntimeError("PySpark is not installed")
    return Path(package.origin).resolve().parent


@contextmanager
def daemon(folder: Path, kind: str, arguments: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    folder.mkdir(parents=True)
    home = spark_home()
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    # Neither can go without its status page, which gets a free port on the loopback address.
    places = ["--host", LOOPBACK, "--webui-port", "0"]
    main = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
    settings = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_DIRS": str(folder)}
    settings |= {"SPARK_LOCAL_IP": LOOPBACK, "SPARK_PUBLIC_DNS": LOOPBACK}
    prctl = ctypes.CDLL(None).prctl
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(
            [java, *DAEMON_OPTIONS, "-cp", f"{home}/jars/*", main, *places, *arguments],
            cwd=folder,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for_line(process: subprocess.Popen[bytes], log: Path, text: str) -> None:
    give_up = time.monotonic() + START_SECONDS
    while text not in (so_far := log.read_text(errors="replace")):
        if process.poll() is not None or time.monotonic() > give_up:
            raise RuntimeError(f"Spark did not start:\n{so_far}")
        time.sleep(0.05)


@contextmanager
def standalone_cluster(folder: Path, workers: int = 2, cores: int = 1, memory: str = "2g") -> Iterator[Cluster]:
    """Each worker offers `cores` and `memory`. Their logs, and their executors', are below `folder`.

    All inherit the environment, and end with the calling thread at the latest.
    """
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port = probe.getsockname()[1]
    url = f"spark://{LOOPBACK}:{port}"
    with ExitStack() as stack:
        master = stack.enter_context(daemon(folder / "master", "Master", ["--port", str(port)]))
        wait_for_line(master, folder / "master" / "log", "New state: ALIVE")
        started = {}
        for number in range(workers):
            own = folder / f"worker-{number}"
            offer = ["--cores", str(cores), "--memory", memory, "--work-dir", str(own / "work"), url]
            started[own] = stack.enter_context(daemon(own, "Worker", offer))
        for own, worker in started.items():
            wait_for_line(worker, own / "log", "Successfully registered with master")
        yield Cluster(url, master.pid, [worker.pid for worker in started.values()])
