"""Runs a command that needs a process to itself."""

import logging
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from freshet import _native
from freshet._options import Encoded
from freshet.errors import Error, FilesHeldError, kind_of

_FAILURE_PREFIX = "freshet: "


def _find_program() -> str:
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


def run_program(words: Sequence[bytes], keywords: Encoded) -> tuple[bytes, int]:
    """Its output and its exit status, as `_native.call` gives them."""
    variables = dict(pair.split("=", 1) for pair in dict(keywords).get("storage_options", []))
    failure = None
    with (
        tempfile.TemporaryFile() as output,
        # In a group of its own, or a terminal's Ctrl-C and ours would be two signals, which end it without clearing up.
        subprocess.Popen(
            [_find_program(), *words],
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
