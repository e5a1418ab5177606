"""Change capture and the binary log: gaps, damage, settings and rights."""

# Imported fixtures are named again as arguments.
# ruff: noqa: F811

import random
import re
import shutil

import pytest
from mysql_source import my, on, on_own, own_server  # noqa: F401
from watcher import eventually


@on_own
def test_a_purged_or_reset_log_is_no_silent_gap(my):
    def is_refused():
        for flags in ([], ["--check"]):
            my.sync(*flags, status=1)
            assert "--full-refresh" in my.at.stderr
        my.sync("--full-refresh")
        assert my.rows("id", "n") == my.source_rows("id", "n")

    my.begin()
    my.run("UPDATE t SET n = 11")
    my.purge()
    is_refused()
    my.reset_log()
    my.run("UPDATE t SET n = 12")
    is_refused()
    # The new file has the old one's name, and an event ends at the stored position.
    my.reset_log()
    my.run("UPDATE t SET n = 13", "UPDATE t SET n = 14")
    is_refused()


@on(long=["own mysql"])
def test_a_reset_is_noticed_while_following(my):
    my.reset_log()
    my.begin()
    with my.follow() as watcher:
        my.run("UPDATE t SET n = 11")
        my.comes_to_equal(watcher)
        my.reset_log()
        # The new file is soon longer than the old one of its name.
        my.run(*["UPDATE t SET n = n + 1"] * 30)
        watcher.ends_with(1, "--full-refresh")


@on(long=["own mariadb", "own mysql"])
def test_following_keeps_an_idle_position_fresh_and_outlasts_a_restart(my):
    my.begin("CREATE TABLE other (n int)")
    with my.follow() as watcher:
        commits = my.commits()
        my.run(*["INSERT INTO other VALUES (1)"] * 200, "FLUSH BINARY LOGS")
        eventually(lambda: my.commits() > commits)
        assert my.commits() == commits + 1
        my.purge()
        my.db.server.restart()
        my.run("UPDATE t SET n = 11")
        my.comes_to_equal(watcher)
        assert "reading all" not in watcher.said()
        my.run("ALTER TABLE t MODIFY n bigint", "UPDATE t SET n = 1 << 40")
        my.comes_to_equal(watcher)
        watcher.hear("reading all")


@pytest.mark.parametrize("cut", [31, 40], ids=["between events", "within an event"])
@on("own mariadb")
def test_a_log_that_a_crash_cut_short(my, cut):
    my.begin()
    my.run("INSERT INTO t VALUES (3, 30)", "INSERT INTO t VALUES (4, 40)")
    path = my.db.server.data / my.log_file()
    my.db.server.stop(crash=True)
    path.write_bytes(path.read_bytes()[:-cut])
    my.db.server.start()
    my.follows("INSERT INTO t VALUES (5, 50)", rereads="crash")


@on("own mariadb")
def test_a_damaged_event_is_refused(my):
    my.begin()
    my.run("INSERT INTO t VALUES (3, 0x41424344)")
    path = my.db.server.data / my.log_file()
    my.run("FLUSH BINARY LOGS")
    path.write_bytes(path.read_bytes().replace(b"DCBA", b"DCBB"))
    my.sync(status=1)
    assert "checksum" in my.at.stderr
    assert len(my.rows("id")) == 2


@on(long=["own mariadb", "own mysql"])
def test_damage_without_checksums_is_no_crash(my):
    columns = "id int PRIMARY KEY, n int, d decimal(20,5), t time(3), e enum('a'), s set('b'), c char(9), j json"
    with my.setting("binlog_checksum", "NONE"):
        my.begin(columns=columns)
        my.run(
            """UPDATE t SET d = 1.5, t = '1:2:3', e = 'a', s = 'b', c = 'é', j = '{"a": [1, {"b": 2.5}], "c": "d"}'"""
        )
        path = my.db.server.data / my.log_file()
        events = my.run(f"SHOW BINLOG EVENTS IN '{path.name}'")
    bodies = [range(start + 19, end) for _, start, kind, _, end, _ in events if kind.startswith(("Table", "Update"))]
    places = [*bodies[-2], *bodies[-1]]
    whole, table, rng, statuses = path.read_bytes(), my.at.table, random.Random(1), set()
    for attempt in range(40):
        damaged = bytearray(whole)
        damaged[rng.choice(places)] = rng.choice([0, 0xFE, 0xFF, rng.randrange(256)])
        path.write_bytes(damaged)
        my.at.table = shutil.copytree(table, my.at.root / f"copy{attempt}")
        my.sync(status=None)
        statuses.add(my.at.status)
    assert {0, 1} <= statuses <= {0, 1, 3}


@on("mysql", long=["mariadb"])
def test_check_names_each_setting_and_right(my):
    my.run("CREATE TABLE t (id int PRIMARY KEY)", "CREATE VIEW v AS SELECT * FROM t")
    with my.setting("binlog_format", "MIXED"), my.setting("binlog_row_metadata", "MINIMAL"):
        my.sync("--check", status=1)
    assert "binlog_format = 'ROW'" in my.at.stderr
    assert "binlog_row_metadata = 'FULL'" in my.at.stderr
    for name, said in (("v", "--mode query"), ("absent", "has no table")):
        my.at.sync(my.url, "--from", name, "--mode", "cdc", status=1)
        assert said in my.at.stderr

    my.user()
    grants = ["REPLICATION CLIENT ON *.*", "REPLICATION SLAVE ON *.*", f"SELECT ON `{my.db.name}`.`t`"]
    for grant in grants if my.is_mariadb else [*grants, f"LOCK TABLES ON `{my.db.name}`.*"]:
        my.sync("--check", status=1)
        assert grant in my.at.stderr
        my.user(grant)
    my.sync("--check")
    assert my.commits() == 0
    my.sync()
    my.follows("INSERT INTO t VALUES (1)", columns=["id"])


def test_the_statements_in_one_message_set_a_default_server_up(my):
    my.run("CREATE TABLE t (id int PRIMARY KEY, n int)")
    my.user(f"SELECT ON {my.db.name}.t")
    with my.setting("binlog_row_metadata", "NO_LOG" if my.is_mariadb else "MINIMAL"):
        my.sync(status=1)
        assert "\\x" not in my.at.stderr
        my.run(*(said.replace("PERSIST", "GLOBAL") for said in re.findall(r": ((?:SET|GRANT) .*?);", my.at.stderr)))
        my.sync()
        my.follows("INSERT INTO t VALUES (1, 10)", "FLUSH BINARY LOGS", "ALTER TABLE t ADD c int")


@on("mariadb")
def test_a_year_of_two_digits_is_refused(my):
    my.run("CREATE TABLE t (id int PRIMARY KEY, y year(2))")
    my.sync(status=1)
    assert "YEAR(2)" in my.at.stderr


@on(long=["own mariadb"])
def test_check_names_the_settings_that_need_a_restart(my):
    server = my.db.server
    usual = server.settings
    for setting, said in (
        ("--skip-log-bin", "log_bin is OFF"),
        (f"--binlog-ignore-db={my.db.name}", "binlog_ignore_db"),
    ):
        server.settings = (*usual, setting)
        server.restart()
        server.settings = usual
        my.sync("--check", status=1)
        assert said in my.at.stderr
    server.restart()
