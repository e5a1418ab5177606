"""The changes that are captured from PostgreSQL, and the statements that leave no log."""

import pytest
from memory import stays_within
from postgres_source import (
    CDC,
    PARTITIONED,
    TABLE,
    agrees,
    following,
    needs_refresh,
    publications,
    running,
    slots,
    started,
    waits_for_lock,
)
from watcher import eventually

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"
READS_AGAIN = "reading all of public.t again"


def test_a_rewrite_that_races_with_a_snapshot_does_not_empty_it(at, db):
    db.execute(TABLE, "INSERT INTO t VALUES (1, 'a')", "CREATE PUBLICATION p FOR TABLE t")
    with db.connect() as first, db.connect() as second, db.connect() as third:
        # A slot waits for the open transactions twice. One that begins during the second wait is not waited for.
        first.execute("BEGIN; SELECT txid_current()")
        with running(at, db, *CDC, "--publication", "p") as sync:
            waits_for_lock(db)
            second.execute("BEGIN")
            [number] = second.execute("SELECT txid_current()").fetchone()
            first.execute("COMMIT")
            eventually(lambda: db.execute(f"SELECT 1 FROM pg_locks WHERE NOT granted AND transactionid = '{number}'"))
            third.execute("BEGIN; ALTER TABLE t ALTER id TYPE bigint")
            second.execute("COMMIT")
            eventually(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'relation'"))
            third.execute("COMMIT")
            sync.ends_with(0)
    assert agrees(at, db)


def test_changes_large_values_moved_keys_and_truncation(at, db):
    started(
        at, db, "CREATE TABLE t (id int PRIMARY KEY, v text, n int)", f"INSERT INTO t VALUES (1, {LARGE}), (2, {LARGE})"
    )
    for statements in [
        ("UPDATE t SET n = 1", "UPDATE t SET id = 3 WHERE id = 2", "INSERT INTO t VALUES (4, 'd')"),
        ("BEGIN", "DELETE FROM t", "ROLLBACK", "DELETE FROM t WHERE id = 4", "UPDATE t SET v = NULL WHERE id = 1"),
        ("ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET n = 2, id = id + 10"),
        ("BEGIN", "INSERT INTO t VALUES (5)", "TRUNCATE t", "INSERT INTO t VALUES (6)", "COMMIT"),
        ("VACUUM FULL t", "INSERT INTO t VALUES (7)"),
    ]:
        db.execute(*statements)
        at.sync(db.url, *CDC)
        assert agrees(at, db, "id, v, n") and READS_AGAIN not in at.stderr


def test_history_has_the_commit_times(at, db):
    started(at, db, flags=("--scd", "2"))
    [(before,)] = db.execute("SELECT now()")
    db.execute("UPDATE t SET v = 'c' WHERE id = 1", "UPDATE t SET v = 'd' WHERE id = 1")
    [(after,)] = db.execute("SELECT now()")
    at.sync(db.url, *CDC, "--scd", "2")
    versions = [row for row in at.rows("__START_AT") if row["id"] == 1]
    assert [row["v"] for row in versions] == ["a", "c", "d"]
    assert versions[0]["__START_AT"] < before < versions[1]["__START_AT"] < versions[2]["__START_AT"] < after


def test_rows_that_trade_a_deferrable_key(at, db):
    started(
        at,
        db,
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, v text); ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    )
    db.execute("UPDATE t SET id = id + 1")
    at.sync(db.url, *CDC)
    assert agrees(at, db)


@pytest.mark.parametrize(
    ("statement", "columns", "reads_again"),
    [
        ("ALTER TABLE t ADD n int", "id, v, n", False),
        ("ALTER TABLE t ALTER v SET NOT NULL; ALTER TYPE mood ADD VALUE 'a' BEFORE 'sad'", "id, v, m", False),
        ("ALTER TABLE t ADD n int DEFAULT 7", "id, v, n", True),
        ("ALTER TABLE t ADD n serial", "id, v, n", True),
        ("ALTER TABLE t ADD n int GENERATED ALWAYS AS (id * 2) STORED", "id, v, n", True),
        ("ALTER TABLE t ALTER v TYPE text USING upper(v)", "id, v", True),
        ("ALTER TABLE t ALTER id TYPE bigint USING id + 100", "id, v", True),
        ("ALTER TABLE t RENAME v TO w", "id, w", True),
        ("ALTER TABLE t DROP m, ADD m mood", "id, m", True),
        ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "id, m", True),
        ("ALTER TABLE t ALTER m TYPE text; DROP TYPE mood CASCADE", "id, m", True),
    ],
)
def test_statements_that_change_rows_without_the_log(at, db, statement, columns, reads_again):
    started(
        at,
        db,
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, v text, m mood DEFAULT 'sad')",
        "INSERT INTO t VALUES (1, 'a')",
    )
    db.execute("INSERT INTO t VALUES (2, 'b')", statement, "INSERT INTO t VALUES (3, 'c')")
    at.sync(db.url, *CDC)
    assert agrees(at, db, columns) and (READS_AGAIN in at.stderr) == reads_again
    db.execute("INSERT INTO t VALUES (4, 'd')")
    at.sync(db.url, *CDC)
    assert agrees(at, db, columns) and READS_AGAIN not in at.stderr


def test_an_incompatible_type_stops_after_what_came_before_it(at, db):
    started(at, db)
    db.execute("INSERT INTO t VALUES (3, 'c')", "ALTER TABLE t ALTER v TYPE int USING 5", "INSERT INTO t VALUES (4, 6)")
    for _ in range(2):
        at.sync(db.url, *CDC, status=3)
        assert "--full-refresh" in at.stderr and at.column("v") == ["a", "b", "c"]
    at.sync(db.url, *CDC, "--full-refresh")
    assert agrees(at, db) and len(slots(db)) == 1


@pytest.mark.parametrize("flags", [(), pytest.param(("--publication", "by_root"), marks=pytest.mark.long)])
def test_partitions(at, db, flags):
    started(
        at, db, PARTITIONED, "CREATE PUBLICATION by_root FOR TABLE t WITH (publish_via_partition_root)", flags=flags
    )
    new = "CREATE TABLE {} PARTITION OF t FOR VALUES FROM ({}) TO ({})".format
    for statements, reads_again in [
        (("INSERT INTO t VALUES (2, 'c'), (12, 'd')", "UPDATE t SET id = 13 WHERE id = 1"), False),
        ((new("born", 20, 30), "INSERT INTO t VALUES (21, 'e')"), False),
        (("CREATE TABLE bare (LIKE t)", "ALTER TABLE t ATTACH PARTITION bare FOR VALUES FROM (30) TO (40)"), False),
        (("ALTER TABLE t DETACH PARTITION born", "UPDATE born SET v = 'f'"), True),
        (("ALTER TABLE t ATTACH PARTITION born FOR VALUES FROM (20) TO (30)",), True),
        (("TRUNCATE low",), True),
        ((new("brief", 40, 50), "INSERT INTO t VALUES (41, 'g')", "DROP TABLE brief"), bool(flags)),
    ]:
        db.execute(*statements)
        at.sync(db.url, *CDC, *flags)
        assert agrees(at, db) and (READS_AGAIN in at.stderr) == reads_again, statements


@pytest.mark.long
def test_following_meets_new_columns_of_any_type(at, db):
    started(at, db)
    with following(at, db) as sync:
        db.execute(
            "BEGIN",
            "INSERT INTO t VALUES (3, 'c')",
            "UPDATE t SET id = id + 1 WHERE id = 3",
            "ALTER TABLE t ADD address inet",
            "INSERT INTO t VALUES (3, 'd', '10.0.0.1')",
            "COMMIT",
        )
        at.wait_for(4)
        assert at.column("address", "id") == [None, None, "10.0.0.1", None] and agrees(at, db)
        db.execute("ALTER TABLE t ADD n int DEFAULT 7")
        eventually(lambda: at.rows()[0].get("n") == 7)
        db.execute("INSERT INTO t VALUES (5)")
        at.wait_for(5)
        db.execute("ALTER TABLE t RENAME TO gone")
        sync.ends_with(1, "t was renamed to public.gone")
    db.execute("ALTER TABLE gone RENAME TO t", "DELETE FROM t WHERE id = 1")
    at.sync(db.url, *CDC)
    assert agrees(at, db, "id, v, n")


@pytest.mark.parametrize(
    ("create", "follows"),
    [
        (f"{TABLE}; ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'a'), (11, 'b')", False),
        (PARTITIONED, False),
        pytest.param(PARTITIONED, True, marks=pytest.mark.long),
    ],
    ids=["plain", "partitioned", "following"],
)
def test_a_dropped_table_gives_its_last_changes(at, db, create, follows):
    started(at, db, create, "CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE t ADD m mood, ADD a int[][]")
    last = (
        "INSERT INTO t VALUES (2, 'c', 'sad', '{{1},{2}}'); UPDATE t SET id = 12 WHERE id = 11",
        "DELETE FROM t WHERE id = 1; DROP TABLE t; DROP TYPE mood",
    )
    if follows:
        with running(at, db, *CDC, "--follow", "--trigger", "1h") as sync:
            eventually(lambda: slots(db, "active") == [True])
            db.execute(*last)
            sync.ends_with(1, "t was dropped")
    else:
        db.execute(*last)
        at.sync(db.url, *CDC, status=1)
        assert "t was dropped, and the table keeps its rows" in at.stderr
    rows = [(row["id"], row["v"], row["m"], row["a"]) for row in at.rows("id")]
    assert rows == [(2, "c", "sad", [[1], [2]]), (12, "b", None, None)]
    if create != PARTITIONED:
        db.execute(TABLE)
        needs_refresh(at, db, "t was dropped, and another table has its name")


def test_a_dropped_key_column_stops_after_what_came_before_it(at, db):
    flags = (*CDC, "--key", "V")
    db.execute(TABLE, "ALTER TABLE t REPLICA IDENTITY FULL")
    at.sync(db.url, *CDC, "--key", "absent", "--check", status=2)
    at.sync(db.url, *flags)
    db.execute("INSERT INTO t VALUES (1, 'a')", "ALTER TABLE t DROP v", "INSERT INTO t VALUES (2)")
    for more in (("--check",), ()):
        at.sync(db.url, *flags, *more, status=3)
        assert "--full-refresh" in at.stderr
    assert at.column("v") == ["a"]


def test_a_table_that_was_unpublished_for_a_while_is_read_again(at, db):
    started(at, db)
    alter = f"ALTER PUBLICATION {slots(db)[0]}"
    db.execute(f"{alter} DROP TABLE t", "DELETE FROM t WHERE id = 1", f"{alter} ADD TABLE t")
    at.sync(db.url, *CDC)
    assert agrees(at, db) and "its publication was altered" in at.stderr


def test_a_table_without_an_identity_stays_writable(at, db):
    db.execute("CREATE TABLE t (id int, v text)", "INSERT INTO t VALUES (1, 'a')")
    at.sync(db.url, *CDC, "--key", "id", status=1)
    assert "ALTER TABLE public.t REPLICA IDENTITY FULL" in at.stderr and not publications(db)
    at.sync(db.url, *CDC)
    assert "its updates and deletes are not captured" in at.stderr
    db.execute("UPDATE t SET v = 'b'", "DELETE FROM t", "INSERT INTO t VALUES (2, 'c')")
    at.sync(db.url, *CDC)
    assert at.column("v") == ["a", "c"]

    db.execute("ALTER TABLE t REPLICA IDENTITY FULL")
    at.sync(db.url, *CDC, "--key", "ID", "--full-refresh")
    db.execute("INSERT INTO t VALUES (3, 'd')", "UPDATE t SET v = 'e', id = 4 WHERE id = 2")
    at.sync(db.url, *CDC, "--key", "ID")
    assert agrees(at, db)


def test_new_partitions_stay_writable(at, db):
    db.execute(PARTITIONED.replace("PRIMARY KEY", "NOT NULL"))
    db.execute("ALTER TABLE low REPLICA IDENTITY FULL", "ALTER TABLE high REPLICA IDENTITY FULL")
    at.sync(db.url, *CDC, "--key", "id", status=1)
    assert "no primary key for new partitions" in at.stderr and not publications(db)
    at.sync(db.url, *CDC)
    db.execute("CREATE TABLE rest PARTITION OF t DEFAULT", "INSERT INTO t VALUES (21, 'c')", "DELETE FROM t")
    at.sync(db.url, *CDC)
    assert at.column("id") == [1, 11, 21]


def test_catching_up_gets_a_commit_that_is_not_flushed_yet(at, db):
    started(at, db)
    with db.connect() as other:
        db.execute("SET synchronous_commit = off", "INSERT INTO t VALUES (3, 'c')")
        other.execute("BEGIN; INSERT INTO t VALUES (4, 'open')")
        at.sync(db.url, *CDC)
        assert at.column("id") == [1, 2, 3]


@pytest.mark.parametrize(
    ("scd", "megabytes"),
    [(2, 250), *(pytest.param(*case, marks=pytest.mark.long) for case in [(1, 165), (2, 130), (2, 165), (2, 350)])],
)
def test_a_merge_into_every_file_stays_within_its_memory(at, db, scd, megabytes):
    rows = 1_200_000
    flags = ("--scd", str(scd), "--threads", "2")
    filled = f"INSERT INTO t SELECT n, repeat(md5(n::text), 6) FROM generate_series(1, {rows}) n"
    started(at, db, TABLE, filled, flags=flags)
    db.execute("UPDATE t SET v = v || 'x' WHERE id % 3 = 0")
    assert stays_within(at, megabytes, "sync", db.url, at.table, *CDC, *flags)
    assert at.row_count() == rows + (rows // 3 if scd == 2 else 0)
