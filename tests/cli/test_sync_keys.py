"""Tables without a key, and a --key that the source does not vouch for."""

from datetime import date, timedelta

import pytest
from synced import Synced
from watcher import eventually

with_logs = pytest.mark.parametrize("db", ["postgres", "mariadb"], indirect=True)
with_histories = pytest.mark.parametrize("scd", ["1", "2"])


def captured(at, db, columns, rows, *flags):
    db.execute(f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES {rows}")
    if db.server.scheme == "postgresql":
        db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    table = Synced(at, db, "--mode", "cdc", *flags)
    table.sync()
    return table


def current(at, name="id"):
    return sorted(row[name] for row in at.rows() if row.get("__CURRENT", True))


def refuses(table, key):
    commits = table.commits()
    table.sync(status=1)
    assert f"several rows with {key}" in table.at.stderr and table.commits() == commits


def test_a_key_that_is_not_unique_stores_nothing(at, db):
    db.execute("CREATE TABLE t (id int, v text)", "INSERT INTO t VALUES (1, 'a'), (NULL, 'b'), (1, 'c')")
    table = Synced(at, db, "--key", "id")
    table.sync(status=1)
    assert "several rows with id = 1" in at.stderr and not list(at.table.glob("*.parquet"))
    db.execute("DELETE FROM t WHERE v = 'c'")
    table.converges("id", "v")
    db.execute("UPDATE t SET v = 'd' WHERE id IS NULL")
    table.converges("id", "v")
    db.execute("INSERT INTO t VALUES (NULL, 'e')")
    table.sync(status=1)
    assert "several rows with id = null" in at.stderr


@pytest.mark.parametrize("scd", ["1", "2"])
@pytest.mark.parametrize("constraint", ["", "PRIMARY KEY"])
def test_a_log_stops_at_a_second_row_for_a_key(at, db, constraint, scd):
    db.execute(f"CREATE TABLE t (id int {constraint}, k int)", "ALTER TABLE t REPLICA IDENTITY FULL")
    db.execute("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    table = Synced(at, db, "--mode", "cdc", "--key", "k", "--scd", scd)
    table.sync()
    db.execute("INSERT INTO t VALUES (4, 1)")
    refuses(table, "k = 1")
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET k = 2 WHERE id = 3")
    refuses(table, "k = 2")
    db.execute("DELETE FROM t WHERE id = 3", "UPDATE t SET k = k + 1")
    table.sync()
    assert [(row["id"], row["k"]) for row in at.rows("id") if row.get("__CURRENT", True)] == [(2, 3), (4, 2)]


def test_a_deleted_row_does_not_take_the_live_one_of_its_key_along(at, db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int, gone boolean)", "ALTER TABLE t REPLICA IDENTITY FULL")
    db.execute("INSERT INTO t VALUES (1, 1, true), (2, 1, false), (3, 2, false), (4, 3, false)")
    table = Synced(at, db, "--mode", "cdc", "--key", "k", "--deleted-when", "gone")
    table.sync()
    db.execute("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (5, 2, true), (6, 3, false)")
    db.execute("UPDATE t SET gone = true WHERE id IN (4, 5)")
    table.sync()
    assert table.rows("id") == [(2,), (3,), (6,)]
    db.execute("UPDATE t SET gone = false WHERE id = 5")
    refuses(table, "k = 2")


def test_a_log_without_a_key_is_appended_with_marks(at, db):
    db.execute("CREATE TABLE t (v int)", "ALTER TABLE t REPLICA IDENTITY FULL", "INSERT INTO t VALUES (1), (1)")
    table = Synced(at, db, "--mode", "cdc")
    table.sync()
    db.execute("INSERT INTO t VALUES (2)")
    table.converges("v")
    assert at.types() == {"v": "integer"}
    db.execute("UPDATE t SET v = 3 WHERE v = 2", "TRUNCATE t")
    table.sync()
    marked = [(1, None), (1, None), (2, "delete"), (2, None), (3, "update"), (None, "truncate")]
    assert table.rows("v", "__CHANGE") == marked and "__CHANGE" in at.stderr


def test_a_new_column_does_not_double_rows_without_a_key(at, db):
    db.execute("CREATE TABLE t (v int)", "INSERT INTO t VALUES (1), (1), (2)")
    table = Synced(at, db)
    table.sync()
    db.execute("ALTER TABLE t ADD w int DEFAULT 7", "INSERT INTO t VALUES (1, 8)")
    table.converges("v", "w")
    table.converges("v", "w")


@with_logs
@pytest.mark.parametrize("is_logged_first", [False, True])
def test_a_new_column_keeps_the_rows_and_marks_of_a_log_without_a_key(at, db, is_logged_first):
    table = captured(at, db, "v int", "(1), (1), (2)")
    db.execute("UPDATE t SET v = 3 WHERE v = 2", "INSERT INTO t VALUES (2)")
    table.sync()
    db.execute("ALTER TABLE t ADD w int DEFAULT 7")
    later = [(1, 7, "insert"), (1, 8, "insert")] if is_logged_first else []
    db.execute("SELECT 1", *(f"INSERT INTO t VALUES ({v}, {w})" for v, w, _ in later))
    table.sync()
    wanted = [(1, 7, None), (1, 7, None), (2, 7, None), (2, None, "delete"), (2, None, "insert"), (3, 7, "update")]
    assert table.rows("v", "w", "__CHANGE") == sorted(wanted + later, key=repr)
    assert all((row["__CHANGE"] is None) == (row["__CHANGED_AT"] is None) for row in at.rows())


@with_logs
@with_histories
def test_deleted_rows_are_told_from_the_live_one_without_a_primary_key(at, db, scd):
    rows = "(1, 1, true), (2, 1, false), (3, 1, true), (4, 1, true), (5, 2, false), (6, 2, true)"
    flags = ("--key", "k", "--deleted-when", "CAST(gone AS boolean)", "--scd", scd)
    table = captured(at, db, "id int, k int, gone boolean", rows, *flags)
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET id = 30 WHERE id = 3", "UPDATE t SET k = 2 WHERE id = 4")
    table.sync()
    assert at.column("id") == [2, 5] == current(at)
    db.execute("UPDATE t SET gone = true WHERE id = 5", "UPDATE t SET gone = false WHERE id = 6")
    table.sync()
    assert current(at) == [2, 6] and "reading all" not in at.stderr
    db.execute("UPDATE t SET gone = false WHERE id = 30")
    refuses(table, "k = 1")
    db.execute("UPDATE t SET gone = true WHERE id = 2")
    table.sync()
    assert current(at) == [6, 30]


def test_a_row_that_was_stored_before_it_counted_as_deleted_goes(at, db):
    table = captured(at, db, "id int, gone boolean", "(1, true), (2, true), (3, false)", "--key", "id")
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET gone = false WHERE id = 2")
    table.sync("--deleted-when", "gone")
    assert table.rows("id", "gone") == [(2, False), (3, False)] and "reading all" not in at.stderr


@with_histories
@pytest.mark.parametrize("constraint", ["", "PRIMARY KEY"])
@pytest.mark.parametrize("db", ["mariadb"], indirect=True)
def test_a_key_comes_back_after_a_delete_that_was_not_logged(at, db, constraint, scd):
    table = captured(at, db, f"id int {constraint}, k int", "(1, 1), (2, 2), (3, 3)", "--key", "k", "--scd", scd)
    db.execute("SET sql_log_bin = 0", "DELETE FROM t WHERE k < 3", "SET sql_log_bin = 1")
    db.execute("INSERT INTO t VALUES (4, 1)", "UPDATE t SET id = 5 WHERE k = 3", "UPDATE t SET id = 6 WHERE k = 3")
    table.sync()
    assert current(at) == [4, 6] and "two rows with one key" in at.stderr
    assert at.column("id") == ([4, 6] if scd == "1" else [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("follows", [False, True])
def test_a_key_comes_back_after_its_partition_was_dropped(at, db, follows):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int) PARTITION BY RANGE (id)")
    for name, bounds in (("low", "FOR VALUES FROM (0) TO (10)"), ("rest", "DEFAULT")):
        db.execute(f"CREATE TABLE {name} PARTITION OF t {bounds}", f"ALTER TABLE {name} REPLICA IDENTITY FULL")
    db.execute("INSERT INTO t VALUES (1, 1), (2, 2), (13, 3)")
    table = Synced(at, db, "--mode", "cdc", "--key", "k")
    table.sync()
    change = "DROP TABLE low; INSERT INTO t VALUES (11, 1)"
    if follows:
        with table.following() as process:
            eventually(lambda: db.execute("SELECT 1 FROM pg_replication_slots WHERE active"))
            db.execute(change)
            eventually(lambda: process.poll() or sorted(at.scan().collect()["id"]) == [11, 13])
    else:
        db.execute(change)
        table.sync()
    assert current(at) == [11, 13]


def day(number):
    return f"'{date(2000, 1, 1) + timedelta(number)}'"


@with_histories
def test_a_row_without_a_cursor_does_not_replace_the_latest_of_its_key(at, db, scd):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int, c date)")
    db.execute(f"INSERT INTO t VALUES (1, 1, {day(1)}), (2, 1, NULL), (3, 2, {day(1)}), (4, 3, {day(100)})")
    table = Synced(at, db, "--cursor", "c", "--key", "k", "--scd", scd)
    table.sync()
    db.execute("INSERT INTO t VALUES (5, 2, NULL), (6, 4, NULL)")
    table.sync()
    commits = table.commits()
    table.sync()
    assert current(at) == [1, 3, 4, 6] and table.commits() == commits
    db.execute("DELETE FROM t WHERE id = 1", "UPDATE t SET id = 7 WHERE id = 6")
    table.sync()
    assert current(at) == ([2, 3, 4, 7] if scd == "1" else [1, 3, 4, 7])


def test_a_row_without_a_cursor_does_not_bring_a_deleted_key_back(at, db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int, c date, gone boolean)")
    db.execute(f"INSERT INTO t VALUES (1, 1, NULL, false), (2, 1, {day(1)}, true), (3, 2, {day(100)}, false)")
    table = Synced(at, db, "--cursor", "c", "--key", "k", "--deleted-when", "gone")
    table.sync()
    db.execute("INSERT INTO t VALUES (4, 3, NULL, false)")
    table.sync()
    assert current(at) == [3, 4]
