"""Freshet finds new files and lands them in a Delta Lake table, exactly once."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from freshet import _native
from freshet.commands import (
    adopt,
    aggregate,
    bad,
    bench,
    files,
    gen,
    history,
    join,
    load,
    optimize,
    plan,
    reload,
    report,
    show,
    skip,
    sql,
    status,
    sync,
    vacuum,
    watch,
)
from freshet.errors import Error, FilesHeldError, FilesHeldWarning, LimitError, SchemaChangeError, UsageError
from freshet.reading import Reader, read
from freshet.results import Batch, ReadSummary, Record, Summary, WatchState
from freshet.watching import Watch

__version__: str = _native.version

__all__ = [
    "Batch",
    "Error",
    "FilesHeldError",
    "FilesHeldWarning",
    "LimitError",
    "ReadSummary",
    "Reader",
    "Record",
    "SchemaChangeError",
    "Summary",
    "UsageError",
    "Watch",
    "WatchState",
    "adopt",
    "aggregate",
    "bad",
    "bench",
    "files",
    "gen",
    "history",
    "join",
    "load",
    "optimize",
    "plan",
    "read",
    "reload",
    "report",
    "show",
    "skip",
    "sql",
    "status",
    "sync",
    "vacuum",
    "watch",
]

# A checker that saw `__getattr__` would take any misspelled name for a module.
if TYPE_CHECKING:
    from freshet import spark as spark
else:

    def __getattr__(name: str) -> ModuleType:
        """`freshet.spark` is imported when it is first used."""
        if name != "spark":
            raise AttributeError(f"module 'freshet' has no attribute {name!r}")
        return importlib.import_module("freshet.spark")
