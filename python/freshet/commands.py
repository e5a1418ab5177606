"""The commands as functions. A flag is a keyword with `_` for `-`, and any name that `-o` takes is one too."""

import sys
from typing import Literal, overload

from freshet._calls import call
from freshet._options import Option, Place
from freshet.results import Record, Summary
from freshet.watching import Watch


def load(source: Place, table: Place, **options: Option) -> Summary:
    """Loads the files that are new. Warns with FilesHeldWarning if some had to be held back."""
    return call("load", [source, table], options, Summary)[0]


def watch(source: Place, table: Place, **options: Option) -> Watch:
    """Starts to load files as they arrive. Use the result in a `with` statement."""
    return Watch("watch", [source, table], options)


def sql(statements: Place, **options: Option) -> list[Record]:
    """Runs statements, or a file of them. Returns a record for each load's summary and each selected row."""
    return call("sql", [statements], options, Record)


def _flow(command: str, places: list[Place], follow: bool, options: dict[str, Option]) -> Summary | Watch:
    if follow:
        return Watch(command, places, options | {"follow": True})
    return next(iter(call(command, places, options, Summary)), Summary({}))


@overload
def sync(url: str, table: Place, *, follow: Literal[False] = False, **options: Option) -> Summary: ...
@overload
def sync(url: str, table: Place, *, follow: Literal[True], **options: Option) -> Watch: ...
def sync(url: str, table: Place, *, follow: bool = False, **options: Option) -> Summary | Watch:
    """Brings a table up to date with a database's table or an application's records, which `from_` names.

    With `check` or `teardown` the summary is empty.
    """
    return _flow("sync", [url, table], follow, options)


@overload
def aggregate(source: Place, table: Place, *, follow: Literal[False] = False, **options: Option) -> Summary: ...
@overload
def aggregate(source: Place, table: Place, *, follow: Literal[True], **options: Option) -> Watch: ...
def aggregate(source: Place, table: Place, *, follow: bool = False, **options: Option) -> Summary | Watch:
    """Computes over windows of event time, and appends each once it has closed."""
    return _flow("aggregate", [source, table], follow, options)


@overload
def join(left: Place, right: Place, table: Place, *, follow: Literal[False] = False, **options: Option) -> Summary: ...
@overload
def join(left: Place, right: Place, table: Place, *, follow: Literal[True], **options: Option) -> Watch: ...
def join(left: Place, right: Place, table: Place, *, follow: bool = False, **options: Option) -> Summary | Watch:
    """Joins two streams on keys, within a bound on event time."""
    return _flow("join", [left, right, table], follow, options)


def status(table: Place, **options: Option) -> list[Record]:
    """Each source's, or a pipeline file's flow's, backlog, lag and health. With `check`, raises if one is unhealthy."""
    return call("status", [table], options, Record)


def show(table: Place, **options: Option) -> list[Record]:
    """A table's first rows, or with `schema=True` its schema."""
    return call("show", [table], options, Record)


def files(table: Place, **options: Option) -> list[Record]:
    """Whether each file is loaded, waiting, held back or skipped, and why."""
    return call("files", [table], options, Record)


def bad(table: Place, **options: Option) -> list[Record]:
    """The records that could not become rows."""
    return call("bad", [table], options, Record)


def history(table: Place, **options: Option) -> list[Record]:
    """The batches and their schema changes."""
    return call("history", [table], options, Record)


def reload(table: Place, **options: Option) -> Summary:
    """Reads loaded files again and replaces their rows; retypes or drops columns."""
    return call("reload", [table], options, Summary)[0]


def skip(table: Place, **options: Option) -> Record:
    """Dismisses files that are held back."""
    return call("skip", [table], options, Record)[0]


def adopt(table: Place, source: Place, **options: Option) -> Record:
    """Says which of a source's files another tool has already put in the table."""
    return call("adopt", [table, source], options, Record)[0]


def optimize(table: Place, **options: Option) -> Record:
    """Merges small data files, writes a checkpoint and folds the ledger."""
    return call("optimize", [table], options, Record)[0]


def vacuum(table: Place, **options: Option) -> Record:
    """Removes the files that no retained version needs."""
    return call("vacuum", [table], options, Record)[0]


def gen(dataset: Place, folder: Place, **options: Option) -> Record:
    """Writes a seeded dataset, and returns its manifest."""
    return call("gen", [dataset, folder], options, Record)[0]


def bench(scenario: Place | None = None, **options: Option) -> list[Record]:
    """Runs a scenario or a suite, and returns each scenario's results; without one, lists them.

    `output` names a file for the results. Peers run in this interpreter's environment unless `python` names another.
    """
    if scenario is None:
        return call("bench", [], options | {"list": True}, Record)
    return call("bench", [scenario], {"python": sys.executable, **options}, Record)


def report(*results: Place, output: Place, **options: Option) -> None:
    """Turns files of benchmark results into a page, Markdown or CSV, as the name of `output` says."""
    call("report", results, options | {"output": output}, Record)


def plan(**options: Option) -> Record:
    """Says what a feed of `files_per_day` will need: cores, memory, space, money, and listing or notification."""
    return call("plan", [], options, Record)[0]
