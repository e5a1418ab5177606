"""What the tests of PostgreSQL share."""

import subprocess
from contextlib import contextmanager

from databases import PASSWORD, USER
from watcher import Watcher, eventually

CDC = ("--from", "t", "--mode", "cdc")
TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text)"
PARTITIONED = """
CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
CREATE TABLE high (v text, id int NOT NULL);
ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
INSERT INTO t VALUES (1, 'a'), (11, 'b')"""


def agrees(at, db, columns="id, v", table="t"):
    names = columns.split(", ")
    found = [tuple(row[name] for name in names) for row in at.rows(names[0])]
    return found == db.execute(f"SELECT {columns} FROM {table} ORDER BY 1")


def started(at, db, *statements, flags=()):
    db.execute(*statements or (TABLE, "INSERT INTO t VALUES (1, 'a'), (2, 'b')"))
    at.sync(db.url, *CDC, *flags)


def slots(db, what="slot_name"):
    return [
        row[0] for row in db.execute(f"SELECT {what} FROM pg_replication_slots WHERE database = current_database()")
    ]


def publications(db):
    return [row[0] for row in db.execute("SELECT pubname FROM pg_publication")]


def needs_refresh(at, db, cause):
    """The sync must stop and change nothing, and the command that it gives must mend the table."""
    version = at.delta().version()
    at.sync(db.url, *CDC, status=1)
    assert cause in at.stderr and "--full-refresh" in at.stderr
    assert at.delta().version() == version
    at.sync(db.url, *CDC, "--full-refresh")
    db.execute("INSERT INTO t SELECT coalesce(max(id), 0) + 1, 'later' FROM t")
    at.sync(db.url, *CDC)
    assert agrees(at, db)


def role(db, options=""):
    """A new user's name, and its URL."""
    name = f"{db.name}_user"
    db.execute(f"CREATE ROLE {name} LOGIN {options} PASSWORD '{PASSWORD}'")
    return name, db.url.replace(USER, name)


@contextmanager
def running(at, db, *flags):
    command = at.command("sync", db.url, at.table, "--json", *flags)
    with (
        open(at.root / "watch.out", "wb") as out,
        open(at.root / "watch.err", "wb") as err,
        subprocess.Popen(command, stdout=out, stderr=err) as process,
    ):
        try:
            yield Watcher(process, at.root)
        finally:
            process.kill()


@contextmanager
def following(at, db):
    with running(at, db, *CDC, "--follow", "--trigger", "100ms") as sync:
        eventually(lambda: slots(db, "active AND NOT temporary") == [True] or sync.process.poll())
        yield sync
        if sync.process.returncode is None:
            sync.process.terminate()
            sync.ends_with(0)


def waits_for_lock(db):
    eventually(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))
