"""How a synced table follows its source's columns, and what stops it."""

import json
from datetime import datetime
from decimal import Decimal

import pytest
from synced import Synced

MODES = [("--mode", "cdc"), ("--mode", "query")]
in_both_modes = pytest.mark.parametrize("mode", MODES, ids=["cdc", "query"])


def started(at, db, columns, rows, *flags):
    db.execute(f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES {rows}")
    table = Synced(at, db, *flags)
    table.sync()
    return table


def metadata(at, name):
    return next(field.metadata for field in at.delta().schema().fields if field.name == name)


def stops(table, cause, *flags, status=3):
    commits = table.commits()
    table.sync(*flags, status=status)
    assert cause in table.at.stderr and "--full-refresh" in table.at.stderr
    assert table.commits() == commits


@in_both_modes
def test_columns_are_added_kept_and_come_back(at, db, mode):
    table = started(at, db, "id int PRIMARY KEY, a text, b int", "(1, 'x', 10), (2, 'y', 20)", *mode)
    db.execute('ALTER TABLE t ADD "New Name" text, DROP a', """UPDATE t SET "New Name" = 'n' WHERE id = 1""")
    db.execute("INSERT INTO t VALUES (3, 30, 'm')")
    table.sync()
    assert table.rows("id", "a", "b", "New_Name") == [(1, "x", 10, "n"), (2, "y", 20, None), (3, None, 30, "m")]
    assert "freshet.inactive" in metadata(at, "a")
    assert metadata(at, "New_Name") == {"freshet.originalName": "New Name"}

    db.execute("ALTER TABLE t ADD a boolean", "UPDATE t SET a = true WHERE id = 2")
    table.converges("id", "a", "b")
    assert table.rows("id", "a_inactive") == [(1, "x"), (2, "y"), (3, None)]
    assert metadata(at, "a") == {}


@in_both_modes
def test_types_widen_in_every_file(at, db, mode):
    columns = "id int PRIMARY KEY, n smallint, d numeric(5, 2), f real, day date, list int[]"
    table = started(at, db, columns, "(1, 2, 1.25, 0.5, '2024-01-31', '{1,NULL}')", *mode)
    db.execute(
        "INSERT INTO t VALUES (2, 3, 2.5, 1.5, NULL, NULL)",
        """ALTER TABLE t ALTER id TYPE bigint, ALTER n TYPE numeric(12, 1), ALTER d TYPE numeric(9, 4),
           ALTER f TYPE float8, ALTER day TYPE timestamp, ALTER list TYPE bigint[]""",
        "INSERT INTO t VALUES (5000000000, 0.5, 12345.6789, 0.1, '2024-02-01 12:00', '{5000000000}')",
    )
    table.converges("id", "n", "d", "f", "day", "list")
    assert table.rows("d", "day")[0] == (Decimal("1.25"), datetime.fromisoformat("2024-01-31"))
    assert at.count_where("id", 1) == at.count_where("id", 5000000000) == 1
    assert "id" in at.delta().metadata().configuration["delta.dataSkippingStatsColumns"].split(",")

    db.execute("DELETE FROM t WHERE id > 2", "ALTER TABLE t ALTER id TYPE smallint", "INSERT INTO t VALUES (3)")
    table.sync()
    assert at.types()["id"] == "long" and at.count_where("id", 3) == 1


@in_both_modes
def test_an_incompatible_type_stops_until_a_refresh(at, db, mode):
    table = started(at, db, "id int PRIMARY KEY, v int, gone int", "(1, 2, 3)", *mode)
    db.execute("ALTER TABLE t ALTER v TYPE text, DROP gone", "INSERT INTO t VALUES (2, 'two')")
    stops(table, "the column v is now STRING")
    commits = table.commits()
    table.sync("--full-refresh")
    assert table.commits() == commits + 1 and at.types() == {"id": "integer", "v": "string"}
    table.converges("id", "v")


def test_another_key_or_keeping_stops(at, db):
    table = started(at, db, "id int PRIMARY KEY, v int, w int", "(1, 2, 3)")
    stops(table, "the key (id)", "--key", "v")
    stops(table, "--scd 2", "--scd", "2")
    table.sync("--scd", "2", "--full-refresh")
    assert table.rows("id", "__END_AT", "__CURRENT") == [(1, None, True)]
    stops(table, "--scd 1")


@pytest.mark.parametrize("flags", [("--mode", "cdc", "--key"), ("--key",), ("--cursor",)], ids="".join)
def test_dropping_a_column_that_a_flag_names_is_a_schema_change(at, db, flags):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int)", "ALTER TABLE t REPLICA IDENTITY FULL")
    table = Synced(at, db, *flags)
    table.sync("k")
    if "--key" in flags:
        table.sync("mistyped", status=2)
    db.execute("ALTER TABLE t DROP k")
    stops(table, "the source has dropped the", "k")


def test_rows_move_between_partitions_and_soft_deletes_go(at, db):
    flags = ("--mode", "cdc", "--partition-by", "city", "--deleted-when", "gone")
    rows = "(1, 'a', false), (2, 'a', true), (3, '', NULL), (4, 'b', false)"
    table = started(at, db, "id int PRIMARY KEY, city text, gone boolean", rows, *flags)
    assert table.rows("id") == [(1,), (3,), (4,)]
    db.execute("UPDATE t SET city = 'b' WHERE id = 1", "UPDATE t SET gone = NOT gone WHERE id IN (2, 4)")
    table.sync()
    assert table.rows("id", "city") == [(1, "b"), (2, "a"), (3, None)]


def test_keys_that_no_column_holds_stay_apart(at, db):
    table = started(at, db, "day date PRIMARY KEY, v int", "('infinity', 1), ('-infinity', 2)", "--mode", "cdc")
    db.execute("UPDATE t SET v = 3 WHERE v = 1")
    table.sync()
    assert [(row["v"], json.loads(row["_rescued_data"])) for row in at.rows("v")] == [
        (2, {"day": "-infinity"}),
        (3, {"day": "infinity"}),
    ]


def test_an_empty_source_makes_the_table(at, db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, _rescued_data int)")
    Synced(at, db).sync()
    assert at.rows() == [] and at.types() == {"id": "integer", "_rescued_data_2": "integer"}


def test_a_constraint_and_a_restore_stop_the_sync(at, db):
    table = started(at, db, "id int PRIMARY KEY, v int", "(1, 1)")
    db.execute("UPDATE t SET v = 2")
    table.sync()
    at.delta().restore(0)
    stops(table, "RESTORE", status=1)
    table.sync("--full-refresh")
    at.delta().alter.add_constraint({"small": "v < 5"})
    db.execute("UPDATE t SET v = 5")
    stops(table, "the constraint small (v < 5) is broken for v = 5", status=1)
    db.execute("UPDATE t SET v = 4")
    table.converges("id", "v")


def test_rows_of_another_source_are_not_merged_into(at, db):
    at.put("a.json", '{"id": 1}\n')
    at.load()
    db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    stops(Synced(at, db), "holds rows that this source did not bring", status=1)


def test_a_table_in_a_bucket_is_merged(db, cloud):
    table = started(cloud, db, "id int PRIMARY KEY, v int", "(1, 1), (2, 2)", "--mode", "cdc")
    db.execute("UPDATE t SET v = 3 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    table.converges("id", "v")
