"""The changes that are captured from real MySQL and MariaDB servers."""

# Imported fixtures are named again as arguments.
# ruff: noqa: F811

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from memory import SPAWN
from mysql_source import my, on, own_server  # noqa: F401
from watcher import eventually


def numbers(count):
    """A query of the numbers from 0, as `i`."""
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    places = range(len(str(count - 1)))
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    tables = ", ".join(f"({digits}) p{place}" for place in places)
    return f"(SELECT {total} AS i FROM {tables} HAVING i < {count}) numbers"


def versions(my, key):
    return [row["n"] for row in my.at.rows("__START_AT") if row["id"] == key]


def test_changes_follow_the_snapshot(my):
    my.begin("CREATE TABLE other LIKE t")
    my.follows(
        "INSERT INTO t VALUES (3, 30), (4, NULL)",
        "UPDATE t SET id = id + 1 ORDER BY id DESC",
        "DELETE FROM t WHERE id = 3",
        "INSERT INTO other VALUES (9, 9)",
        "FLUSH BINARY LOGS",
        "REPLACE INTO t VALUES (2, 21)",
        *("BEGIN", "DELETE FROM t", "ROLLBACK"),
    )
    commits = my.commits()
    my.follows("INSERT INTO other VALUES (10, 10)")
    assert my.commits() == commits
    (status,) = my.at.run("status", my.at.table, "--json")
    assert 100 < status["retained_log_bytes"] < 1000, status


def test_history_has_each_transaction_once_and_in_order(my):
    my.flags += ("--scd", "2")
    my.begin()
    start = datetime.now(UTC)
    my.run(
        *("BEGIN", "UPDATE t SET n = 11", "UPDATE t SET n = 12", "COMMIT"),
        *("SET timestamp = 1000000", "UPDATE t SET n = 13", "SET timestamp = DEFAULT"),
        *("ALTER TABLE t ADD d int DEFAULT 5", "UPDATE t SET n = 14 WHERE id = 1", "UPDATE t SET n = 15 WHERE id = 1"),
    )
    my.sync()
    assert versions(my, 1) == [10, 12, 13, 14, 15]
    assert versions(my, 2) == [20, 12, 13, 13]
    assert all(abs(row["__START_AT"] - start) < timedelta(minutes=10) for row in my.at.rows())


@on("mariadb", long=["mysql"])
def test_a_table_without_a_key_is_appended_to(my):
    my.begin(columns="id int, n int")
    my.follows("INSERT INTO t VALUES (1, 10), (3, 30)")
    my.run("UPDATE t SET n = 21 WHERE id = 2")
    my.sync()
    assert [row for row in my.rows("id", "n", "__CHANGE") if row[0] == 2] == [
        (2, 20, "delete"),
        (2, 20, None),
        (2, 21, "update"),
    ]
    # A scan adds only what the table lacks.
    my.run("SET binlog_format = STATEMENT", "INSERT INTO t VALUES (1, 10)")
    my.sync()
    assert [key for key, _ in my.rows("id", "n")] == [1, 1, 1, 2, 2, 2, 3]


def test_a_snapshot_amid_writes_has_each_row_once(my):
    my.run("CREATE TABLE t (id int, n int)")
    with my.transaction("INSERT INTO t VALUES (0, 0)"), my.db.connect() as writer, my.start() as process:
        while process.poll() is None:
            writer.query("INSERT INTO t VALUES (1, 1)")
            time.sleep(0.002)
        assert process.returncode == 0, my.said()
    my.converges("id", "n")


@on("mariadb", long=["own mysql"])
def test_rolled_back_changes_that_were_logged_are_dropped(my):
    my.begin("CREATE TABLE plain (n int) ENGINE=MyISAM")
    my.follows(
        *("BEGIN", "INSERT INTO t VALUES (3, 30)", "SAVEPOINT `a b`", "INSERT INTO t VALUES (4, 40)", "SAVEPOINT c"),
        *("INSERT INTO plain VALUES (1)", "DELETE FROM t WHERE id = 1", "ROLLBACK TO c", "DELETE FROM t WHERE id = 2"),
        *("INSERT INTO plain VALUES (2)", "ROLLBACK TO `A B`", "INSERT INTO t VALUES (5, 50)", "COMMIT"),
        *("BEGIN", "SAVEPOINT first", "DELETE FROM t", "INSERT INTO plain VALUES (3)", "ROLLBACK TO first", "COMMIT"),
        *("BEGIN", "DELETE FROM t", "INSERT INTO plain VALUES (4)", "ROLLBACK"),
    )
    assert not my.is_mariadb or "ROLLBACK TO" in my.logged()


@on("mariadb", long=["mysql"])
def test_a_table_without_transactions_keeps_what_a_rollback_leaves(my):
    my.begin(options="ENGINE=MyISAM")
    my.follows("BEGIN", "INSERT INTO t VALUES (3, 30)", "ROLLBACK", "UPDATE t SET n = n + 1")


def prepare(my, xid, statement):
    my.run(f"XA START {xid}", statement, f"XA END {xid}", f"XA PREPARE {xid}")


def finish(my, statement):
    """A prepared transaction is free for others once the server has noticed that its session is gone."""
    import pymysql

    def finished():
        try:
            return my.run(statement) == []
        except pymysql.Error:
            return False

    eventually(finished)


def test_xa_transactions_count_where_they_commit(my):
    my.run("CREATE TABLE t (id int PRIMARY KEY, n int)")
    prepare(my, "'early'", "INSERT INTO t VALUES (1, 10)")
    my.follows("FLUSH BINARY LOGS")
    prepare(my, "'é', 'branch', 7", "INSERT INTO t VALUES (2, 20)")
    prepare(my, "'undone'", "INSERT INTO t VALUES (3, 30)")
    my.follows("XA START 'one'", "INSERT INTO t VALUES (4, 40)", "XA END 'one'", "XA COMMIT 'one' ONE PHASE")
    prepare(my, "'late'", "UPDATE t SET n = 41 WHERE id = 4")
    for statement in ("COMMIT 'é', 'branch', 7", "ROLLBACK 'undone'", "COMMIT 'early'", "COMMIT 'late'"):
        finish(my, f"XA {statement}")
    my.follows("DO 0")
    assert my.rows("id", "n") == [(1, 10), (2, 20), (4, 41)]


@on("mysql")
def test_tagged_gtids_and_tables_made_by_a_query(my):
    my.begin()
    my.follows("SET gtid_next = 'AUTOMATIC:tag'", "UPDATE t SET n = 11")
    my.follows("DROP TABLE t", "CREATE TABLE t (PRIMARY KEY (id)) SELECT 5 AS id, 6 AS n", rereads="dropped")


@pytest.mark.long
def test_a_value_may_span_packets(my):
    with my.setting("max_allowed_packet", 1 << 26):
        my.begin(
            "UPDATE t SET body = REPEAT('x', 17000000) WHERE id = 1", columns="id int PRIMARY KEY, n int, body longtext"
        )
        my.follows("UPDATE t SET body = REPEAT('é', 9000000) WHERE id = 2", columns=("id", "body"))


def test_compressed_and_unchecksummed_logs_are_read(my):
    my.begin(columns="id int PRIMARY KEY, n int, body text")
    with my.setting("log_bin_compress" if my.is_mariadb else "binlog_transaction_compression", 1):
        my.run(f"TRUNCATE t /* {'long ' * 100} */", f"INSERT INTO t SELECT i, i, REPEAT('x', 900) FROM {numbers(500)}")
        with my.setting("binlog_checksum", "NONE"):
            my.run("UPDATE t SET n = n + 1", "DELETE FROM t WHERE id > 400")
            events = my.logged()
    assert ("_compressed" if my.is_mariadb else "Transaction_payload") in events
    my.follows("DELETE FROM t WHERE id = 7", columns=("id", "n", "body"))


@on("mariadb", long=["mysql"])
@pytest.mark.parametrize(("rows", "megabytes"), [(30_000, 96), pytest.param(1_000_000, 128, marks=pytest.mark.long)])
def test_a_transaction_larger_than_memory_is_read_again(my, rows, megabytes):
    my.begin("CREATE TABLE plain (n int) ENGINE=MyISAM", columns="id int PRIMARY KEY, n int, body text")
    my.run(
        *("BEGIN", f"INSERT INTO t SELECT i + 3, i, REPEAT('x', 300) FROM {numbers(rows)}", "SAVEPOINT s"),
        "DELETE FROM t WHERE id < 9",
        # This makes MariaDB log what is rolled back. With GTIDs, MySQL refuses it.
        "INSERT INTO plain VALUES (1)" if my.is_mariadb else "DO 0",
        *("ROLLBACK TO s", "COMMIT"),
    )
    command = my.at.command("sync", my.url, my.at.table, *my.flags, "--memory", f"{megabytes}MB")
    assert int(subprocess.check_output([sys.executable, "-c", SPAWN, *command])) * 1024 < megabytes * 1e6
    assert my.at.row_count() == rows + 2


@on("mariadb", long=["mysql"])
def test_truncation_is_told_from_its_lookalikes(my):
    other = my.db.server.new_database().name
    my.begin(f"CREATE TABLE {other}.t LIKE t", "CREATE TABLE `t t` LIKE t")
    my.follows(
        *("TRUNCATE `t t`", f"TRUNCATE /* t */ {other}.t", "CREATE TABLE IF NOT EXISTS t (id int)"),
        *("ALTER TABLE `t t` COMMENT 'it\\'s, RENAME TO t'", "CREATE TABLE copy AS SELECT * FROM t", "DROP TABLE copy"),
        *("CREATE VIEW v AS SELECT * FROM t", "OPTIMIZE TABLE t", "ANALYZE TABLE t"),
        *("CREATE TEMPORARY TABLE t (id int)", "TRUNCATE t", "ALTER TABLE t ADD d int NOT NULL", "DROP TABLE t"),
        *(f"USE {other}", "TRUNCATE t", "ALTER TABLE t ADD d int DEFAULT 1", f"DROP DATABASE {other}"),
    )
    assert len(my.rows("id")) == 2
    my.follows(
        *("USE mysql", "SET sql_mode = 'ANSI_QUOTES'"),
        f'/* a */ truncate -- b\n /*!50000 TABLE */ "{my.db.name}" . # c\n `t`',
        f"INSERT INTO {my.db.name}.t VALUES (5, 50)",
    )


def test_columns_that_come_and_go_need_no_scan(my):
    my.begin(columns="id int PRIMARY KEY, n int, old int DEFAULT 1")
    kind = "uuid" if my.is_mariadb else "char(36)"
    my.follows(
        "UPDATE t SET n = 11 WHERE id = 1",
        f"ALTER TABLE t ADD COLUMN a decimal(5,2) DEFAULT NULL FIRST, ADD b {kind} COMMENT 'NOT NULL', ADD KEY (n, id)",
        "INSERT INTO t (id, a, b) VALUES (3, 1.5, UUID())",
        "ALTER TABLE t ALTER n SET DEFAULT 4, DROP COLUMN old, ADD c timestamp(3) NULL",
        columns=("id", "n", "a", "b"),
    )
    assert my.rows("id", "old", "c") == [(1, 1, None), (2, 1, None), (3, 1, None)]


PARTITIONS = "PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN MAXVALUE)"


@on("mariadb", long=["mysql"])
def test_statements_that_change_rows_unlogged_bring_a_scan(my):
    my.begin("CREATE TABLE plain (id int PRIMARY KEY, n int)", "INSERT INTO plain VALUES (0, 0)", options=PARTITIONS)
    my.follows("ALTER TABLE plain ADD KEY (n)", "ALTER TABLE t TRUNCATE PARTITION low", rereads="ALTER TABLE")
    my.follows("ALTER TABLE t ADD KEY (n)", "ALTER TABLE t EXCHANGE PARTITION low WITH TABLE plain", rereads="ALTER")
    my.follows("ALTER TABLE t ADD d int NOT NULL", columns=("id", "d"), rereads="ALTER TABLE")
    my.follows("ALTER TABLE t DROP n, ADD n int", rereads="added again")
    my.follows(
        *("CREATE TABLE ghost (id bigint PRIMARY KEY, n int)", "INSERT INTO ghost VALUES (7, 70)"),
        *("RENAME TABLE t TO gone, ghost TO t", "INSERT INTO t VALUES (1 << 40, 1)"),
        rereads="renamed",
    )


@on("mariadb", long=["mysql"])
def test_only_reorganized_lists_bring_a_scan(my):
    my.begin(options=PARTITIONS)
    my.follows("ALTER TABLE t REORGANIZE PARTITION low, high INTO (PARTITION whole VALUES LESS THAN MAXVALUE)")
    my.follows("ALTER TABLE t PARTITION BY LIST (id) (PARTITION p VALUES IN (1, 2))", rereads="ALTER")
    my.follows("ALTER TABLE t REORGANIZE PARTITION p INTO (PARTITION p VALUES IN (1))", rereads="ALTER")
    assert my.rows("id") == [(1,)]


@on("mariadb", long=["mysql"])
@pytest.mark.parametrize("change", ["DROP INDEX `PRIMARY` ON t", "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (n)"])
def test_rows_are_not_merged_by_a_key_that_is_gone(my, change):
    my.begin()
    for statement in (change, "INSERT INTO t VALUES (1, 11)"):
        my.run(statement)
        my.sync(status=3)
    assert my.rows("id", "n") == [(1, 10), (2, 20)]
    my.sync("--full-refresh")
    assert my.rows("id", "n") == [(1, 10), (1, 11), (2, 20)]


def test_a_key_of_prefixes_after_hidden_columns_is_the_same_key(my):
    index = "UNIQUE (body)" if my.is_mariadb else "KEY ((n * 3))"
    later = "ALTER TABLE t ADD name varchar(20) DEFAULT 'name', ADD PRIMARY KEY (name(3), id)"
    my.begin(later, columns=f"id int, v int AS (n + 1) VIRTUAL, n int, body text, {index}")
    my.follows("UPDATE t SET n = n + 1", "ALTER TABLE t ADD c int FIRST", "DELETE FROM t WHERE id = 1")


@on("mysql")
def test_a_key_that_the_server_hides_stays_hidden(my):
    with my.setting("show_gipk_in_create_table_and_information_schema", 0):
        with my.setting("sql_generate_invisible_primary_key", 1):
            my.begin(columns="id int, n int")
        my.follows("INSERT INTO t VALUES (3, 30)")
    assert list(my.at.types()) == ["id", "n"]


@on("mysql", long=["own mysql"])
def test_statements_bring_a_scan_only_if_they_reach_the_database(my):
    other = my.db.server.new_database().name
    ours = f"{my.db.name}.t"
    my.begin(
        f"USE {other}",
        *(f"CREATE TABLE {name} (id int PRIMARY KEY)" for name in ("beat", "fires", "parent")),
        "INSERT INTO parent VALUES (1), (2)",
        f"ALTER TABLE {ours} ADD FOREIGN KEY (id) REFERENCES {other}.parent (id) ON DELETE CASCADE",
        f"CREATE VIEW v AS SELECT * FROM {ours}",
        f"CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN UPDATE {ours} SET n = n + 1; RETURN 1; END",
        "CREATE TRIGGER fire AFTER INSERT ON fires FOR EACH ROW SET @x = f()",
    )
    session = (f"USE {other}", "SET binlog_format = STATEMENT, time_zone = '+01:00', lc_time_names = 'de_DE'")
    my.follows(*session, "REPLACE INTO beat VALUES (HOUR(NOW()) + 2)", "UPDATE beat, fires SET beat.id = 3")
    for statements in (
        ["DELETE FROM parent WHERE id = 2"],
        [f"ALTER TABLE {ours} DROP FOREIGN KEY t_ibfk_1", "UPDATE v SET n = n + 1"],
        ["INSERT INTO beat VALUES (f())"],
        ["LOCK TABLES fires WRITE", "INSERT INTO fires VALUES (1)"],
    ):
        my.follows(*session, *statements, rereads="binlog_format")


@on("mariadb", long=["mysql"])
def test_sessions_that_log_less_bring_a_scan(my):
    my.begin("CREATE VIEW v AS SELECT * FROM t")
    my.follows("SET binlog_format = STATEMENT", "UPDATE v SET n = n + 1 /* secret */", rereads="binlog_format")
    assert "secret" not in my.at.stderr
    my.follows("SET binlog_row_image = MINIMAL", "UPDATE t SET n = 5 WHERE id = 1", rereads="binlog_row_image")
    with my.setting("binlog_row_metadata", "MINIMAL"):
        my.run("DELETE FROM t WHERE id = 1")
    my.follows("INSERT INTO t VALUES (3, 30)", rereads="binlog_row_metadata")


@on("mysql", "mariadb", long=["own mysql"])
def test_foreign_keys_cascade(my):
    cascade = "ON DELETE CASCADE ON UPDATE CASCADE"
    my.run(
        "CREATE TABLE top (id int PRIMARY KEY)",
        f"CREATE TABLE middle (id int PRIMARY KEY, top int, note int, FOREIGN KEY (top) REFERENCES top (id) {cascade})",
        *("INSERT INTO top VALUES (1), (2)", "INSERT INTO middle VALUES (10, 1, 0), (20, 2, 0)"),
    )
    my.begin(columns=f"id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES middle (id) {cascade}")
    rereads = "foreign key" if my.is_mariadb or my.run("SELECT @@innodb_native_foreign_keys") == [(1,)] else ""
    my.follows("UPDATE middle SET note = 1", "UPDATE top SET id = 3 WHERE id = 2", "INSERT INTO top VALUES (4)")
    my.follows("UPDATE middle SET id = 21 WHERE id = 20", rereads=rereads)
    my.follows("DELETE FROM top WHERE id = 1", rereads=rereads)
    assert my.rows("id", "n") == [(2, 21)]


@on("mariadb", long=["mysql"])
def test_a_dropped_or_retyped_source_stops_the_sync(my):
    my.begin()
    my.run("INSERT INTO t VALUES (3, 30)", "DROP TABLE t")
    my.sync(status=1)
    assert "was dropped" in my.at.stderr
    assert len(my.rows("id")) == 3
    my.run("CREATE TABLE t (id int PRIMARY KEY, n date)", "INSERT INTO t VALUES (1, '2024-01-02')")
    my.sync(status=3)
    assert "--full-refresh" in my.at.stderr
    my.sync("--full-refresh")
    my.follows("INSERT INTO t VALUES (2, '2024-01-03')")
