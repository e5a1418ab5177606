"""What is PostgreSQL's own in query mode: names, cursors, locks and open transactions."""

import pytest
from postgres_source import (
    TABLE,
    agrees,
    role,
    running,
    waits_for_lock,
)
from watcher import eventually


def test_names_are_found_as_users_write_them(at, db):
    db.execute('CREATE SCHEMA "Shop"')
    for index, name in enumerate(["orders", '"Orders"', '"Shop"."LineItems"', '"Shop"."aB"', '"Shop"."Ab"']):
        db.execute(f"CREATE TABLE {name} AS SELECT {index} AS id")
    db.execute("CREATE VIEW v AS SELECT 5 AS id", "CREATE MATERIALIZED VIEW m AS SELECT 6 AS id")
    for written, index in [
        ("ORDERS", 0),
        ('public."Orders"', 1),
        ("shop.lineitems", 2),
        ("Shop.Ab", 4),
        ("v", 5),
        ("m", 6),
    ]:
        at.table = at.root / f"table{index}"
        at.sync(db.url, "--from", written)
        assert at.column("id") == [index]
    at.table = at.root / "none"
    at.sync(db.url, "--from", "shop.ab", status=2)
    assert 'may mean "Shop"."Ab" or "Shop"."aB"' in at.stderr
    at.sync(db.url, "--from", "lineitems", status=1)
    assert 'no table or view lineitems; it has "Shop"."LineItems"' in at.stderr
    at.sync(db.url, "--from", "v", "--mode", "cdc", status=1)
    assert "use --mode query" in at.stderr


@pytest.mark.parametrize("mode", ["query", "cdc"])
def test_hostile_names_and_values_stay_text(at, db, mode):
    table, column = '"a""; DROP TABLE kept; --"."t\'$1 \\"', "x\"'); --"
    db.execute(
        "CREATE TABLE kept ()",
        f"CREATE SCHEMA {table.split('.')[0]}",
        f"""CREATE TABLE {table} (t int PRIMARY KEY, "x""'); --" text)""",
    )
    flags = ("--cursor", column) if mode == "query" else ("--publication", "p\"',\\ x")
    for number in range(3):
        db.execute(f"INSERT INTO {table} VALUES ({number}, '''); DROP TABLE kept; --\\{number}')")
        at.sync(db.url, "--from", table, "--mode", mode, *flags)
    assert [tuple(row.values())[:2] for row in at.rows("t")] == db.execute("TABLE kept", f"TABLE {table} ORDER BY 1")


@pytest.mark.parametrize("kind", ["numeric", "money", "timestamptz"])
def test_a_cursor_uses_its_index_and_is_not_led_astray(at, db, kind):
    value = "now() - (40000 - n) * interval '1 hour'" if kind == "timestamptz" else "n"
    odd = {"numeric": "'NaN'", "money": "NULL", "timestamptz": "'infinity'"}[kind]
    db.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, c {kind})",
        f"INSERT INTO t SELECT n, {value} FROM generate_series(1, 29999) n",  # A counter's top 1,000 are read again.
        f"INSERT INTO t VALUES (0, {odd}); CREATE INDEX by_c ON t (c); ANALYZE t",
    )
    at.sync(db.url, "--from", "t", "--cursor", "c")
    db.execute(f"INSERT INTO t SELECT n, {value} FROM generate_series(30000, 30001) n")
    scans = "SELECT seq_scan FROM pg_stat_user_tables"
    others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    eventually(lambda: not db.execute(others))
    before = db.execute(scans)
    at.sync(db.url, "--from", "t", "--cursor", "c")
    eventually(lambda: not db.execute(others))
    assert db.execute(scans) == before
    assert at.column("id") == list(range(30002))


def test_a_rewrite_that_races_with_a_query_does_not_empty_it(at, db):
    db.execute(TABLE, "INSERT INTO t VALUES (1, 'a')")
    with db.connect() as other:
        other.execute("BEGIN; ALTER TABLE t ALTER id TYPE bigint")
        with running(at, db, "--from", "t") as sync:
            waits_for_lock(db)
            other.execute("COMMIT")
            sync.ends_with(0)
    assert agrees(at, db)


def test_a_user_who_cannot_see_a_transaction_gets_its_rows(at, db):
    user, url = role(db)
    db.execute("CREATE TABLE t (id serial PRIMARY KEY, v text)", f"GRANT SELECT ON t TO {user}")
    with db.connect() as other:
        other.execute("INSERT INTO t (v) VALUES ('a')")
        at.sync(url, "--from", "t", "--cursor", "id")
        other.execute("BEGIN; INSERT INTO t (v) VALUES ('late')")
        for _ in range(2):
            db.execute("INSERT INTO t (v) VALUES ('b'), ('c')")
            at.sync(url, "--from", "t", "--cursor", "id")
        other.execute("COMMIT")
    at.sync(url, "--from", "t", "--cursor", "id")
    assert agrees(at, db)
