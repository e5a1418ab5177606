"""Runs a command: in this process, or in the program if it needs a process to itself."""

import atexit
import os
import warnings
from collections.abc import Mapping, Sequence

from freshet import _native
from freshet._options import Option, Place, encoded
from freshet.errors import FilesHeldError, FilesHeldWarning
from freshet.results import Record, records

atexit.register(_native.end_all)


def call[Kind: Record](
    command: str, places: Sequence[Place], options: Mapping[str, Option], kind: type[Kind]
) -> list[Kind]:
    """The records that the command prints."""
    keywords = encoded(options)
    words = _native.program_arguments(command, places, keywords)
    if words is None:
        output, status = _native.call(command, places, keywords)
    else:
        from freshet._program import run_program  # What it imports takes longer than a small load.

        output, status = run_program(words, keywords)
    return results_of(output, status, kind)


def results_of[Kind: Record](output: bytes, status: int, kind: type[Kind]) -> list[Kind]:
    """The records of a command that did not fail."""
    if status == FilesHeldError.exit_status:
        advice = "the run held files back, and loaded the others; freshet.files(table, only='held') says which and why"
        warnings.warn(advice, FilesHeldWarning, skip_file_prefixes=(os.path.dirname(__file__),))
    return records(output, kind)
