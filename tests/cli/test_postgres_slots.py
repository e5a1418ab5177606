"""Change capture and PostgreSQL's server: slots, gaps, privileges and restarts."""

import json
import os
import shutil
import signal
import time

import pytest
from databases import PASSWORD, Postgres
from postgres_source import (
    CDC,
    TABLE,
    agrees,
    following,
    needs_refresh,
    publications,
    role,
    running,
    slots,
    started,
    waits_for_lock,
)
from watcher import eventually


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A database on a server that the test may stop and reconfigure."""
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    (tmp_path / "server").mkdir()
    with Postgres(tmp_path / "server") as server:
        yield server.new_database()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT pg_drop_replication_slot('{slot}')", "no longer exists"),
        ("SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())", "by another reader"),
        (f"ALTER TABLE t RENAME TO old; {TABLE}", "t was renamed to public.old"),
        ("DROP PUBLICATION {slot}", "was dropped"),
        ("ALTER PUBLICATION {slot} DROP TABLE t", "is not in the publication"),
        ("ALTER PUBLICATION {slot} SET (publish = 'insert')", "leaves out some kinds of change"),
    ],
)
def test_a_gap_is_an_error(at, db, statement, cause):
    started(at, db)
    db.execute("INSERT INTO t VALUES (3, 'c')", statement.format(slot=slots(db)[0]))
    needs_refresh(at, db, cause)


def test_a_refresh_leaves_no_slot_behind_unsaid(at, db):
    started(at, db)
    [first] = slots(db)
    at.sync(db.url, "--from", "public.t", "--teardown", status=1)
    assert "--source-id" in at.stderr and slots(db) == [first]
    at.sync(db.url, "--from", "public.t", "--mode", "cdc", "--full-refresh")
    assert len(slots(db)) == 1 and publications(db) == slots(db) != [first]
    at.sync(db.url, "--from", "public.t", "--full-refresh")
    assert not slots(db) and not publications(db)

    at.sync(db.url, *CDC, "--slot", db.name, "--full-refresh")
    at.sync(db.url, *CDC, "--full-refresh")
    assert f"pg_drop_replication_slot('{db.name}')" in at.stderr and len(slots(db)) == 2


def test_a_second_table_is_not_led_to_share_a_slot(at, db):
    started(at, db, TABLE, "CREATE TABLE u (id int PRIMARY KEY)", flags=("--slot", db.name))
    at.run("sync", db.url, at.root / "second", "--from", "u", "--mode", "cdc", "--slot", db.name, status=1)
    assert "a slot serves only one" in at.stderr


def test_a_refresh_of_a_copy_spares_the_slot_of_the_original(at, db):
    started(at, db)
    shutil.copytree(at.table, at.root / "copy")
    at.run("sync", db.url, at.root / "copy", *CDC, "--full-refresh")
    db.execute("INSERT INTO t VALUES (3, 'c')")
    at.sync(db.url, *CDC)
    assert agrees(at, db)


@pytest.mark.long
def test_following_waits_for_a_slot_that_another_snapshot_holds(at, own):
    own.server.settings = ("--max_replication_slots=2",)
    own.server.restart()
    started(at, own)
    with following(at, own) as sync:
        with own.connect() as other:
            other.execute("SELECT pg_create_physical_replication_slot('brief', false, true)")
            own.execute("ALTER TABLE t ADD n int DEFAULT 7")
            sync.hear("other snapshots hold")
        eventually(lambda: at.rows()[0].get("n") == 7)


def test_each_missing_privilege_is_named(at, db):
    user, url = role(db)
    db.execute(TABLE, "INSERT INTO t VALUES (1, 'a')", "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    at.sync(url, "--from", "t", status=1)
    assert "GRANT SELECT ON public.t" in at.stderr
    at.sync(url, *CDC, "--check", status=1)
    for need in (f"ALTER ROLE {user} REPLICATION", "GRANT SELECT", "BYPASSRLS", "CREATE privilege", "to own the table"):
        assert need in at.stderr
    db.execute(
        at.stderr.split("have its owner run: ")[1], f"ALTER ROLE {user} REPLICATION", f"GRANT SELECT ON t TO {user}"
    )
    at.sync(url, *CDC, status=1)
    assert "row-level security" in at.stderr
    db.execute(f"ALTER ROLE {user} BYPASSRLS")
    at.sync(url, *CDC, "--check")
    assert not slots(db)
    at.sync(url, *CDC)
    db.execute("UPDATE t SET v = 'b'")
    at.sync(url, *CDC)
    assert agrees(at, db)
    at.sync(url, *CDC, "--teardown")
    assert "another role owns it" in at.stderr and not slots(db)


def test_an_idle_table_releases_the_log_and_commits_only_for_that(at, db):
    started(at, db, TABLE, "CREATE TABLE other (n int) WITH (autovacuum_enabled = off)")
    db.execute("INSERT INTO other VALUES (1)")
    at.sync(db.url, *CDC)
    assert at.delta().version() == 0
    [(end,)] = db.execute("INSERT INTO other SELECT generate_series(1, 20000)", "SELECT pg_current_wal_lsn()")
    [status] = at.run("status", at.table, "--json")
    assert '"retained_log_bytes": 1' in json.dumps(status)
    at.sync(db.url, *CDC)
    assert at.delta().version() == 1 and slots(db, f"confirmed_flush_lsn >= '{end}'") == [True]


def test_teardown_drops_only_what_freshet_made(at, db):
    started(at, db)
    at.sync(db.url, *CDC, "--teardown")
    assert not slots(db) and not publications(db) and agrees(at, db)
    db.execute("CREATE TABLE other (id int PRIMARY KEY)", "CREATE PUBLICATION every FOR ALL TABLES")
    flags = (*CDC, "--slot", f"{db.name}_slot", "--publication", "every")
    at.sync(db.url, *flags, "--full-refresh")
    db.execute("INSERT INTO other VALUES (7)", "INSERT INTO t VALUES (3, 'c')", "TRUNCATE other")
    at.sync(db.url, *flags)
    assert agrees(at, db) and slots(db) == [f"{db.name}_slot"]
    at.sync(db.url, *flags, "--teardown")
    assert not slots(db) and publications(db) == ["every"]


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_snapshot_that_is_cut_short_leaves_no_slot(at, db, ending):
    db.execute(TABLE)
    with db.connect() as other:
        other.execute("BEGIN; SELECT txid_current()")
        with running(at, db, *CDC) as sync:
            waits_for_lock(db)
            getattr(sync.process, ending)()
            sync.process.wait(60)
        if ending == "kill":
            other.execute("COMMIT")
        eventually(lambda: not slots(db))


def test_the_password_is_in_no_file_or_message(at, db, monkeypatch):
    monkeypatch.delenv("PGPASSWORD")
    db.execute(TABLE, "INSERT INTO t VALUES (1, 'a')")
    at.sync(db.url.replace("@", ":not-the-one@"), *CDC, "--follow", status=1)
    assert "password authentication failed" in at.stderr and "not-the-one" not in at.stderr
    at.sync(db.url, *CDC, "--follow", status=1)
    assert "PGPASSWORD" in at.stderr
    url = db.url.replace("@", f":{PASSWORD}@")
    at.sync(url, *CDC)
    db.execute(f"SELECT pg_drop_replication_slot('{slots(db)[0]}')")
    at.sync(url, *CDC, status=1)
    assert PASSWORD not in at.stderr
    assert not [path for path in at.root.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.long
def test_following_outlasts_restarts_and_lets_the_server_stop(at, own):
    started(at, own)
    with following(at, own) as sync:
        for number, crash in [(3, False), (4, True)]:
            own.execute(f"INSERT INTO t VALUES ({number})")
            at.wait_for(number)
            own.execute(f"CREATE TABLE other{number} ()")
            own.server.restart(crash)
        own.execute("UPDATE t SET v = 'c'")
        eventually(lambda: agrees(at, own))
        assert "the failure has passed" in sync.said()


@pytest.mark.long
def test_a_restored_server_another_cluster_and_a_lost_slot(at, own):
    server = own.server
    backup = server.folder / "backup"

    def restore():
        server.stop(crash=True)
        shutil.rmtree(server.data)
        shutil.copytree(backup, server.data)
        server.start()

    started(at, own)
    server.stop()
    shutil.copytree(server.data, backup)
    server.start()
    own.execute("INSERT INTO t SELECT generate_series(100, 999)")
    at.sync(own.url, *CDC)
    restore()
    at.sync(own.url, *CDC, status=1)
    assert "was restored" in at.stderr
    own.execute("CREATE TABLE other AS SELECT generate_series(1, 20000)")
    needs_refresh(at, own, "as after a restore")

    own.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()")
    eventually(
        lambda: (
            own.execute("TRUNCATE other", "SELECT pg_switch_wal()", "CHECKPOINT")
            or slots(own, "wal_status") == ["lost"]
        )
    )
    needs_refresh(at, own, "invalidated")

    server.stop(crash=True)
    shutil.rmtree(server.data)
    server.create()
    server.settings = ("--wal_level=replica", "--max_wal_senders=0", "--max_replication_slots=0")
    server.start()
    with server.connect() as connection:
        connection.execute(f"CREATE DATABASE {own.name}")
    own.execute(TABLE)
    at.sync(own.url, *CDC, "--full-refresh", "--check", status=1)
    for setting in ("wal_level is replica", "max_wal_senders is 0", "max_replication_slots is 0"):
        assert setting in at.stderr
    server.settings = ()
    server.restart()
    needs_refresh(at, own, "system identifier")


@pytest.mark.long
def test_a_reader_that_is_busy_is_not_timed_out(at, db):
    started(at, db, "CREATE TABLE t (id int PRIMARY KEY, v text, g int GENERATED ALWAYS AS (id) STORED)")
    db.execute(f"ALTER DATABASE {db.name} SET wal_sender_timeout = '1s'")
    with following(at, db), db.connect() as other:
        reader = slots(db, "active_pid")
        # Reading the catalog now waits for the lock, and the log is not read meanwhile.
        other.execute("BEGIN; LOCK pg_attrdef")
        waits_for_lock(db)
        time.sleep(1.5)
        other.execute("COMMIT")
        db.execute("INSERT INTO t VALUES (1)")
        at.wait_for(1)
        assert slots(db, "active_pid") == reader


@pytest.mark.long
def test_a_silent_server_is_noticed(at, db):
    started(at, db)
    db.execute(f"ALTER DATABASE {db.name} SET wal_sender_timeout = '1s'")
    with following(at, db) as sync:
        [sender] = slots(db, "active_pid")
        os.kill(sender, signal.SIGSTOP)
        try:
            sync.hear("has not answered")
        finally:
            os.kill(sender, signal.SIGCONT)
        db.execute("INSERT INTO t VALUES (3)")
        at.wait_for(3)
