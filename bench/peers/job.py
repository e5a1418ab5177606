"""What every peer adapter shares: the job that it is given, and the timing of that job alone.

An adapter is run as `python ADAPTER DATASET OUTPUT [ENDPOINT]`, or with no arguments to ask for its version. It prints
one JSON object, which holds `not_run` and a reason if the peer has no way to do the job.
"""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar

# The element that is a row in converted XML.
ROW_TAG = "row"
Result = TypeVar("Result")


class Column(TypedDict):
    """A column of a dataset's manifest. An array's one field is its element."""

    name: str
    type: str
    count: int
    sum: int
    scale: NotRequired[int]
    fields: NotRequired[list["Column"]]


class CannotRunError(Exception):
    """The peer has no way to do the job. The message says why."""


def read_manifest(dataset: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((dataset / ".freshet-dataset").read_text(encoding="utf-8"))
    return manifest


@dataclass(frozen=True)
class Job:
    """Load the files that match `pattern` as `columns`, and write Snappy Parquet into the empty folder `output`."""

    pattern: str
    format: str
    columns: list[Column]
    files: int
    text_bytes: int
    output: Path
    # How the text is spelled: `array`, `indent`, `quote_all`, `crlf` and the rest of the spec's keys for style.
    style: dict[str, int]
    # If not empty, the output goes into a `column=value` folder for each value of this column.
    partition_by: str
    # If not empty, the files are read from the S3 server here, and `pattern` is a URL.
    endpoint: str

    @property
    def has_tiny_files(self) -> bool:
        return self.text_bytes / self.files <= 4096

    def require(self, peer: str, *formats: str, buckets: bool = False) -> None:
        if self.endpoint and not buckets:
            raise CannotRunError(f"the adapter for {peer} reads no bucket")
        if self.format not in formats:
            raise CannotRunError(f"{peer} does not read {self.format}")


def read_job(dataset: Path, output: Path, endpoint: str = "") -> Job:
    manifest = read_manifest(dataset)
    levels = {"flat": 0, "skewed": 1, "dated": 3, "deep": 8}[manifest["tree"]]
    return Job(
        # With `**` a bucket is listed flat, and not a folder at a time.
        pattern=("s3://bench/data/**/" if endpoint else "*/" * levels) + "*" + manifest["extension"],
        endpoint=endpoint,
        format=manifest["format"],
        columns=manifest["columns"],
        files=manifest["files"],
        text_bytes=manifest["text_bytes"],
        output=output,
        style=manifest.get("style", {}),
        partition_by=manifest.get("partition_by", ""),
    )


def find_module(program: Path) -> None:
    """Has this process, and those that it starts, import the `freshet` of this program's build if there is one."""
    if (folder := program.with_name("python")).joinpath("freshet").is_dir():
        sys.path.insert(0, str(folder))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


def timed(work: Callable[[], Result]) -> tuple[Result, dict[str, Any]]:  # noqa: UP047 (Python 3.11)
    wall, cpu = time.perf_counter(), cpu_time()
    result = work()
    return result, {"seconds": time.perf_counter() - wall, "cpu_seconds": cpu_time() - cpu}


def cpu_time() -> float:
    """Of this process, and of those that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def serve(version: str, prepare: Callable[[Job], Callable[[], object]]) -> None:
    """Times the work that `prepare` returns. Start-up, imports and `prepare` itself are not counted."""
    report: dict[str, object] = {"version": version}
    if len(sys.argv) > 1:
        dataset, output = (Path(argument).absolute() for argument in sys.argv[1:3])
        output.mkdir()
        # From here the pattern needs no folder's name, in which a peer would take `*` or `[` for a wildcard.
        os.chdir(dataset)
        try:
            work = prepare(read_job(dataset, output, "".join(sys.argv[3:])))
            report |= timed(work)[1]
        except CannotRunError as reason:
            report["not_run"] = str(reason)
        except Exception as error:
            # The benchmark shows the last line of stderr, and peers give the cause on the first of many.
            traceback.print_exc()
            sys.exit(f"{type(error).__name__}: {error}".splitlines()[0])
    print(json.dumps(report))
