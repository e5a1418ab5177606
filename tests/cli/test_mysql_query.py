"""Names, passwords, TLS and query mode on real MySQL and MariaDB servers."""

# Imported fixtures are named again as arguments.
# ruff: noqa: F811

import subprocess

import databases
import pytest
from landing import Landing
from mysql_source import Captured, my, on, on_own, own_server  # noqa: F401


@on("mariadb", long=["mysql"])
def test_hostile_names_stay_names(my):
    table, column = "a`b.c'; DROP TABLE t; -- é", "x`, (SELECT 1) ?"
    quoted, key = (f"`{name.replace('`', '``')}`" for name in (table, column))
    my.run(f"CREATE TABLE {quoted} ({key} varchar(20) PRIMARY KEY)", f"INSERT INTO {quoted} VALUES ('a'' OR ''1')")
    for mode, flags in (("cdc", ["--mode", "cdc"]), ("query", ["--cursor", column, "--key-scan", "0"])):
        (my.at.root / mode).mkdir()
        at = Landing(my.at.root / mode)
        at.sync(my.url, "--from", f"{my.db.name}.{quoted}", *flags)
        my.run("SET NAMES latin1", (f"TRUNCATE {quoted}".encode("latin1"),))
        my.run((f"INSERT INTO {quoted} VALUES (%s)", [f"{mode}\\'"]))
        at.sync(my.url, "--from", f"{my.db.name}.{quoted}", *flags)
        assert [next(iter(row.values())) for row in at.rows()] == [f"{mode}\\'"]


@on("mariadb", long=["mysql"])
def test_a_password_is_kept_nowhere_and_a_wrong_one_is_not_retried(my):
    my.url = my.url.replace("@", f":{databases.PASSWORD}@")
    my.flags = ("--from", "t", "--mode", "cdc")
    my.begin()
    assert not any(databases.PASSWORD.encode() in path.read_bytes() for path in my.at.root.rglob("*") if path.is_file())
    my.url = my.url.replace(databases.PASSWORD, "wr0ng-one")
    my.sync("--follow", status=1)
    assert "Access denied" in my.at.stderr
    assert "wr0ng" not in my.at.stderr


def test_tls_modes(my):
    """MySQL makes itself a certificate, and this MariaDB has none."""
    my.run("CREATE TABLE t (id int PRIMARY KEY)")

    def check(parameters, status=0):
        my.at.sync(f"{my.db.url}?{parameters}", "--from", "t", "--check", status=status)
        return my.at.stderr

    assert "no parameter local-infile" in check("local-infile=1", 2)
    my.run("FLUSH PRIVILEGES")
    check("ssl-mode=disabled&charset=latin1")
    check("sslMode=REQUIRED", 1 if my.is_mariadb else 0)
    if not my.is_mariadb:
        check(f"ssl-ca={my.db.server.data}/ca.pem")
        assert "ssl-ca" in check(f"ssl-ca={my.db.server.data}/client-cert.pem", 1)
        assert "ssl-ca" in check("ssl-mode=verify_identity", 1)


@on("mysql")
def test_verify_identity_checks_the_name(my):
    my.run("CREATE TABLE t (id int PRIMARY KEY)")
    url = my.db.url.replace("127.0.0.1", "localhost")
    for name, status in (("localhost", 0), ("elsewhere.test", 1)):
        pem = my.at.root / f"{name}.pem"
        subject = "-subj", "/CN=test", "-addext", f"subjectAltName=DNS:{name}"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem
        subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", pem], check=True, capture_output=True)
        try:
            with my.setting("ssl_cert", str(pem)), my.setting("ssl_key", str(pem)), my.setting("ssl_ca", str(pem)):
                my.run("ALTER INSTANCE RELOAD TLS")
                my.at.sync(f"{url}?ssl-ca={pem}", "--from", "t", "--check")
                my.at.sync(f"{url}?ssl-ca={pem}&ssl-mode=verify_identity", "--from", "t", "--check", status=status)
        finally:
            my.run("ALTER INSTANCE RELOAD TLS")


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("bigint unsigned", 2**64 - 2, 2**64 - 1),
        ("decimal(50,0)", 10**45 + 1, 10**45 + 2),
        ("timestamp(6) NULL", "2020-01-01 00:00:00", "2020-01-01 00:00:00.000001"),
        ("varchar(9) CHARACTER SET latin1", "é", "éa"),
    ],
)
def test_query_mode_binds_its_cursor(my, kind, low, high):
    query = Captured(my.at, my.db, "--cursor", "c")
    query.begin(("UPDATE t SET c = %s", [low]), columns=f"id int PRIMARY KEY, n int, c {kind}")
    query.run(("INSERT INTO t VALUES (3, 30, %s), (4, 40, %s), (5, 50, NULL)", [low, high]))
    if "time" in kind:
        query.run("SET sql_mode = ''", "INSERT INTO t VALUES (6, 60, '0000-00-00')")
    query.converges("id", "n")


@on_own
def test_query_mode_waits_for_an_open_transaction(my):
    query = Captured(my.at, my.db, "--cursor", "id")
    query.begin()
    with query.transaction("INSERT INTO t VALUES (3, 30)"):
        query.run("INSERT INTO t VALUES (4, 40), (5, 50)")
        query.sync()
        query.sync()
    query.converges("id", "n")


@on("mariadb", long=["mysql"])
def test_query_mode_reads_a_view(my):
    my.run(
        *("CREATE TABLE base (id int, n tinyint, d date)", "INSERT INTO base VALUES (1, 100, '2024-01-02')"),
        "CREATE VIEW t AS SELECT id, SUM(n) / 3 AS a, COUNT(*) AS b, MAX(d) AS c, MIN(n) * 1000 AS e, NULL AS f, "
        "'é' AS g, 1e0 / 3 AS h FROM base GROUP BY id",
    )
    Captured(my.at, my.db).converges("id", *"abcefgh")
