"""Reads the output of runs for `freshet bench`. Each request is a list: the name of a task, and its arguments."""

import codecs
import os
import sys
from pathlib import Path

# Arrow imports these if it can. That takes longer than checking a small table, and nothing here uses them.
sys.modules.update(dict.fromkeys(["numpy", "pandas"]))  # type: ignore[arg-type]
# ruff: noqa: E402

import pyarrow as pa
from check_output import check, count_rows
from commits_of_files import commits_of_files
from talk import Talk


def path_of(escaped: str) -> Path:
    """Backslashes, and bytes that are not UTF-8, come with escapes."""
    return Path(os.fsdecode(codecs.decode(escaped.encode(), "unicode_escape").encode("latin-1")))


def do(task: list[str]) -> object:
    match task:
        case ["check", output, *datasets]:
            return check(list(map(path_of, datasets)), path_of(output))
        case ["count_rows", output]:
            return count_rows(path_of(output))
        case ["commits_of_files", table, first_version]:
            return commits_of_files(path_of(table), int(first_version))
        case ["version"]:
            return {"version": pa.__version__}
    raise ValueError(f"no such task: {task}")


if __name__ == "__main__":
    talk = Talk()
    for request in talk:
        answer = do(request)
        # Now, and not later on a thread of the allocator, beside a run that is timed.
        pa.default_memory_pool().release_unused()
        talk.say(answer)
