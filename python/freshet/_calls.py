"""Runs a command: in this process, or in the program if it needs a process to itself."""

import atexit
import logging
import os
import shutil
import subprocess
import sysconfig
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from freshet import _native
from freshet._options import Encoded, Option, Place, encoded
from freshet.errors import Error, FilesHeldError, FilesHeldWarning, kind_of
from freshet.results import Record, records

_FAILURE_PREFIX = "freshet: "

atexit.register(_native.end_all)


def call[Kind: Record](
    command: str, places: Sequence[Place], options: Mapping[str, Option], kind: type[Kind]
) -> list[Kind]:
    """The records that the command prints."""
    keywords = encoded(options)
    words = _native.program_arguments(command, places, keywords)
    output, status = _native.call(command, places, keywords) if words is None else _run_program(words, keywords)
    return results_of(output, status, kind)


def results_of[Kind: Record](output: bytes, status: int, kind: type[Kind]) -> list[Kind]:
    """The records of a command that did not fail."""
    if status == FilesHeldError.exit_status:
        advice = "the run held files back, and loaded the others; freshet.files(table, only='held') says which and why"
        warnings.warn(advice, FilesHeldWarning, skip_file_prefixes=(os.path.dirname(__file__),))
    return records(output, kind)


def _program() -> str:
    """The `freshet` that was built or installed with this module."""
    above = Path(_native.__file__).parents
    folders = [
        *above[2:3],  # A build folder.
        *(prefix / "bin" for prefix in (*above[4:5], above[1])),  # PREFIX/lib/python3.X/site-packages, or --target.
        sysconfig.get_path("scripts"),
        *os.get_exec_path(),
    ]
    program = shutil.which("freshet", path=os.pathsep.join(map(str, folders)))
    if program is None:
        raise Error("cannot find the program freshet, which is installed with this module; put it on PATH")
    return program


def _run_program(words: Sequence[bytes], keywords: Encoded) -> tuple[bytes, int]:
    variables = dict(pair.split("=", 1) for pair in dict(keywords).get("storage_options", []))
    failure = None
    with (
        tempfile.TemporaryFile() as output,
        # In a group of its own, or a terminal's Ctrl-C and ours would be two signals, which end it without clearing up.
        subprocess.Popen(
            [_program(), *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | variables,
            process_group=0,
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                message = line.decode(errors="replace").rstrip("\n")
                if message.startswith(_FAILURE_PREFIX):
                    failure = message.removeprefix(_FAILURE_PREFIX)
                else:
                    logging.getLogger("freshet").info("%s", message)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
        status = process.wait()
        if status not in (0, FilesHeldError.exit_status):
            raise kind_of(status)(failure or f"freshet {os.fsdecode(words[0])} ended with status {status}")
        output.seek(0)
        return output.read(), status
